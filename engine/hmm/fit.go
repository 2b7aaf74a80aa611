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
	}
	return nil
}

// Fit runs Baum-Welch on independent sequences of finite values. The states of
// the result are in ascending order of the first dimension's variance.
func Fit(ctx context.Context, sequences []Sequence, o Options) (*Gaussian, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	sequences = slices.DeleteFunc(slices.Clone(sequences), func(x Sequence) bool { return len(x) == 0 || len(x[0]) == 0 })
	if len(sequences) == 0 {
		return nil, fmt.Errorf("no bars to fit to")
	}
	k, d, bars := o.States, len(sequences[0]), 0
	mean, floor := make([]float64, d), make([]float64, d)
	for _, x := range sequences {
		bars += len(x[0])
		for j := range d {
			if len(x) != d || len(x[j]) != len(x[0]) || slices.ContainsFunc(x[j], notFinite) {
				return nil, fmt.Errorf("dimension %d: ragged or not finite", j)
			}
			for _, v := range x[j] {
				mean[j] += float64(v)
				floor[j] += float64(v) * float64(v)
			}
		}
	}
	for j := range d {
		mean[j] /= float64(bars)
		floor[j] = max(o.Floor, 1e-6)*max(floor[j]/float64(bars)-mean[j]*mean[j], 0) + 1e-10*mean[j]*mean[j] + 1e-30
	}
	var distances []float64
	for _, x := range sequences {
		for _, v := range x[0] {
			distances = append(distances, math.Abs(float64(v)-mean[0]))
		}
	}
	slices.Sort(distances)
	var g *Gaussian
	var err error
	if o.Start != nil {
		if g, err = newGaussian(*o.Start); err != nil {
			return nil, err
		}
		o.Iterations--
	}
	before := math.Inf(-1)
	for range o.Iterations + 1 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		p := Params{newChain(k), make([]float64, k*d), make([]float64, k*d*d)}
		weight, ll := make([]float64, k), 0.0
		for _, x := range sequences {
			n := len(x[0])
			gamma := make([]float32, k*n)
			if g == nil {
				for t, v := range x[0] {
					rank, _ := slices.BinarySearch(distances, math.Abs(float64(v)-mean[0]))
					gamma[rank*k/bars*n+t] = 1
				}
				for i := range p.Transition {
					p.Transition[i] = 1
				}
				for s := range k {
					p.Transition[s*k+s] = 10 * float64(k)
				}
			} else {
				alpha := make([]float64, k*n)
				ll += g.densities(gamma, x) + g.params.forward(alpha, gamma)
				g.params.smooth(p.Chain, alpha, gamma)
			}
			for s := range k {
				for t, w := range gamma[s*n:][:n] {
					weight[s] += float64(w)
					for i := range d {
						v := float64(w) * (float64(x[i][t]) - mean[i])
						p.Means[s*d+i] += v
						for j := range d {
							p.Covariances[(s*d+i)*d+j] += v * (float64(x[j][t]) - mean[j])
						}
					}
				}
			}
		}
		p.normalise()
		for s, w := range weight {
			w += 1e-10
			m := p.Means[s*d:][:d]
			for i := range d {
				for j := range d {
					p.Covariances[(s*d+i)*d+j] = p.Covariances[(s*d+i)*d+j]/w - m[i]*m[j]/(w*w)
				}
				p.Covariances[(s*d+i)*d+i] += floor[i]
			}
			for i := range d {
				m[i] = m[i]/w + mean[i]
			}
		}
		started := g != nil
		if g, err = newGaussian(p); err != nil {
			return nil, err
		}
		if started {
			if o.Tolerance > 0 && ll-before < o.Tolerance*float64(bars) {
				break
			}
			before = ll
		}
	}
	return newGaussian(g.params.byVariance())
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
