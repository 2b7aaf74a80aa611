package nn

import (
	"math/rand/v2"

	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/learn"
)

// Embedding turns each of a row's inputs into a vector: rows × inputs becomes
// rows × inputs·width. Inputs follow the conventions of package learn.
//
// An input's vector is its own bias, plus its value times its row of a table if
// it is numeric, or plus its category's row. A missing value and the reserved
// category get the bias alone. So does a category never seen in training, since
// the rows of categories start at 0.
type Embedding struct {
	table  Dense   // weight is starts[inputs] × width; bias is 1 × inputs·width
	levels []int   // of each input, 0 if it is numeric
	starts []int32 // each input's first row in the table, and the number of rows
	hide   float32
}

// maxInput bounds numeric inputs, so that the layers after them do not overflow.
const maxInput = 1e6

// NewEmbedding declares an embedding. In training, a share of the categories,
// hide, is taken as missing, which teaches the network what to say without one.
func NewEmbedding(p *Params, levels []int, width int, hide float32) *Embedding {
	e := &Embedding{levels: levels, starts: make([]int32, len(levels)+1), hide: hide}
	numeric := map[int]bool{}
	for j, n := range levels {
		numeric[int(e.starts[j])] = n == 0
		e.starts[j+1] = e.starts[j] + int32(max(1, n-1))
	}
	e.table.weight = p.New(int(e.starts[len(levels)]), width, func(i int, random *rand.Rand) float32 {
		if numeric[i/width] {
			return Uniform(0.5)(i, random) // small beside the bias: a gentle slope suits weak signals
		}
		return 0
	})
	e.table.bias = p.New(1, len(levels)*width, Uniform(1))
	return e
}

// Forward applies the layer. x gets no gradient.
func (e *Embedding) Forward(t *Tape, x *Tensor) *Tensor { return t.lookup(e.encode(t, x), e.table) }

// An encoding gives, for each input of each row, a row of the table and its multiple.
type encoding struct {
	rows  int
	index []int32
	scale []float32
}

func (e *Embedding) encode(t *Tape, x *Tensor) encoding {
	requireShape(x, x.Rows, len(e.levels))
	code := encoding{x.Rows, t.ints.take(len(x.Data)), t.floats.take(len(x.Data))}
	for at := 0; at < len(x.Data); at += x.Cols {
		for j, levels := range e.levels {
			row, v := e.starts[j], x.Data[at+j]
			switch {
			case levels > 0:
				category := learn.Code(v, levels)
				if t.training() && float32(t.random.Uint64()>>40) < e.hide*(1<<24) {
					category = 0
				}
				row, v = row+int32(max(0, category-1)), float32(min(1, category))
			case v != v:
				v = 0
			case v > maxInput:
				v = maxInput
			case v < -maxInput:
				v = -maxInput
			}
			code.index[at+j], code.scale[at+j] = row, v
		}
	}
	return code
}

// lookup returns the vectors that a table gives the encoded inputs.
func (t *Tape) lookup(code encoding, table Dense) *Tensor {
	w, bias := t.Use(table.weight), t.Use(table.bias)
	y := t.output(code.rows, bias.Cols, func(t *Tape, y *Tensor) {
		kernel.LookupBack(t.grad(y.in[0]), y.grad, y.saved.values, y.saved.index, y.in[0].Cols)
		t.addRows(y.in[1], y)
	}, w, bias)
	y.saved.values, y.saved.index = code.scale, code.index
	kernel.Lookup(y.Data, w.Data, bias.Data, code.scale, code.index, w.Cols)
	return y
}

// spread returns the encoded inputs with one column for each row of the table.
func (e *Embedding) spread(t *Tape, code encoding) *Tensor {
	x, inputs := t.Input(code.rows, e.table.weight.rows), len(e.levels)
	clear(x.Data)
	for r := range x.Rows {
		row, scale := x.Data[r*x.Cols:], code.scale[r*inputs:][:inputs]
		for j, column := range code.index[r*inputs:][:inputs] {
			row[column] = scale[j]
		}
	}
	return x
}

// SelectionShape describes a variable selection network.
type SelectionShape struct {
	Levels  []int // of each input, 0 if it is numeric
	Width   int   // at least 2
	Context int   // 0 for none
	Dropout float32
	Hide    float32 // see NewEmbedding
}

// Selection is the variable selection network of Lim et al. It embeds each input
// and passes it through a GRN of its own. One more GRN reads all the embeddings,
// and the softmax of its output weighs the inputs in a sum.
//
// The layers that read the embeddings are linear, so they are folded into the
// embedding's table, and cost a row one term per input instead of Width.
type Selection struct {
	embedding    *Embedding
	each, choose *GRN

	eachIn, chooseIn, chooseSkip Dense // folded
}

// NewSelection declares a variable selection network.
func NewSelection(p *Params, s SelectionShape) *Selection {
	inputs := len(s.Levels)
	e := NewEmbedding(p, s.Levels, s.Width, s.Hide)
	each := NewGRN(p, GRNShape{Groups: inputs, In: s.Width, Hidden: s.Width, Out: s.Width, Dropout: s.Dropout})
	choose := NewGRN(p, GRNShape{
		Groups: 1, In: inputs * s.Width, Hidden: s.Width, Out: inputs, Context: s.Context, Dropout: s.Dropout,
	})
	fold := func(next Dense) Dense { return e.table.then(p, next, e.starts) }
	return &Selection{e, each, choose, fold(each.in), fold(choose.in), fold(choose.skip)}
}

// Forward returns the weighted sum, rows × Width, and the weights, rows × inputs.
// x is rows × inputs. context is rows × Context, or nil if there is none.
func (s *Selection) Forward(t *Tape, x, context *Tensor) (sum, weights *Tensor) {
	code := s.embedding.encode(t, x)
	spread := s.embedding.spread(t, code)
	weights = t.Softmax(s.choose.finish(t, s.chooseIn.Forward(t, spread), s.chooseSkip.Forward(t, spread), context))
	each := s.each.finish(t, t.lookup(code, s.eachIn), t.lookup(code, s.embedding.table), nil)
	return t.Mix(weights, each), weights
}
