package hmm

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/internal/parallel"
)

// minProbability is about the least that any start or transition gets, so that no
// sequence is impossible and no pass underflows.
const minProbability = 1e-8

// barsPerPiece is how many bars one thread takes at a time.
const barsPerPiece = 1024

// Chain is the hidden part of a model with K states.
type Chain struct {
	// Initial holds the K probabilities of a sequence's first state.
	Initial []float64
	// Transition[i*K+j] is the probability that state j follows state i.
	Transition []float64
}

// chainOf returns the chain with the proportions of counts: K rows of transitions
// and then a row of starts. A row with no counts gets equal probabilities.
func chainOf(k int, counts []float64) Chain {
	for row := range slices.Chunk(counts, k) {
		floats.AddConst(minProbability*floats.Sum(row)+1e-300, row)
		floats.Scale(1/floats.Sum(row), row)
	}
	return Chain{counts[k*k:], counts[:k*k]}
}

// persistent raises each state's probability of following itself to at least
// least, in place. The other moves keep their proportions, which is the most likely
// chain under that bound.
func (c Chain) persistent(least float64) Chain {
	k := len(c.Initial)
	for s := range k {
		if row := c.Transition[s*k:][:k]; row[s] < least {
			floats.Scale((1-least)/(1-row[s]), row)
			row[s] = least
			floats.AddConst(minProbability, row)
			floats.Scale(1/floats.Sum(row), row)
		}
	}
	return c
}

// checkRows reports the first row of probabilities that does not sum to 1, or that
// has one well below least.
func checkRows(probabilities []float64, width int, least float64) error {
	for row := range slices.Chunk(probabilities, width) {
		if !(math.Abs(floats.Sum(row)-1) < 1e-6 && floats.Min(row) >= least/2) {
			return fmt.Errorf("probabilities %v must sum to 1 and be at least %v", row[:min(width, MaxStates)], least)
		}
	}
	return nil
}

func (c Chain) forward() *kernel.Markov {
	k := len(c.Initial)
	return kernel.NewMarkov(k, func(i, j int) float64 { return c.Transition[i*k+j] })
}

func (c Chain) backward() *kernel.Markov {
	k := len(c.Initial)
	return kernel.NewMarkov(k, func(i, j int) float64 { return c.Transition[j*k+i] })
}

// A trellis is the forward-backward algorithm over sequences that lie end to end,
// n bars in all. It knows the emissions only as densities.
type trellis struct {
	states, n int
	// bounds holds each sequence's first bar, and then n.
	bounds []int
	// densities is the input of smooth. Each bar's largest should be 1.
	densities []float32
	// posterior is the output of smooth: each bar's state probabilities, given its
	// whole sequence.
	posterior []float32
	// before holds, up to a factor, the filtered probabilities of the bar before.
	// A further state stands for "no bar before", so a start is one more transition.
	before []float32
}

// newTrellis returns a trellis for sequences of the given lengths, each above 0.
func newTrellis(states int, lengths []int) *trellis {
	t := &trellis{states: states, bounds: []int{0}}
	for _, length := range lengths {
		t.n += length
		t.bounds = append(t.bounds, t.n)
	}
	t.densities, t.posterior = make([]float32, states*t.n), make([]float32, states*t.n)
	t.before = make([]float32, (states+1)*t.n)
	return t
}

// sumPieces calls do on each piece of n bars, several at a time, and returns the
// sums of the size values that it writes, added in order.
func sumPieces(n, size int, do func(values []float64, lo, hi int)) []float64 {
	all := make([]float64, (n+barsPerPiece-1)/barsPerPiece*size)
	parallel.Ranges(n, barsPerPiece, func(lo, hi int) { do(all[lo/barsPerPiece*size:][:size], lo, hi) })
	sums := make([]float64, size)
	for values := range slices.Chunk(all, size) {
		floats.Add(sums, values)
	}
	return sums
}

// sweepForward returns the log-likelihood of the densities of the bars lo to hi-1.
func sweepForward(c Chain, m *kernel.Markov, trail, densities []float32, lo, hi int) float64 {
	var v [MaxStates]float64
	k := copy(v[:], c.Initial)
	doublings := m.Sweep(&v, trail, densities, len(densities)/k, lo, 1, hi-lo)
	sum := 0.0
	for _, p := range v {
		sum += p
	}
	return math.Log(sum) - float64(doublings)*math.Ln2
}

// smooth fills posterior. It returns the log-likelihood of the densities under c,
// and the chain that Baum-Welch takes next.
func (t *trellis) smooth(c Chain) (logLikelihood float64, next Chain) {
	k, forward, backward := t.states, c.forward(), c.backward()
	logs := make([]float64, len(t.bounds)-1)
	// The two directions do not need each other, so one sequence fills two threads.
	parallel.Ranges(2*len(logs), 1, func(job, _ int) {
		i := job % len(logs)
		lo, hi := t.bounds[i], t.bounds[i+1]
		if job < len(logs) {
			logs[i] = sweepForward(c, forward, t.before[1:], t.densities, lo, hi)
			return
		}
		var v [MaxStates]float64
		for s := range k {
			v[s] = 1
		}
		backward.Sweep(&v, t.posterior, t.densities, t.n, hi-1, -1, hi-lo)
	})
	for _, first := range t.bounds[:len(logs)] {
		for s := range k {
			t.before[s*t.n+first] = 0
		}
		t.before[k*t.n+first] = 1
	}
	moves := slices.Concat(c.Transition, c.Initial)
	counts := sumPieces(t.n, len(moves), func(counts []float64, lo, hi int) { t.join(counts, moves, lo, hi) })
	return floats.Sum(logs), chainOf(k, counts)
}

// join turns the backward trail of the bars lo to hi-1 into their posterior, and
// counts the moves into them. The chance of a move from i to j is proportional to
// before(i)·moves(i, j)·trail(j).
func (t *trellis) join(counts, moves []float64, lo, hi int) {
	k := t.states
	run := func(values []float32, s int) []float32 { return values[s*t.n:][lo:hi] }
	var totals [barsPerPiece]float32
	var priors [MaxStates][barsPerPiece]float32
	total := totals[:hi-lo]
	for j := range k {
		prior := priors[j][:hi-lo]
		for i := range k + 1 {
			kernel.AddScaled(prior, run(t.before, i), float32(moves[i*k+j]))
		}
		for bar, trail := range run(t.posterior, j) {
			total[bar] += prior[bar] * trail
		}
	}
	for j := range k {
		posterior := run(t.posterior, j)
		for bar := range posterior {
			posterior[bar] /= total[bar]
		}
		for i := range k + 1 {
			counts[i*k+j] = moves[i*k+j] * float64(kernel.Dot(run(t.before, i), posterior))
		}
		multiply(posterior, posterior, priors[j][:])
	}
}

func multiply(dst, x, y []float32) {
	for i := range dst {
		dst[i] = x[i] * y[i]
	}
}
