package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// binary applies an instruction to a and b, in that order.
func (v *vec) binary(single, double func(...op), a, b op) reg.VecVirtual {
	r := v.fresh()
	pick(v, single, double)(b, v.hold(a), r)
	return r
}

func (v *vec) add(a, b op) reg.VecVirtual { return v.binary(v.VADDPS, v.VADDPD, a, b) }
func (v *vec) sub(a, b op) reg.VecVirtual { return v.binary(v.VSUBPS, v.VSUBPD, a, b) }
func (v *vec) mul(a, b op) reg.VecVirtual { return v.binary(v.VMULPS, v.VMULPD, a, b) }
func (v *vec) div(a, b op) reg.VecVirtual { return v.binary(v.VDIVPS, v.VDIVPD, a, b) }

// min and max return b where either is NaN.
func (v *vec) min(a, b op) reg.VecVirtual { return v.binary(v.VMINPS, v.VMINPD, a, b) }
func (v *vec) max(a, b op) reg.VecVirtual { return v.binary(v.VMAXPS, v.VMAXPD, a, b) }

func (v *vec) sqrt(x op) reg.VecVirtual {
	r := v.fresh()
	pick(v, v.VSQRTPS, v.VSQRTPD)(x, r)
	return r
}

// addTo adds x to sum, in place.
func (v *vec) addTo(sum, x op) { pick(v, v.VADDPS, v.VADDPD)(x, sum, sum) }

// addProduct adds a·b to sum, in place and with one rounding.
func (v *vec) addProduct(sum, a, b op) { pick(v, v.VFMADD231PS, v.VFMADD231PD)(b, v.hold(a), sum) }

// fma returns a·b + c, with one rounding.
func (v *vec) fma(a, b, c op) reg.VecVirtual {
	r := v.copy(c)
	v.addProduct(r, a, b)
	return r
}

// polynomial evaluates at x the coefficients, the highest power's first.
func (v *vec) polynomial(x op, coefficients ...float64) reg.VecVirtual {
	r := v.copy(v.constant(coefficients[0]))
	for _, c := range coefficients[1:] {
		pick(v, v.VFMADD213PS, v.VFMADD213PD)(v.constant(c), x, r)
	}
	return r
}

// Predicates of compare. All are false where either side is NaN.
const (
	equal       = 0x00
	less        = 0x11
	lessOrEqual = 0x12
	greater     = 0x1e
)

// compare returns the mask of the lanes in which a stands in that relation to b.
func (v *vec) compare(a op, predicate uint8, b op) register {
	var mask register = v.fresh()
	if v.wide() {
		mask = v.K()
	}
	pick(v, v.VCMPPS, v.VCMPPD)(operand.U8(predicate), b, v.hold(a), mask)
	return mask
}

// choose returns yes in the lanes of mask, and no in the others.
func (v *vec) choose(mask register, yes, no op) reg.VecVirtual {
	r := v.fresh()
	if v.wide() {
		pick(v, v.VBLENDMPS, v.VBLENDMPD)(yes, v.hold(no), mask, r)
	} else {
		pick(v, v.VBLENDVPS, v.VBLENDVPD)(mask, yes, v.hold(no), r)
	}
	return r
}

// total returns the sum of the lanes of x, in every lane.
func (v *vec) total(x op) reg.VecVirtual { return v.across(x, v.add) }

// across folds the lanes of x with a commutative operation, into every lane.
func (v *vec) across(x op, combine func(a, b op) reg.VecVirtual) reg.VecVirtual {
	r := v.copy(x)
	for distance := v.bytes / 2; distance >= v.lane; distance /= 2 {
		swapped := v.fresh()
		switch {
		case distance == 32:
			v.VSHUFF32X4(operand.U8(0x4e), r, r, swapped)
		case distance == 16 && v.wide():
			v.VSHUFF32X4(operand.U8(0xb1), r, r, swapped)
		case distance == 16:
			v.VPERM2F128(operand.U8(1), r, r, swapped)
		case distance == 8:
			v.VPERMILPS(operand.U8(0x4e), r, swapped)
		default:
			v.VPERMILPS(operand.U8(0xb1), r, swapped)
		}
		r = combine(r, swapped)
	}
	return r
}

// exp returns e^x for float32 lanes, as 2^n·e^r with n whole and |r| ≤ ln(2)/2.
func (v *vec) exp(x op) reg.VecVirtual {
	const shift = 3<<22 + 127 // adding it rounds to a whole number, and leaves 2^n's exponent in the low bits
	x = v.min(v.constant(89), v.max(v.constant(-88), x))
	shifted := v.fma(x, v.constant(math.Log2E), v.constant(shift))
	n := v.sub(shifted, v.constant(shift))
	v.addProduct(x, n, v.constant(-ln2High))
	v.addProduct(x, n, v.constant(-ln2Low))
	v.VPSLLD(operand.U8(23), shifted, shifted)
	return v.mul(shifted, v.polynomial(x, 0.0013814613, 0.00836871, 0.04166839, 0.16666521, 0.49999994, 1, 1))
}

// ln(2) in two parts, of which the first has so few bits that its multiples are exact.
const (
	ln2High = 355.0 / 512
	ln2Low  = math.Ln2 - ln2High
)

// log returns ln(x) for float32 lanes, as n·ln(2) + ln(m) with √½ ≤ m < √2, where
// ln(m) = 2·atanh(s) and s = (m-1)/(m+1).
func (v *vec) log(x op) reg.VecVirtual {
	subnormal := v.compare(x, less, v.constant(0x1p-126))
	m, n, whole := v.choose(subnormal, v.mul(x, v.constant(0x1p23)), x), v.fresh(), v.fresh()
	v.VPSUBD(v.constant(math.Sqrt2/2), m, n)
	v.VPSRAD(operand.U8(23), n, n)
	v.VPSLLD(operand.U8(23), n, whole)
	v.VPSUBD(whole, m, m)
	v.VCVTDQ2PS(n, n)
	n = v.choose(subnormal, v.sub(n, v.constant(23)), n)

	f := v.sub(m, v.constant(1))
	s := v.div(f, v.add(m, v.constant(1)))
	square := v.mul(s, s)
	y := v.fma(s, v.sub(v.mul(square, v.polynomial(square, 2.0/9, 2.0/7, 2.0/5, 2.0/3)), f), f) // 2s = f - s·f
	y = v.fma(n, v.constant(ln2High), v.fma(n, v.constant(ln2Low), y))

	y = v.choose(v.compare(x, less, v.constant(math.Inf(1))), y, x)
	y = v.choose(v.compare(x, less, v.constant(0)), v.constant(math.NaN()), y)
	return v.choose(v.compare(x, equal, v.constant(0)), v.constant(math.Inf(-1)), y)
}
