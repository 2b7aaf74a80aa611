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

// apply emits dst[i] = f(x[i]).
func apply(v *vec, f func(op) reg.VecVirtual) {
	dst, x, i := v.slice("dst"), v.slice("x"), v.counter()
	v.each(i, v.length("x"), func() { v.store(v.at(dst, i), f(v.load(v.at(x, i)))) })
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
