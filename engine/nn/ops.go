package nn

import (
	"fmt"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// requireShape panics if a network has been wired wrongly.
func requireShape(x *Tensor, rows, cols int) {
	if x.Rows != rows || x.Cols != cols {
		panic(fmt.Sprintf("nn: a tensor is %d×%d, want %d×%d", x.Rows, x.Cols, rows, cols))
	}
}

// Add returns a + b. If b has fewer rows, they repeat: a row for each sequence of a
// batch is added at every step.
func (t *Tape) Add(a, b *Tensor) *Tensor {
	requireShape(a, a.Rows-a.Rows%max(1, b.Rows), b.Cols)
	y := t.output(a.Rows, a.Cols, func(t *Tape, y *Tensor) {
		t.addRows(y.in[1], y)
		t.passOn(y, y.in[0])
	}, a, b)
	n := len(b.Data)
	p := kernel.Product{Groups: 1, M: a.Rows / max(1, b.Rows), N: n, K: 1, C: strides(0, n), B: strides(0, 0)}
	copy(y.Data, a.Data)
	p.Add(y.Data, one, b.Data)
	return y
}

// passOn adds the gradient of y, which is not needed again, to that of x.
func (t *Tape) passOn(y, x *Tensor) {
	if x.grad == nil {
		x.grad = y.grad
	} else {
		kernel.AddScaled(x.grad, y.grad, 1)
	}
}

// ELU returns x where x > 0, and e^x - 1 elsewhere.
func (t *Tape) ELU(x *Tensor) *Tensor {
	y := t.output(x.Rows, x.Cols, func(t *Tape, y *Tensor) {
		kernel.ELUBack(y.grad, y.Data)
		t.passOn(y, y.in[0])
	}, x)
	kernel.ELU(y.Data, x.Data)
	return y
}

// Softmax returns e^x divided by its sum over each row.
func (t *Tape) Softmax(x *Tensor) *Tensor {
	y := t.output(x.Rows, x.Cols, func(t *Tape, y *Tensor) {
		kernel.SoftmaxBack(y.grad, y.Data, y.Cols)
		t.passOn(y, y.in[0])
	}, x)
	kernel.Softmax(y.Data, x.Data, x.Cols)
	return y
}

// Dropout zeroes a random share of x, rate, and divides the rest by 1 - rate. It
// returns x itself except in training.
func (t *Tape) Dropout(x *Tensor, rate float32) *Tensor {
	if !t.training() || rate == 0 {
		return x
	}
	y := t.output(x.Rows, x.Cols, func(t *Tape, y *Tensor) {
		kernel.Dropout(y.grad, y.grad, y.saved.rate, uint32(y.saved.n))
		t.passOn(y, y.in[0])
	}, x)
	y.saved.rate, y.saved.n = rate, int(t.random.Uint64())
	kernel.Dropout(y.Data, x.Data, rate, uint32(y.saved.n))
	return y
}

// gate returns skip + value·sigmoid(gate). It reuses the memory of value and gate,
// which must be outputs of affine that nothing else reads.
func (t *Tape) gate(skip, value, gate *Tensor) *Tensor {
	requireShape(skip, value.Rows, value.Cols)
	y := t.output(skip.Rows, skip.Cols, func(t *Tape, y *Tensor) {
		value, gate := y.in[1], y.in[2]
		kernel.GateBack(y.grad, value.Data, gate.Data)
		value.grad, gate.grad = value.Data, gate.Data
		t.passOn(y, y.in[0])
	}, skip, value, gate)
	kernel.Gate(y.Data, skip.Data, value.Data, gate.Data)
	return y
}

// normalize gives each run of width columns a mean of 0 and a variance of 1, and
// then applies the row gain and the row bias.
func (t *Tape) normalize(x, gain, bias *Tensor, width int) *Tensor {
	requireShape(x, x.Rows, gain.Cols)
	y := t.output(x.Rows, x.Cols, func(t *Tape, y *Tensor) {
		x, gain, bias, runs := y.in[0], y.in[1], y.in[2], len(y.saved.values)/2
		kernel.NormalizeBack(y.grad, t.grad(gain), t.grad(bias),
			y.saved.values[:runs], y.saved.values[runs:], x.Data, gain.Data, y.saved.n)
		t.passOn(y, x)
	}, x, gain, bias)
	runs := len(x.Data) / width
	y.saved.values, y.saved.n = t.floats.take(2*runs), width
	kernel.Normalize(y.Data, y.saved.values[:runs], y.saved.values[runs:], x.Data, gain.Data, bias.Data, width)
	return y
}
