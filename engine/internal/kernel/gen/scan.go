package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	family("scan",
		kernel{"bestKey", "(prices []float64, from, step int, table *float64, shortest, longest int) float64", f64, bestKey},
		kernel{"trends", "(t []float64, horizon []int32, prices []float64, table *float64, shortest, longest int)", f64, trends},
		kernel{"barriers", "(held, outcome []int32, returns, closes, low, high, sigma []float64, side []int32, " +
			"profit, stop, relative float64, limit int)", f64, barriers},
	)
}

// scanVectors is how many vectors of bars a scan carries, to hide latency.
const scanVectors = 2

const maxT = 1e6

// bestKeys follows bestKeyGo for that many vectors. change returns vector k of the
// prices' next differences, and advance moves on by one price. d runs one horizon
// ahead of its use, to hide its latency.
func bestKeys(v *vec, vectors int, change func(k int) op, advance func(), bound func(key op)) []reg.VecVirtual {
	const h, weight, scale, shift, tag, row = 0, 8, 16, 24, 32, 40 // places in horizonTerms
	var d, c, spread, best []reg.VecVirtual
	for k := range vectors {
		d, c = append(d, v.copy(change(k))), append(c, v.zero())
		spread, best = append(spread, v.copy(v.constant(1e-300))), append(best, v.copy(v.constant(math.Inf(1))))
	}
	terms := mem{Base: v.integer("table")}
	term := func(place int) op { return v.broadcast(terms.Offset(place)) }
	extend := func(last bool) {
		v.ADDQ(operand.U8(row), terms.Base)
		advance()
		weight, next := term(weight), term(row+h)
		for k := range vectors {
			v.addTo(c[k], d[k])
			v.addProduct(spread[k], weight, v.mul(d[k], d[k]))
			if !last {
				v.addProduct(d[k], next, change(k))
			}
		}
	}
	judge := func() {
		scale, shift, tag := term(scale), term(shift), term(tag)
		for k := range vectors {
			key, low := v.div(spread[k], v.mul(c[k], c[k])), v.fresh()
			v.VFMADD213PD(shift, scale, key)
			bound(key)
			v.VPSRLQ(operand.U8(63), c[k], low)
			v.VORPD(tag, low, low)
			if v.wide() {
				v.VPTERNLOGQ(operand.U8(0xd8), v.bits(math.MaxUint16), low, key)
			} else {
				v.VPBLENDW(operand.U8(0x11), low, key, key)
			}
			v.VMINPD(best[k], key, best[k]) // a tagged infinity is NaN, and loses
		}
	}
	early, late := v.integer("shortest"), v.integer("longest")
	v.SUBQ(early, late)
	v.DECQ(early)
	v.countDown(early, func() { extend(false) })
	v.countDown(late, func() {
		extend(false)
		judge()
	})
	extend(true)
	judge()
	return best
}

// bestKey scans one bar, the same in every lane, so wide vectors would only slow it.
func bestKey(v *vec) {
	const leastKey = (1 - 1e-10) / (maxT * maxT)
	v.instructionSet = avx2
	price, step := v.address(v.at(v.slice("prices"), v.integer("from"))), v.integer("step")
	change := func(int) op { return v.sub(v.broadcast(v.at(price, step)), v.broadcast(price)) }
	advance := func() { v.LEAQ(v.at(price, step), price.Base) }
	v.result(bestKeys(v, 1, change, advance, func(key op) { v.VMAXPD(v.constant(leastKey), key, key) })[0])
}

// trends scans a bar in each lane, and does not bound its keys.
func trends(v *vec) {
	i := v.counter()
	v.steps(i, v.length("t"), scanVectors*v.lanes(), func() {
		price := v.address(v.at(v.slice("prices"), i))
		change := func(k int) op { return v.sub(price.Offset(k*v.bytes+f64), price.Offset(k*v.bytes)) }
		advance := func() { v.ADDQ(operand.U8(f64), price.Base) }
		t, horizon := v.slice("t"), v.slice("horizon")
		for k, key := range bestKeys(v, scanVectors, change, advance, func(op) {}) {
			size, sign, length := v.fresh(), v.fresh(), v.fresh()
			v.VANDPD(v.bits(^uint64(math.MaxUint16)), key, size)
			v.VPSLLQ(operand.U8(63), key, sign)
			v.VORPD(v.min(v.div(v.constant(1), v.sqrt(size)), v.constant(maxT)), sign, sign)
			v.store(v.at(t, i).Offset(k*v.bytes), sign)
			v.VANDPD(v.bits(math.MaxUint16), key, length)
			v.VPSRLQ(operand.U8(1), length, length)
			v.VPMAXSD(v.scalar("shortest"), length, length)
			v.storeNarrow(v.narrowAt(horizon, i, k), length)
		}
	})
}

// barriers follows barriersGo, but looks at every bar up to the limit.
func barriers(v *vec) {
	i, inner := v.counter(), v.integer("limit")
	v.DECQ(inner)
	vector := func(name string, k int) mem { return v.at(v.slice(name), i).Offset(k * v.bytes) }
	levels := func(k int) (side, unit, profit, stop reg.VecVirtual) {
		side = v.fresh()
		v.VCVTDQ2PD(v.narrowAt(v.slice("side"), i, k), side)
		absolute, entry := v.compare(v.scalar("relative"), equal, v.constant(0)), v.load(vector("closes", k))
		origin, move := v.choose(absolute, entry, v.constant(1)), v.mul(side, vector("sigma", k))
		unit = v.choose(absolute, v.constant(1), entry)
		return side, unit, v.mul(unit, v.add(origin, v.mul(v.scalar("profit"), move))), v.mul(unit, v.sub(origin, v.mul(v.scalar("stop"), move)))
	}
	v.steps(i, v.length("held"), scanVectors*v.lanes(), func() {
		var lower, upper, open, held [scanVectors]reg.VecVirtual
		for k := range scanVectors {
			_, _, profit, stop := levels(k)
			lower[k], upper[k], open[k], held[k] = v.min(profit, stop), v.max(profit, stop), v.copy(v.bits(1)), v.copy(v.bits(1))
		}
		h, low, high := v.counter(), v.address(vector("low", 0)), v.address(vector("high", 0))
		v.steps(h, inner, 1, func() {
			for k := range scanVectors {
				v.keepOnly(v.compare(lower[k], less, v.at(low, h).Offset(f64+k*v.bytes)), open[k])
				v.keepOnly(v.compare(upper[k], greater, v.at(high, h).Offset(f64+k*v.bytes)), open[k])
				v.VPADDQ(open[k], held[k], held[k])
			}
		})
		for k := range scanVectors {
			side, unit, profit, stop := levels(k)
			exit := v.mul(side, v.gatherAhead(vector("closes", k), held[k]))
			gross := v.div(v.sub(exit, v.mul(side, vector("closes", k))), unit)
			outcome := v.choose(v.compare(v.mul(side, profit), lessOrEqual, exit), v.bits(1), v.bits(3))
			outcome = v.choose(v.compare(exit, lessOrEqual, v.mul(side, stop)), v.bits(2), outcome)
			traded := v.compare(v.mul(v.mul(side, side), vector("sigma", k)), greater, v.constant(0))
			for _, x := range []op{gross, outcome, held[k]} {
				v.keepOnly(traded, x)
			}
			v.store(vector("returns", k), gross)
			v.storeNarrow(v.narrowAt(v.slice("outcome"), i, k), outcome)
			v.storeNarrow(v.narrowAt(v.slice("held"), i, k), held[k])
		}
	})
}

// gatherAhead returns, for each 64-bit lane of the vector at m, the element that
// lies as many places further on as its lane of ahead says.
func (v *vec) gatherAhead(m mem, ahead op) reg.VecVirtual {
	// The Bochs emulator refuses an index register above 15.
	index, r := reg.Y15, v.zero()
	if v.wide() {
		index = reg.Z15
	}
	v.VPADDQ(v.table("places", 0, 1, 2, 3, 4, 5, 6, 7), ahead, index)
	elements, all := v.address(m).Idx(index, f64), v.compare(r, equal, r)
	if v.wide() {
		v.VGATHERQPD(elements, all, r)
	} else {
		v.VGATHERQPD(all, elements, r)
	}
	return r
}

// narrowAt returns the address of the 32-bit elements that match vector k, counted
// from element i, of an array of 64-bit ones.
func (v *vec) narrowAt(base mem, i register, k int) mem {
	return base.Idx(i, 4).Offset(k * v.bytes / 2)
}

// address returns m as a new base register.
func (v *vec) address(m mem) mem {
	base := v.GP64()
	v.LEAQ(m, base)
	return mem{Base: base}
}

// keepOnly clears the lanes of x that are not in mask, in place.
func (v *vec) keepOnly(mask register, x op) {
	if v.wide() {
		pick(v, v.VMOVAPS_Z, v.VMOVAPD_Z)(x, mask, x)
	} else {
		v.VANDPS(mask, x, x)
	}
}

// storeNarrow writes the low halves of the 64-bit lanes of x at m.
func (v *vec) storeNarrow(m mem, x reg.VecVirtual) {
	if v.wide() {
		v.VPMOVQD(x, m)
		return
	}
	narrow := v.XMM()
	v.VEXTRACTF128(operand.U8(1), x, narrow)
	v.VSHUFPS(operand.U8(0x88), narrow, x.AsX(), narrow)
	v.VMOVUPS(narrow, m)
}
