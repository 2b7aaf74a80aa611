package forest

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/learn"
)

// Predict writes to p the probability of class 1 for each of the len(p) rows in x.
// It runs on the calling goroutine and, once warm, does not allocate.
func (f *Forest) Predict(p, x []float32) {
	f.poll(len(p), x, func(first int, sums []ballot) {
		for i, sum := range sums {
			p[first+i] = f.scale.count(sum).Probability
		}
	})
}

// Votes is Predict with the trees' agreement and stability beside each probability.
func (f *Forest) Votes(out []Vote, x []float32) {
	f.poll(len(out), x, func(first int, sums []ballot) {
		for i, sum := range sums {
			out[first+i] = f.scale.count(sum)
		}
	})
}

// A block is the memory for one stretch of rows.
type block struct {
	sums [kernel.WalkRows]ballot
	keys []uint8
}

var blocks = sync.Pool{New: func() any { return new(block) }}

// poll hands use the sums of the rows' ballots, a block at a time.
func (f *Forest) poll(rows int, x []float32, use func(first int, sums []ballot)) {
	b, columns := blocks.Get().(*block), len(f.levels)
	defer blocks.Put(b)
	for first := 0; first < rows; first += len(b.sums) {
		n := min(len(b.sums), rows-first)
		x := x[first*columns : (first+n)*columns : len(x)]
		if f.fast != nil {
			f.fast.walk(b, n, x)
		} else {
			f.walk(b.sums[:n], x)
		}
		use(first, b.sums[:n])
	}
}

// walk follows the nodes as they are stored, which any forest allows.
func (f *Forest) walk(sums []ballot, x []float32) {
	clear(sums)
	for _, t := range f.trees {
		for i := range sums {
			n, row := &t[0], x[i*len(f.levels):]
			for n.child != 0 {
				v := row[n.column]
				right := bit(v > n.threshold) | bit(v != v)&bit(n.missingRight)
				if n.rightCodes != nil {
					right = has(n.rightCodes, learn.Code(v, f.levels[n.column]))
				}
				n = &t[int(n.child)+right]
			}
			sums[i] += n.ballot
		}
	}
}

// A layout is a forest as trees over bytes. A row's values are binned by the
// thresholds that the forest uses, with missing ones in bin 0. Splits that send
// those right read a second copy of the bins, less 1, in which 0 has become 255.
type layout struct {
	bounds  kernel.Bounds
	trees   *kernel.Trees
	columns int
}

// newLayout returns nil for trees that split on categories or are too large.
func newLayout(columns int, trees []tree) *layout {
	used := make([]edges, columns)
	for _, t := range trees {
		for _, n := range t {
			if n.child == 0 {
				continue
			}
			if at, found := slices.BinarySearch(used[n.column], n.threshold); !found {
				used[n.column] = slices.Insert(used[n.column], at, n.threshold)
			}
			if n.rightCodes != nil || len(used[n.column]) > MaxBins {
				return nil
			}
		}
	}
	laidOut := kernel.NewTrees(collect(trees, func(t tree) []kernel.Node {
		return collect(t, func(n node) kernel.Node {
			if n.child == 0 {
				return kernel.Node{Value: n.ballot}
			}
			edge, _ := slices.BinarySearch(used[n.column], n.threshold)
			shift := bit(n.missingRight)
			return kernel.Node{Child: n.child, Column: uint16(int(n.column) + shift*columns), Last: uint8(edge + 1 - shift)}
		})
	}))
	if laidOut == nil {
		return nil
	}
	return &layout{boundsOf(used), laidOut, columns}
}

func (l *layout) walk(b *block, rows int, x []float32) {
	size := l.columns * kernel.WalkRows
	b.keys = resize(b.keys, 2*size)
	l.bounds.Bin(b.keys, 1, kernel.WalkRows, x)
	for i := 0; i < rows; i += 8 {
		for at := i; at < size; at += kernel.WalkRows {
			const ones, tops = 0x0101010101010101, 0x8080808080808080
			bins := binary.LittleEndian.Uint64(b.keys[at:])
			binary.LittleEndian.PutUint64(b.keys[size+at:], ((bins|tops)-ones)^(^bins&tops)) // eight bytes, each less 1
		}
	}
	l.trees.Walk(&b.sums, rows, b.keys)
}
