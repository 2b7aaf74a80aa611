package nn

import (
	"math"
	"slices"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// loss returns a 1×1 sum of 0 for the caller to add to, and its slope in each
// element of x for the caller to fill.
func (t *Tape) loss(x *Tensor) (sum *Tensor, slope []float32) {
	sum = t.output(1, 1, func(t *Tape, y *Tensor) { kernel.AddScaled(t.grad(y.in[0]), y.saved.values, y.grad[0]) }, x)
	sum.Data[0], sum.saved.values = 0, t.floats.take(len(x.Data))
	return sum, sum.saved.values
}

// Sigmoid returns 1/(1 + e^-x), the probability that a logit stands for.
func Sigmoid(x float32) float32 { return float32(1 / (1 + math.Exp(-float64(x)))) }

// BinaryCrossEntropy returns the 1×1 sum of weight·(ln(1 + e^logit) - target·logit),
// for targets from 0 to 1. Only logit gets a gradient.
func (t *Tape) BinaryCrossEntropy(logit, target, weight *Tensor) *Tensor {
	requireShape(target, logit.Rows, logit.Cols)
	y, slope := t.loss(logit)

	// With p = sigmoid(|x|), ln(1 + e^x) is max(x, 0) - ln(p), which cannot overflow.
	p := t.floats.take(len(logit.Data))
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
	y.Data[0] = sum - kernel.Dot(p, weight.Data)
	return y
}

// CrossEntropy returns the 1×1 sum over rows of -weight·ln(softmax(logits)[class]).
// logits is rows × classes; class, counted from 0, and weight are rows × 1. Only
// logits gets a gradient.
func (t *Tape) CrossEntropy(logits, class, weight *Tensor) *Tensor {
	requireShape(class, logits.Rows, 1)
	sum, slope := t.loss(logits)
	kernel.Softmax(slope, logits.Data, logits.Cols)
	for row, c := range class.Data {
		x, p, w := logits.Data[row*logits.Cols:][:logits.Cols], slope[row*logits.Cols:][:logits.Cols], weight.Data[row]
		// The likeliest class gives the logarithm, since another's probability can be 0.
		sum.Data[0] += w * (slices.Max(x) - x[int(c)] - float32(math.Log(float64(slices.Max(p)))))
		p[int(c)]--
		for i := range p {
			p[i] *= w
		}
	}
	return sum
}

// QuantileLoss returns the 1×1 sum of max(q·miss, (q-1)·miss), where miss is the
// target less the forecast for level q. forecast is rows × levels, and target is
// rows × 1. A target of NaN adds nothing. Only forecast gets a gradient.
func (t *Tape) QuantileLoss(forecast, target *Tensor, levels []float32) *Tensor {
	requireShape(forecast, target.Rows, len(levels))
	sum, slope := t.loss(forecast)
	clear(slope)
	for at, f := range forecast.Data {
		if miss := target.Data[at/len(levels)] - f; !math.IsNaN(float64(target.Data[at/len(levels)])) {
			slope[at] = -levels[at%len(levels)]
			if miss < 0 {
				slope[at]++
			}
			sum.Data[0] -= slope[at] * miss
		}
	}
	return sum
}
