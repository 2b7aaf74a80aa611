package feature

import "github.com/metagate/metagate/engine/bars"

// Habits is how a symbol moved in training.
type Habits struct {
	// Scale is the mean size of a change in trading hours; above 0.
	Scale float32
	// MaxChange and MaxRange are the largest change and range that are familiar.
	MaxChange, MaxRange float32
}

// A move is familiar up to twice the third largest in training. The two largest are
// left out, since a split or a bad tick there would make any other look usual.
const margin = 2

// largest holds the largest values that it has been shown, in descending order.
type largest [3]float32

func (l *largest) show(v float32) {
	for i := 0; v > l[len(l)-1] && i < len(l); i++ {
		if v > l[i] {
			l[i], v = v, l[i]
		}
	}
}

// Study returns the habits of a series. It does not read market's own.
func Study(s *bars.Series, market *Market) Habits {
	var (
		w               window
		changes, ranges largest
		sum, count      float64
	)
	for lo := 0; lo+1 < s.Len(); lo += run {
		w.load(s, market, lo, min(s.Len(), lo+run+1), 0)
		for i := 1; i < len(w.size); i++ {
			sum, count = sum+float64(w.traded[i]*w.size[i]), count+float64(w.traded[i])
			changes.show(w.size[i])
			ranges.show(w.spread[i])
		}
	}
	h := Habits{Scale: 1, MaxChange: margin * changes[2], MaxRange: margin * ranges[2]}
	if sum > 0 {
		h.Scale = max(float32(sum/count), 1/maxChange)
	}
	return h
}
