package hmm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
)

// Options say how to fit a model.
type Options struct {
	// States is the number of hidden states, from 1 to MaxStates.
	States int
	// Iterations is the most rounds of Baum-Welch, at least 1.
	Iterations int
	// Tolerance ends the fit once a round adds less than this to the
	// log-likelihood per bar. At 0 every round is run.
	Tolerance float64
	// Floor is the share of each dimension's overall variance that is added to its
	// variance in every state, so that no state collapses on repeated values.
	Floor float64
	// Persistence is the least probability that a Gaussian state follows itself.
	Persistence float64
	// Start is where the fit begins. If nil, the states begin as persistent, equal
	// shares of the bars, in order of the first dimension's distance from its mean.
	Start *Params
}

// Defaults returns options that suit market regimes.
func Defaults() Options {
	return Options{States: 3, Iterations: 30, Tolerance: 1e-4, Floor: 1e-3}
}

// Check reports the first option that is out of range.
func (o Options) Check() error {
	switch {
	case o.States < 1 || o.States > MaxStates:
		return fmt.Errorf("%d hidden states: must be from 1 to %d", o.States, MaxStates)
	case o.Iterations < 1:
		return fmt.Errorf("%d iterations: must be at least 1", o.Iterations)
	case !(o.Tolerance >= 0):
		return fmt.Errorf("tolerance %v: must be at least 0", o.Tolerance)
	case !(o.Floor >= 0 && o.Floor <= 1):
		return fmt.Errorf("covariance floor %v: must be from 0 to 1", o.Floor)
	case !(o.Persistence >= 0 && o.Persistence <= 0.999):
		return fmt.Errorf("persistence %v: must be from 0 to 0.999", o.Persistence)
	}
	return nil
}

// Fit runs Baum-Welch on independent sequences of finite values. The states of
// the result are in ascending order of the first dimension's variance.
func Fit(ctx context.Context, sequences []Sequence, o Options) (*Gaussian, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	data, err := newSample(sequences)
	if err != nil {
		return nil, err
	}
	t := newTrellis(o.States, data.lengths)
	if o.Start == nil {
		start := data.start(t, o.Floor)
		o.Start = &start
	}
	g, err := newGaussian(*o.Start)
	if err != nil {
		return nil, fmt.Errorf("start: %w", err)
	}
	if g.States() != o.States || g.Dimensions() != len(data.x) {
		return nil, fmt.Errorf("start: %d states in %d dimensions, want %d in %d", g.States(), g.Dimensions(), o.States, len(data.x))
	}
	err = o.iterate(ctx, t.n, func() (float64, error) {
		logScale := g.emit(t.densities, data.x)
		logLikelihood, chain := t.smooth(g.params.Chain)
		g, err = newGaussian(data.estimate(chain.persistent(o.Persistence), t.posterior, o.Floor))
		return logScale + logLikelihood, err
	})
	if err != nil {
		return nil, err
	}
	return newGaussian(g.params.byVariance())
}

// iterate runs rounds of Baum-Welch on n bars. Each returns the log-likelihood that
// it started from.
func (o Options) iterate(ctx context.Context, n int, round func() (float64, error)) error {
	before := math.Inf(-1)
	for range o.Iterations {
		if err := ctx.Err(); err != nil {
			return err
		}
		logLikelihood, err := round()
		perBar := logLikelihood / float64(n)
		if err != nil || o.Tolerance > 0 && perBar-before < o.Tolerance {
			return err
		}
		before = perBar
	}
	return nil
}

// byVariance returns p with its states in order of the first dimension's variance.
func (p Params) byVariance() Params {
	k := len(p.Initial)
	d := len(p.Means) / k
	order := make([]int, k)
	for s := range order {
		order[s] = s
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p.Covariances[a*d*d], p.Covariances[b*d*d]) })
	var sorted Params
	for _, s := range order {
		sorted.Initial = append(sorted.Initial, p.Initial[s])
		for _, next := range order {
			sorted.Transition = append(sorted.Transition, p.Transition[s*k+next])
		}
		sorted.Means = append(sorted.Means, p.Means[s*d:][:d]...)
		sorted.Covariances = append(sorted.Covariances, p.Covariances[s*d*d:][:d*d]...)
	}
	return sorted
}
