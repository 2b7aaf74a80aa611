package forest

import (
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
	sums  [kernel.WalkRows]ballot
	codes [kernel.WalkRows]uint16
	keys  []uint8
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
