package forest

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/learn"
)

// edgeSample is the most rows that bin edges are chosen from.
const edgeSample = 1 << 14

var infinity = float32(math.Inf(1))

// A table is the training data as bytes. A row holds a bin for each column, and
// after those the high byte of each categorical column, whose bin is its low byte.
type table struct {
	levels []int
	edges  []edges // of each numeric column
	high   []int   // of each categorical column, the place of its high byte
	width  int     // of a row
	cells  []uint8
}

func newTable(d learn.Data, bins int) *table {
	rows, columns := len(d.Y), len(d.Levels)
	t := &table{levels: slices.Clone(d.Levels), edges: make([]edges, columns), high: make([]int, columns), width: columns}
	var categorical []int
	for j, levels := range d.Levels {
		if levels > 0 {
			categorical, t.high[j], t.width = append(categorical, j), t.width, t.width+1
		}
	}
	sample := spread(rows, min(rows, edgeSample))
	parallel.Ranges(columns, 1, func(j, _ int) {
		keys := make([]uint32, 0, len(sample))
		for _, i := range sample {
			if v := d.X[i*columns+j]; v == v {
				keys = append(keys, orderedBits(v))
			}
		}
		t.edges[j] = chooseEdges(radixSort(keys), bins)
	})
	bounds := boundsOf(t.edges)
	t.cells = make([]uint8, rows*t.width)
	parallel.Ranges(rows, 1024, func(lo, hi int) {
		bounds.Bin(t.cells[lo*t.width:], t.width, 1, d.X[lo*columns:hi*columns])
		for _, j := range categorical {
			for i := lo; i < hi; i++ {
				code := learn.Code(d.X[i*columns+j], d.Levels[j])
				t.cells[i*t.width+j], t.cells[i*t.width+t.high[j]] = uint8(code), uint8(code>>8)
			}
		}
	})
	return t
}

// spread returns one row from each of n equal stretches of the rows, at random so
// that a periodic column shows all its values.
func spread(rows, n int) []int {
	random := rand.New(rand.NewPCG(0, 0))
	sample := make([]int, n)
	for i := range sample {
		lo, hi := i*rows/n, (i+1)*rows/n
		sample[i] = lo + random.IntN(hi-lo)
	}
	return sample
}

// edges cut a numeric column into bins. Bin 0 holds the missing values, and bin
// b the values above edge b−2 and at most edge b−1. The last edge is +Inf.
type edges []float32

// chooseEdges gives each distinct value its own bin if there are bins enough, and
// otherwise makes bins of about equal counts. Edges lie midway between values.
func chooseEdges(sorted []uint32, bins int) edges {
	steps := make([]int, 0, len(sorted)) // where the value changes
	for i := 1; i < len(sorted); i++ {
		if sorted[i] != sorted[i-1] {
			steps = append(steps, i)
		}
	}
	e := make(edges, 0, bins)
	start := 0
	for k, i := range steps {
		next := len(sorted)
		if k+1 < len(steps) {
			next = steps[k+1]
		}
		// A bin ends at the step nearest to its share of the remaining values.
		free := bins - len(e)
		if len(steps)-k < free || free > 1 && (i+next-2*start)*free > 2*(len(sorted)-start) {
			lo, hi := fromOrderedBits(sorted[i-1]), fromOrderedBits(sorted[i])
			e, start = append(e, max(lo, min(lo/2+hi/2, math.Nextafter32(hi, lo)))), i
		}
	}
	return append(e, infinity)
}

// boundsOf returns what finds the bins of a row, given each column's edges.
func boundsOf(columns []edges) kernel.Bounds {
	return kernel.NewBounds(collect(columns, func(e edges) []float32 {
		least := append(make([]float32, 0, len(e)), -infinity) // in each bin
		for _, edge := range e {
			if edge < infinity {
				least = append(least, math.Nextafter32(edge, infinity))
			}
		}
		return least
	}))
}

// bit returns 1 for true, without a branch.
func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// orderedBits maps floats to integers of the same order, and −0 to that of 0.
func orderedBits(v float32) uint32 {
	b := math.Float32bits(v + 0)
	return b ^ (uint32(int32(b)>>31) | 1<<31)
}

func fromOrderedBits(k uint32) float32 {
	return math.Float32frombits(k ^ (uint32(int32(^k)>>31) | 1<<31))
}

// radixSort sorts keys a byte at a time, and returns them.
func radixSort(keys []uint32) []uint32 {
	spare := make([]uint32, len(keys))
	for shift := uint(0); shift < 32; shift += 8 {
		var next [256]uint32
		for _, k := range keys {
			next[uint8(k>>shift)]++
		}
		var sum uint32
		for digit, n := range &next {
			next[digit], sum = sum, sum+n
		}
		for _, k := range keys {
			spare[next[uint8(k>>shift)]] = k
			next[uint8(k>>shift)]++
		}
		keys, spare = spare, keys
	}
	return keys
}
