package kernel

import "testing"

func TestCellKernelsMatchTheirTwins(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		for _, width := range []int{1, 7, 8, 16, 21, 48} {
			for rows := range 4 {
				n := rows * width
				requireTwins(t, "Cell", []int{n, n, n, 4 * n, n}, func(x [][]float32) {
					Cell(x[0], x[1], x[2], x[3], x[4], width)
				})
				requireTwins(t, "CellBack", []int{n, n, n, n, 4 * n, n}, func(x [][]float32) {
					CellBack(x[0], x[1], x[2], x[3], x[4], x[5], width)
				})
			}
		}
	})
}
