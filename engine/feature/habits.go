package feature

import "github.com/metagate/metagate/engine/bars"

// Habits is how a symbol moved in training.
type Habits struct {
	// Scale is the mean size of a change in trading hours; above 0.
	Scale float32
	// MaxChange and MaxRange are the largest change and range that are familiar.
	MaxChange, MaxRange float32
}

// margin is how many times the largest move in training is still familiar.
const margin = 2

// Study returns the habits of a series. It does not read market's own.
func Study(s *bars.Series, market *Market) Habits {
	var (
		w          window
		h          Habits
		sum, count float64
	)
	for lo := 0; lo+1 < s.Len(); lo += run {
		w.load(s, market, lo, min(s.Len(), lo+run+1), 0)
		for i := 1; i < len(w.size); i++ {
			sum, count = sum+float64(w.traded[i]*w.size[i]), count+float64(w.traded[i])
			h.MaxChange, h.MaxRange = max(h.MaxChange, margin*w.size[i]), max(h.MaxRange, margin*w.spread[i])
		}
	}
	if h.Scale = 1; sum > 0 {
		h.Scale = max(float32(sum/count), 1/maxChange)
	}
	return h
}
