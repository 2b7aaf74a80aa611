package kernel

// A View is a stack of matrices. Element (i, j) of matrix g is
// Data[g*Next+i*Row+j*Col]. No stride is negative; one of 0 repeats.
type View struct {
	Data           []float32
	Next, Row, Col int
}

// T returns the view in which each matrix is transposed.
func (v View) T() View { return View{v.Data, v.Next, v.Col, v.Row} }

// require panics unless v holds that many matrices of that size, none of which is 0.
func (v *View) require(groups, rows, cols int) {
	if v.Next|v.Row|v.Col < 0 {
		panic("kernel: negative stride")
	}
	_ = v.Data[(groups-1)*v.Next+(rows-1)*v.Row+(cols-1)*v.Col]
}

// A Shape is the size of Groups products of an M×K by a K×N matrix.
type Shape struct{ Groups, M, N, K int }

// Product sets each matrix of c to start + a·b. start is laid out like c, but for
// its row stride: it is c itself to accumulate, and has a row stride of 0 to be a
// bias. The rows of c and b must be contiguous. Each element is summed in the
// order of K, so its bits do not depend on the other sizes. A size of 0 leaves c
// as it is.
func Product(c, start, a, b View, s Shape) {
	if min(s.Groups, s.M, s.N, s.K) <= 0 {
		return
	}
	if c.Col != 1 || b.Col != 1 || start.Col != 1 || start.Next != c.Next {
		panic("kernel: unsupported strides in a product")
	}
	c.require(s.Groups, s.M, s.N)
	start.require(s.Groups, s.M, s.N)
	a.require(s.Groups, s.M, s.K)
	b.require(s.Groups, s.K, s.N)
	product(c.Data, start.Data, a.Data, b.Data, s.Groups, s.M, s.N, s.K,
		c.Next, c.Row, start.Row, a.Next, a.Row, a.Col, b.Next, b.Row)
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
// dst one after another, and returns the view of the copy, whose rows are
// contiguous.
func Pack(dst []float32, src View, groups, rows, cols int) View {
	packed := View{dst, rows * cols, cols, 1}
	if min(groups, rows, cols) <= 0 {
		return packed
	}
	if src.Row != 1 {
		panic("kernel: the columns to pack are not contiguous")
	}
	packed.require(groups, rows, cols)
	src.require(groups, rows, cols)
	run := transpose
	if min(rows, cols) < transposeTile {
		run = transposeGo
	}
	for g := range groups {
		run(dst[g*packed.Next:], src.Data[g*src.Next:], rows, cols, src.Col)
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
