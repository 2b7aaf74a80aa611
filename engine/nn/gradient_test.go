package nn

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// A build declares a layer, and returns its forward pass.
type build func(p *Params) func(t *Tape) *Tensor

const testRows = 3

// input declares a layer's input as a parameter, so that its gradient is checked too.
func input(p *Params, cols int) *Param { return p.New(testRows, cols, Constant(0)) }

// unary is the build of an operation on one input.
func unary(cols int, op func(t *Tape, x *Tensor) *Tensor) build {
	return func(p *Params) func(*Tape) *Tensor {
		x := input(p, cols)
		return func(t *Tape) *Tensor { return op(t, t.Use(x)) }
	}
}

func grn(s GRNShape) build {
	return func(p *Params) func(*Tape) *Tensor {
		g, x, context := NewGRN(p, s), input(p, s.Groups*s.In), input(p, s.Context)
		return func(t *Tape) *Tensor {
			if s.Context == 0 {
				return g.Forward(t, t.Use(x), nil)
			}
			return g.Forward(t, t.Use(x), t.Use(context))
		}
	}
}

var testLevels = []int{0, 3, 0, 1}

func rawInputs(t *Tape) *Tensor {
	x := t.Input(testRows, len(testLevels))
	copy(x.Data, []float32{0.5, 1, -1, 0, float32(math.NaN()), 2, 0.3, 0, -0.7, 0, 1.2, 0})
	return x
}

var builds = map[string]build{
	"ELU":     unary(9, (*Tape).ELU),
	"softmax": unary(9, (*Tape).Softmax),
	"dropout": unary(9, func(t *Tape, x *Tensor) *Tensor { return t.Dropout(x, 0.3) }),
	"a tensor that is used thrice": unary(4, func(t *Tape, x *Tensor) *Tensor {
		h := t.ELU(x)
		return t.Add(t.Add(h, h), t.Add(t.Softmax(h), h))
	}),
	"cross-entropy": unary(1, func(t *Tape, x *Tensor) *Tensor {
		rows := []int32{0, 1, 2}
		return t.BinaryCrossEntropy(x, gather(t, []float32{0, 1, 0.3}, 1, rows), gather(t, []float32{1, 2, 0.5}, 1, rows))
	}),
	"mix": func(p *Params) func(*Tape) *Tensor {
		weights, x := input(p, 9), input(p, 9*10)
		return func(t *Tape) *Tensor { return t.Mix(t.Use(weights), t.Use(x)) }
	},
	"dense": func(p *Params) func(*Tape) *Tensor {
		return unary(2*9, NewDense(p, 2, 9, 11).Forward)(p)
	},
	"dense of one column": func(p *Params) func(*Tape) *Tensor {
		return unary(2, NewDense(p, 2, 1, 1).Forward)(p)
	},
	"layer norm": func(p *Params) func(*Tape) *Tensor {
		return unary(2*9, NewLayerNorm(p, 2, 9).Forward)(p)
	},
	"GLU": func(p *Params) func(*Tape) *Tensor {
		g, x, skip := NewGLU(p, 2, 3, 5), input(p, 2*3), input(p, 2*5)
		return func(t *Tape) *Tensor { return g.Forward(t, t.Use(x), t.Use(skip)) }
	},
	"GRN":                   grn(GRNShape{Groups: 2, In: 5, Hidden: 3, Out: 5, Dropout: 0.2}),
	"GRN with skip context": grn(GRNShape{Groups: 2, In: 3, Hidden: 4, Out: 6, Context: 2}),
	"embedding": func(p *Params) func(*Tape) *Tensor {
		e := NewEmbedding(p, testLevels, 9, 0.2)
		return func(t *Tape) *Tensor { return e.Forward(t, rawInputs(t)) }
	},
	"selection": func(p *Params) func(*Tape) *Tensor {
		s, context := NewSelection(p, SelectionShape{Levels: testLevels, Width: 5, Context: 2, Dropout: 0.1}), input(p, 2)
		return func(t *Tape) *Tensor {
			sum, _ := s.Forward(t, rawInputs(t), t.Use(context))
			return sum
		}
	},
	"LSTM":                   lstm(func(t *Tape, s State) *Tensor { return t.Add(s.Hidden, s.Cell) }),
	"an LSTM's last cell":    lstm(func(t *Tape, s State) *Tensor { return t.Slice(s.Cell, 9, 12) }),
	"attention":              attention(AttentionShape{Width: 6, Heads: 2}),
	"causal attention":       attention(AttentionShape{Width: 8, Heads: 1, Causal: true}),
	"shared-value attention": attention(AttentionShape{Width: 6, Heads: 3, Causal: true, Shared: true}),
	"positions":              unary(5, func(t *Tape, x *Tensor) *Tensor { return NewPositions(4, 5).Forward(t, x, 1, 1) }),
	"a repeated sum":         unary(9, func(t *Tape, x *Tensor) *Tensor { return t.Add(t.Stack(x, t.ELU(x)), x) }),
	"gather":                 unary(9, func(t *Tape, x *Tensor) *Tensor { return t.Gather(x, 5, func(i int) int { return i % 2 * 2 }) }),
	"cross-entropy over classes": unary(4, func(t *Tape, x *Tensor) *Tensor {
		return t.CrossEntropy(x, columnOf(t, 0, 3, 1), columnOf(t, 1, 2, 0.5))
	}),
	"quantile loss": unary(2, func(t *Tape, x *Tensor) *Tensor {
		return t.QuantileLoss(x, columnOf(t, 1.5, float32(math.NaN()), -1.5), []float32{0.1, 0.5})
	}),
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	for name, build := range builds {
		t.Run(name, func(t *testing.T) {
			var p Params
			forward, random := build(&p), rand.New(rand.NewPCG(1, 2))
			uniforms := func(n int) []float32 {
				values := make([]float32, n)
				for i := range values {
					values[i] = Uniform(1)(i, random)
				}
				return values
			}
			w, direction := p.Bind(uniforms(p.Len())), uniforms(200)
			deriving, tape := Tape{gradient: p.newGradient()}, Tape{}
			tape.gradient = deriving.gradient

			// The loss is the output's component along a random direction.
			run := func() (y *Tensor, loss float32) {
				p.derive(&deriving, w)
				tape.Reset(w)
				tape.random.Seed(1, 2)
				y = forward(&tape)
				return y, kernel.Dot(y.Data, direction)
			}
			y, _ := run()
			copy(tape.grad(y), direction)
			tape.backward()
			deriving.backward()

			const h = 1.0 / 512
			want := make([]float32, p.Len())
			for i, v := range w.Values() {
				w.Values()[i] = v + h
				_, above := run()
				w.Values()[i] = v - h
				_, below := run()
				w.Values()[i], want[i] = v, (above-below)/(2*h)
			}
			requireClose(t, "gradient", tape.gradient.Values(), want, 2e-3)
		})
	}
}

func TestCrossEntropyOfHugeLogitsIsFinite(t *testing.T) {
	var tape Tape
	loss := tape.BinaryCrossEntropy(columnOf(&tape, 1e4, -1e4, 1e4), columnOf(&tape, 0, 1, 1), columnOf(&tape, 1, 2, 3))
	requireClose(t, "loss", loss.Data, []float32{3e4}, 0)
}
