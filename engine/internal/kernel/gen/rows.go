package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"
)

func init() {
	family("rows",
		kernel{"lookup", "(y, table, bias, scale []float32, index []int32, width int)", f32, lookup},
		kernel{"lookupBack", "(dTable, d, scale []float32, index []int32, width int)", f32, lookupBack},
		kernel{"normalize", "(y, mean, scale, x, gain, bias []float32, width int, share float32)", f32, normalize},
		kernel{
			"normalizeBack", "(d, dGain, dBias, mean, scale, x, gain []float32, width int, share float32)",
			f32, normalizeBack,
		},
		kernel{"softmax", "(y, x []float32, width int)", f32, softmax},
		kernel{"softmaxBack", "(d, y []float32, width int)", f32, softmaxBack},
	)
}

// commonWidth is the width of run that gets code of its own, without inner loops.
const commonWidth = 16

// A run is the place of a kernel that goes through its slices, "width" elements at a time.
type run struct {
	v      *vec
	number register
	starts map[string]mem // of the current run, by slice
	common bool           // the width is commonWidth
	vector mem            // the index and displacement of the current vector, within the run
}

// eachRun calls body for every run of the first slice in along. The others in along
// keep step with it, and those in repeating start again at the end of the first of
// them.
func eachRun(v *vec, along, repeating []string, body func(r *run)) {
	r, names := &run{v: v, number: v.counter(), starts: map[string]mem{}}, slices.Concat(along, repeating)
	for _, name := range names {
		r.starts[name] = v.slice(name)
	}
	left, common, done := v.length(along[0]), v.label("common"), v.label("done")
	v.TESTQ(left, left)
	v.JZ(done)
	v.CMPQ(v.argument("width"), operand.U8(commonWidth))
	v.JEQ(common)
	for _, loop := range []operand.LabelRef{v.label("run"), common} {
		v.mark(loop)
		r.common = loop == common
		body(r)
		v.INCQ(r.number)
		width := v.integer("width")
		for _, name := range names {
			v.LEAQ(v.at(r.starts[name], width), r.starts[name].Base)
		}
		r.wrap(repeating)
		v.SUBQ(width, left)
		v.JNZ(loop)
		v.JMP(done)
	}
	v.mark(done)
}

// wrap takes the named slices back to their starts if the first has ended.
func (r *run) wrap(names []string) {
	if len(names) == 0 {
		return
	}
	end := r.v.length(names[0])
	r.v.LEAQ(r.v.at(r.v.slice(names[0]), end), end)
	r.v.CMPQ(r.starts[names[0]].Base, end)
	for _, name := range names {
		r.v.CMOVQEQ(r.v.argument(name), r.starts[name].Base)
	}
}

// each calls body for every vector of the run.
func (r *run) each(body func()) {
	if r.common {
		for r.vector = (mem{}); r.vector.Disp < commonWidth*r.v.lane; r.vector.Disp += r.v.bytes {
			body()
		}
		return
	}
	r.vector = r.v.at(mem{}, r.v.counter())
	r.v.each(r.vector.Index, r.v.argument("width"), body)
}

// within returns the address of the current vector in a run that begins at start.
func (r *run) within(start mem) mem {
	at := r.vector
	at.Base = start.Base
	return at
}

// at returns the address of the current vector of a slice, and load its value.
func (r *run) at(name string) mem  { return r.within(r.starts[name]) }
func (r *run) load(name string) op { return r.v.load(r.at(name)) }

// own returns the address of the run's element in a slice that has one for each run.
func (r *run) own(name string) mem { return r.v.at(r.v.slice(name), r.number) }

// tableRow returns the address of the row that "index" gives the run.
func (r *run) tableRow(table string) mem {
	p := r.v.GP64()
	r.v.MOVLQSX(r.own("index"), p)
	r.v.IMULQ(r.v.argument("width"), p)
	r.v.LEAQ(r.v.at(r.v.slice(table), p), p)
	return mem{Base: p}
}

// inside returns x, with the lanes past the end of a tail set to other.
func (v *vec) inside(x, other op) op {
	if v.tail == nil {
		return x
	}
	return v.choose(v.tail, x, other)
}

func lookup(v *vec) {
	eachRun(v, []string{"y"}, []string{"bias"}, func(r *run) {
		row, scale := r.tableRow("table"), v.broadcast(r.own("scale"))
		r.each(func() { v.store(r.at("y"), v.fma(scale, v.load(r.within(row)), r.load("bias"))) })
	})
}

func lookupBack(v *vec) {
	eachRun(v, []string{"d"}, nil, func(r *run) {
		row, scale := r.tableRow("dTable"), v.broadcast(r.own("scale"))
		r.each(func() { v.addInto(r.within(row), scale, r.load("d")) })
	})
}

// normalize makes three passes, so that no run waits for its own square root.
func normalize(v *vec) {
	share := v.scalar("share")
	eachRun(v, []string{"x"}, nil, func(r *run) {
		first, sum, squares := v.broadcast(r.starts["x"]), v.zero(), v.zero()
		r.each(func() {
			d := v.sub(v.inside(r.load("x"), first), first)
			v.addTo(sum, d)
			v.addProduct(squares, d, d)
		})
		mean := v.mul(v.total(sum), share)
		v.storeFirst(r.own("mean"), v.add(first, mean))
		v.storeFirst(r.own("scale"), v.sub(v.mul(v.total(squares), share), v.mul(mean, mean)))
	})
	elementwise(v, 1, []string{"scale"}, func(at map[string]mem) {
		variance := v.max(v.zero(), v.load(at["scale"]))
		v.store(at["scale"], v.div(v.constant(1), v.sqrt(v.add(variance, v.constant(1e-5)))))
	})
	eachRun(v, []string{"x", "y"}, []string{"gain", "bias"}, func(r *run) {
		mean, scale := v.broadcast(r.own("mean")), v.broadcast(r.own("scale"))
		r.each(func() {
			v.store(r.at("y"), v.fma(v.mul(v.sub(r.load("x"), mean), scale), r.load("gain"), r.load("bias")))
		})
	})
}

func normalizeBack(v *vec) {
	minusShare := v.sub(v.zero(), v.scalar("share"))
	eachRun(v, []string{"x", "d"}, []string{"gain", "dGain", "dBias"}, func(r *run) {
		mean, scale, sum, along := v.broadcast(r.own("mean")), v.broadcast(r.own("scale")), v.zero(), v.zero()
		standard := func() op { return v.mul(v.sub(r.load("x"), mean), scale) }
		r.each(func() {
			z, d := standard(), r.load("d")
			g := v.mul(d, r.load("gain"))
			v.addTo(sum, g)
			v.addProduct(along, g, z)
			v.addInto(r.at("dGain"), d, z)
			v.store(r.at("dBias"), v.add(d, r.load("dBias")))
		})
		sum, along = v.mul(v.total(sum), minusShare), v.mul(v.total(along), minusShare)
		r.each(func() {
			v.store(r.at("d"), v.mul(scale, v.fma(standard(), along, v.fma(r.load("d"), r.load("gain"), sum))))
		})
	})
}

// softmax works out each exponential twice, which is quicker than reading back a tail just written.
func softmax(v *vec) {
	eachRun(v, []string{"x", "y"}, nil, func(r *run) {
		load := func() op { return v.inside(r.load("x"), v.constant(math.Inf(-1))) }
		largest, sum := v.broadcast(r.starts["x"]), v.zero()
		r.each(func() { v.set(largest, v.max(largest, load())) })
		largest = v.across(largest, v.max)
		r.each(func() { v.addTo(sum, v.exp(v.sub(load(), largest))) })
		share := v.div(v.constant(1), v.total(sum))
		r.each(func() { v.store(r.at("y"), v.mul(share, v.exp(v.sub(load(), largest)))) })
	})
}

func softmaxBack(v *vec) {
	eachRun(v, []string{"y", "d"}, nil, func(r *run) {
		along := v.zero()
		r.each(func() { v.addProduct(along, r.load("y"), r.load("d")) })
		along = v.total(along)
		r.each(func() { v.store(r.at("d"), v.mul(r.load("y"), v.sub(r.load("d"), along))) })
	})
}
