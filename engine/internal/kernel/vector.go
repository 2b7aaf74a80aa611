package kernel

import "math"

// Exp sets dst[i] to e^x[i], within two units in the last place, for each element
// of x. It gives 0 below -87.7, +Inf above 88.37, and NaN for NaN. An element's
// bits depend on its value alone. dst may be x.
func Exp(dst, x []float32) { exp(cut(dst, len(x)), x) }

// Log sets dst[i] to ln(x[i]), within two units in the last place, for each
// element of x. It gives -Inf for 0, +Inf for +Inf, and NaN for NaN and negative
// numbers. An element's bits depend on its value alone. dst may be x.
func Log(dst, x []float32) { log(cut(dst, len(x)), x) }

// Sum returns the sum of x.
func Sum(x []float32) float32 { return sum(x) }

// Dot returns the sum of x[i]·y[i] over the elements of x.
func Dot(x, y []float32) float32 { return dot(x, cut(y, len(x))) }

func expGo(dst, x []float32) {
	for i, v := range x {
		dst[i] = exp32(v)
	}
}

// exp32 returns e^x as 2^n·e^r, with n whole and |r| ≤ ln(2)/2.
func exp32(x float32) float32 {
	const shift = 3<<22 + 127 // adding it rounds to a whole number, and leaves 2^n's exponent in the low bits
	if x < -88 {
		x = -88
	} else if x > 89 {
		x = 89
	}
	shifted := x*math.Log2E + shift
	r := float32(float64(x) - float64(shifted-shift)*math.Ln2)
	p := 1 + r*(1+r*(0.49999994+r*(0.16666521+r*(0.04166839+r*(0.00836871+r*0.0013814613)))))
	return p * math.Float32frombits(math.Float32bits(shifted)<<23)
}

func logGo(dst, x []float32) {
	for i, v := range x {
		dst[i] = float32(math.Log(float64(v)))
	}
}

func sumGo(x []float32) (total float32) {
	for _, v := range x {
		total += v
	}
	return total
}

func dotGo(x, y []float32) (total float32) {
	for i, v := range x {
		total += v * y[i]
	}
	return total
}
