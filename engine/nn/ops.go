package nn

import (
	"fmt"
	"math"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// requireShape panics if a network has been wired wrongly.
func requireShape(x *Tensor, rows, cols int) {
	if x.Rows != rows || x.Cols != cols {
		panic(fmt.Sprintf("nn: a tensor is %d×%d, want %d×%d", x.Rows, x.Cols, rows, cols))
	}
}

// Add returns a + b.
func (t *Tape) Add(a, b *Tensor) *Tensor {
	requireShape(b, a.Rows, a.Cols)
	y := t.output(a.Rows, a.Cols, func(t *Tape, y *Tensor) {
		kernel.AddScaled(t.grad(y.in[0]), y.grad, 1)
		t.passOn(y, y.in[1])
	}, a, b)
	copy(y.Data, a.Data)
	kernel.AddScaled(y.Data, b.Data, 1)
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

// Sigmoid returns 1/(1 + e^-x), the probability that a logit stands for.
func Sigmoid(x float32) float32 { return float32(1 / (1 + math.Exp(-float64(x)))) }

// BinaryCrossEntropy returns the 1×1 sum of weight·(ln(1 + e^logit) - target·logit),
// for targets from 0 to 1. Only logit gets a gradient.
func (t *Tape) BinaryCrossEntropy(logit, target, weight *Tensor) *Tensor {
	requireShape(target, logit.Rows, logit.Cols)
	y := t.output(1, 1, func(t *Tape, y *Tensor) { kernel.AddScaled(t.grad(y.in[0]), y.saved.values, y.grad[0]) }, logit)

	// With p = sigmoid(|x|), ln(1 + e^x) is max(x, 0) - ln(p), which cannot overflow.
	p, slope := t.floats.take(len(logit.Data)), t.floats.take(len(logit.Data))
	for i, x := range logit.Data {
		p[i] = -max(x, -x)
	}
	kernel.Exp(p, p)
	var sum float32
	for i, x := range logit.Data {
		p[i] = 1 / (1 + p[i])
		sigmoid := 0.5 + float32(math.Copysign(float64(p[i]-0.5), float64(x)))
		slope[i] = weight.Data[i] * (sigmoid - target.Data[i])
		sum += weight.Data[i] * (max(x, 0) - target.Data[i]*x)
	}
	kernel.Log(p, p)
	y.Data[0], y.saved.values = sum-kernel.Dot(p, weight.Data), slope
	return y
}
