package kernel

import "math"

// In the kernels of hidden Markov models, the value for state s of bar t is at
// s*stride+t in its slice.

const (
	// MaxStates is the most states that a Markov chain can have.
	MaxStates = 16
	// fewStates is the most states that the fast paths take. Smaller chains are
	// padded with states that are never entered.
	fewStates = 4
)

// Markov is a transition matrix A, of entries that are at least 1e-12.
type Markov struct {
	states int
	a      [MaxStates][MaxStates]float64
}

// NewMarkov returns the matrix whose entry in row i and column j is at(i, j).
func NewMarkov(states int, at func(i, j int) float64) *Markov {
	m := &Markov{states: states}
	for i := range states {
		for j := range states {
			m.a[i][j] = at(i, j)
		}
	}
	return m
}

// Sweep takes the row vector v through count bars, from bar t in steps of 1 or -1:
// u = v∘densities(t), then v = u·A. Unless trail is nil, it gets each bar's u, in
// the layout of densities. Whenever u has grown small it is multiplied by a power
// of two, which rounds nothing; Sweep returns the sum of those powers.
func (m *Markov) Sweep(v *[MaxStates]float64, trail, densities []float32, stride, t, step, count int) (doublings int) {
	if m.states <= fewStates {
		return m.sweepFew(v, trail, densities, stride, t, step, count)
	}
	var u [MaxStates]float64
	for ; count > 0; count, t = count-1, t+step {
		sum := 0.0
		for s := range m.states {
			u[s], v[s] = v[s]*float64(densities[s*stride+t]), 0
			sum += u[s]
		}
		scale, power := restore(sum)
		doublings += power
		for s, x := range u[:m.states] {
			x *= scale
			if trail != nil {
				trail[s*stride+t] = float32(x)
			}
			for j, a := range m.a[s][:m.states] {
				v[j] += x * a
			}
		}
	}
	return doublings
}

// restore returns the power of two that brings x into [1, 2), and its exponent.
func restore(x float64) (scale float64, power int) {
	power = 1023 - int(math.Float64bits(x)>>52)
	return math.Float64frombits(uint64(1023+power) << 52), power
}

// sweepFew is Sweep with v in registers. It rounds every product, as the assembly does.
func (m *Markov) sweepFew(v *[MaxStates]float64, trail, densities []float32, stride, t, step, count int) (doublings int) {
	s1, s2, s3 := m.offsets(stride)
	a, v0, v1, v2, v3 := &m.a, v[0], v[1], v[2], v[3]
	for ; count > 0; count, t = count-1, t+step {
		u0, u1 := v0*float64(densities[t]), v1*float64(densities[s1+t])
		u2, u3 := v2*float64(densities[s2+t]), v3*float64(densities[s3+t])
		if sum := (u0 + u1) + (u2 + u3); sum < 0x1p-20 {
			scale, power := restore(sum)
			u0, u1, u2, u3, doublings = u0*scale, u1*scale, u2*scale, u3*scale, doublings+power
		}
		if trail != nil {
			trail[s3+t], trail[s2+t], trail[s1+t], trail[t] = float32(u3), float32(u2), float32(u1), float32(u0)
		}
		v0 = (float64(u0*a[0][0]) + float64(u1*a[1][0])) + (float64(u2*a[2][0]) + float64(u3*a[3][0]))
		v1 = (float64(u0*a[0][1]) + float64(u1*a[1][1])) + (float64(u2*a[2][1]) + float64(u3*a[3][1]))
		v2 = (float64(u0*a[0][2]) + float64(u1*a[1][2])) + (float64(u2*a[2][2]) + float64(u3*a[3][2]))
		v3 = (float64(u0*a[0][3]) + float64(u1*a[1][3])) + (float64(u2*a[2][3]) + float64(u3*a[3][3]))
	}
	v[0], v[1], v[2], v[3] = v0, v1, v2, v3
	return doublings
}

// offsets returns where states 1 to 3 begin. Padding shares the place of state 0,
// which is therefore written last.
func (m *Markov) offsets(stride int) (s1, s2, s3 int) {
	var at [fewStates]int
	for s := range min(m.states, fewStates) {
		at[s] = s * stride
	}
	return at[1], at[2], at[3]
}

// Filter sweeps equal state probabilities through each window of consecutive bars
// in densities, and writes to p the last bar's u over its sum. For n bars, p has
// the stride n-window+1. All paths give the same bits.
func (m *Markov) Filter(p, densities []float32, window int) {
	n := len(densities) / m.states
	windows, done := n-window+1, 0
	_, _ = densities[window-1], p[:m.states*windows:len(p)]
	if m.states <= fewStates && windows >= 8 {
		done = windows &^ 7 // whole vectors
		filterWindows(p, densities, &m.a, m.states, n, window, done)
	}
	m.filter(p, densities, window, done, windows)
}

func (m *Markov) filter(p, densities []float32, window, lo, hi int) {
	n := len(densities) / m.states
	for w := lo; w < hi; w++ {
		var v [MaxStates]float64
		for s := range m.states {
			v[s] = 1
		}
		m.Sweep(&v, nil, densities, n, w, 1, window-1)
		sum := 0.0
		for s := range m.states {
			v[s] = float64(v[s] * float64(densities[s*n+w+window-1]))
			sum += v[s]
		}
		for s := range m.states {
			p[s*(n-window+1)+w] = float32(v[s] / sum)
		}
	}
}

func filterWindowsGo(p, densities []float32, a *[MaxStates][MaxStates]float64, states, _, window, count int) {
	(&Markov{states, *a}).filter(p, densities, window, 0, count)
}

// Gaussians writes to dst the density of each bar of the columns x in each state,
// over that of the bar's likeliest state, and at least e⁻⁵⁰. It returns the sum of
// the logs of those divisors. For each state, terms holds the log density at its
// mean, the mean, and the rows of the lower triangle W for which the log density
// falls by |W(x−mean)|². A bar that is not finite gets 1 in every state. A bar's
// bits depend on its values alone.
func Gaussians(dst []float32, stride int, x [][]float32, terms []float32) float32 {
	states := len(terms) / ((len(x) + 1) * (len(x) + 2) / 2)
	for _, column := range x {
		_ = column[:len(x[0]):len(column)]
	}
	_ = dst[: (states-1)*stride+len(x[0]) : len(dst)]
	return gaussians(dst, stride, x, len(x[0]), states, terms)
}

func gaussiansGo(dst []float32, stride int, x [][]float32, n, states int, terms []float32) (logScale float32) {
	const never = -1e30
	for t := range n {
		w, top := terms, float32(never)
		for s := range states {
			l, mean := w[0], w[1:1+len(x)]
			w = w[1+len(x):]
			for i := range x {
				var z float32
				for j := range i + 1 {
					z += w[j] * (x[j][t] - mean[j])
				}
				l, w = l-z*z, w[i+1:]
			}
			if !(l > never) {
				l = never
			}
			dst[s*stride+t], top = l, max(top, l)
		}
		for s := range states {
			dst[s*stride+t] = exp32(max(dst[s*stride+t]-top, -50))
		}
		logScale += top
	}
	return logScale
}
