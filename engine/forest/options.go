package forest

import (
	"fmt"
	"math"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// Limits on a forest.
const (
	MaxTrees   = 10_000
	MaxBins    = 254
	MaxColumns = 4096
	MaxLevels  = 1 << 16
)

// Criterion is the impurity that splits reduce, as a function of the share p of
// a node's weight that is in class 1.
type Criterion uint8

// The criteria.
const (
	Gini              Criterion = kernel.Gini              // 2p(1−p)
	Entropy           Criterion = kernel.Entropy           // −p log₂ p − (1−p) log₂(1−p)
	Misclassification Criterion = kernel.Misclassification // min(p, 1−p)
)

// Options describes how a forest is grown. Start from Defaults.
type Options struct {
	// Trees is the number of trees.
	Trees int
	// MaxDepth is the most splits between a root and a leaf; 0 is no limit.
	MaxDepth int
	// MinLeaf is the fewest distinct rows in a leaf, and MinSplit the fewest in a
	// node that is split.
	MinLeaf, MinSplit int
	// SplitFeatures is the number of columns drawn for each split; 0 is the square
	// root of their number. More are drawn if none of those can divide the node.
	SplitFeatures int
	// Criterion is the impurity that splits reduce.
	Criterion Criterion
	// SampleShare is the number of rows that each tree draws, with replacement, as
	// a share of the training rows. MaxSamples, unless it is 0, caps that number, and
	// with it the time for a tree and the memory for each thread.
	SampleShare float64
	MaxSamples  int
	// AllRows gives every tree each training row once, in place of the draws.
	AllRows bool
	// Bins is the most intervals that a numeric column is cut into.
	Bins int
	// BalanceClasses scales the weights so that both classes have the same total.
	BalanceClasses bool
}

// Defaults returns options that suit noisy data.
func Defaults() Options {
	return Options{Trees: 100, MaxDepth: 8, MinLeaf: 20, MinSplit: 2, SampleShare: 1, MaxSamples: 250_000, Bins: 64}
}

// Check reports the first option that is out of range.
func (o Options) Check() error {
	for _, option := range []struct {
		name          string
		value, lo, hi int
	}{
		{"trees", o.Trees, 1, MaxTrees},
		{"max depth", o.MaxDepth, 0, math.MaxInt32},
		{"min leaf", o.MinLeaf, 1, math.MaxInt32},
		{"min split", o.MinSplit, 0, math.MaxInt32},
		{"split features", o.SplitFeatures, 0, math.MaxInt32},
		{"criterion", int(o.Criterion), 0, int(Misclassification)},
		{"max samples", o.MaxSamples, 0, math.MaxInt32},
		{"bins", o.Bins, 2, MaxBins},
	} {
		if option.value < option.lo || option.value > option.hi {
			return fmt.Errorf("forest: %s is %d, want %d to %d", option.name, option.value, option.lo, option.hi)
		}
	}
	if !(o.SampleShare > 0 && o.SampleShare <= 1) {
		return fmt.Errorf("forest: sample share is %v, want above 0 and at most 1", o.SampleShare)
	}
	return nil
}

// draws returns how many of that many rows a tree draws.
func (o Options) draws(rows int) int {
	n := max(1, int(math.Round(o.SampleShare*float64(rows))))
	if o.MaxSamples > 0 {
		return min(n, o.MaxSamples)
	}
	return n
}

// splitFeatures returns how many of that many columns a split draws.
func (o Options) splitFeatures(columns int) int {
	if o.SplitFeatures == 0 {
		return int(math.Sqrt(float64(columns)))
	}
	return min(o.SplitFeatures, columns)
}
