package hmm

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/internal/parallel"
)

// minEmission keeps every symbol possible, and its density within a float32.
const minEmission = 1e-20

// DiscreteParams are the parameters of a model with K states and V symbols.
type DiscreteParams struct {
	Chain
	// Emissions[s*V+v] is the probability of symbol v in state s.
	Emissions []float64
}

// Discrete is a fitted model of sequences of the symbols 0 to V-1. It is immutable
// and safe for concurrent use.
type Discrete struct {
	params DiscreteParams
	markov *kernel.Markov
	// relative is Emissions over each symbol's largest, whose log is in logLargest.
	relative   []float32
	logLargest []float64
}

// newDiscrete checks p and takes it over.
func newDiscrete(p DiscreteParams) (*Discrete, error) {
	k := len(p.Initial)
	symbols := len(p.Emissions) / max(k, 1)
	if k < 1 || k > MaxStates || symbols < 1 || len(p.Transition) != k*k || len(p.Emissions) != k*symbols {
		return nil, errors.New("the parameters' shapes do not agree")
	}
	if err := errors.Join(checkRows(slices.Concat(p.Initial, p.Transition), k, minProbability), checkRows(p.Emissions, symbols, minEmission)); err != nil {
		return nil, err
	}
	d := &Discrete{p, p.forward(), make([]float32, k*symbols), make([]float64, symbols)}
	for v := range symbols {
		largest := 0.0
		for s := range k {
			largest = max(largest, p.Emissions[s*symbols+v])
		}
		for s := range k {
			d.relative[s*symbols+v] = float32(p.Emissions[s*symbols+v] / largest)
		}
		d.logLargest[v] = math.Log(largest)
	}
	return d, nil
}

// DiscreteOptions say how to fit a discrete model.
type DiscreteOptions struct {
	// States, Iterations and Tolerance are as in Options.
	States, Iterations int
	Tolerance          float64
	// Symbols is V.
	Symbols int
	// Smoothing is added to the count of every symbol in every state; Laplace's rule
	// is 1. It is from 1e-6 to 1e6.
	Smoothing float64
	// Start is where the fit begins. If nil, each state begins with the symbols'
	// overall counts, scaled by random factors that Seed fixes.
	Start *DiscreteParams
	Seed  uint64
}

func (o DiscreteOptions) shared() Options {
	return Options{States: o.States, Iterations: o.Iterations, Tolerance: o.Tolerance}
}

// Check reports the first option that is out of range.
func (o DiscreteOptions) Check() error {
	switch {
	case !(o.Smoothing >= 1e-6 && o.Smoothing <= 1e6):
		return fmt.Errorf("smoothing %v: must be from 1e-6 to 1e6", o.Smoothing)
	case o.Start != nil && (len(o.Start.Initial) != o.States || len(o.Start.Emissions) != o.States*o.Symbols):
		return fmt.Errorf("start: it does not have %d states and %d symbols", o.States, o.Symbols)
	}
	return o.shared().Check()
}

// FitDiscrete runs Baum-Welch on independent sequences.
func FitDiscrete(ctx context.Context, sequences [][]int32, o DiscreteOptions) (*Discrete, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	var lengths []int
	for i, x := range sequences {
		if bar := slices.IndexFunc(x, func(v int32) bool { return v < 0 || int(v) >= o.Symbols }); bar >= 0 {
			return nil, fmt.Errorf("sequence %d, bar %d: symbol %d is not from 0 to %d", i, bar, x[bar], o.Symbols-1)
		}
		if len(x) > 0 {
			lengths = append(lengths, len(x))
		}
	}
	if lengths == nil {
		return nil, errNoBars
	}
	x, t := slices.Concat(sequences...), newTrellis(o.States, lengths)
	if o.Start == nil {
		factors, random := make([]float32, o.Symbols), rand.New(rand.NewPCG(o.Seed, 0))
		for posterior := range slices.Chunk(t.posterior, t.n) {
			for v := range factors {
				factors[v] = random.Float32()
			}
			gather(posterior, factors, x)
		}
		o.Start = &DiscreteParams{chainOf(o.States, make([]float64, (o.States+1)*o.States)), o.emissions(x, t.posterior)}
	}
	d, err := newDiscrete(*o.Start)
	if err != nil {
		return nil, fmt.Errorf("start: %w", err)
	}
	err = o.shared().iterate(ctx, t.n, func() (float64, error) {
		logScale := d.emit(t.densities, x)
		logLikelihood, chain := t.smooth(d.params.Chain)
		d, err = newDiscrete(DiscreteParams{chain, o.emissions(x, t.posterior)})
		return logScale + logLikelihood, err
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

// emissions returns each state's smoothed shares of the symbols, with the bars
// weighted by their posterior.
func (o DiscreteOptions) emissions(x []int32, posterior []float32) []float64 {
	emissions := slices.Repeat([]float64{o.Smoothing}, o.States*o.Symbols)
	parallel.Ranges(o.States, 1, func(s, _ int) {
		counts := emissions[s*o.Symbols:][:o.Symbols]
		for bar, p := range posterior[s*len(x):][:len(x)] {
			counts[x[bar]] += float64(p)
		}
		floats.Scale(1/floats.Sum(counts), counts)
	})
	return emissions
}

func gather(dst, table []float32, x []int32) {
	for bar, v := range x {
		dst[bar] = table[v]
	}
}

// emit writes the relative densities of x, and returns the sum of the logs of the
// divisors.
func (d *Discrete) emit(dst []float32, x []int32) float64 {
	return sumPieces(len(x), 1, func(logScale []float64, lo, hi int) {
		for s := range d.params.Initial {
			gather(dst[s*len(x)+lo:], d.relative[s*d.Symbols():], x[lo:hi])
		}
		sum := 0.0
		for _, v := range x[lo:hi] {
			sum += d.logLargest[v]
		}
		logScale[0] = sum
	})[0]
}

// Symbols is V.
func (d *Discrete) Symbols() int { return len(d.logLargest) }

// LogLikelihood returns the log of the probability of a sequence of symbols.
func (d *Discrete) LogLikelihood(x []int32) float64 {
	densities := make([]float32, len(d.params.Initial)*len(x))
	logScale := d.emit(densities, x)
	return logScale + sweepForward(d.params.Chain, d.markov, nil, densities, 0, len(x))
}

// Save writes the arrays that LoadDiscrete reads.
func (d *Discrete) Save(a archive.Archive) {
	archive.Put(a, "initial", d.params.Initial)
	archive.Put(a, "transition", d.params.Transition)
	archive.Put(a, "emissions", d.params.Emissions)
}

// LoadDiscrete reads a model that Save wrote.
func LoadDiscrete(a archive.Archive) (*Discrete, error) {
	get := func(name string) []float64 { return archive.Get[float64](a, name) }
	d, err := newDiscrete(DiscreteParams{Chain{get("initial"), get("transition")}, get("emissions")})
	if !a.Require(err == nil, "%v", err) {
		return nil, a.Err()
	}
	return d, nil
}
