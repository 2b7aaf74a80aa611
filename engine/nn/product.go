package nn

import "github.com/metagate/metagate/engine/internal/kernel"

// A product says where the matrices of c = a·b lie in three tensors. The views
// give strides only, as they serve for both values and gradients.
type product struct {
	kernel.Shape
	c, a, b kernel.View
}

// strides returns the view of matrices with contiguous rows.
func strides(next, row int) kernel.View { return kernel.View{Next: next, Row: row, Col: 1} }

func over(v kernel.View, data []float32) kernel.View {
	v.Data = data
	return v
}

// addProduct adds a·b to c. b may be transposed.
func (t *Tape) addProduct(c, a, b kernel.View, s kernel.Shape) {
	if b.Col != 1 {
		defer func(used int) { t.floats.used = used }(t.floats.used)
		b = kernel.Pack(t.floats.take(s.Groups*s.K*s.N), b, s.Groups, s.K, s.N)
	}
	kernel.Product(c, c, a, b, s)
}

// back adds dc·bᵀ to da, unless that is nil, and aᵀ·dc to db.
func (p *product) back(t *Tape, dc, a, da, b, db []float32) {
	if da != nil {
		t.addProduct(over(p.a, da), over(p.c, dc), over(p.b, b).T(), kernel.Shape{Groups: p.Groups, M: p.M, N: p.K, K: p.N})
	}
	t.addProduct(over(p.b, db), over(p.a, a).T(), over(p.c, dc), kernel.Shape{Groups: p.Groups, M: p.K, N: p.N, K: p.M})
}

var one = []float32{1}

// addRows adds the sum of the rows of y's gradient to that of bias.
func (t *Tape) addRows(bias, y *Tensor) {
	t.addProduct(over(strides(0, 0), t.grad(bias)), kernel.View{Data: one}, over(strides(0, y.Cols), y.grad),
		kernel.Shape{Groups: 1, M: 1, N: y.Cols, K: y.Rows})
}

// affine returns x·w + bias for each group. x is rows × groups·in, w is
// groups·in × out, and bias is 1 × groups·out.
func (t *Tape) affine(x, w, bias *Tensor) *Tensor {
	requireShape(x, x.Rows, w.Rows)
	y := t.output(x.Rows, bias.Cols, affineBack, x, w, bias)
	p := affineProduct(y, w)
	kernel.Product(over(p.c, y.Data), over(strides(p.N, 0), bias.Data), over(p.a, x.Data), over(p.b, w.Data), p.Shape)
	return y
}

func affineProduct(y, w *Tensor) product {
	groups := y.Cols / w.Cols
	in, out := w.Rows/groups, w.Cols
	return product{
		kernel.Shape{Groups: groups, M: y.Rows, N: out, K: in},
		strides(out, y.Cols), strides(in, w.Rows), strides(in*out, out),
	}
}

func affineBack(t *Tape, y *Tensor) {
	x, w := y.in[0], y.in[1]
	if !x.constant {
		t.grad(x)
	}
	p := affineProduct(y, w)
	p.back(t, y.grad, x.Data, x.grad, w.Data, t.grad(w))
	t.addRows(y.in[2], y)
}

// blockProduct multiplies each block of a's rows by its own matrix of w. Block g
// is rows starts[g] to starts[g+1]-1, and w holds the matrices one below another.
func (t *Tape) blockProduct(a, w *Tensor, starts []int32) *Tensor {
	y := t.output(a.Rows, w.Cols, blockProductBack, a, w)
	y.saved.index = starts
	clear(y.Data)
	eachBlock(starts, a.Cols, w.Cols, func(p product, c, at, b int) {
		t.addProduct(over(p.c, y.Data[c:]), over(p.a, a.Data[at:]), over(p.b, w.Data[b:]), p.Shape)
	})
	return y
}

func blockProductBack(t *Tape, y *Tensor) {
	a, w := y.in[0], y.in[1]
	da, dw := t.grad(a), t.grad(w)
	eachBlock(y.saved.index, a.Cols, w.Cols, func(p product, c, at, b int) {
		p.back(t, y.grad[c:], a.Data[at:], da[at:], w.Data[b:], dw[b:])
	})
}

// eachBlock calls do with the product for each run of equally tall blocks, and
// the offsets at which its three matrices begin.
func eachBlock(starts []int32, k, n int, do func(p product, c, a, b int)) {
	for g := 0; g+1 < len(starts); {
		first, row, m := g, int(starts[g]), int(starts[g+1]-starts[g])
		for g+1 < len(starts) && int(starts[g+1]-starts[g]) == m {
			g++
		}
		shape := kernel.Shape{Groups: g - first, M: m, N: n, K: k}
		do(product{shape, strides(m*n, n), strides(m*k, k), strides(k*n, n)}, row*n, row*k, first*k*n)
	}
}

// Mix returns, for each row, the sum of the groups of x times their weights.
// weights is rows × groups and x is rows × groups·width.
func (t *Tape) Mix(weights, x *Tensor) *Tensor {
	width := x.Cols / weights.Cols
	requireShape(x, weights.Rows, weights.Cols*width)
	y := t.output(x.Rows, width, mixBack, weights, x)
	clear(y.Data)
	p := mixProduct(y, weights)
	t.addProduct(over(p.c, y.Data), over(p.a, weights.Data), over(p.b, x.Data), p.Shape)
	return y
}

func mixProduct(y, weights *Tensor) product {
	groups, width := weights.Cols, y.Cols
	return product{
		kernel.Shape{Groups: y.Rows, M: 1, N: width, K: groups},
		strides(width, width), strides(groups, groups), strides(groups*width, width),
	}
}

func mixBack(t *Tape, y *Tensor) {
	weights, x := y.in[0], y.in[1]
	p := mixProduct(y, weights)
	p.back(t, y.grad, weights.Data, t.grad(weights), x.Data, t.grad(x))
}
