package nn

import (
	"math"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// AttentionShape describes multi-head attention.
type AttentionShape struct {
	Width, Heads int // Heads divides Width
	// Causal takes the queries to be the last steps of the memory, and hides from
	// each the steps after its own.
	Causal bool
	// Shared gives all heads the same values and averages their outputs, so that the
	// mean of their weights says what the layer read. Lim et al. call it interpretable.
	Shared bool
}

// Attention is multi-head attention. With d = Width/Heads, each head computes
// softmax(query(x)·keysᵀ/√d)·values, and a dense layer reads them all.
type Attention struct {
	query, key, value, out Dense
	shape                  AttentionShape
}

// NewAttention declares an attention layer.
func NewAttention(p *Params, s AttentionShape) *Attention {
	values := s.Width
	if s.Shared {
		values /= s.Heads
	}
	return &Attention{
		NewDense(p, 1, s.Width, s.Width), NewDense(p, 1, s.Width, s.Width),
		NewDense(p, 1, s.Width, values), NewDense(p, 1, values, s.Width), s,
	}
}

// A Memory holds the keys and values of the steps that attention reads. The zero
// value is empty.
type Memory struct{ keys, values *Tensor }

// Remember returns m with the steps of x after its own. x is steps·batch × Width.
func (a *Attention) Remember(t *Tape, m Memory, x *Tensor) Memory {
	keys, values := a.key.Forward(t, x), a.value.Forward(t, x)
	if m.keys == nil {
		return Memory{keys, values}
	}
	return Memory{t.Stack(m.keys, keys), t.Stack(m.values, values)}
}

// Forward returns what each step of a batch of sequences reads from its own
// sequence in m. x and y are steps·batch × Width. weights is Heads·steps·batch × the
// steps of m, head after head, and passes on no gradient.
func (a *Attention) Forward(t *Tape, x *Tensor, m Memory, batch int) (y, weights *Tensor) {
	queries, heads := a.query.Forward(t, x), a.shape.Heads
	y = t.output(x.Rows, x.Cols, attendBack, queries, m.keys, m.values)
	scores := t.Input(heads*x.Rows, m.keys.Rows/batch)
	weights = t.Input(scores.Rows, scores.Cols)
	y.saved.values, y.saved.n = weights.Data, batch

	h := newHeads(y, m)
	clear(scores.Data)
	for head := range heads {
		t.addProduct(h.scoring(), scores.Data[head*h.scores:], queries.Data[head*h.N:], m.keys.Data[head*h.N:])
	}
	h.scale(scores.Data)
	for row := 0; a.shape.Causal && row < scores.Rows; row++ {
		for later := range h.M - 1 - row%x.Rows/batch {
			scores.Data[(row+1)*h.K-1-later] = float32(math.Inf(-1))
		}
	}
	kernel.Softmax(weights.Data, scores.Data, h.K)
	clear(y.Data)
	for head := range heads {
		h.reading(m.values).Add(y.Data[head*h.N:], weights.Data[head*h.scores:], m.values.Data[head*h.N%m.values.Cols:])
	}
	if a.shape.Shared {
		y = t.Mix(t.filled(y.Rows, heads, 1/float32(heads)), y)
	}
	return a.out.Forward(t, y), weights
}

// heads describes the products of any one head, for all the sequences of a batch.
// The embedded one multiplies the head's weights by its keys.
type heads struct {
	kernel.Product
	count, scores int // the number of heads, and of weights in each
}

func newHeads(y *Tensor, m Memory) heads {
	batch := y.saved.n
	keys := m.keys.Rows / batch
	count, rows := len(y.saved.values)/(y.Rows*keys), strides(y.Cols, batch*y.Cols)
	return heads{kernel.Product{
		Groups: batch, M: y.Rows / batch, N: y.Cols / count, K: keys, C: rows, A: strides(keys, batch*keys), B: rows,
	}, count, y.Rows * keys}
}

// scoring multiplies a head's queries by its transposed keys.
func (h heads) scoring() *kernel.Product {
	return &kernel.Product{Groups: h.Groups, M: h.M, N: h.K, K: h.N, C: h.A, A: h.C, B: h.B.T()}
}

// reading multiplies a head's weights by its values.
func (h heads) reading(values *Tensor) *kernel.Product {
	h.B = strides(values.Cols, h.Groups*values.Cols)
	return &h.Product
}

// scale divides scores by the root of a head's width.
func (h heads) scale(scores []float32) {
	kernel.AddScaled(scores, scores, float32(1/math.Sqrt(float64(h.N))-1))
}

func attendBack(t *Tape, y *Tensor) {
	queries, keys, values, weights := y.in[0], y.in[1], y.in[2], y.saved.values
	h, d := newHeads(y, Memory{keys, values}), t.floats.take(len(weights))
	clear(d)
	for head := range h.count {
		at, own := head*h.scores, head*h.N%values.Cols
		t.productBack(h.reading(values), y.grad[head*h.N:], weights[at:], d[at:], values.Data[own:], t.grad(values)[own:])
	}
	kernel.SoftmaxBack(d, weights, h.K)
	h.scale(d)
	for head := range h.count {
		at, own := head*h.scores, head*h.N
		h.Add(t.grad(queries)[own:], d[at:], keys.Data[own:])
		t.productBack(&h.Product, queries.Data[own:], d[at:], nil, nil, t.grad(keys)[own:])
	}
}
