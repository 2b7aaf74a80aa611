package kernel

import (
	"math"
	"slices"
	"testing"
)

func TestFilterHasTheSameBitsForOneWindowAndMany(t *testing.T) {
	const n = 90
	for states := 1; states <= 5; states++ {
		m := NewMarkov(states, func(i, j int) float64 { return [...]float64{1, 1e-8, 0.02}[(i+2*j)%3] })
		densities := normals(states, states*n)
		for i, z := range densities {
			densities[i] = exp32(max(-20*z*z, -50))
		}
		for bar := range n {
			densities[bar*bar%states*n+bar] = 1
		}
		for _, window := range []int{1, 2, 17, 64} {
			windows := n - window + 1
			onEveryPath(t, func(t *testing.T) {
				many, one := make([]float32, states*windows), make([]float32, states)
				m.Filter(many, densities, window)
				for w := range windows {
					var own []float32
					for s := range states {
						own = append(own, densities[s*n+w:][:window]...)
					}
					m.Filter(one, own, window)
					for s, p := range one {
						if p != many[s*windows+w] {
							t.Fatalf("%d states, window %d of %d bars, state %d: %v alone, %v among others", states, w, window, s, p, many[s*windows+w])
						}
					}
				}
			})
		}
	}
}

func TestGaussiansMatchTheirTwinAtAnyPosition(t *testing.T) {
	const states, n, stride = 3, 37, 40
	for dims := 1; dims <= 4; dims++ {
		var x, last [][]float32
		for j := range dims {
			x = append(x, normals(j, n))
			last = append(last, x[j][n-1:])
		}
		x[0][3], x[dims-1][4], x[0][5] = float32(math.NaN()), float32(math.Inf(1)), 1e4
		terms := normals(9, states*(dims+1)*(dims+2)/2)
		want := slices.Repeat([]float32{-1}, states*stride)
		gaussiansGo(want, stride, x, n, states, terms)
		onEveryPath(t, func(t *testing.T) {
			got, alone, twin := slices.Repeat([]float32{-1}, states*stride), make([]float32, states), make([]float32, states)
			Gaussians(got, stride, x, terms)
			requireClose(t, "densities", got, want, 1e-5)
			scale := Gaussians(alone, 1, last, terms)
			requireClose(t, "log scale", []float32{scale}, []float32{gaussiansGo(twin, 1, last, 1, states, terms)}, 1e-5)
			for s, density := range alone {
				if density != got[s*stride+n-1] {
					t.Errorf("%d dimensions, state %d: %v alone, %v among others", dims, s, density, got[s*stride+n-1])
				}
			}
		})
	}
}
