package nn

import "math"

// Dense is the layer x·W + b, for each of its groups: rows × groups·in becomes
// rows × groups·out.
type Dense struct {
	weight *Param // groups·in × out
	bias   *Param // 1 × groups·out
}

// NewDense declares a dense layer.
func NewDense(p *Params, groups, in, out int) Dense {
	return Dense{p.New(groups*in, out, Uniform(float32(1/math.Sqrt(float64(in))))), p.New(1, groups*out, Constant(0))}
}

// Forward applies the layer.
func (d Dense) Forward(t *Tape, x *Tensor) *Tensor {
	return t.affine(x, t.Use(d.weight), t.Use(d.bias))
}

// then returns the one layer that does the work of d followed by next. Its weight
// is cut into blocks of rows at starts, and each block meets its own block of next.
func (d Dense) then(p *Params, next Dense, starts []int32) Dense {
	return Dense{
		p.Derive(d.weight.rows, next.weight.cols, func(t *Tape) *Tensor {
			return t.blockProduct(t.Use(d.weight), t.Use(next.weight), starts)
		}),
		p.Derive(1, next.bias.cols, func(t *Tape) *Tensor { return next.Forward(t, t.Use(d.bias)) }),
	}
}

// LayerNorm gives each group of a row a mean of 0 and a variance of 1, and then a
// learned gain and bias for each column.
type LayerNorm struct {
	gain, bias *Param // 1 × groups·width
	width      int
}

// NewLayerNorm declares a layer normalisation.
func NewLayerNorm(p *Params, groups, width int) LayerNorm {
	return LayerNorm{p.New(1, groups*width, Constant(1)), p.New(1, groups*width, Constant(0)), width}
}

// Forward applies the layer.
func (n LayerNorm) Forward(t *Tape, x *Tensor) *Tensor {
	return t.normalize(x, t.Use(n.gain), t.Use(n.bias), n.width)
}

// GLU is a gated linear unit with its skip connection and normalisation:
// LayerNorm(skip + value(x)·sigmoid(gate(x))), where value and gate are dense.
type GLU struct {
	value, gate Dense
	norm        LayerNorm
}

// NewGLU declares a gated linear unit.
func NewGLU(p *Params, groups, in, out int) GLU {
	return GLU{NewDense(p, groups, in, out), NewDense(p, groups, in, out), NewLayerNorm(p, groups, out)}
}

// Forward applies the layer. x is rows × groups·in and skip is rows × groups·out.
func (g GLU) Forward(t *Tape, x, skip *Tensor) *Tensor {
	return g.norm.Forward(t, t.gate(skip, g.value.Forward(t, x), g.gate.Forward(t, x)))
}

// GRNShape describes a gated residual network. Its widths are those of one group.
type GRNShape struct {
	Groups, In, Hidden, Out int
	Context                 int // 0 for none
	Dropout                 float32
}

// GRN is the gated residual network of Lim et al., "Temporal Fusion Transformers":
//
//	h = mid(dropout(ELU(in(x) + context(c))))
//	y = LayerNorm(skip(x) + value(h)·sigmoid(gate(h)))
//
// skip is dense if In differs from Out, and else the identity. Dropout comes
// before mid, not after, so that mid can be folded into value and gate.
type GRN struct {
	in, context, skip Dense
	glu               GLU // with mid folded in
	shape             GRNShape
}

// NewGRN declares a gated residual network.
func NewGRN(p *Params, s GRNShape) *GRN {
	g := &GRN{shape: s, in: NewDense(p, s.Groups, s.In, s.Hidden)}
	if s.Context > 0 {
		g.context = NewDense(p, 1, s.Context, s.Groups*s.Hidden)
	}
	if s.In != s.Out {
		g.skip = NewDense(p, s.Groups, s.In, s.Out)
	}
	mid, glu := NewDense(p, s.Groups, s.Hidden, s.Hidden), NewGLU(p, s.Groups, s.Hidden, s.Out)
	starts := make([]int32, s.Groups+1)
	for i := range starts {
		starts[i] = int32(i * s.Hidden)
	}
	g.glu = GLU{mid.then(p, glu.value, starts), mid.then(p, glu.gate, starts), glu.norm}
	return g
}

// Forward applies the layer. x is rows × Groups·In. context is rows × Context, or
// nil if there is none.
func (g *GRN) Forward(t *Tape, x, context *Tensor) *Tensor {
	skip := x
	if g.shape.In != g.shape.Out {
		skip = g.skip.Forward(t, x)
	}
	return g.finish(t, g.in.Forward(t, x), skip, context)
}

// finish applies the rest of the layer, given in(x) and skip(x).
func (g *GRN) finish(t *Tape, hidden, skip, context *Tensor) *Tensor {
	if context != nil {
		hidden = t.Add(hidden, g.context.Forward(t, context))
	}
	return g.glu.Forward(t, t.Dropout(t.ELU(hidden), g.shape.Dropout), skip)
}
