package kernel

import "math"

// The kernels of this file work element by element, over the length of their
// first argument. Those named Back add to the gradients of a function's inputs,
// dx, what follows from the gradient of its output, dy.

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
func ELUBack(dx, dy, y []float32) { eluBack(dx, cut(dy, len(dx)), cut(y, len(dx))) }

func eluBackGo(dx, dy, y []float32) {
	for i := range dx {
		dx[i] += dy[i] * (min(y[i], 0) + 1)
	}
}

// Gate sets open to the sigmoid of gate, and y to skip + value·open.
func Gate(y, open, skip, value, gate []float32) {
	n := len(y)
	gated(y, cut(open, n), cut(skip, n), cut(value, n), cut(gate, n))
}

// A gate never quite shuts, or it would pass on subnormal numbers, which are slow.
func gatedGo(y, open, skip, value, gate []float32) {
	for i := range y {
		open[i] = 1 / (1 + exp32(min(30, -gate[i])))
		y[i] = skip[i] + value[i]*open[i]
	}
}

// GateBack is the gradient of Gate with respect to value and gate.
func GateBack(dValue, dGate, dy, open, value []float32) {
	n := len(dValue)
	gatedBack(dValue, cut(dGate, n), cut(dy, n), cut(open, n), cut(value, n))
}

func gatedBackGo(dValue, dGate, dy, open, value []float32) {
	for i := range dValue {
		d := dy[i] * open[i]
		dValue[i] += d
		dGate[i] += d * value[i] * (1 - open[i])
	}
}

// AddDropout adds x/(1-rate) to y, but for a share of the elements, rate, that
// the seed picks alike on every path. It is its own gradient.
func AddDropout(y, x []float32, rate float32, seed uint32) {
	addDropout(y, cut(x, len(y)), rate*(1<<24), 1/(1-rate), seed)
}

func addDropoutGo(y, x []float32, threshold, scale float32, seed uint32) {
	for i := range y {
		h := (seed + uint32(i)) * 0x9e3779b1
		h = (h ^ h>>15) * 0x85ebca6b
		if h = (h ^ h>>13) * 0xc2b2ae35; float32(h>>8) >= threshold {
			y[i] += scale * x[i]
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
