package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	family("markov",
		kernel{"filterWindows", "(p, densities []float32, a *[16][16]float64, states, n, window, count int)", f64, filterWindows},
		kernel{"gaussians", "(dst []float32, stride int, x [][]float32, n, states int, terms []float32) float32", f32, gaussians},
	)
}

// filterWindows runs a window in each lane, for a chain padded to four states.
func filterWindows(v *vec) {
	const few, row = 4, 16 * f64
	w, a, inner := v.counter(), mem{Base: v.integer("a")}, v.integer("window")
	v.DECQ(inner)
	// column returns where state s begins, which for padding is where state 0 does.
	column := func(name string, s int, stride register) mem {
		offset, zero := v.GP64(), v.counter()
		v.IMUL3Q(operand.U8(s), stride, offset)
		v.CMPQ(v.integer("states"), operand.U8(s))
		v.CMOVQLE(zero, offset)
		v.ADDQ(w, offset)
		return v.address(v.slice(name).Idx(offset, f32))
	}
	v.steps(w, v.integer("count"), v.lanes(), func() {
		var prior, u [few]reg.VecVirtual
		var densities [few]mem
		for s := range few {
			densities[s], prior[s] = column("densities", s, v.integer("n")), v.copy(v.constant(1))
			v.keepOnly(v.compare(v.broadcast(a.Offset(s*row)), greater, v.constant(0)), prior[s]) // padding has a row of zeros
		}
		t := v.counter()
		observe := func() {
			for s := range few {
				density := v.fresh()
				v.VCVTPS2PD(densities[s].Idx(t, f32), density)
				u[s] = v.mul(prior[s], density)
			}
		}
		sum := func(x [few]reg.VecVirtual) op { return v.add(v.add(v.add(x[0], x[1]), x[2]), x[3]) }
		v.steps(t, inner, 1, func() {
			observe()
			for j := range few {
				term := func(i int) op { return v.mul(u[i], v.broadcast(a.Offset(i*row+j*f64))) }
				v.VADDPD(v.add(term(0), term(1)), v.add(term(2), term(3)), prior[j])
			}
			// Every 16 bars, a power of two brings the sum back near 1.
			skip, scale := v.label("skip"), v.fresh()
			v.TESTQ(operand.U32(15), t)
			v.JNZ(skip)
			v.VANDPD(v.bits(0x7ff<<52), sum(prior), scale)
			v.VPSUBQ(scale, v.copy(v.bits(0x7fe<<52)), scale)
			for _, x := range prior {
				v.VMULPD(scale, x, x)
			}
			v.mark(skip)
		})
		observe()
		total, stride := sum(u), v.integer("n")
		v.SUBQ(inner, stride)
		for s := few - 1; s >= 0; s-- {
			share := v.div(u[s], total)
			if v.wide() {
				v.VCVTPD2PS(share, share.AsY())
				v.VMOVUPS(share.AsY(), column("p", s, stride))
			} else {
				v.VCVTPD2PSY(share, share.AsX())
				v.VMOVUPS(share.AsX(), column("p", s, stride))
			}
		}
	})
}

// gaussians follows gaussiansGo, with a bar in each lane.
func gaussians(v *vec) {
	const never, sliceHeader = -1e30, 24
	t, dims, logScale := v.counter(), v.length("x"), v.zero()
	stride := v.integer("stride")
	eachState := func(body func(place mem)) {
		place := v.address(v.at(v.slice("dst"), t))
		v.countDown(v.integer("states"), func() {
			body(place)
			v.LEAQ(v.at(place, stride), place.Base)
		})
	}
	v.each(t, v.integer("n"), func() {
		terms, top := v.slice("terms"), v.copy(v.constant(never))
		eachState(func(place mem) {
			l, mean, length := v.broadcast(terms), v.address(terms.Offset(f32)), v.counter()
			v.LEAQ(v.at(mean, dims), terms.Base)
			v.countDown(v.length("x"), func() {
				z, column, j := v.zero(), v.slice("x"), v.counter()
				v.INCQ(length)
				v.steps(j, length, 1, func() {
					values := v.GP64()
					v.MOVQ(column, values)
					v.addProduct(z, v.broadcast(v.at(terms, j)), v.sub(v.load(v.at(mem{Base: values}, t)), v.broadcast(v.at(mean, j))))
					v.ADDQ(operand.U8(sliceHeader), column.Base)
				})
				v.VFNMADD231PS(z, z, l)
				v.LEAQ(v.at(terms, length), terms.Base)
			})
			l = v.max(l, v.constant(never))
			v.store(place, l)
			v.VMAXPS(l, top, top)
		})
		eachState(func(place mem) { v.store(place, v.exp(v.max(v.sub(v.load(place), top), v.constant(-50)))) })
		if v.tail != nil {
			v.keepOnly(v.tail, top)
		}
		v.addTo(logScale, top)
	})
	v.result(v.total(logScale))
}
