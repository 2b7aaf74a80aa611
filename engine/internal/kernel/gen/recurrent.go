package main

func init() {
	family("recurrent",
		kernel{"cell", "(h, c, squashed, gates, before []float32, width int)", f32, cell},
		kernel{"cellBack", "(dh, dc, dBefore, squashed, gates, before []float32, width int)", f32, cellBack},
	)
}

// eachCell calls body for every vector of the named slices, with the addresses of
// the four vectors of "gates" that go with it.
func eachCell(v *vec, names []string, body func(at func(name string) mem, gates [4]mem)) {
	starts, width, row := map[string]mem{}, v.integer("width"), v.slice("gates")
	for _, name := range names {
		starts[name] = v.slice(name)
	}
	i, end, loop := v.counter(), v.counter(), v.label("row")
	v.mark(loop)
	v.ADDQ(width, end)
	v.each(i, end, func() {
		first, third := mem{Base: v.GP64()}, mem{Base: v.GP64()}
		v.LEAQ(v.at(row, i), first.Base)
		v.LEAQ(first.Idx(width, 2*f32), third.Base)
		gates := [4]mem{first, v.at(first, width), third, v.at(third, width)}
		body(func(name string) mem { return v.at(starts[name], i) }, gates)
	})
	v.MOVQ(end, i)
	v.LEAQ(row.Idx(width, 2*f32), row.Base) // i has moved on by the fourth width
	v.LEAQ(v.at(row, width), row.Base)
	v.CMPQ(i, v.length(names[0]))
	v.JLT(loop)
}

// squash returns k/(1 + e^-kx) + 1 - k, the sigmoid if k is 1 and tanh if k is 2.
func (v *vec) squash(x op, k float64) op {
	power := v.exp(v.min(v.constant(30), v.mul(x, v.constant(-k))))
	return v.add(v.div(v.constant(k), v.add(power, v.constant(1))), v.constant(1-k))
}

// cell leaves the output gate in h, for a second pass that need not wait for c.
func cell(v *vec) {
	eachCell(v, []string{"h", "c", "before"}, func(at func(string) mem, gates [4]mem) {
		var g [4]op
		v.interleave(2, func(k int) { g[k] = v.squash(v.load(gates[k]), 1) })
		v.interleave(2, func(k int) { g[2+k] = v.squash(v.load(gates[2+k]), float64(2-k)) })
		for k := range g {
			v.store(gates[k], g[k])
		}
		v.store(at("c"), v.fma(g[1], v.load(at("before")), v.mul(g[0], g[2])))
		v.store(at("h"), g[3])
	})
	elementwise(v, 2, []string{"h", "c", "squashed"}, func(at map[string]mem) {
		s := v.squash(v.load(at["c"]), 2)
		v.store(at["squashed"], s)
		v.store(at["h"], v.mul(s, v.load(at["h"])))
	})
}

func cellBack(v *vec) {
	one := v.hold(v.constant(1))
	flush := func(x op) op { return v.sub(v.add(x, v.constant(1e-15)), v.constant(1e-15)) }
	eachCell(v, []string{"dh", "dc", "dBefore", "squashed", "before"}, func(at func(string) mem, gates [4]mem) {
		i, f, g, o, s := v.load(gates[0]), v.load(gates[1]), v.load(gates[2]), v.load(gates[3]), v.load(at("squashed"))
		out := v.mul(flush(v.load(at("dh"))), o)
		d := flush(v.fma(out, v.sub(one, v.mul(s, s)), v.load(at("dc"))))
		in, kept := v.mul(d, i), v.mul(d, f)
		v.store(at("dBefore"), v.add(kept, v.load(at("dBefore"))))
		v.store(gates[0], v.mul(v.mul(in, g), v.sub(one, i)))
		v.store(gates[1], v.mul(v.mul(kept, v.load(at("before"))), v.sub(one, f)))
		v.store(gates[2], v.mul(in, v.sub(one, v.mul(g, g))))
		v.store(gates[3], v.mul(v.mul(out, s), v.sub(one, o)))
	})
}
