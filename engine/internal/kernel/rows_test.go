package kernel

import (
	"math"
	"testing"
)

func TestRunKernelsMatchTheirTwins(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		for _, width := range []int{1, 3, 8, 16, 18, 41} {
			for _, index := range [][]int32{{}, {2, 0, 1, 1, 2, 2}, make([]int32, 18)} {
				runs, period := len(index), 3*width
				n := runs * width
				requireTwins(t, "Lookup", []int{n, period, period, runs}, func(x [][]float32) {
					Lookup(x[0], x[1], x[2], x[3], index, width)
				})
				requireTwins(t, "LookupBack", []int{period, n, runs}, func(x [][]float32) {
					LookupBack(x[0], x[1], x[2], index, width)
				})
				requireTwins(t, "Normalize", []int{n, runs, runs, n, period, period}, func(x [][]float32) {
					Normalize(x[0], x[1], x[2], x[3], x[4], x[5], width)
				})
				requireTwins(t, "NormalizeBack", []int{n, period, period, runs, runs, n, period}, func(x [][]float32) {
					NormalizeBack(x[0], x[1], x[2], x[3], x[4], x[5], x[6], width)
				})
				requireTwins(t, "Softmax", []int{n, n}, func(x [][]float32) { Softmax(x[0], x[1], width) })
				requireTwins(t, "SoftmaxBack", []int{n, n}, func(x [][]float32) { SoftmaxBack(x[0], x[1], width) })
			}
		}
	})
}

func TestNormalizeIsAccurateFarFromZero(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		y, x := make([]float32, 4), []float32{1e6 - 1, 1e6 + 1, 1e6, 1e6}
		Normalize(y, make([]float32, 2), make([]float32, 2), x, []float32{1, 1}, []float32{0, 0}, 2)
		requireClose(t, "Normalize", y, []float32{-1, 1, 0, 0}, 1e-5)
	})
}

func TestSoftmaxTakesLargeAndMaskedValues(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		y := make([]float32, 6)
		Softmax(y, []float32{float32(math.Inf(-1)), 1e4, 1e4, -1e4, -2e4, -3e4}, 3)
		requireClose(t, "Softmax", y, []float32{0, 0.5, 0.5, 1, 0, 0}, 0)
	})
}
