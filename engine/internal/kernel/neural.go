package kernel

import "math"

// The kernels of this file work element by element, over the length of their
// first argument. Those named Back turn d, in place, from the gradient of a
// function's output into that of its input.

// cut returns the first n elements of x, and panics if there are fewer.
func cut[T any](x []T, n int) []T { return x[:n:len(x)] }

// AddScaled adds a·x to y.
func AddScaled(y, x []float32, a float32) { addScaled(y, cut(x, len(y)), a) }

func addScaledGo(y, x []float32, a float32) {
	for i := range y {
		y[i] += a * x[i]
	}
}

// ELU sets y to x where x > 0, and to e^x - 1 elsewhere.
func ELU(y, x []float32) { elu(y, cut(x, len(y))) }

func eluGo(y, x []float32) {
	for i, v := range x {
		if v < 0 {
			v = exp32(v) - 1
		}
		y[i] = v
	}
}

// ELUBack is the gradient of ELU, given its output.
func ELUBack(d, y []float32) { eluBack(d, cut(y, len(d))) }

func eluBackGo(d, y []float32) {
	for i := range d {
		d[i] *= min(y[i], 0) + 1
	}
}

// Gate replaces gate by its sigmoid, and then sets y to skip + value·gate.
func Gate(y, skip, value, gate []float32) {
	gated(y, cut(skip, len(y)), cut(value, len(y)), cut(gate, len(y)))
}

// A gate never quite shuts, or it would pass on subnormal numbers, which are slow.
func gatedGo(y, skip, value, gate []float32) {
	for i := range y {
		gate[i] = 1 / (1 + exp32(min(30, -gate[i])))
		y[i] = skip[i] + value[i]*gate[i]
	}
}

// GateBack replaces value and gate, as Gate left them, by their gradients. That of
// skip is d itself.
func GateBack(d, value, gate []float32) { gatedBack(d, cut(value, len(d)), cut(gate, len(d))) }

func gatedBackGo(d, value, gate []float32) {
	for i := range d {
		passed := d[i] * gate[i]
		value[i], gate[i] = passed, passed*value[i]*(1-gate[i])
	}
}

// Dropout sets y to x/(1-rate), but to 0 for a share of the elements, rate, that
// the seed picks alike on every path. It is its own gradient, and y may be x.
func Dropout(y, x []float32, rate float32, seed uint32) {
	dropout(y, cut(x, len(y)), rate*(1<<24), 1/(1-rate), seed)
}

func dropoutGo(y, x []float32, threshold, scale float32, seed uint32) {
	for i := range y {
		h := (seed + uint32(i)) * 0x9e3779b1
		h = (h ^ h>>15) * 0x85ebca6b
		h = (h ^ h>>13) * 0xc2b2ae35
		if y[i] = scale * x[i]; float32(h>>8) < threshold {
			y[i] = 0
		}
	}
}

// The decay of Adam's two moments, and the term that keeps its divisor from 0.
const (
	adamBeta1   = 0.9
	adamBeta2   = 0.999
	adamEpsilon = 1e-8
)

// Adam takes the given step, counted from 1, of Kingma and Ba's optimiser: it
// updates the moments m and v with the gradient scale·g, and moves the weights w.
func Adam(w, m, v, g []float32, scale, rate float64, step int) {
	n, t := len(w), float64(step)
	root := math.Sqrt(1 - math.Pow(adamBeta2, t))
	rate *= root / (1 - math.Pow(adamBeta1, t))
	adam(w, cut(m, n), cut(v, n), cut(g, n), float32(scale), float32(rate), float32(adamEpsilon*root))
}

// The moments get a negligible floor, which keeps those of a weight with no
// gradient from decaying into subnormal numbers, on which processors are slow.
func adamGo(w, m, v, g []float32, scale, rate, epsilon float32) {
	const floor = 1e-30
	for i := range w {
		d := scale * g[i]
		m[i] = adamBeta1*m[i] + ((1-adamBeta1)*d + floor)
		v[i] = adamBeta2*v[i] + ((1-adamBeta2)*d*d + floor)
		w[i] -= rate * m[i] / (float32(math.Sqrt(float64(v[i]))) + epsilon)
	}
}
