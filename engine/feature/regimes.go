package feature

import (
	"context"
	"math"
	"slices"

	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/hmm"
	"github.com/metagate/metagate/engine/internal/kernel"
)

// Regimes is a hidden Markov model of each bar's change and the logarithm of its
// range, both in units of the symbol's usual change. Its states are in order of
// the changes' variance, and the feature "regime(1)" is the calmest's probability.
type Regimes struct {
	Model *hmm.Gaussian
	// Window is the number of bars that the forward filter reads.
	Window int
}

// Observations is the number of values that the model sees of each bar.
const Observations = 2

// The model has a few dozen parameters, so it is fitted to evenly spaced stretches
// of a long history.
const (
	stretchBars  = 1024
	maxStretches = 48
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
	options.States = states
	model, err := hmm.Fit(ctx, sequences, options)
	return &Regimes{model, filterBars}, err
}

// observe returns the model's observations of the window's bars from first on.
func (w *window) observe(first int) hmm.Sequence {
	n, unit := len(w.change)-first, 1/w.market.Scale
	change, spread := resize(&w.observed[0], n), resize(&w.observed[1], n)
	for i := range n {
		// The bounds keep one wild bar, or a run of flat ones, from owning a state.
		change[i] = min(max(w.traded[first+i]*w.change[first+i]*unit, -maxObserved), maxObserved)
		spread[i] = min(w.spread[first+i]*unit, math.MaxFloat32) + 0.5
	}
	kernel.Log(spread, spread)
	return w.observed[:]
}

// maxObserved bounds an observed change, in units of the usual one.
const maxObserved = 12

// filter gives the window the state probabilities of its bars from first on.
func (r *Regimes) filter(w *window, first int) {
	observed, states := w.observe(first+1-r.Window), r.Model.States()
	r.Model.Densities(resize(&w.densities, states*len(observed[0])), observed)
	r.Model.Filter(resize(&w.regimes, states*(len(w.change)-first)), w.densities, r.Window)
	w.regimesAt = first
}

func (r *Regimes) probability(state int) feature {
	return feature{changes: r.Window, needs: needRegimes, value: func(w *window) float32 {
		return w.regimes[state*(len(w.change)-w.regimesAt)+w.t-w.regimesAt]
	}}
}
