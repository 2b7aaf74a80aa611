package feature

import (
	"context"
	"math"
	"slices"

	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/hmm"
	"github.com/metagate/metagate/engine/internal/kernel"
)

// Regimes is a hidden Markov model of each bar's change and, given highs and lows,
// of the part of its range that the change does not explain. Both are in units of
// the symbol's usual change. The states are in order of the changes' variance, and
// the feature "regime(1)" is the calmest's probability.
type Regimes struct {
	Model *hmm.Gaussian
	// Window is the number of bars that the forward filter reads.
	Window int
}

// Observations is the number of values that the model sees of each bar.
func Observations(highLow bool) int {
	if highLow {
		return 2
	}
	return 1
}

const (
	// The model has a few dozen parameters, so it is fitted to evenly spaced
	// stretches of a long history.
	stretchBars  = 1024
	maxStretches = 64
	// persistence is the least chance that a state lasts another bar. Left free,
	// states turn into kinds of bar, such as "flat" and "large", and not regimes.
	persistence = 0.95
)

// FitRegimes fits a model with that many states to symbols of two or more bars.
func FitRegimes(ctx context.Context, series []*bars.Series, markets []*Market, states, filterBars int) (*Regimes, error) {
	type stretch struct{ symbol, lo int }
	var stretches []stretch
	for i, s := range series {
		for lo := 0; lo+1 < s.Len(); lo += stretchBars {
			stretches = append(stretches, stretch{i, lo})
		}
	}
	sequences := make([]hmm.Sequence, min(len(stretches), maxStretches))
	var w window
	for i := range sequences {
		at := stretches[i*len(stretches)/len(sequences)]
		s := series[at.symbol]
		w.load(s, markets[at.symbol], at.lo, min(s.Len(), at.lo+stretchBars+1), 0)
		for _, column := range w.observe(1) {
			sequences[i] = append(sequences[i], slices.Clone(column))
		}
	}
	options := hmm.Defaults()
	options.States, options.Persistence, options.Tolerance = states, persistence, 1e-5
	options.Start = bullsAndBears(states, Observations(markets[0].HighLow))
	model, err := hmm.Fit(ctx, sequences, options)
	return &Regimes{model, filterBars}, err
}

// bullsAndBears is where a fit starts: pairs of a rising and a falling state, from
// calm to wild, and last any odd state, with no drift. Drift adds so little to the
// likelihood that a fit which starts without it never finds it.
func bullsAndBears(states, dimensions int) *hmm.Params {
	p := &hmm.Params{}
	for s := range states {
		p.Initial = append(p.Initial, 1/float64(states))
		moves := slices.Repeat([]float64{0.01 / float64(states)}, states)
		moves[s] += 0.99
		p.Transition = append(p.Transition, moves...)

		wildness, drift := float64(s/2)-float64((states-1)/2)/2, 0.2*float64(1-s%2*2)
		if s == states-1 && s%2 == 0 {
			drift = 0
		}
		p.Means, p.Covariances = append(p.Means, drift), append(p.Covariances, 1.5*math.Exp(wildness))
		if dimensions == 2 {
			p.Means, p.Covariances = append(p.Means, 0.3+0.4*wildness), append(p.Covariances, 0, 0, 0.15)
		}
	}
	return p
}

// observe returns the model's observations of the window's bars from first on.
func (w *window) observe(first int) hmm.Sequence {
	const (
		// maxChange keeps one wild bar from owning a state, as floor does a run of flat ones.
		maxChange, floor = 12, 0.5
		// On a random walk, a bar's range grows by about this much of its change.
		explained = 2.0 / 3
	)
	n, unit := len(w.change)-first, 1/w.market.Scale
	change, excess := resize(&w.observed[0], n), resize(&w.observed[1], n)
	for i := range change {
		bar := first + i
		change[i] = clamp(w.traded[bar]*w.change[bar]*unit, -maxChange, maxChange)
		excess[i] = clamp((w.spread[bar]-explained*w.traded[bar]*w.size[bar])*unit, 0, maxChange) + floor
	}
	kernel.Log(excess, excess)
	return w.observed[:Observations(w.market.HighLow)]
}

// filter gives the window the state probabilities of its bars from first on.
func (r *Regimes) filter(w *window, first int) {
	observed, states := w.observe(first+1-r.Window), r.Model.States()
	r.Model.Densities(resize(&w.densities, states*len(observed[0])), observed)
	r.Model.Filter(resize(&w.regimes, states*(len(w.change)-first)), w.densities, r.Window)
	w.regimesAt = first
}

func (w *window) regime(state int) float32 {
	return w.regimes[state*(len(w.change)-w.regimesAt)+w.t-w.regimesAt]
}

func (r *Regimes) probability(state int) feature {
	return feature{changes: r.Window, needs: needRegimes, value: func(w *window) float32 { return w.regime(state) }}
}

// drift is the states' mean change over its deviation, weighted by their probabilities.
func (r *Regimes) drift() feature {
	means, deviations := r.moves()
	return feature{changes: r.Window, needs: needRegimes, value: func(w *window) (drift float32) {
		for state, mean := range means {
			drift += w.regime(state) * float32(mean/deviations[state])
		}
		return drift
	}}
}

// moves returns the mean and the deviation of each state's changes.
func (r *Regimes) moves() (means, deviations []float64) {
	p, d := r.Model.Params(), r.Model.Dimensions()
	for state := range r.Model.States() {
		means, deviations = append(means, p.Means[state*d]), append(deviations, math.Sqrt(p.Covariances[state*d*d]))
	}
	return means, deviations
}

// Match returns, for each state, the state of another model whose changes are most alike.
func (r *Regimes) Match(other *Regimes) []uint8 {
	means, deviations := r.moves()
	otherMeans, otherDeviations := other.moves()
	like := make([]uint8, len(means))
	for s := range like {
		distance := func(o uint8) float64 { return math.Hypot(means[s]-otherMeans[o], deviations[s]-otherDeviations[o]) }
		for o := range uint8(len(otherMeans)) {
			if distance(o) < distance(like[s]) {
				like[s] = o
			}
		}
	}
	return like
}
