package nn

import (
	"math"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// Slice returns rows from to to-1 of x, which share its memory.
func (t *Tape) Slice(x *Tensor, from, to int) *Tensor {
	y := t.output(0, x.Cols, func(t *Tape, y *Tensor) {
		kernel.AddScaled(t.grad(y.in[0])[y.saved.n:][:len(y.grad)], y.grad, 1)
	}, x)
	y.Rows, y.Data, y.saved.n = to-from, x.Data[from*x.Cols:to*x.Cols], from*x.Cols
	return y
}

// Stack returns the rows of a, and then those of b.
func (t *Tape) Stack(a, b *Tensor) *Tensor {
	requireShape(b, b.Rows, a.Cols)
	y := t.output(a.Rows+b.Rows, a.Cols, func(t *Tape, y *Tensor) {
		kernel.AddScaled(t.grad(y.in[0]), y.grad, 1)
		kernel.AddScaled(t.grad(y.in[1]), y.grad[len(y.in[0].Data):], 1)
	}, a, b)
	copy(y.Data[copy(y.Data, a.Data):], b.Data)
	return y
}

// Gather returns a tensor of that many rows, whose row i is row pick(i) of x.
func (t *Tape) Gather(x *Tensor, rows int, pick func(i int) int) *Tensor {
	y := t.output(rows, x.Cols, func(t *Tape, y *Tensor) {
		kernel.LookupBack(t.grad(y.in[0]), y.grad, t.filled(y.Rows, 1, 1).Data, y.saved.index, y.Cols)
	}, x)
	y.saved.index = t.ints.take(rows)
	for i := range rows {
		row := pick(i)
		y.saved.index[i] = int32(row)
		copy(y.Data[i*x.Cols:], x.Data[row*x.Cols:(row+1)*x.Cols])
	}
	return y
}

// filled returns an input with v in every place.
func (t *Tape) filled(rows, cols int, v float32) *Tensor {
	x := t.Input(rows, cols)
	for i := range x.Data {
		x.Data[i] = v
	}
	return x
}

// Positions is the positional encoding of Vaswani et al., "Attention Is All You
// Need". Columns 2i and 2i+1 of step s are the sine and cosine of s/10000^(2i/width).
type Positions struct{ table []float32 }

// NewPositions returns the encoding of that many steps.
func NewPositions(steps, width int) Positions {
	table := make([]float32, steps*width)
	for at := range table {
		step, column := at/width, at%width
		angle := float64(step) * math.Pow(1e4, -float64(column&^1)/float64(width))
		table[at] = float32(math.Sin(angle + float64(column&1)*math.Pi/2))
	}
	return Positions{table}
}

// Forward adds the encoding to a batch of sequences, which begin at step first.
func (p Positions) Forward(t *Tape, x *Tensor, batch, first int) *Tensor {
	code := t.Input(x.Rows, x.Cols)
	for row := range x.Rows {
		copy(code.Data[row*x.Cols:], p.table[(first+row/batch)*x.Cols:][:x.Cols])
	}
	return t.Add(x, code)
}
