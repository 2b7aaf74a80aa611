package kernel

import "testing"

// Between them, the shapes reach every tile of both instruction sets.
var shapes = []struct{ Groups, M, N, K int }{
	{1, 1, 1, 1}, {2, 13, 119, 3}, {3, 4, 16, 16}, {1, 9, 18, 1}, {2, 8, 8, 9}, {1, 2, 5, 20},
}

func TestProductMatchesItsTwin(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		for _, s := range shapes {
			lengths := []int{s.Groups * s.M * s.N, s.Groups * s.N, s.Groups * s.M * s.K, s.Groups * s.K * s.N}
			requireTwins(t, "Product", lengths, func(x [][]float32) {
				c, a, b := Strides{s.N, s.Groups * s.N, 1}, Strides{s.K, s.Groups * s.K, 1}, Strides{s.K * s.N, s.N, 1}
				p := Product{s.Groups, s.M, s.N, s.K, c, a, b}
				p.Affine(x[0], x[2], x[3], x[1])
				p.A = Strides{s.M * s.K, s.M, 1}.T()
				p.Add(x[0], x[2], x[3])
			})
		}
	})
}

func TestProductOfAWorkedExample(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		a, b, c := []float32{1, 2, 3, 4, 5, 6}, make([]float32, 6), make([]float32, 4)
		p := Product{Groups: 1, M: 2, N: 2, K: 3, C: Strides{0, 2, 1}, A: Strides{0, 3, 1}}
		p.B = Pack(b, a, p.A.T(), 1, 3, 2)
		p.Affine(c, a, b, []float32{100, 200})
		requireClose(t, "a·aᵀ + bias", c, []float32{114, 232, 132, 277}, 0)
	})
}

func TestPackMatchesItsTwin(t *testing.T) {
	onEveryPath(t, func(t *testing.T) {
		for _, s := range shapes {
			n := s.Groups * s.M * s.N
			requireTwins(t, "Pack", []int{n, n}, func(x [][]float32) {
				Pack(x[0], x[1], Strides{s.M, s.Groups * s.M, 1}.T(), s.Groups, s.M, s.N)
			})
		}
	})
}
