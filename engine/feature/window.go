package feature

import (
	"math"
	"slices"

	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/internal/kernel"
)

// need is a set of the columns of a window that not every feature reads.
type need uint8

const (
	needVolume need = 1 << iota
	needPrecision
	needRegimes
)

// maxChange bounds a change in price units, so that its square is a float32.
const maxChange = 1e15

// A window holds what is worked out once for each of a run of bars, and the bar
// whose features are being read. Its first bar has no change.
type window struct {
	market *Market
	time   []int64
	close  []float64

	change  []float32 // from the previous close
	size    []float32 // |change|
	traded  []float32 // 1, or 0 if the change spans a night, which is not volatility
	square  []float32 // traded·change²
	spread  []float32 // high less low
	volume  []float32
	lastOdd []int32 // the latest bar with a move beyond the market's habits, or -1

	precision []float32 // 1 over the variance that recent ranges suggest
	weighted  []float32 // precision·change

	observed  [2][]float32
	densities []float32
	regimes   []float32 // for each state, a probability for each bar from regimesAt on
	regimesAt int

	t     int
	sigma float32
}

func resize[T any](s *[]T, n int) []T {
	*s = slices.Grow((*s)[:0], n)[:n]
	return *s
}

// load fills the window with bars lo to hi-1.
func (w *window) load(s *bars.Series, m *Market, lo, hi int, needs need) {
	n := hi - lo
	w.market, w.time, w.close = m, s.Time[lo:hi], s.Close[lo:hi]
	change, size, spread := resize(&w.change, n), resize(&w.size, n), resize(&w.spread, n)
	traded, square, lastOdd := resize(&w.traded, n), resize(&w.square, n), resize(&w.lastOdd, n)
	odd, closes := int32(-1), w.close[:n]
	for i := 1; i < n; i++ {
		c := m.between(closes[i-1], closes[i])
		change[i], size[i], traded[i], square[i] = c, abs(c), 1, c*c
		if m.Clock.Session != nil && m.Clock.Overnight(w.time[i-1], w.time[i]) {
			traded[i], square[i] = 0, 0
		}
		spread[i] = traded[i] * size[i]
		if m.HighLow {
			// A missing high or low fails these comparisons, or is 0.
			if high, low := s.High[lo+i], s.Low[lo+i]; high >= low && high != 0 && (low > 0 || m.Difference && low < 0) {
				spread[i] = m.between(low, high)
			}
		}
		if size[i] > m.MaxChange || spread[i] > m.MaxRange {
			odd = int32(i)
		}
		lastOdd[i] = odd
	}
	if needs&needVolume != 0 {
		volume := resize(&w.volume, n)
		for i, v := range s.Volume[lo:hi] {
			if volume[i] = 0; v > 0 {
				volume[i] = float32(v)
			}
		}
	}
	if needs&needPrecision != 0 {
		w.weigh()
	}
}

// between returns the change from one price to another. A relative change is
// taken over the prices' mean, so that a rise and the fall back cancel.
func (m *Market) between(from, to float64) float32 {
	if !m.Difference {
		return float32(2 * (to - from) / (to + from))
	}
	return float32(math.Copysign(min(math.Abs(to-from), maxChange), to-from))
}

// precisionBars is the number of ranges that a bar's precision reads.
const precisionBars = 4

// weigh gives each bar a precision from its own range and those just before it,
// in units of the market's usual change.
func (w *window) weigh() {
	n := len(w.change)
	precision, weighted, unit := resize(&w.precision, n), resize(&w.weighted, n), 1/w.market.Scale
	for i := precisionBars; i < n; i++ {
		r := w.spread[i+1-precisionBars : i+1]
		level := (r[0] + r[1] + r[2] + r[3] + w.size[i]) * unit / (precisionBars + 1)
		precision[i] = 1 / (level*level + 0.25)
		weighted[i] = precision[i] * w.change[i] * unit
	}
}

// seek makes t the bar whose features are read.
func (w *window) seek(t int, volatility weights) {
	w.t = t
	w.sigma = w.deviation(volatility)
}

// release lets go of the caller's bars.
func (w *window) release() { w.market, w.time, w.close = nil, nil, nil }

// sum weighs a column's values up to the current bar.
func (w *window) sum(k weights, column []float32) float32 {
	return kernel.Dot(k, column[w.t+1-len(k):w.t+1])
}

// deviation is the root of the weighted mean square of changes in trading hours.
func (w *window) deviation(k weights) float32 {
	return sqrt(ratio(w.sum(k, w.square), w.sum(k, w.traded)))
}

// weights multiply the latest values of a column, oldest first.
type weights []float32

// shape returns n weights, given the weight of each age from 0, the latest.
func shape(n int, weight func(age float64) float64) weights {
	k := make(weights, n)
	for age := range n {
		k[n-1-age] = float32(weight(float64(age)))
	}
	return k
}

// decay is the weight of an age under exponential smoothing of that span.
func decay(span int, age float64) float64 { return math.Pow(1-2/float64(span+1), age) }

// spans is where exponential weights are cut off, at about a 400th of the latest.
const spans = 3

// exponential returns weights that sum to nearly 1.
func exponential(span int) weights {
	return shape(spans*span, func(age float64) float64 { return 2 / float64(span+1) * decay(span, age) })
}

// flat returns n weights that sum to 1.
func flat(n int) weights { return shape(n, func(float64) float64 { return 1 / float64(n) }) }

func ratio(a, b float32) float32 {
	if b == 0 {
		return 0
	}
	return a / b
}

// logRatio is ln(a/b) for amounts of at least 0, held within ±ln(1000).
func logRatio(a, b float32) float32 {
	if b == 0 {
		return 0
	}
	return float32(math.Log(float64(clamp(a/b, 1e-3, 1e3))))
}

// clamp is min(max(x, low), high), without their cost of caring for NaN and -0.
func clamp(x, low, high float32) float32 {
	if x < low {
		return low
	}
	if x > high {
		return high
	}
	return x
}

func abs(x float32) float32  { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }
func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
