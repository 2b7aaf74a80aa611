package hmm

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// minProbability is the least that any start or transition gets, so that no
// sequence is impossible and no pass underflows.
const minProbability = 1e-10

// Chain is the hidden part of a model with K states.
type Chain struct {
	// Initial holds the K probabilities of a sequence's first state.
	Initial []float64
	// Transition[i*K+j] is the probability that state j follows state i.
	Transition []float64
}

func newChain(states int) Chain {
	return Chain{make([]float64, states), make([]float64, states*states)}
}

// normalise turns counts into probabilities. A row with no counts gets equal ones.
func (c Chain) normalise() {
	k := len(c.Initial)
	normalise(c.Initial)
	for i := range k {
		normalise(c.Transition[i*k:][:k])
	}
}

func normalise(counts []float64) {
	floats.AddConst(minProbability*floats.Sum(counts)+1e-300, counts)
	floats.Scale(1/floats.Sum(counts), counts)
}

// forward fills alpha with each bar's filtered state probabilities, and returns
// the log-likelihood of the densities.
func (c Chain) forward(alpha []float64, densities []float32) (logLikelihood float64) {
	k := len(c.Initial)
	n := len(densities) / k
	for t := range n {
		now, sum := alpha[t*k:][:k], 0.0
		for j := range now {
			p := c.Initial[j]
			if t > 0 {
				p = 0
				for i, a := range alpha[(t-1)*k:][:k] {
					p += a * c.Transition[i*k+j]
				}
			}
			now[j] = p * float64(densities[j*n+t])
			sum += now[j]
		}
		floats.Scale(1/sum, now)
		logLikelihood += math.Log(sum)
	}
	return logLikelihood
}

// smooth replaces the densities with the posterior state probabilities, and adds
// the expected starts and transitions to counts.
func (c Chain) smooth(counts Chain, alpha []float64, densities []float32) {
	k := len(c.Initial)
	n := len(densities) / k
	beta, ahead := make([]float64, k), make([]float64, k)
	floats.AddConst(1, beta)
	for t := n - 1; t >= 0; t-- {
		now := alpha[t*k:][:k]
		if t < n-1 {
			for i := range beta {
				beta[i] = floats.Dot(c.Transition[i*k:][:k], ahead)
			}
		}
		scale := 1 / floats.Dot(now, beta)
		for i, a := range now {
			for j, b := range ahead {
				counts.Transition[i*k+j] += a * scale * b * c.Transition[i*k+j]
			}
		}
		for i, a := range now {
			ahead[i] = beta[i] * scale * float64(densities[i*n+t])
			densities[i*n+t] = float32(a * beta[i] * scale)
		}
	}
	for i := range k {
		counts.Initial[i] += float64(densities[i*n])
	}
}

// Filter runs the forward filter, from equal state probabilities, over each run
// of window consecutive bars in densities, as Densities wrote them for n bars.
// For the m = n-window+1 windows, p[s*m+w] gets the probability of state s on the
// last bar of window w; so for one window, p is the state probabilities. A
// window's bits do not depend on m or w. Filter does not allocate.
func (g *Gaussian) Filter(p, densities []float32, window int) {
	k := g.States()
	n := len(densities) / k
	m := n - window + 1
	for w := range m {
		var prior, now [MaxStates]float64
		for s := range k {
			prior[s] = 1
		}
		for t := w; t < w+window; t++ {
			sum := 0.0
			for s := range k {
				now[s] = prior[s] * float64(densities[s*n+t])
				sum += now[s]
				prior[s] = 0
			}
			for i := range k {
				now[i] /= sum
				for j := range k {
					prior[j] += now[i] * g.params.Transition[i*k+j]
				}
			}
		}
		for s := range k {
			p[s*m+w] = float32(now[s])
		}
	}
}
