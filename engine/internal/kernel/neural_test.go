package kernel

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

// guard is the number of elements after each array that a kernel must leave alone.
const guard = 16

// requireTwins calls run on the path in use and on the portable one, each time with
// the same random arrays of the given lengths, and compares all that it leaves in
// and just after them.
func requireTwins(t *testing.T, what string, lengths []int, run func(x [][]float32)) {
	t.Helper()
	defer func(current int) { path = current }(path)
	var results [2][]float32
	for side := range results {
		var arrays [][]float32
		for seed, n := range lengths {
			arrays = append(arrays, normals(seed, n+guard)[:n])
		}
		run(arrays)
		for _, x := range arrays {
			results[side] = append(results[side], x[:len(x)+guard]...)
		}
		path = portable
	}
	requireClose(t, fmt.Sprint(what, lengths), results[0], results[1], 2e-5)
}

func TestElementwiseKernelsMatchTheirTwins(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		for name, run := range map[string]func(x [][]float32){
			"AddScaled": func(x [][]float32) { AddScaled(x[0], x[1], -0.3) },
			"ELU":       func(x [][]float32) { ELU(x[0], x[1]) },
			"ELUBack":   func(x [][]float32) { ELUBack(x[0], x[1]) },
			"Gate":      func(x [][]float32) { Gate(x[0], x[1], x[2], x[3]) },
			"GateBack":  func(x [][]float32) { GateBack(x[0], x[1], x[2]) },
			"Dropout":   func(x [][]float32) { Dropout(x[0], x[1], 0.4, math.MaxUint32-20) },
			"Adam": func(x [][]float32) {
				Exp(x[2], x[2])
				Adam(x[0], x[1], x[2], x[3], 0.5, 0.1, 3)
			},
		} {
			for _, n := range []int{0, 1, 7, 8, 16, 17, 63} {
				requireTwins(t, name, slices.Repeat([]int{n}, 4), run)
			}
		}
	})
}

func TestDropoutDropsItsShareIndependently(t *testing.T) {
	const n, rate = 20_000, 0.25
	y := make([]float32, n)
	Dropout(y, slices.Repeat([]float32{1}, n), rate, 7)
	requireClose(t, "the mean", []float32{Sum(y) / n}, []float32{1}, 0.01)
	for _, lag := range []int{1, 2, 16, 256} {
		requireClose(t, "the mean product at a lag", []float32{Dot(y[lag:], y) / float32(n-lag)}, []float32{1}, 0.02)
	}
}
