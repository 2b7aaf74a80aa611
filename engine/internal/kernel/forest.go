package kernel

import (
	"encoding/binary"
	"math"
	"slices"
)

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
				n += step * (bit(v >= b[n+step-1]) + bit(v >= b[n+2*step-1]) + bit(v >= b[n+3*step-1]))
			}
			dst[i*rowStep+j*columnStep] = n
		}
	}
}

// bit returns 1 for true, without a branch.
func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

// Samples are records of Size bytes, a multiple of SampleAlignment. Each starts
// with its weight, a little-endian uint32, and holds bins at other offsets.
type Samples struct {
	Bytes []uint8
	Size  int
}

const (
	// SampleAlignment divides the size of a sample.
	SampleAlignment = 16
	// CountOffsets is the most offsets that Count takes at once.
	CountOffsets = 8
)

func (s Samples) check(offsets ...int) {
	outside := func(offset int) bool { return offset < 0 || offset >= s.Size }
	if s.Size%SampleAlignment != 0 || len(s.Bytes)%s.Size != 0 || slices.ContainsFunc(offsets, outside) {
		panic("kernel: malformed samples")
	}
}

// Mass returns what a sample adds to a histogram: 1 in the high 32 bits, and its
// weight in the low 32 bits.
func Mass(sample []uint8) uint64 { return 1<<32 | uint64(binary.LittleEndian.Uint32(sample)) }

// Count adds the Mass of each sample to histograms[k], at its bin at offsets[k].
func (s Samples) Count(histograms *[CountOffsets][256]uint64, offsets []int) {
	s.check(offsets...)
	_ = histograms[:len(offsets)]
	count(histograms, s.Bytes, s.Size, offsets)
}

func countGo(histograms *[CountOffsets][256]uint64, samples []uint8, size int, offsets []int) {
	for h := histograms[:len(offsets)]; len(samples) > 0; samples = samples[size:] {
		mass := Mass(samples)
		for k, offset := range offsets {
			h[k][samples[offset]] += mass
		}
	}
}

// Divide copies the samples to dst in order: first those whose bin at offset is
// from first to last, and then the others. The caller answers for inside, the
// number of the former, which it knows from their histogram.
func (s Samples) Divide(dst []uint8, offset int, first, last uint8, inside int) {
	s.check(offset)
	divide(cut(dst, len(s.Bytes)), s.Bytes, s.Size, offset, int(first), int(last-first), inside*s.Size)
}

func divideGo(dst, samples []uint8, size, offset, first, span, rightStart int) {
	for left, right := 0, rightStart; len(samples) > 0; samples = samples[size:] {
		outside := -int(bit(uint(int(samples[offset])-first) > uint(span)))
		to := left ^ (left^right)&outside
		left, right = left+size&^outside, right+size&outside
		for i := 0; i < size; i += SampleAlignment {
			*(*[SampleAlignment]uint8)(dst[to+i:]) = [SampleAlignment]uint8(samples[i:])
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
	return cuts(dst, criterion, cut(left0, len(dst)), cut(left1, len(dst)), all0, all1)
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
