// Package score measures classifiers and series of returns, and calibrates
// probabilities.
//
// Scores are float32 and classes are 0 or 1, in slices of one length. A row is
// predicted to be of class 1 when its score is above the threshold. No result is
// NaN or infinite for finite input: a ratio with nothing to count is 0, and each
// function states its other empty cases.
package score

// Confusion counts rows by predicted and actual class.
type Confusion struct {
	TruePositives, FalsePositives, FalseNegatives, TrueNegatives int
}

// Confuse returns the confusion matrix at a threshold.
func Confuse(scores []float32, classes []uint8, threshold float32) Confusion {
	var above, all [2]int
	for i, class := range classes {
		all[class]++
		if scores[i] > threshold {
			above[class]++
		}
	}
	return Confusion{above[1], above[0], all[1] - above[1], all[0] - above[0]}
}

// Precision is the share of the predicted positives that are right.
func (c Confusion) Precision() float64 {
	return ratio(c.TruePositives, c.TruePositives+c.FalsePositives)
}

// Recall is the share of the actual positives that are found.
func (c Confusion) Recall() float64 {
	return ratio(c.TruePositives, c.TruePositives+c.FalseNegatives)
}

// F1 is the harmonic mean of precision and recall.
func (c Confusion) F1() float64 {
	return ratio(2*c.TruePositives, 2*c.TruePositives+c.FalsePositives+c.FalseNegatives)
}

// Accuracy is the share of all rows that are right.
func (c Confusion) Accuracy() float64 {
	right := c.TruePositives + c.TrueNegatives
	return ratio(right, right+c.FalsePositives+c.FalseNegatives)
}

func ratio[T int | float64](part, whole T) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
