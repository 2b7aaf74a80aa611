// Package hmm is the hidden Markov model with Gaussian emissions and full
// covariances.
//
// Observations are float32 columns, one per dimension. Values per state and bar,
// such as densities, are K runs of n in one slice: state s of bar t is at s*n+t.
package hmm

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/metagate/metagate/engine/archive"
)

// MaxStates is the most states that a model can have.
const MaxStates = 16

// Sequence is consecutive observations, as one column per dimension.
type Sequence = [][]float32

// Params are the parameters of a model with K states in D dimensions.
type Params struct {
	Chain
	// Means holds K vectors of D, and Covariances K symmetric matrices of D×D.
	Means, Covariances []float64
}

// Gaussian is a fitted model. It is immutable and safe for concurrent use.
type Gaussian struct {
	params Params
	dims   int
	// whiten holds, for each state, the log density at its mean, the mean, and the
	// rows of the lower triangle W for which the log density falls by |W(x-mean)|².
	whiten []float32
}

// newGaussian checks p and takes it over.
func newGaussian(p Params) (*Gaussian, error) {
	k := len(p.Initial)
	d := len(p.Means) / max(k, 1)
	if k < 1 || k > MaxStates || d < 1 || len(p.Transition) != k*k || len(p.Means) != k*d || len(p.Covariances) != k*d*d {
		return nil, errors.New("the parameters' shapes do not agree")
	}
	for row := range slices.Chunk(slices.Concat(p.Initial, p.Transition), k) {
		if !(math.Abs(floats.Sum(row)-1) < 1e-6 && floats.Min(row) >= minProbability/2) {
			return nil, fmt.Errorf("probabilities %v must be above 0 and sum to 1", row)
		}
	}
	g := &Gaussian{params: p, dims: d}
	for s := range k {
		var cholesky mat.Cholesky
		if !cholesky.Factorize(mat.NewSymDense(d, p.Covariances[s*d*d:][:d*d])) {
			return nil, fmt.Errorf("state %d: the covariance is not positive definite", s)
		}
		var w mat.TriDense
		cholesky.LTo(&w)
		_ = w.InverseTri(&w) // the error only warns that the dimensions' scales differ
		g.whiten = append(g.whiten, float32(-(cholesky.LogDet()+float64(d)*math.Log(2*math.Pi))/2))
		for _, mean := range p.Means[s*d:][:d] {
			g.whiten = append(g.whiten, float32(mean))
		}
		for i := range d {
			for j := range i + 1 {
				g.whiten = append(g.whiten, float32(w.At(i, j)/math.Sqrt2))
			}
		}
	}
	if slices.ContainsFunc(g.whiten, notFinite) {
		return nil, errors.New("a mean or covariance is out of range")
	}
	return g, nil
}

func notFinite(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }

// States is the number of hidden states.
func (g *Gaussian) States() int { return len(g.params.Initial) }

// Dimensions is the number of observation columns.
func (g *Gaussian) Dimensions() int { return g.dims }

// Params returns a copy of the parameters.
func (g *Gaussian) Params() Params {
	p := g.params
	return Params{Chain{slices.Clone(p.Initial), slices.Clone(p.Transition)}, slices.Clone(p.Means), slices.Clone(p.Covariances)}
}

// Densities writes to the first States×n values of dst the density of each of
// the n bars of x in each state, over that of the bar's likeliest state. A bar
// with a NaN or an infinity gets 1 for all: it says nothing. A bar's bits do not
// depend on its position or neighbours. Densities does not allocate.
func (g *Gaussian) Densities(dst []float32, x Sequence) { g.densities(dst, x) }

// densities is Densities, and returns the sum of the logs of the bars' divisors.
func (g *Gaussian) densities(dst []float32, x Sequence) (logScale float64) {
	k, d, n := g.States(), g.dims, len(x[0])
	for t := range n {
		w, top := g.whiten, float32(-1e30)
		for s := range k {
			l, mean := w[0], w[1:1+d]
			w = w[1+d:]
			for i := range d {
				var z float32
				for j := range i + 1 {
					z += w[j] * (x[j][t] - mean[j])
				}
				l, w = l-z*z, w[i+1:]
			}
			if !(l > -1e30) {
				l = -1e30
			}
			dst[s*n+t], top = l, max(top, l)
		}
		for s := range k {
			dst[s*n+t] = float32(math.Exp(float64(max(dst[s*n+t]-top, -80))))
		}
		logScale += float64(top)
	}
	return logScale
}

// LogLikelihood returns the log of the density of a sequence.
func (g *Gaussian) LogLikelihood(x Sequence) float64 {
	densities := make([]float32, g.States()*len(x[0]))
	logScale := g.densities(densities, x)
	return logScale + g.params.forward(make([]float64, len(densities)), densities)
}

// Save writes the arrays that Load reads.
func (g *Gaussian) Save(a archive.Archive) {
	archive.Put(a, "initial", g.params.Initial)
	archive.Put(a, "transition", g.params.Transition)
	archive.Put(a, "means", g.params.Means)
	archive.Put(a, "covariances", g.params.Covariances)
}

// Load reads a model that Save wrote.
func Load(a archive.Archive) (*Gaussian, error) {
	get := func(name string) []float64 { return archive.Get[float64](a, name) }
	g, err := newGaussian(Params{Chain{get("initial"), get("transition")}, get("means"), get("covariances")})
	if !a.Require(err == nil, "%v", err) {
		return nil, a.Err()
	}
	return g, nil
}
