package nn

import (
	"math/rand/v2"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// A Param is the place of a matrix among a network's weights.
type Param struct {
	id, kind, offset, rows, cols int

	initial Initial               // if trained
	compute func(t *Tape) *Tensor // if derived
}

// The kinds of Param, each with a flat vector of its own.
const (
	trained = iota
	derived
)

// Params lists the parameters of a network. The zero value is an empty list.
type Params struct {
	list []*Param
	size [2]int // by kind
}

// An Initial gives the starting value of element i of a parameter.
type Initial func(i int, random *rand.Rand) float32

// Constant starts every element at v.
func Constant(v float32) Initial { return func(int, *rand.Rand) float32 { return v } }

// Uniform starts every element at a random value within limit of 0.
func Uniform(limit float32) Initial {
	return func(_ int, random *rand.Rand) float32 { return limit * (2*random.Float32() - 1) }
}

// New declares a parameter that training changes.
func (p *Params) New(rows, cols int, initial Initial) *Param {
	return p.declare(&Param{kind: trained, rows: rows, cols: cols, initial: initial})
}

// Derive declares a parameter that is a function of earlier ones, such as the
// product of two linear maps. It is computed once for each set of weights, not for
// each row, and gradients flow through it. compute returns a new tensor.
func (p *Params) Derive(rows, cols int, compute func(t *Tape) *Tensor) *Param {
	return p.declare(&Param{kind: derived, rows: rows, cols: cols, compute: compute})
}

func (p *Params) declare(d *Param) *Param {
	d.id, d.offset, p.list = len(p.list), p.size[d.kind], append(p.list, d)
	if d.kind == derived {
		p.size[derived] += wholeLines(d.rows * d.cols)
	} else {
		p.size[trained] += d.rows * d.cols // without gaps, since these are what is saved
	}
	return d
}

// Len is the number of trained values.
func (p *Params) Len() int { return p.size[trained] }

// Initial returns starting values for the trained parameters, in the order of
// their declaration.
func (p *Params) Initial(seed uint64) []float32 {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float32, 0, p.Len())
	for _, d := range p.list {
		for i := 0; d.kind == trained && i < d.rows*d.cols; i++ {
			values = append(values, d.initial(i, random))
		}
	}
	return values
}

// Weights holds a value for every parameter of a network.
type Weights struct{ flat [2][]float32 }

// Bind returns the weights with these Len trained values, which it keeps.
func (p *Params) Bind(values []float32) *Weights {
	w := &Weights{[2][]float32{values, make([]float32, p.size[derived])}}
	p.derive(new(Tape), w)
	return w
}

// Values returns the trained values, which the caller must not change.
func (w *Weights) Values() []float32 { return w.flat[trained] }

func (w *Weights) of(p *Param) []float32 {
	return w.flat[p.kind][p.offset:][: p.rows*p.cols : p.rows*p.cols]
}

// derive brings the derived parameters of w up to date. If t is training, its
// backward pass will carry their gradients on to the trained parameters.
func (p *Params) derive(t *Tape, w *Weights) {
	t.Reset(w)
	for _, d := range p.list {
		if d.kind == derived {
			y, place := d.compute(t), t.Use(d)
			copy(place.Data, y.Data)
			y.grad = place.grad
		}
	}
}

// A gradient has a value for each parameter that a pass used. The rest are never
// cleared or summed, so the trained parameters behind a derived one cost a shard
// nothing.
type gradient struct {
	Weights
	used []bool // by id
}

func (p *Params) newGradient() *gradient {
	flat := [2][]float32{make([]float32, p.size[trained]), make([]float32, p.size[derived])}
	return &gradient{Weights{flat}, make([]bool, len(p.list))}
}

func (g *gradient) reset() { clear(g.used) }

// use returns the gradient of p so far, to add to.
func (g *gradient) use(p *Param) []float32 {
	if !g.used[p.id] {
		g.used[p.id] = true
		clear(g.of(p))
	}
	return g.of(p)
}

// add adds other to g.
func (g *gradient) add(other *gradient, p *Params) {
	for id, used := range other.used {
		if param := p.list[id]; used {
			kernel.AddScaled(g.use(param), other.of(param), 1)
		}
	}
}
