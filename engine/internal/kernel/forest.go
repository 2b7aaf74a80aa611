package kernel

import "math"

// Bounds finds the bin of each number in a row: how many of its column's rising
// bounds it has reached. NaN reaches none.
type Bounds struct {
	fine   [][256]float32 // of each column, padded with NaN
	coarse [][16]float32  // every sixteenth of those
}

// NewBounds returns the Bounds of columns of at most 255 rising values each.
func NewBounds(columns [][]float32) Bounds {
	b := Bounds{make([][256]float32, len(columns)), make([][16]float32, len(columns))}
	for j, rising := range columns {
		for i := copy(b.fine[j][:255], rising); i < 256; i++ {
			b.fine[j][i] = float32(math.NaN())
		}
		for i := range b.coarse[j] {
			b.coarse[j][i] = b.fine[j][16*i+15]
		}
	}
	return b
}

// Bin writes to dst[i·rowStep + j·columnStep] the bin of the value in row i and
// column j of x.
func (b Bounds) Bin(dst []uint8, rowStep, columnStep int, x []float32) {
	if rows := len(x) / len(b.fine); rows > 0 {
		_ = dst[(rows-1)*rowStep+(len(b.fine)-1)*columnStep]
		bin(dst, rowStep, columnStep, x, rows, b.coarse, b.fine)
	}
}

func binGo(dst []uint8, rowStep, columnStep int, x []float32, rows int, _ [][16]float32, fine [][256]float32) {
	for j := range fine {
		b := &fine[j]
		for i := range rows {
			v, n := x[i*len(fine)+j], uint8(0)
			for step := uint8(64); step > 0; step /= 4 {
				n += step * (reached(v, b[n+step-1]) + reached(v, b[n+2*step-1]) + reached(v, b[n+3*step-1]))
			}
			dst[i*rowStep+j*columnStep] = n
		}
	}
}

func reached(v, bound float32) uint8 {
	if v >= bound {
		return 1
	}
	return 0
}

// CountColumns is the most columns that Count takes at once.
const CountColumns = 6

// Count adds up samples, each a weight in its high 32 bits and a row in its low 32
// bits. To histograms[k], at the row's bin in column columns[k], it adds 1 in the
// high half and the weight in the low half. The cells are rows of width bins, and
// the caller answers for the rows and columns being among them.
func Count(histograms *[CountColumns][256]uint64, cells []uint8, width int, columns []int, samples []uint64) {
	_ = histograms[:len(columns)]
	count(histograms, cells, width, columns, samples)
}

func countGo(histograms *[CountColumns][256]uint64, cells []uint8, width int, columns []int, samples []uint64) {
	for k, j := range columns {
		h, column := &histograms[k], cells[j:]
		for _, s := range samples {
			h[column[int(uint32(s))*width]] += 1<<32 | s>>32
		}
	}
}

// The criteria of Impurity.
const (
	Gini = iota
	Entropy
	Misclassification
)

// Impurity returns the impurity of a node times its weight, given the weight of
// each class. Entropy is in bits.
func Impurity(criterion int, w0, w1 float64) float64 {
	switch w := w0 + w1; {
	case w0 == 0 || w1 == 0:
		return 0
	case criterion == Gini:
		return 2 * w0 * w1 / w
	case criterion == Entropy:
		return -math.Log2E * (w0*math.Log(w0/w) + w1*math.Log(w1/w))
	default:
		return min(w0, w1)
	}
}

// Cuts scores ways to cut in two a node whose classes weigh all0 and all1. Cut i
// puts left0[i] and left1[i] on one side, and leaves neither side without weight.
// dst[i] becomes the sum of the sides' Impurity, and Cuts returns the least.
func Cuts(dst []float32, criterion int, left0, left1 []int32, all0, all1 int32) float32 {
	return cuts(dst, criterion, left0[:len(dst):len(left0)], left1[:len(dst):len(left1)], all0, all1)
}

func cutsGo(dst []float32, criterion int, left0, left1 []int32, all0, all1 int32) float32 {
	least := float32(math.Inf(1))
	for i, w0 := range left0 {
		w1 := left1[i]
		dst[i] = float32(Impurity(criterion, float64(w0), float64(w1)) + Impurity(criterion, float64(all0-w0), float64(all1-w1)))
		if dst[i] < least {
			least = dst[i]
		}
	}
	return least
}
