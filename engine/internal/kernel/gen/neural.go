package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	family("neural",
		kernel{"addScaled", "(y, x []float32, a float32)", f32, addScaled},
		kernel{"elu", "(y, x []float32)", f32, elu},
		kernel{"eluBack", "(d, y []float32)", f32, eluBack},
		kernel{"gated", "(y, skip, value, gate []float32)", f32, gated},
		kernel{"gatedBack", "(d, value, gate []float32)", f32, gatedBack},
		kernel{"dropout", "(y, x []float32, threshold, scale float32, seed uint32)", f32, dropout},
		kernel{"adam", "(w, m, v, g []float32, scale, rate, epsilon float32)", f32, adam},
	)
}

// addInto adds a·b to the vector at m.
func (v *vec) addInto(m mem, a, b op) {
	sum := v.load(m)
	v.addProduct(sum, a, b)
	v.store(m, sum)
}

func addScaled(v *vec) {
	a := v.scalar("a")
	elementwise(v, 2, []string{"y", "x"}, func(at map[string]mem) { v.addInto(at["y"], a, v.load(at["x"])) })
}

func elu(v *vec) {
	zero := v.zero()
	elementwise(v, 3, []string{"y", "x"}, func(at map[string]mem) {
		x := v.load(at["x"])
		v.store(at["y"], v.choose(v.compare(x, less, zero), v.sub(v.exp(x), v.constant(1)), x))
	})
}

func eluBack(v *vec) {
	zero, one := v.zero(), v.hold(v.constant(1))
	elementwise(v, 2, []string{"d", "y"}, func(at map[string]mem) {
		v.store(at["d"], v.mul(v.load(at["d"]), v.add(v.min(zero, v.load(at["y"])), one)))
	})
}

func gated(v *vec) {
	one := v.hold(v.constant(1))
	elementwise(v, 3, []string{"y", "skip", "value", "gate"}, func(at map[string]mem) {
		open := v.div(one, v.add(one, v.exp(v.min(v.constant(30), v.sub(v.zero(), v.load(at["gate"]))))))
		v.store(at["gate"], open)
		v.store(at["y"], v.fma(v.load(at["value"]), open, v.load(at["skip"])))
	})
}

func gatedBack(v *vec) {
	one := v.hold(v.constant(1))
	elementwise(v, 2, []string{"d", "value", "gate"}, func(at map[string]mem) {
		value, gate := v.load(at["value"]), v.load(at["gate"])
		passed := v.mul(v.load(at["d"]), gate)
		v.store(at["value"], passed)
		v.store(at["gate"], v.mul(v.mul(passed, value), v.sub(one, gate)))
	})
}

func dropout(v *vec) {
	threshold, scale, zero := v.scalar("threshold"), v.scalar("scale"), v.zero()
	var pairs []uint64
	for i := uint64(0); i < 16; i += 2 {
		pairs = append(pairs, (i+1)<<32|i)
	}
	count := v.scalar("seed")
	v.VPADDD(v.table("count", pairs...), count, count)
	shifted := func(x op, bits uint8) reg.VecVirtual {
		r := v.fresh()
		v.VPSRLD(operand.U8(bits), x, r)
		return r
	}
	elementwise(v, 1, []string{"y", "x"}, func(at map[string]mem) {
		h := v.fresh()
		v.VPMULLD(v.bits(0x9e3779b1), count, h)
		v.VXORPS(shifted(h, 15), h, h)
		v.VPMULLD(v.bits(0x85ebca6b), h, h)
		v.VXORPS(shifted(h, 13), h, h)
		v.VPMULLD(v.bits(0xc2b2ae35), h, h)
		v.VCVTDQ2PS(shifted(h, 8), h)
		v.store(at["y"], v.choose(v.compare(h, less, threshold), zero, v.mul(scale, v.load(at["x"]))))
		v.VPADDD(v.bits(uint64(v.lanes())), count, count)
	})
}

func adam(v *vec) {
	const beta1, beta2 = 0.9, 0.999
	scale, descent, epsilon := v.scalar("scale"), v.sub(v.zero(), v.scalar("rate")), v.scalar("epsilon")
	moment := func(at mem, beta float64, x op) op {
		m := v.fma(v.load(at), v.constant(beta), v.fma(x, v.constant(1-beta), v.constant(1e-30)))
		v.store(at, m)
		return m
	}
	elementwise(v, 2, []string{"w", "m", "v", "g"}, func(at map[string]mem) {
		g := v.mul(scale, v.load(at["g"]))
		first, second := moment(at["m"], beta1, g), moment(at["v"], beta2, v.mul(g, g))
		v.addInto(at["w"], descent, v.div(first, v.add(v.sqrt(second), epsilon)))
	})
}
