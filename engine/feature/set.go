// Package feature computes a model's inputs from bars, by one code path for
// training and serving.
//
// Every feature is free of price scale, and is computed from its own finite
// window in a fixed order: exponential weights are cut off, and no sum is carried
// along the series. So a bar's features have the same bits whatever comes before
// its lookback, and nothing after it has any effect. A ratio whose denominator is
// zero is 0.
//
// A feature is named with its parameters, such as "macd(12,26)". Stored models
// hold these names, so the meaning of a name never changes.
package feature

import (
	"sync"

	"github.com/metagate/metagate/engine/bars"
)

// Market is what features need to know of a symbol besides its bars.
type Market struct {
	Clock bars.Clock
	// Difference measures changes in price units instead of relative ones.
	Difference bool
	// HighLow says whether to read highs and lows. Without them, a bar's range is
	// the size of its change.
	HighLow bool
	Habits
}

// Set is a list of features. It is immutable and safe for concurrent use.
type Set struct {
	features   []feature
	volatility weights
	regimes    *Regimes
	lookback   int
	needs      need
}

// NewSet returns the named features. Their σ has the given span, and regimes may
// be nil if none of them asks for it.
func NewSet(names []string, span int, regimes *Regimes) (*Set, error) {
	s := &Set{volatility: exponential(span), regimes: regimes}
	s.lookback = len(s.volatility) + 1
	for _, name := range names {
		f, err := s.parse(name)
		if err != nil {
			return nil, err
		}
		s.features = append(s.features, f)
		s.lookback = max(s.lookback, f.changes+1)
		s.needs |= f.needs
	}
	return s, nil
}

// Lookback is the number of bars that a row reads, its own included.
func (s *Set) Lookback() int { return s.lookback }

// NeedsVolume reports whether the bars must have a volume column.
func (s *Set) NeedsVolume() bool { return s.needs&needVolume != 0 }

// Levels returns, for each feature, 0 if it is numeric, and otherwise its number
// of categories with the reserved 0.
func (s *Set) Levels() []int {
	levels := make([]int, len(s.features))
	for i, f := range s.features {
		levels[i] = f.levels
	}
	return levels
}

// run bounds the bars that a window holds beyond its lookback, to stay in cache.
const run = 1024

var windows = sync.Pool{New: func() any { return new(window) }}

// Rows writes the features of bar at[i] to the start of dst[i*stride:]. The bars
// are in order, and each has a full lookback. Once warm, Rows does not allocate.
func (s *Set) Rows(dst []float32, stride int, series *bars.Series, market *Market, at []int32) {
	w := windows.Get().(*window)
	for i := 0; i < len(at); {
		end := i + 1
		for end < len(at) && at[end]-at[i] < run && int(at[end]-at[end-1]) < s.lookback {
			end++
		}
		first := int(at[i]) + 1 - s.lookback
		w.load(series, market, first, int(at[end-1])+1, s.needs)
		if s.needs&needRegimes != 0 {
			s.regimes.filter(w, s.lookback-1)
		}
		for ; i < end; i++ {
			w.seek(int(at[i])-first, s.volatility)
			for j, f := range s.features {
				dst[i*stride+j] = f.value(w)
			}
		}
	}
	w.release()
	windows.Put(w)
}
