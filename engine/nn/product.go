package nn

import "github.com/metagate/metagate/engine/internal/kernel"

// strides returns the strides of matrices with contiguous rows.
func strides(next, row int) kernel.Strides { return kernel.Strides{Next: next, Row: row, Col: 1} }

// addProduct adds a·b to c. b may be transposed.
func (t *Tape) addProduct(p *kernel.Product, c, a, b []float32) {
	if p.B.Col == 1 {
		p.Add(c, a, b)
		return
	}
	used, q := t.floats.used, *p
	packed := t.floats.take(p.Groups * p.K * p.N)
	q.B = kernel.Pack(packed, b, p.B, p.Groups, p.K, p.N)
	q.Add(c, a, packed)
	t.floats.used = used
}

// productBack adds dc·bᵀ to da, unless that is nil, and aᵀ·dc to db.
func (t *Tape) productBack(p *kernel.Product, dc, a, da, b, db []float32) {
	if da != nil {
		t.addProduct(&kernel.Product{Groups: p.Groups, M: p.M, N: p.K, K: p.N, C: p.A, A: p.C, B: p.B.T()}, da, dc, b)
	}
	t.addProduct(&kernel.Product{Groups: p.Groups, M: p.K, N: p.N, K: p.M, C: p.B, A: p.A.T(), B: p.C}, db, a, dc)
}

// one is a matrix of ones of any size, given strides of 0.
var one = []float32{1}

// addRows adds the rows of y's gradient to that of bias, whose rows repeat along y.
func (t *Tape) addRows(bias, y *Tensor) {
	n := len(bias.Data)
	p := kernel.Product{Groups: 1, M: 1, N: n, K: y.Rows / max(1, bias.Rows), C: strides(0, 0), B: strides(0, n)}
	p.Add(t.grad(bias), one, y.grad)
}

// affine returns x·w + bias for each group. x is rows × groups·in, w is
// groups·in × out, and bias is 1 × groups·out.
func (t *Tape) affine(x, w, bias *Tensor) *Tensor {
	requireShape(x, x.Rows, w.Rows)
	y := t.output(x.Rows, bias.Cols, affineBack, x, w, bias)
	affineProduct(y, w).Affine(y.Data, x.Data, w.Data, bias.Data)
	return y
}

func affineProduct(y, w *Tensor) *kernel.Product {
	groups := y.Cols / w.Cols
	in, out := w.Rows/groups, w.Cols
	return &kernel.Product{
		Groups: groups, M: y.Rows, N: out, K: in,
		C: kernel.Strides{Next: out, Row: y.Cols, Col: 1},
		A: kernel.Strides{Next: in, Row: w.Rows, Col: 1},
		B: kernel.Strides{Next: in * out, Row: out, Col: 1},
	}
}

func affineBack(t *Tape, y *Tensor) {
	x, w := y.in[0], y.in[1]
	if !x.constant {
		t.grad(x)
	}
	t.productBack(affineProduct(y, w), y.grad, x.Data, x.grad, w.Data, t.grad(w))
	t.addRows(y.in[2], y)
}

// blockProduct multiplies each block of a's rows by its own matrix of w. Block g
// is rows starts[g] to starts[g+1]-1, and w holds the matrices one below another.
func (t *Tape) blockProduct(a, w *Tensor, starts []int32) *Tensor {
	y := t.output(a.Rows, w.Cols, blockProductBack, a, w)
	y.saved.index = starts
	clear(y.Data)
	eachBlock(starts, a.Cols, w.Cols, func(p kernel.Product, yAt, aAt, wAt int) {
		p.Add(y.Data[yAt:], a.Data[aAt:], w.Data[wAt:])
	})
	return y
}

func blockProductBack(t *Tape, y *Tensor) {
	a, w := y.in[0], y.in[1]
	da, dw := t.grad(a), t.grad(w)
	eachBlock(y.saved.index, a.Cols, w.Cols, func(p kernel.Product, yAt, aAt, wAt int) {
		t.productBack(&p, y.grad[yAt:], a.Data[aAt:], da[aAt:], w.Data[wAt:], dw[wAt:])
	})
}

// eachBlock calls do with the product for each run of equally tall blocks, and
// the offsets at which its three matrices begin.
func eachBlock(starts []int32, k, n int, do func(p kernel.Product, cAt, aAt, bAt int)) {
	for g := 0; g+1 < len(starts); {
		first, row, m := g, int(starts[g]), int(starts[g+1]-starts[g])
		for g+1 < len(starts) && int(starts[g+1]-starts[g]) == m {
			g++
		}
		p := kernel.Product{Groups: g - first, M: m, N: n, K: k, C: strides(m*n, n), A: strides(m*k, k), B: strides(k*n, n)}
		do(p, row*n, row*k, first*k*n)
	}
}

// Mix returns, for each row, the sum of the groups of x times their weights.
// weights is rows × groups and x is rows × groups·width.
func (t *Tape) Mix(weights, x *Tensor) *Tensor {
	width := x.Cols / weights.Cols
	requireShape(x, weights.Rows, weights.Cols*width)
	y := t.output(x.Rows, width, mixBack, weights, x)
	clear(y.Data)
	mixProduct(y, weights.Cols).Add(y.Data, weights.Data, x.Data)
	return y
}

func mixProduct(y *Tensor, groups int) *kernel.Product {
	return &kernel.Product{
		Groups: y.Rows, M: 1, N: y.Cols, K: groups,
		C: strides(y.Cols, 0), A: strides(groups, 0), B: strides(groups*y.Cols, y.Cols),
	}
}

func mixBack(t *Tape, y *Tensor) {
	weights, x := y.in[0], y.in[1]
	t.productBack(mixProduct(y, weights.Cols), y.grad, weights.Data, t.grad(weights), x.Data, t.grad(x))
}
