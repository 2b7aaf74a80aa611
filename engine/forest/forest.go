// Package forest is a random forest for two classes (Breiman, 2001).
//
// Options.Prepare cuts each numeric column into bins of about equal counts, once for
// any number of fits, and keeps a byte for each value. The edges come from a sample
// of at most 16,384 of all the rows, and never from their labels. If the sample has
// no more distinct values than there are bins, each gets its own.
//
// Each tree draws its own rows, and each split its own columns, from a generator
// seeded for that tree. A split is the one that most reduces the weighted impurity;
// a node that none improves is a leaf. It sends right the numbers above a threshold,
// or a set of categories. Missing numbers go to the side that was better for them in
// training. If a node saw none they go to its heavier side, as do the categories
// that it did not see. Rows of no weight are left out.
//
// A forest is stored as plain arrays of nodes, which Forest.Save describes. What
// makes it fast to ask is derived from those when it is fitted or loaded.
package forest

import (
	"math"
	"slices"
)

// maxStability is the stability of a column whose importance does not vary.
const maxStability = 100

// A Forest is a fitted random forest. It is immutable and safe for concurrent use.
type Forest struct {
	levels          []int
	trees           []tree
	mean, deviation []float64
	scale           scale
	fast            *layout // nil if the trees are too large for it
}

// A tree is its nodes, the root first and each child after its parent.
type tree []node

// A node is a leaf or a split.
type node struct {
	child        int32 // the left one, with the right one after it; 0 in a leaf
	column       int32
	threshold    float32 // greater numbers go right
	probability  float32 // the share of the node's weight in class 1
	gain         float32 // the fall in weighted impurity, in units of the tree's own
	missingRight bool
	rightCodes   []uint8 // for a categorical column, a bit for each code
	ballot       ballot  // of a leaf
}

func setBytes(levels int) int { return (levels + 7) / 8 }

// has returns the bit for code in set.
func has(set []uint8, code int) int { return int(set[code>>3] >> (code & 7) & 1) }

// A Vote is what the trees say about one row.
type Vote struct {
	// Probability is that of class 1: the mean over the leaves that the row reaches.
	Probability float32
	// Agreement is the share of trees on the forest's side of one half.
	Agreement float32
	// Stability is high when the row was decided by columns on whose importance the
	// trees agree. A column's stability is its mean importance over the deviation,
	// at most 100. It is averaged along each path and then over the trees.
	Stability float32
}

func newForest(levels []int, trees []tree) *Forest {
	f := &Forest{levels: levels, trees: trees}
	f.mean, f.deviation = importance(trees, len(levels))
	stability := make([]float64, len(levels))
	for j, mean := range f.mean {
		if mean > 0 {
			stability[j] = min(mean/f.deviation[j], maxStability)
		}
	}
	f.scale = newScale(len(trees), slices.Max(stability))
	for _, t := range trees {
		f.scale.mark(t, stability)
	}
	f.fast = newLayout(levels, trees)
	return f
}

// Columns is the number of values in a row.
func (f *Forest) Columns() int { return len(f.levels) }

// Importance returns each column's mean decrease in impurity (MDI): its share of
// a tree's total gain, as a mean and a standard deviation over the trees that
// split. The means sum to 1, unless no tree splits and all are 0.
func (f *Forest) Importance() (mean, deviation []float64) {
	return slices.Clone(f.mean), slices.Clone(f.deviation)
}

func importance(trees []tree, columns int) (mean, deviation []float64) {
	mean, deviation = make([]float64, columns), make([]float64, columns)
	gains, count := make([]float64, columns), 0.0
	for _, t := range trees {
		clear(gains)
		var total float64
		for _, n := range t {
			gains[n.column] += float64(n.gain)
			total += float64(n.gain)
		}
		if total == 0 {
			continue
		}
		count++
		for j, gain := range gains { // Welford's update
			step := gain/total - mean[j]
			mean[j] += step / count
			deviation[j] += step * step * (count - 1) / count
		}
	}
	for j, squares := range deviation {
		deviation[j] = math.Sqrt(squares / max(count, 1))
	}
	return mean, deviation
}
