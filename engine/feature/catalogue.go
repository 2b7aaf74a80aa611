package feature

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/label"
)

// A feature reads the changes of so many bars, up to a window's current one.
type feature struct {
	changes int
	value   func(*window) float32
	needs   need
	levels  int
}

// maxParameter bounds a feature's parameters, and so its lookback.
const maxParameter = 4000

// parse returns the feature with a name such as "hour" or "macd(12,26)".
func (s *Set) parse(name string) (feature, error) {
	kind, list, _ := strings.Cut(strings.TrimSuffix(name, ")"), "(")
	var p []int
	for field := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		n, err := strconv.Atoi(field)
		if err != nil || n < 1 || n > maxParameter {
			return feature{}, fmt.Errorf("feature %q: parameters run from 1 to %d", name, maxParameter)
		}
		p = append(p, n)
	}
	switch {
	case len(p) == 0 && plain[kind].value != nil:
		return plain[kind], nil
	case len(p) == 1 && single[kind] != nil:
		return single[kind](p[0]), nil
	case len(p) == 2 && 1 < p[0] && p[0] < p[1] && paired[kind] != nil:
		return paired[kind](p[0], p[1]), nil
	case len(p) == 0 && kind == "regime_drift" && s.regimes != nil:
		return s.regimes.drift(), nil
	case len(p) == 1 && kind == "regime" && s.regimes != nil && p[0] <= s.regimes.Model.States():
		return s.regimes.probability(p[0] - 1), nil
	}
	return feature{}, fmt.Errorf("there is no feature %q", name)
}

// The features without parameters.
var plain = map[string]feature{
	// σ, the deviation of one bar's change. It alone has the scale of returns.
	"sigma": {value: func(w *window) float32 { return w.sigma }},
	// σ against the symbol's usual change, as a logarithm.
	"volatility": {value: func(w *window) float32 { return logRatio(w.sigma, w.market.Scale) }},
	// The bars left in the session after this one.
	"session_left": {value: func(w *window) float32 {
		if w.market.Clock.Session == nil {
			return 0
		}
		return float32(w.market.Clock.Left(w.time[w.t]))
	}},
	"hour": {levels: 25, value: func(w *window) float32 {
		return float32(w.market.Clock.Local(w.time[w.t]).Hour() + 1)
	}},
	"weekday": {levels: 8, value: func(w *window) float32 {
		return float32(w.market.Clock.Local(w.time[w.t]).Weekday() + 1)
	}},
}

// The features with one parameter: a number of bars, or an exponential span.
var single = map[string]func(int) feature{
	// The change over n bars.
	"momentum": func(n int) feature { return standardised(flat(n)) },
	// The close's distance from the mean of the last n+1 closes.
	"sma_distance": func(n int) feature {
		return standardised(shape(n, func(age float64) float64 { return float64(n) - age }))
	},
	// The close's distance from its exponential moving average.
	"ema_distance": func(span int) feature { return standardised(exponential(span)) },
	// The recent drift, in which a calm bar counts for more than a wild one.
	"drift": func(span int) feature {
		k := exponential(span)
		return feature{changes: len(k) + precisionBars, needs: needPrecision, value: func(w *window) float32 {
			return sqrt(float32(span)) * w.sum(k, w.weighted) / (w.sum(k, w.precision) + 0.5)
		}}
	},
	// The relative strength index, from 0 to 100, with Wilder's smoothing.
	"rsi": func(n int) feature {
		k := exponential(2*n - 1)
		return feature{changes: len(k), value: func(w *window) float32 {
			return 50 + 50*ratio(w.sum(k, w.change), w.sum(k, w.size))
		}}
	},
	// The close's place among the last n+1 closes: -1 at the lowest, 1 at the highest.
	"channel": func(n int) feature {
		return feature{changes: n, value: func(w *window) float32 { return channel(w.close[w.t-n : w.t+1]) }}
	},
	// The recent range against the symbol's usual change, as a logarithm.
	"range": func(span int) feature {
		k := exponential(span)
		return feature{changes: len(k), value: func(w *window) float32 { return logRatio(w.sum(k, w.spread), w.market.Scale) }}
	},
	// The correlation of the last n changes with those before them, about a mean of 0.
	"autocorrelation": func(n int) feature {
		return feature{changes: n + 1, value: func(w *window) float32 {
			both := w.change[w.t-n : w.t+1]
			return ratio(kernel.Dot(both[:n], both[1:]), kernel.Dot(both, both))
		}}
	},
	// The net change over n bars as a share of the path's length: 1 on a straight run.
	"efficiency": func(n int) feature {
		k := flat(n)
		return feature{changes: n, value: func(w *window) float32 { return ratio(abs(w.sum(k, w.change)), w.sum(k, w.size)) }}
	},
	// 1 if any of the last n bars moved beyond the market's habits, and otherwise 0.
	"unfamiliar": func(n int) feature {
		return feature{changes: n, value: func(w *window) float32 {
			if int(w.lastOdd[w.t]) > w.t-n {
				return 1
			}
			return 0
		}}
	},
}

// The features with a short and a long number of bars.
var paired = map[string]func(short, long int) feature{
	// The short exponential moving average less the long one.
	"macd": func(short, long int) feature {
		return standardised(shape(spans*long, func(age float64) float64 { return decay(long, age+1) - decay(short, age+1) }))
	},
	// The t-statistic of the backward trend scan, through asinh, since it can reach 1e6.
	"trend": func(short, long int) feature {
		scan := label.Trend{MinHorizon: short, MaxHorizon: long}
		return feature{changes: long, value: func(w *window) float32 {
			t, _ := scan.Backward(w.close[w.t-long : w.t+1])
			return float32(math.Asinh(t))
		}}
	},
	// The deviation of the last short changes against that of the last long, as a logarithm.
	"volatility_ratio": func(short, long int) feature {
		a, b := flat(short), flat(long)
		return feature{changes: long, value: func(w *window) float32 { return logRatio(w.deviation(a), w.deviation(b)) }}
	},
	// The same for mean volume.
	"volume_ratio": func(short, long int) feature {
		a, b := flat(short), flat(long)
		return feature{changes: long, needs: needVolume, value: func(w *window) float32 {
			return logRatio(w.sum(a, w.volume), w.sum(b, w.volume))
		}}
	},
}

// standardised is a weighted sum of changes, over the deviation that it would
// have on a random walk of the current σ.
func standardised(k weights) feature {
	var squares float64
	for _, v := range k {
		squares += float64(v) * float64(v)
	}
	norm := float32(math.Sqrt(squares))
	return feature{changes: len(k), value: func(w *window) float32 {
		// An overnight gap is no part of σ, so it can be any multiple of it.
		return clamp(ratio(w.sum(k, w.change), norm*w.sigma), -100, 100)
	}}
}

func channel(closes []float64) float32 {
	last := closes[len(closes)-1]
	low, high := last, last
	for _, c := range closes {
		low, high = min(low, c), max(high, c)
	}
	if low == high {
		return 0
	}
	return float32(((last - low) - (high - last)) / (high - low))
}
