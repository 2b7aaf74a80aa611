package label

import "slices"

// Uniqueness returns each event's average uniqueness, in (0, 1]: the mean, over
// the bars start[i] to end[i] inclusive, of one over the number of events that
// cover the bar. The events are one symbol's, in any order, with start ≤ end.
// Time and memory are linear in the number of events and of bars that they span.
func Uniqueness(start, end []int32) []float32 {
	if len(start) == 0 {
		return nil
	}
	first := slices.Min(start)
	// sums first holds the change in the number of events at each bar, then the
	// sum of the shares of all earlier bars.
	sums := make([]float64, int(slices.Max(end)-first)+2)
	for i := range start {
		sums[start[i]-first]++
		sums[end[i]-first+1]--
	}
	var events, sum float64
	for bar, change := range sums {
		sums[bar] = sum
		events += change
		sum += 1 / max(events, 1)
	}
	weights := make([]float32, len(start))
	for i := range weights {
		lo, hi := start[i]-first, end[i]-first+1
		weights[i] = float32((sums[hi] - sums[lo]) / float64(hi-lo))
	}
	return weights
}
