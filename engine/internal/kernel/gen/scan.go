package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	family("scan",
		kernel{"trends", "(t []float64, horizon []int32, prices []float64, table *float64, shortest, longest int)", f64, trends},
		kernel{"touches", "(held []int32, low, high, a, b []float64, limit int)", f64, touches},
	)
}

// scanVectors is how many vectors of bars a scan carries, to hide latency.
const scanVectors = 2

// trends follows TrendAt step by step.
func trends(v *vec) {
	const (
		maxT     = 1e6
		keyTag   = 1<<13 - 1
		leastKey = (1 - 1e-10) / (maxT * maxT)
	)
	t, horizon, prices, i := v.slice("t"), v.slice("horizon"), v.slice("prices"), v.counter()
	shortest, longest := v.integer("shortest"), v.integer("longest")
	early := v.GP64()
	v.LEAQ(mem{Base: shortest, Disp: -1}, early)
	v.steps(i, v.length("t"), scanVectors*v.lanes(), func() {
		var d, c, spread, best [scanVectors]reg.VecVirtual
		for k := range scanVectors {
			d[k], c[k], spread[k], best[k] = v.zero(), v.zero(), v.copy(v.constant(1e-300)), v.copy(v.constant(math.Inf(1)))
		}
		h, window, terms, tag := v.counter(), v.address(v.at(prices, i)), mem{Base: v.integer("table")}, v.zero()
		term := func(field int) op { return v.broadcast(terms.Offset(field * f64)) }
		extend := func() {
			v.ADDQ(operand.U8(4*f64), terms.Base)
			v.VPADDQ(v.bits(2), tag, tag)
			length, weight := term(0), term(1)
			for k := range scanVectors {
				previous := v.at(window, h).Offset(k * v.bytes)
				v.addTo(d[k], v.mul(length, v.sub(previous.Offset(f64), previous)))
				v.addTo(c[k], d[k])
				v.addTo(spread[k], v.mul(weight, v.mul(d[k], d[k])))
			}
		}
		v.steps(h, early, 1, extend)
		v.steps(h, longest, 1, func() {
			extend()
			scale, shift := term(2), term(3)
			for k := range scanVectors {
				key := v.max(v.sub(v.mul(scale, v.div(spread[k], v.mul(c[k], c[k]))), shift), v.constant(leastKey))
				sign := v.fresh()
				v.VPSRLQ(operand.U8(63), c[k], sign)
				v.VANDPD(v.bits(^uint64(keyTag)), key, key)
				v.VORPD(tag, sign, sign)
				v.VORPD(sign, key, key)
				v.VMINPD(best[k], key, best[k]) // a tagged infinity is NaN, and loses
			}
		})
		for k, key := range best {
			size, sign, length := v.fresh(), v.fresh(), v.fresh()
			v.VANDPD(v.bits(^uint64(keyTag)), key, size)
			v.VPSLLQ(operand.U8(63), key, sign)
			v.VORPD(v.min(v.div(v.constant(1), v.sqrt(size)), v.constant(maxT)), sign, sign)
			v.store(v.at(t, i).Offset(k*v.bytes), sign)
			v.VANDPD(v.bits(keyTag), key, length)
			v.VPSRLQ(operand.U8(1), length, length)
			v.VPMAXSD(v.scalar("shortest"), length, length)
			v.storeNarrow(horizon.Idx(i, 4).Offset(k*v.bytes/2), length)
		}
	})
}

// touches counts the bars for which each lane stays between its levels.
func touches(v *vec) {
	held, low, high, a, b := v.slice("held"), v.slice("low"), v.slice("high"), v.slice("a"), v.slice("b")
	i, inner := v.counter(), v.integer("limit")
	v.DECQ(inner)
	v.steps(i, v.length("held"), scanVectors*v.lanes(), func() {
		var lower, upper, open, count [scanVectors]reg.VecVirtual
		for k := range scanVectors {
			x, y := v.load(v.at(a, i).Offset(k*v.bytes)), v.load(v.at(b, i).Offset(k*v.bytes))
			lower[k], upper[k], open[k], count[k] = v.min(x, y), v.max(x, y), v.copy(v.bits(1)), v.copy(v.bits(1))
		}
		h, lows, highs := v.counter(), v.address(v.at(low, i)), v.address(v.at(high, i))
		v.steps(h, inner, 1, func() {
			for k := range scanVectors {
				v.keepOnly(v.compare(lower[k], less, v.at(lows, h).Offset(f64+k*v.bytes)), open[k])
				v.keepOnly(v.compare(upper[k], greater, v.at(highs, h).Offset(f64+k*v.bytes)), open[k])
				v.VPADDQ(open[k], count[k], count[k])
			}
		})
		for k := range scanVectors {
			v.storeNarrow(held.Idx(i, 4).Offset(k*v.bytes/2), count[k])
		}
	})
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
