// Package split divides overlapping events into training and test rows that
// share no information.
//
// Event i starts at the time start[i], and its target reads bars up to the time
// end[i], inclusive. Events are sorted by start. Several symbols may share a
// time, and a cut never parts the events of one instant. Purging and the embargo
// follow López de Prado, Advances in Financial Machine Learning, chapter 7.
package split

import "slices"

// Fold is a pair of ascending lists of events. Train is empty if purging leaves
// nothing.
type Fold struct {
	Train, Test []int32
}

// Folds cuts the events into k consecutive test sets of about equal size, or
// fewer if cuts fall on the same instant. A fold trains on the events that end
// before its test set's earliest start, and on those that start more than
// embargo after its latest end.
func Folds(start, end []int64, k int, embargo int64) []Fold {
	var folds []Fold
	for i, lo := 1, 0; i <= k; i++ {
		if hi := cut(start, i*len(start)/k); hi > lo {
			folds = append(folds, around(start, end, lo, hi, embargo))
			lo = hi
		}
	}
	return folds
}

// Holdout tests on about the last share of the events, and trains on those that
// end before them. With a share of 0 it trains on all.
func Holdout(start, end []int64, share float64) Fold {
	n := len(start)
	return around(start, end, cut(start, n-int(share*float64(n))), n, 0)
}

// cut returns the first event of the instant that holds event i.
func cut(start []int64, i int) int {
	if i >= len(start) {
		return len(start)
	}
	first, _ := slices.BinarySearch(start, start[max(i, 0)])
	return first
}

// around returns the fold that tests on the events lo to hi-1.
func around(start, end []int64, lo, hi int, embargo int64) Fold {
	fold := Fold{make([]int32, 0, len(start)-(hi-lo)), make([]int32, 0, hi-lo)}
	for i := range lo {
		if lo == hi || end[i] < start[lo] {
			fold.Train = append(fold.Train, int32(i))
		}
	}
	if lo == hi {
		return fold
	}
	for i := lo; i < hi; i++ {
		fold.Test = append(fold.Test, int32(i))
	}
	latest := slices.Max(end[lo:hi])
	for i := hi; i < len(start); i++ {
		if start[i]-latest > embargo {
			fold.Train = append(fold.Train, int32(i))
		}
	}
	return fold
}
