package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
)

// onEveryPath runs test once on each path that the processor has.
func onEveryPath(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	defer func() { path = bestPath() }()
	for path = range bestPath() + 1 {
		t.Run(Path(), test)
	}
}

// normals returns n standard normal values, the same for the same seed.
func normals(seed, n int) []float32 {
	rng := rand.New(rand.NewPCG(uint64(seed), 0))
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(rng.NormFloat64())
	}
	return x
}

// requireClose fails unless got is within tolerance·(1+|want|) of want everywhere.
func requireClose(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	for i := range want {
		g, w := float64(got[i]), float64(want[i])
		if g != w && !(math.Abs(g-w) <= tolerance*(1+math.Abs(w))) {
			t.Fatalf("%s: element %d of %d is %v, want %v", what, i, len(want), g, w)
		}
	}
}
