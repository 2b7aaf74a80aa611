package forest

import (
	"math"
	"math/rand/v2"

	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/learn"
)

// edgeSample is the most rows that bin edges are chosen from.
const edgeSample = 1 << 14

var infinity = float32(math.Inf(1))

// A table is the training data with each number replaced by its bin.
type table struct {
	levels []int
	edges  []edges    // of each numeric column
	cells  []uint8    // the bins, row after row
	codes  [][]uint16 // of each categorical column
}

func newTable(d learn.Data, bins int) *table {
	rows, columns := len(d.Y), len(d.Levels)
	t := &table{d.Levels, make([]edges, columns), make([]uint8, len(d.X)), make([][]uint16, columns)}
	sample := spread(rows, min(rows, edgeSample))
	parallel.Ranges(columns, 1, func(j, _ int) {
		if d.Levels[j] > 0 {
			t.codes[j] = make([]uint16, rows)
			return
		}
		keys := make([]uint32, 0, len(sample))
		for _, i := range sample {
			if v := d.X[i*columns+j]; v == v {
				keys = append(keys, orderedBits(v))
			}
		}
		sorted, _ := radixSort(keys, make([]uint32, len(keys)), math.MaxUint32)
		t.edges[j] = chooseEdges(sorted, bins)
	})
	bounds := boundsOf(t.edges)
	parallel.Ranges(rows, 1024, func(lo, hi int) {
		bounds.Bin(t.cells[lo*columns:], columns, 1, d.X[lo*columns:hi*columns])
		for j, levels := range d.Levels {
			for i := lo; i < hi && levels > 0; i++ {
				t.codes[j][i] = uint16(learn.Code(d.X[i*columns+j], levels))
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
	var steps []int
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

// radixSort sorts keys of at most limit, moving them between two slices of equal
// length. It returns the one that holds them, and the other.
func radixSort(keys, spare []uint32, limit uint32) (sorted, other []uint32) {
	const digit, mask = 11, 1<<11 - 1
	for shift := 0; shift < 32 && limit>>shift > 0; shift += digit {
		var next [mask + 1]uint32
		for _, k := range keys {
			next[k>>shift&mask]++
		}
		var sum uint32
		for d, n := range &next {
			next[d], sum = sum, sum+n
		}
		for _, k := range keys {
			d := k >> shift & mask
			spare[next[d]] = k
			next[d]++
		}
		keys, spare = spare, keys
	}
	return keys, spare
}
