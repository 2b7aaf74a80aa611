package kernel

import "testing"

// Between them, the shapes reach every tile of both instruction sets.
var shapes = []Shape{{1, 1, 1, 1}, {2, 13, 119, 3}, {3, 4, 16, 16}, {1, 9, 18, 1}, {2, 8, 8, 9}, {1, 2, 5, 20}}

func TestProductMatchesItsTwin(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		for _, s := range shapes {
			lengths := []int{s.Groups * s.M * s.N, s.Groups * s.N, s.Groups * s.M * s.K, s.Groups * s.K * s.N}
			requireTwins(t, "Product", lengths, func(x [][]float32) {
				c, b := View{x[0], s.N, s.Groups * s.N, 1}, View{x[3], s.K * s.N, s.N, 1}
				Product(c, View{x[1], s.N, 0, 1}, View{x[2], s.K, s.Groups * s.K, 1}, b, s)
				Product(c, c, View{x[2], s.M * s.K, s.M, 1}.T(), b, s)
			})
		}
	})
}

func TestProductOfAWorkedExample(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		c, bias := View{make([]float32, 4), 0, 2, 1}, View{[]float32{100, 200}, 0, 0, 1}
		a := View{[]float32{1, 2, 3, 4, 5, 6}, 0, 3, 1}
		Product(c, bias, a, Pack(make([]float32, 6), a.T(), 1, 3, 2), Shape{1, 2, 2, 3})
		requireClose(t, "a·aᵀ + bias", c.Data, []float32{114, 232, 132, 277}, 0)
	})
}

func TestPackMatchesItsTwin(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		for _, s := range shapes {
			n := s.Groups * s.M * s.N
			requireTwins(t, "Pack", []int{n, n}, func(x [][]float32) {
				Pack(x[0], View{x[1], s.M, s.Groups * s.M, 1}.T(), s.Groups, s.M, s.N)
			})
		}
	})
}
