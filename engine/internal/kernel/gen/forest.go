package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	family("forest",
		kernel{"bin", "(dst []uint8, rowStep, columnStep int, x []float32, rows int, coarse [][16]float32, fine [][256]float32)", f32, bin},
		kernel{"count", "(histograms *[8][256]uint64, samples []uint8, size int, offsets []int)", f32, count},
		kernel{"divide", "(dst, samples []uint8, size, offset, first, span, rightStart int)", f32, divide},
		kernel{"cuts", "(dst []float32, criterion int, left0, left1 []int32, all0, all1 int32) float32", f32, cuts},
		kernel{"crossCrown", "(places []uint32, keys []uint8, steps []uint64, lasts *[64]uint8, root uint32)", f32, crossCrown},
		kernel{"descendRows", "(sums []uint64, places []uint32, keys []uint8, steps, values []uint64, depth int)", f32, descendRows},
		kernel{"descendTrees", "(places []uint32, keys []uint8, steps, values []uint64, depth int) uint64", f32, descendTrees},
	)
}

// countDown runs body as many times as the register n says, and leaves it at 0.
func (v *vec) countDown(n register, body func()) {
	loop, done := v.label("loop"), v.label("done")
	v.TESTQ(n, n)
	v.JZ(done)
	v.mark(loop)
	body()
	v.DECQ(n)
	v.JNZ(loop)
	v.mark(done)
}

// cases runs body(k) if the register n holds k, for k below limit.
func (v *vec) cases(n register, limit int, body func(k int)) {
	done := v.label("done")
	for k := range limit {
		next := v.label("next")
		v.CMPQ(n, operand.U8(k))
		v.JNE(next)
		body(k)
		v.JMP(done)
		v.mark(next)
	}
	v.mark(done)
}

// bin counts the coarse bounds that a value has reached, and then the fine bounds
// of the one stretch that they leave open.
func bin(v *vec) {
	dst, x, columnStep := v.slice("dst"), v.slice("x"), v.integer("columnStep")
	v.countDown(v.integer("rows"), func() {
		coarse, fine, cell := v.slice("coarse"), v.slice("fine"), v.GP64()
		v.MOVQ(dst.Base, cell)
		v.countDown(v.length("fine"), func() {
			value := v.broadcast(x)
			n := reachedOf16(v, value, coarse)
			v.SHLQ(operand.U8(4), n)
			v.ADDQ(reachedOf16(v, value, v.at(fine, n)), n)
			v.MOVB(n.As8(), mem{Base: cell})
			v.ADDQ(columnStep, cell)
			v.ADDQ(operand.U32(f32), x.Base)
			v.ADDQ(operand.U32(16*f32), coarse.Base)
			v.ADDQ(operand.U32(256*f32), fine.Base)
		})
		v.ADDQ(v.argument("rowStep"), dst.Base)
	})
}

// reachedOf16 returns how many of the 16 bounds are at most value.
func reachedOf16(v *vec, value op, bounds mem) reg.GPVirtual {
	const greaterOrEqual = 0x1d
	n, mask := v.GP64(), v.compare(value, greaterOrEqual, bounds)
	if v.wide() {
		v.KMOVW(mask, n.As32())
		v.POPCNTL(n.As32(), n.As32())
		return n
	}
	v.VPACKSSDW(v.compare(value, greaterOrEqual, bounds.Offset(v.bytes)), mask, mask)
	v.VPMOVMSKB(mask, n.As32())
	v.POPCNTL(n.As32(), n.As32())
	v.SHRL(operand.U8(1), n.As32())
	return n
}

// eachSample runs body on the address of each of the samples.
func eachSample(v *vec, body func(sample mem)) {
	sample, end, loop, test := v.slice("samples"), v.length("samples"), v.label("loop"), v.label("test")
	v.ADDQ(sample.Base, end)
	v.JMP(test)
	v.mark(loop)
	body(sample)
	v.ADDQ(v.argument("size"), sample.Base)
	v.mark(test)
	v.CMPQ(sample.Base, end)
	v.JB(loop)
}

// count has a loop for each number of offsets, which it keeps in registers.
func count(v *vec) {
	v.cases(v.length("offsets"), 8+1, func(n int) {
		list, offsets, histograms := v.slice("offsets"), make([]register, n), v.integer("histograms")
		for k := range offsets {
			offsets[k] = v.GP64()
			v.MOVQ(list.Offset(8*k), offsets[k])
		}
		eachSample(v, func(sample mem) {
			mass, b := v.GP64(), v.GP64()
			v.MOVL(sample, mass.As32())
			v.BTSQ(operand.U8(32), mass)
			for k, offset := range offsets {
				v.MOVBLZX(sample.Idx(offset, 1), b.As32())
				v.ADDQ(mass, mem{Base: histograms, Disp: 256 * 8 * k}.Idx(b, 8))
			}
		})
	})
}

func divide(v *vec) {
	left, right := v.slice("dst").Base, v.integer("rightStart")
	size, offset, first, span := v.integer("size"), v.integer("offset"), v.integer("first"), v.integer("span")
	v.ADDQ(left, right)
	eachSample(v, func(sample mem) {
		b, to, nextLeft, nextRight := v.GP64(), v.GP64(), v.GP64(), v.GP64()
		v.MOVBLZX(sample.Idx(offset, 1), b.As32())
		v.LEAQ(mem{Base: left}.Idx(size, 1), nextLeft)
		v.LEAQ(mem{Base: right}.Idx(size, 1), nextRight)
		v.MOVQ(left, to)
		v.SUBQ(first, b)
		v.CMPQ(b, span)
		v.CMOVQHI(right, to)
		v.CMOVQHI(nextRight, right)
		v.CMOVQLS(nextLeft, left)
		i, part, loop := v.counter(), v.XMM(), v.label("copy")
		v.mark(loop)
		v.VMOVUPS(sample.Idx(i, 1), part)
		v.VMOVUPS(part, mem{Base: to}.Idx(i, 1))
		v.ADDQ(operand.U8(16), i)
		v.CMPQ(i, size)
		v.JLT(loop)
	})
}

func cuts(v *vec) {
	impurities := []func(w0, w1 op) op{
		func(w0, w1 op) op { return v.div(v.mul(v.add(w0, w0), w1), v.add(w0, w1)) },
		func(w0, w1 op) op {
			// A weight of 0 takes the logarithm of 1 in its place.
			inverse := v.div(v.constant(1), v.add(w0, w1))
			term := func(w op) op { return v.mul(w, plainLog2(v, v.mul(v.max(w, v.constant(1)), inverse))) }
			return v.sub(v.sub(v.zero(), term(w0)), term(w1))
		},
		func(w0, w1 op) op { return v.min(w0, w1) },
	}
	dst, i, n, least := v.slice("dst"), v.counter(), v.length("dst"), v.copy(v.constant(math.Inf(1)))
	left0, left1 := v.at(v.slice("left0"), i), v.at(v.slice("left1"), i)
	float := func(w reg.VecVirtual) op {
		v.VCVTDQ2PS(w, w)
		return w
	}
	right := func(all string, left mem) op {
		w := v.scalar(all)
		v.VPSUBD(v.load(left), w, w)
		return float(w)
	}
	v.cases(v.integer("criterion"), len(impurities), func(k int) {
		v.each(i, n, func() {
			score := v.add(
				impurities[k](float(v.load(left0)), float(v.load(left1))),
				impurities[k](right("all0", left0), right("all1", left1)))
			v.store(v.at(dst, i), score)
			if v.tail != nil {
				score = v.choose(v.tail, score, least)
			}
			v.set(least, v.min(least, score))
		})
	})
	v.result(v.across(least, v.min))
}

// plainLog2 returns log₂(x) within 1e-7, as n + log₂(m) with √½ ≤ m < √2. Unlike
// vec.log it needs no division, and x must be positive, normal and finite.
func plainLog2(v *vec, x op) op {
	n, m := v.fresh(), v.fresh()
	v.VPSUBD(v.constant(math.Sqrt2/2), x, n)
	v.VPSRAD(operand.U8(23), n, n)
	v.VPSLLD(operand.U8(23), n, m)
	v.VPSUBD(m, x, m)
	v.VCVTDQ2PS(n, n)
	f := v.sub(m, v.constant(1))
	return v.fma(f, v.polynomial(f, -0.143792048, 0.235567804, -0.250163217, 0.286897882, -0.360099385, 0.480931935, -0.721356587, 1.44269483), n)
}
