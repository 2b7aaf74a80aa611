// Package hmm is the hidden Markov model, with Gaussian emissions of full
// covariance or with discrete ones. A step of either is called a bar.
//
// Gaussian observations are float32 columns, one per dimension. Values per state
// and bar, such as densities, are K runs of n in one slice: state s of bar t is at
// s*n+t.
//
// Serving has two steps: Densities looks at each bar alone, and Filter combines a
// window of them. Neither looks ahead; only Fit smooths. The algorithms are those
// of Rabiner, "A Tutorial on Hidden Markov Models" (1989).
package hmm

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/internal/kernel"
)

// MaxStates is the most states that a model can have.
const MaxStates = kernel.MaxStates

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
	markov *kernel.Markov
	// terms holds the states' densities in the form that kernel.Gaussians takes.
	terms []float32
}

// newGaussian checks p and takes it over.
func newGaussian(p Params) (*Gaussian, error) {
	k := len(p.Initial)
	d := len(p.Means) / max(k, 1)
	if k < 1 || k > MaxStates || d < 1 || len(p.Transition) != k*k || len(p.Means) != k*d || len(p.Covariances) != k*d*d {
		return nil, errors.New("the parameters' shapes do not agree")
	}
	if err := checkRows(slices.Concat(p.Initial, p.Transition), k, minProbability); err != nil {
		return nil, err
	}
	g := &Gaussian{params: p, markov: p.forward()}
	for s := range k {
		var cholesky mat.Cholesky
		if !cholesky.Factorize(mat.NewSymDense(d, p.Covariances[s*d*d:][:d*d])) {
			return nil, fmt.Errorf("state %d: the covariance is not positive definite", s)
		}
		var w mat.TriDense
		cholesky.LTo(&w)
		_ = w.InverseTri(&w) // the error only warns that the dimensions' scales differ
		g.terms = append(g.terms, float32(-(cholesky.LogDet()+float64(d)*math.Log(2*math.Pi))/2))
		for _, mean := range p.Means[s*d:][:d] {
			g.terms = append(g.terms, float32(mean))
		}
		for i := range d {
			for j := range i + 1 {
				g.terms = append(g.terms, float32(w.At(i, j)/math.Sqrt2))
			}
		}
	}
	if slices.ContainsFunc(g.terms, notFinite) {
		return nil, errors.New("a mean or covariance is out of range")
	}
	return g, nil
}

func notFinite(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }

// States is the number of hidden states.
func (g *Gaussian) States() int { return len(g.params.Initial) }

// Dimensions is the number of observation columns.
func (g *Gaussian) Dimensions() int { return len(g.params.Means) / g.States() }

// Params returns a copy of the parameters.
func (g *Gaussian) Params() Params {
	p := g.params
	return Params{Chain{slices.Clone(p.Initial), slices.Clone(p.Transition)}, slices.Clone(p.Means), slices.Clone(p.Covariances)}
}

// Densities writes to the first States×n values of dst the density of each of
// the n bars of x in each state, over that of the bar's likeliest state. A bar
// with a NaN or an infinity gets 1 for all: it says nothing. A bar's bits do not
// depend on its position or neighbours. Densities does not allocate.
func (g *Gaussian) Densities(dst []float32, x Sequence) {
	kernel.Gaussians(dst, len(x[0]), x, g.terms)
}

// Filter runs the forward filter, from equal state probabilities, over each run
// of window consecutive bars in densities, as Densities wrote them for n bars.
// For the m = n-window+1 windows, p[s*m+w] gets the probability of state s on the
// last bar of window w; so for one window, p is the state probabilities. Many
// windows at once are faster, and give the same bits. Filter does not allocate.
func (g *Gaussian) Filter(p, densities []float32, window int) { g.markov.Filter(p, densities, window) }

// emit is Densities on all threads. It returns the sum of the logs of the divisors.
func (g *Gaussian) emit(dst []float32, x Sequence) float64 {
	n := len(x[0])
	return sumPieces(n, 1, func(logScale []float64, lo, hi int) {
		piece := make(Sequence, len(x))
		for j, column := range x {
			piece[j] = column[lo:hi]
		}
		logScale[0] = float64(kernel.Gaussians(dst[lo:], n, piece, g.terms))
	})[0]
}

// LogLikelihood returns the log of the density of a sequence of finite values.
func (g *Gaussian) LogLikelihood(x Sequence) float64 {
	densities := make([]float32, g.States()*len(x[0]))
	logScale := g.emit(densities, x)
	return logScale + sweepForward(g.params.Chain, g.markov, nil, densities, 0, len(x[0]))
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
