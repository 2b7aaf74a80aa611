package score

import (
	"iter"
	"math"
)

// Point is a point of a curve.
type Point struct{ X, Y float64 }

// Ranking holds rows in order of score, for the measures that need no threshold.
type Ranking struct {
	// keys holds each class's scores as integers, in ascending order.
	keys [2][]uint32
}

// Rank sorts the rows, in linear time. NaN ranks below every number.
func Rank(scores []float32, classes []uint8) Ranking {
	keys, spare := make([]uint32, len(classes)), make([]uint32, len(classes))
	negatives := len(classes)
	for _, class := range classes {
		negatives -= int(class)
	}
	next := [2]int{0, negatives}
	for i, class := range classes {
		keys[next[class]] = key(scores[i])
		next[class]++
	}
	r := Ranking{[2][]uint32{keys[:negatives], keys[negatives:]}}
	for _, keys := range r.keys {
		radixSort(keys, spare[:len(keys)])
	}
	return r
}

// key maps scores to integers above 0 that have the same order.
func key(score float32) uint32 {
	switch {
	case score >= 0:
		return math.Float32bits(score) | 1<<31
	case score < 0:
		return ^math.Float32bits(score)
	}
	return 1
}

// radixSort sorts keys a byte at a time. After four passes they are back in keys.
func radixSort(keys, spare []uint32) {
	var counts [4][256]int
	for _, k := range keys {
		counts[0][uint8(k)]++
		counts[1][uint8(k>>8)]++
		counts[2][uint8(k>>16)]++
		counts[3][uint8(k>>24)]++
	}
	for pass := range counts {
		next, sum := &counts[pass], 0
		for digit, count := range next {
			next[digit], sum = sum, sum+count
		}
		for _, k := range keys {
			digit := uint8(k >> (8 * pass & 31))
			spare[next[digit]] = k
			next[digit]++
		}
		keys, spare = spare, keys
	}
}

// steps yields the confusion matrix as the threshold falls past each distinct score.
func (r Ranking) steps() iter.Seq[Confusion] {
	return func(yield func(Confusion) bool) {
		negatives, positives := r.keys[0], r.keys[1]
		for len(negatives)+len(positives) > 0 {
			top := max(last(negatives), last(positives))
			for last(negatives) == top {
				negatives = negatives[:len(negatives)-1]
			}
			for last(positives) == top {
				positives = positives[:len(positives)-1]
			}
			if !yield(Confusion{len(r.keys[1]) - len(positives), len(r.keys[0]) - len(negatives), len(positives), len(negatives)}) {
				return
			}
		}
	}
}

// last returns the highest of the sorted keys, or 0 if there is none.
func last(keys []uint32) uint32 {
	if len(keys) == 0 {
		return 0
	}
	return keys[len(keys)-1]
}

// AUC is the area under the ROC curve: the chance that a positive outranks a
// negative, with a tie as a half. It is 0.5 unless both classes are present.
func (r Ranking) AUC() float64 {
	pairs := len(r.keys[0]) * len(r.keys[1])
	if pairs == 0 {
		return 0.5
	}
	var before Confusion
	twice := 0
	for c := range r.steps() {
		twice += (c.FalsePositives - before.FalsePositives) * (c.TruePositives + before.TruePositives)
		before = c
	}
	return ratio(twice, 2*pairs)
}

// AveragePrecision is the area under the precision-recall curve, as the sum of
// each threshold's precision times the recall that it adds.
func (r Ranking) AveragePrecision() float64 {
	sum, found := 0.0, 0
	for c := range r.steps() {
		sum += float64(c.TruePositives-found) * c.Precision()
		found = c.TruePositives
	}
	return ratio(sum, float64(found))
}

// ROC returns the true against the false positive rate: the origin, then at most
// points-1 thresholds that are evenly spaced in rank.
func (r Ranking) ROC(points int) []Point {
	curve := []Point{{}}
	for _, c := range r.thinned(points - 1) {
		curve = append(curve, Point{ratio(c.FalsePositives, len(r.keys[0])), c.Recall()})
	}
	return curve
}

// PrecisionRecall returns precision against recall, for at most points
// thresholds that are evenly spaced in rank.
func (r Ranking) PrecisionRecall(points int) []Point {
	var curve []Point
	for _, c := range r.thinned(points) {
		curve = append(curve, Point{c.Recall(), c.Precision()})
	}
	return curve
}

// thinned returns the first step into each of points equal shares of the rows.
func (r Ranking) thinned(points int) []Confusion {
	var kept []Confusion
	rows, reached := len(r.keys[0])+len(r.keys[1]), 0
	for c := range r.steps() {
		if above := (c.TruePositives + c.FalsePositives) * points; above >= (reached+1)*rows {
			kept, reached = append(kept, c), above/rows
		}
	}
	return kept
}
