package kernel

import "math"

// The kernels of this file work on arrays that are cut into runs of width
// elements. A run's bits do not depend on the runs beside it. Those named Back
// take d, the gradient of a function's output.

// runs returns how many times width, which is positive, goes into n exactly.
func runs(n, width int) int {
	if width <= 0 || n%width != 0 {
		panic("kernel: a length is not a multiple of the width")
	}
	return n / width
}

// Lookup sets run r of y to scale[r] times row index[r] of table, plus a run of
// bias. The runs of bias repeat along y.
func Lookup(y, table, bias, scale []float32, index []int32, width int) {
	runs(len(bias), width)
	requireRows(index, runs(len(table), width))
	lookup(cut(y, len(index)*width), table, cut(bias, max(width, len(bias))), cut(scale, len(index)), index, width)
}

func requireRows(index []int32, rows int) {
	for _, i := range index {
		if uint(i) >= uint(rows) {
			panic("kernel: an index is outside the table")
		}
	}
}

func lookupGo(y, table, bias, scale []float32, index []int32, width int) {
	for r, row := range index {
		out, b := y[r*width:][:width], bias[r*width%len(bias):][:width]
		for i, v := range table[int(row)*width:][:width] {
			out[i] = b[i] + scale[r]*v
		}
	}
}

// LookupBack adds to dTable the gradient of Lookup.
func LookupBack(dTable, d, scale []float32, index []int32, width int) {
	requireRows(index, runs(len(dTable), width))
	lookupBack(dTable, cut(d, len(index)*width), cut(scale, len(index)), index, width)
}

func lookupBackGo(dTable, d, scale []float32, index []int32, width int) {
	for r, row := range index {
		addScaledGo(dTable[int(row)*width:][:width], d[r*width:], scale[r])
	}
}

// Normalize sets each run of y to (x - mean)·scale·gain + bias, where scale is
// 1/√(variance + 1e-5), and records each run's mean and scale. The runs of gain
// and bias repeat along y.
func Normalize(y, mean, scale, x, gain, bias []float32, width int) {
	n := runs(len(x), width)
	gain = cut(gain, max(1, runs(len(gain), width))*width)
	normalize(cut(y, len(x)), cut(mean, n), cut(scale, n), x, gain, cut(bias, len(gain)), width, 1/float32(width))
}

// The moments are taken about a run's first element, so that they do not cancel.
func normalizeGo(y, mean, scale, x, gain, bias []float32, width int, share float32) {
	for r := range mean {
		run, at := x[r*width:][:width], r*width%len(gain)
		var sum, squares float32
		for _, v := range run {
			sum += v - run[0]
			squares += (v - run[0]) * (v - run[0])
		}
		sum *= share
		mean[r] = run[0] + sum
		scale[r] = 1 / float32(math.Sqrt(float64(max(0, squares*share-sum*sum)+1e-5)))
		for i, v := range run {
			y[r*width+i] = (v-mean[r])*scale[r]*gain[at+i] + bias[at+i]
		}
	}
}

// NormalizeBack turns d into the gradient of x, and adds to those of gain and bias.
func NormalizeBack(d, dGain, dBias, mean, scale, x, gain []float32, width int) {
	n, period := runs(len(x), width), max(1, runs(len(gain), width))*width
	normalizeBack(cut(d, len(x)), cut(dGain, period), cut(dBias, period),
		cut(mean, n), cut(scale, n), x, cut(gain, period), width, 1/float32(width))
}

// With z = (x - mean)·scale and g = d·gain, the gradient is scale·(g - mean(g) - z·mean(g·z)).
func normalizeBackGo(d, dGain, dBias, mean, scale, x, gain []float32, width int, share float32) {
	for r := range mean {
		run, dRun, at := x[r*width:][:width], d[r*width:][:width], r*width%len(gain)
		var sum, along float32
		for i, v := range run {
			z, g := (v-mean[r])*scale[r], dRun[i]*gain[at+i]
			sum, along = sum+g, along+g*z
			dGain[at+i] += dRun[i] * z
			dBias[at+i] += dRun[i]
		}
		for i, v := range run {
			dRun[i] = scale[r] * (dRun[i]*gain[at+i] - share*(sum+(v-mean[r])*scale[r]*along))
		}
	}
}

// Softmax sets each run of y to e^x divided by its sum over the run. An element
// of -Inf gets 0. y must not overlap x.
func Softmax(y, x []float32, width int) {
	runs(len(x), width)
	softmax(cut(y, len(x)), x, width)
}

func softmaxGo(y, x []float32, width int) {
	for at := 0; at < len(x); at += width {
		run, out := x[at:][:width], y[at:][:width]
		largest := run[0]
		for _, v := range run {
			largest = max(largest, v)
		}
		for i, v := range run {
			out[i] = exp32(v - largest)
		}
		share := 1 / sumGo(out)
		for i := range out {
			out[i] *= share
		}
	}
}

// SoftmaxBack turns d into the gradient of x, given the output of Softmax.
func SoftmaxBack(d, y []float32, width int) {
	runs(len(y), width)
	softmaxBack(cut(d, len(y)), y, width)
}

func softmaxBackGo(d, y []float32, width int) {
	for at := 0; at < len(y); at += width {
		along := dotGo(y[at:][:width], d[at:])
		for i := at; i < at+width; i++ {
			d[i] = y[i] * (d[i] - along)
		}
	}
}
