package main

import "github.com/mmcloughlin/avo/reg"

func init() {
	family("vector",
		kernel{"exp", "(dst, x []float32)", f32, func(v *vec) { apply(v, v.exp) }},
		kernel{"log", "(dst, x []float32)", f32, func(v *vec) { apply(v, v.log) }},
		kernel{"sum", "(x []float32) float32", f32, sum},
		kernel{"dot", "(x, y []float32) float32", f32, dot},
	)
}

// elementwise runs body on every vector of the named slices, over the length of
// the first. body gets the vectors' addresses, by name. It works on that many
// vectors abreast, so it must not carry anything from one to the next unless
// abreast is 1.
func elementwise(v *vec, abreast int, names []string, body func(at map[string]mem)) {
	i, n, starts := v.counter(), v.length(names[0]), map[string]mem{}
	for _, name := range names {
		starts[name] = v.slice(name)
	}
	vector := func(k int) {
		at := map[string]mem{}
		for name, start := range starts {
			at[name] = v.at(start, i).Offset(k * v.bytes)
		}
		body(at)
	}
	if abreast > 1 {
		v.steps(i, n, abreast*v.lanes(), func() { v.interleave(abreast, vector) })
	}
	v.each(i, n, func() { vector(0) })
}

// apply emits dst[i] = f(x[i]).
func apply(v *vec, f func(op) reg.VecVirtual) {
	elementwise(v, 2, []string{"x", "dst"}, func(at map[string]mem) { v.store(at["dst"], f(v.load(at["x"]))) })
}

func sum(v *vec) {
	x := v.slice("x")
	reduce(v, func(total op, load func(mem) op) { v.addTo(total, load(x)) })
}

func dot(v *vec) {
	x, y := v.slice("x"), v.slice("y")
	reduce(v, func(total op, load func(mem) op) { v.addProduct(total, load(x), load(y)) })
}

// reduce returns from the kernel the sum of what add contributes for each vector
// of x. Four running totals hide the latency of addition.
func reduce(v *vec, add func(total op, load func(mem) op)) {
	n, i := v.length("x"), v.counter()
	totals := []op{v.zero(), v.zero(), v.zero(), v.zero()}
	step := func(k int) {
		add(totals[k], func(base mem) op { return v.load(v.at(base, i).Offset(k * v.bytes)) })
	}
	v.steps(i, n, len(totals)*v.lanes(), func() {
		for k := range totals {
			step(k)
		}
	})
	v.each(i, n, func() { step(0) })
	v.result(v.total(v.add(v.add(totals[0], totals[1]), v.add(totals[2], totals[3]))))
}
