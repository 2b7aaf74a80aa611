package nn

import (
	"math"
	"slices"
	"testing"
)

// attention is the build of a layer with 3 queries in each of 2 sequences.
func attention(s AttentionShape) build {
	return func(p *Params) func(*Tape) *Tensor {
		a, earlier, x := NewAttention(p, s), p.New(2*6, s.Width, Constant(0)), p.New(2*3, s.Width, Constant(0))
		return func(t *Tape) *Tensor {
			y, _ := a.Forward(t, t.Use(x), a.Remember(t, a.Remember(t, Memory{}, t.Use(earlier)), t.Use(x)), 2)
			return y
		}
	}
}

func lstm(pick func(t *Tape, s State) *Tensor) build {
	return func(p *Params) func(*Tape) *Tensor {
		l, x, h, c := NewLSTM(p, 2, 9, 1), p.New(4*testRows, 2, Constant(0)), input(p, 9), input(p, 9)
		return func(t *Tape) *Tensor { return pick(t, l.Forward(t, t.Use(x), testRows, State{t.Use(h), t.Use(c)})) }
	}
}

func columnOf(t *Tape, values ...float32) *Tensor {
	x := t.Input(len(values), 1)
	copy(x.Data, values)
	return x
}

func TestLossesAndPositionsMatchWorkedExamples(t *testing.T) {
	var tape Tape
	logits := tape.Input(2, 2)
	copy(logits.Data, []float32{0, 0, 1e4, -1e4})
	loss := tape.CrossEntropy(logits, columnOf(&tape, 0, 1), columnOf(&tape, 3, 1e-4))
	requireClose(t, "cross-entropy", loss.Data, []float32{3*math.Ln2 + 2}, 1e-6)
	loss = tape.QuantileLoss(columnOf(&tape, 1, 5), columnOf(&tape, 3, 4), []float32{0.9})
	requireClose(t, "quantile loss", loss.Data, []float32{2*0.9 + 0.1}, 1e-6)
	code := NewPositions(3, 4).Forward(&tape, tape.filled(1, 4, 0), 1, 2)
	requireClose(t, "step 2", code.Data, []float32{0.9092974, -0.4161468, 0.0199987, 0.9998}, 1e-6)
}

func TestDecodingStepByStepGivesTheBitsOfOneCausalPass(t *testing.T) {
	const steps, batch, width = 11, 3, 16
	var p Params
	a, source := NewAttention(&p, AttentionShape{Width: width, Heads: 2, Causal: true}), p.New(steps*batch, width, Uniform(1))
	var tape Tape
	tape.Reset(p.Bind(p.Initial(1)))
	x := tape.Use(source)
	whole, _ := a.Forward(&tape, x, a.Remember(&tape, Memory{}, x), batch)
	var m Memory
	for row := 0; row < x.Rows; row += batch {
		step := tape.Slice(x, row, row+batch)
		m = a.Remember(&tape, m, step)
		if y, _ := a.Forward(&tape, step, m, batch); !slices.Equal(y.Data, whole.Data[row*width:][:batch*width]) {
			t.Fatalf("step %d differs", row/batch)
		}
	}
}
