package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	family("matrix",
		kernel{
			"product",
			"(c, start, a, b []float32, groups, m, n, k, cNext, cRow, startRow, aNext, aRow, aCol, bNext, bRow int)",
			f32, product,
		},
		kernel{"transpose", "(dst, src []float32, rows, cols, stride int)", f32, transpose},
	)
}

// product covers each matrix of c with tiles, the tallest and widest first. It is
// short of integer registers, so it keeps its place in its own arguments.
func product(v *vec) {
	for _, stride := range []string{"cNext", "cRow", "startRow", "aNext", "aRow", "aCol", "bNext", "bRow"} {
		v.SHLQ(operand.U8(2), v.argument(stride))
	}
	heights := []int{4, 1}
	if v.wide() {
		heights = []int{8, 4, 1}
	}
	v.steps(v.counter(), v.argument("groups"), 1, func() {
		i := v.counter()
		for _, height := range heights {
			v.steps(i, v.argument("m"), height, func() {
				j := v.counter()
				for _, width := range []int{4, 2} {
					if height*width+width < v.registers {
						v.steps(j, v.argument("n"), width*v.lanes(), func() { productTile(v, i, j, height, width) })
					}
				}
				v.each(j, v.argument("n"), func() { productTile(v, i, j, height, 1) })
			})
		}
		for _, move := range [][2]string{{"c", "cNext"}, {"start", "cNext"}, {"a", "aNext"}, {"b", "bNext"}} {
			v.ADDQ(v.integer(move[1]), v.argument(move[0]))
		}
	})
}

// productTile computes height rows and width vectors of c, from element (i, j), in registers.
func productTile(v *vec, i, j register, height, width int) {
	rowOf := func(matrix, stride string) register {
		p := v.integer(stride)
		v.IMULQ(i, p)
		v.ADDQ(v.argument(matrix), p)
		return p
	}
	sums := make([]op, height*width)
	eachSum := func(matrix, stride string, do func(sum *op, at mem)) {
		p := rowOf(matrix, stride)
		for r := range height {
			if r > 0 {
				v.ADDQ(v.argument(stride), p)
			}
			for w := range width {
				do(&sums[r*width+w], v.at(mem{Base: p}, j).Offset(w*v.bytes))
			}
		}
	}
	eachSum("start", "startRow", func(sum *op, at mem) { *sum = v.load(at) })

	a, b, left := rowOf("a", "aRow"), v.slice("b"), v.integer("k")
	v.LEAQ(v.at(b, j), b.Base)
	aCol, bRow := v.integer("aCol"), v.integer("bRow")
	rows, bases := stridedRows(v, a, v.integer("aRow"), height)
	loop := v.label("depth")
	v.mark(loop)
	across := make([]op, width)
	for w := range across {
		across[w] = v.load(b.Offset(w * v.bytes))
	}
	for r, row := range rows {
		down := v.broadcast(row)
		for w := range across {
			v.addProduct(sums[r*width+w], down, across[w])
		}
	}
	for _, base := range bases {
		v.ADDQ(aCol, base)
	}
	v.ADDQ(bRow, b.Base)
	v.DECQ(left)
	v.JNZ(loop)

	eachSum("c", "cRow", func(sum *op, at mem) { v.store(at, *sum) })
}

// stridedRows returns the addresses of n rows, stride bytes apart, and the
// registers to add to in order to move them all. One register serves four rows.
func stridedRows(v *vec, first, stride register, n int) (rows []mem, bases []register) {
	thrice := v.GP64()
	v.LEAQ(mem{Base: stride, Index: stride, Scale: 2}, thrice)
	for p := first; len(rows) < n; {
		if len(rows) > 0 {
			next := v.GP64()
			v.LEAQ(mem{Base: p, Index: stride, Scale: 4}, next)
			p = next
		}
		base := mem{Base: p}
		rows, bases = append(rows, base, base.Idx(stride, 1), base.Idx(stride, 2), base.Idx(thrice, 1)), append(bases, p)
	}
	return rows[:n], bases
}

// transpose works in squares of 8, with 256-bit registers for both instruction
// sets. The last square of a row or column overlaps the one before it.
func transpose(v *vec) {
	const side = 8
	squares := func(size string, body func(at register)) {
		last, next, at, loop := v.integer(size), v.counter(), v.GP64(), v.label("square")
		v.SUBQ(operand.U8(side), last)
		v.mark(loop)
		v.MOVQ(next, at)
		v.CMPQ(at, last)
		v.CMOVQGT(last, at)
		body(at)
		v.ADDQ(operand.U8(side), next)
		v.CMPQ(next, v.argument(size))
		v.JLT(loop)
	}
	squareOf := func(matrix, stride string, row, col register) []mem {
		p, bytes := v.GP64(), v.integer(stride)
		v.SHLQ(operand.U8(2), bytes)
		v.MOVQ(row, p)
		v.IMULQ(bytes, p)
		v.ADDQ(v.argument(matrix), p)
		v.LEAQ(v.at(mem{Base: p}, col), p)
		rows, _ := stridedRows(v, p, bytes, side)
		return rows
	}
	squares("rows", func(i register) {
		squares("cols", func(j register) {
			from, to := squareOf("src", "stride", j, i), squareOf("dst", "cols", i, j)
			for half := range 2 {
				// Each register takes four elements from row r and four from row r+4.
				var x [4]reg.VecVirtual
				for r := range x {
					x[r] = v.YMM()
					v.VMOVUPS(from[r].Offset(16*half), x[r].AsX())
					v.VINSERTF128(operand.U8(1), from[r+4].Offset(16*half), x[r], x[r])
				}
				for range 2 { // two perfect shuffles transpose a square of 4
					y := [4]reg.VecVirtual{v.YMM(), v.YMM(), v.YMM(), v.YMM()}
					for r := range 2 {
						v.VUNPCKLPS(x[r+2], x[r], y[2*r])
						v.VUNPCKHPS(x[r+2], x[r], y[2*r+1])
					}
					x = y
				}
				for r := range x {
					v.VMOVUPS(x[r], to[4*half+r])
				}
			}
		})
	})
}
