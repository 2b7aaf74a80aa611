package nn

import (
	"math"
	"math/rand/v2"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// LSTM is a long short-term memory, with its gates in PyTorch's order:
//
//	i, f, g, o = input(x) + h·recurrent
//	c = sigmoid(f)·c + sigmoid(i)·tanh(g)
//	h = sigmoid(o)·tanh(c)
type LSTM struct {
	input     Dense  // in × 4·width
	recurrent *Param // width × 4·width
}

// NewLSTM declares an LSTM. Its forget gates start with forgetBias: 1 makes it
// remember for longer at first, and 0, as in PyTorch, favours the latest steps.
func NewLSTM(p *Params, in, width int, forgetBias float32) LSTM {
	input := NewDense(p, 1, in, 4*width)
	input.bias.initial = func(i int, _ *rand.Rand) float32 { return [4]float32{1: forgetBias}[i/width] }
	return LSTM{input, p.New(width, 4*width, Uniform(float32(1/math.Sqrt(float64(width)))))}
}

// A State is the output and the cell of an LSTM, each rows × width.
type State struct{ Hidden, Cell *Tensor }

// Forward returns the state after every step of a batch of sequences. x is
// steps·batch × in. start has batch rows, or is the zero State for a start from 0.
//
// Pad a shorter sequence at its end, with any finite values, and Gather the row of
// its own last step: no step depends on a later one.
func (l LSTM) Forward(t *Tape, x *Tensor, batch int, start State) State {
	width := l.recurrent.rows
	if start == (State{}) {
		start = State{t.filled(batch, width, 0), t.filled(batch, width, 0)}
	}
	requireShape(start.Hidden, batch, width)
	requireShape(start.Cell, batch, width)
	gates, w := l.input.Forward(t, x), t.Use(l.recurrent)

	// The backward pass of hidden does the work of both, so cell's only wakes it.
	hidden := t.output(x.Rows, width, lstmBack, gates, w)
	cell := t.output(x.Rows, width, func(t *Tape, y *Tensor) { t.grad(y.in[2]) }, start.Hidden, start.Cell, hidden)
	hidden.in[2], hidden.saved.values = cell, t.floats.take(len(cell.Data))

	n, h, c, p := batch*width, start.Hidden.Data, start.Cell.Data, rowProduct(batch, width, 4*width)
	for at := 0; at < len(hidden.Data); at += n {
		p.Add(gates.Data[4*at:], h, w.Data)
		kernel.Cell(hidden.Data[at:at+n], cell.Data[at:], hidden.saved.values[at:], gates.Data[4*at:], c, width)
		h, c = hidden.Data[at:], cell.Data[at:]
	}
	return State{hidden, cell}
}

// rowProduct describes one product of an m×k by a k×n matrix.
func rowProduct(m, k, n int) *kernel.Product {
	return &kernel.Product{Groups: 1, M: m, N: n, K: k, C: strides(0, n), A: strides(0, k), B: strides(0, n)}
}

func lstmBack(t *Tape, hidden *Tensor) {
	gates, w, cell := hidden.in[0], hidden.in[1], hidden.in[2]
	start, width := State{cell.in[0], cell.in[1]}, hidden.Cols
	n, batch := len(start.Cell.Data), start.Cell.Rows

	transposed, p := t.floats.take(len(w.Data)), rowProduct(batch, 4*width, width)
	kernel.Pack(transposed, w.Data, strides(0, 4*width).T(), 1, 4*width, width)
	for at := len(hidden.Data) - n; at >= 0; at -= n {
		before, from := State{hidden, cell}, at-n
		if at == 0 {
			before, from = start, 0
		}
		kernel.CellBack(hidden.grad[at:at+n], t.grad(cell)[at:], t.grad(before.Cell)[from:],
			hidden.saved.values[at:], gates.Data[4*at:], before.Cell.Data[from:], width)
		p.Add(t.grad(before.Hidden)[from:], gates.Data[4*at:], transposed)
	}
	gates.grad = gates.Data
	t.productBack(rowProduct(batch, width, 4*width), gates.grad, start.Hidden.Data, nil, nil, t.grad(w))
	t.productBack(rowProduct(hidden.Rows-batch, width, 4*width), gates.grad[4*n:], hidden.Data, nil, nil, t.grad(w))
}
