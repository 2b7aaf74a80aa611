package kernel

// Strides place a stack of matrices in a slice: element (i, j) of matrix g is at
// g*Next + i*Row + j*Col. None is negative; one of 0 repeats.
type Strides struct{ Next, Row, Col int }

// T returns the strides with which each matrix is transposed.
func (s Strides) T() Strides { return Strides{s.Next, s.Col, s.Row} }

// require panics unless x holds that many matrices of that size, none of which is 0.
func (s Strides) require(x []float32, groups, rows, cols int) {
	if s.Next|s.Row|s.Col < 0 {
		panic("kernel: negative stride")
	}
	_ = x[(groups-1)*s.Next+(rows-1)*s.Row+(cols-1)*s.Col]
}

// A Product describes Groups products c = a·b, of an M×K by a K×N matrix. The
// rows of c and b must be contiguous. Each element is summed in the order of K, so
// its bits do not depend on the other sizes. A size of 0 leaves c as it is.
type Product struct {
	Groups, M, N, K int
	C, A, B         Strides
}

// Add adds a·b to c.
func (p *Product) Add(c, a, b []float32) { p.run(c, a, b, c, p.C.Row) }

// Affine sets c to a·b plus bias in each row. bias is laid out like a row of c.
func (p *Product) Affine(c, a, b, bias []float32) { p.run(c, a, b, bias, 0) }

func (p *Product) run(c, a, b, start []float32, startRow int) {
	if min(p.Groups, p.M, p.N, p.K) <= 0 {
		return
	}
	if p.C.Col != 1 || p.B.Col != 1 {
		panic("kernel: the rows of a product are not contiguous")
	}
	p.C.require(c, p.Groups, p.M, p.N)
	p.A.require(a, p.Groups, p.M, p.K)
	p.B.require(b, p.Groups, p.K, p.N)
	Strides{p.C.Next, startRow, 1}.require(start, p.Groups, p.M, p.N)
	product(c, start, a, b, p.Groups, p.M, p.N, p.K,
		p.C.Next, p.C.Row, startRow, p.A.Next, p.A.Row, p.A.Col, p.B.Next, p.B.Row)
}

func productGo(c, start, a, b []float32, groups, m, n, k, cNext, cRow, startRow, aNext, aRow, aCol, bNext, bRow int) {
	for g := range groups {
		for i := range m {
			out, first, row := c[g*cNext+i*cRow:][:n], start[g*cNext+i*startRow:][:n], a[g*aNext+i*aRow:]
			j := 0
			for ; j+4 <= n; j += 4 {
				s0, s1, s2, s3 := first[j], first[j+1], first[j+2], first[j+3]
				for l, at := 0, g*bNext+j; l < k; l, at = l+1, at+bRow {
					x, w := row[l*aCol], b[at:at+4:at+4]
					s0, s1, s2, s3 = s0+x*w[0], s1+x*w[1], s2+x*w[2], s3+x*w[3]
				}
				out[j], out[j+1], out[j+2], out[j+3] = s0, s1, s2, s3
			}
			for ; j < n; j++ {
				s := first[j]
				for l := range k {
					s += row[l*aCol] * b[g*bNext+l*bRow+j]
				}
				out[j] = s
			}
		}
	}
}

// transposeTile is the side of the squares that the kernel transpose works in.
const transposeTile = 8

// Pack copies the matrices of src, each rows×cols with contiguous columns, into
// dst one after another. It returns the strides of the copy, whose rows are
// contiguous.
func Pack(dst, src []float32, s Strides, groups, rows, cols int) Strides {
	packed := Strides{rows * cols, cols, 1}
	if min(groups, rows, cols) <= 0 {
		return packed
	}
	if s.Row != 1 {
		panic("kernel: the columns to pack are not contiguous")
	}
	packed.require(dst, groups, rows, cols)
	s.require(src, groups, rows, cols)
	for g := range groups {
		if to, from := dst[g*packed.Next:], src[g*s.Next:]; min(rows, cols) < transposeTile {
			transposeGo(to, from, rows, cols, s.Col)
		} else {
			transpose(to, from, rows, cols, s.Col)
		}
	}
	return packed
}

func transposeGo(dst, src []float32, rows, cols, stride int) {
	for j := range cols {
		for i, v := range src[j*stride:][:rows] {
			dst[i*cols+j] = v
		}
	}
}
