package hmm

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// A sample is the sequences of a fit, end to end.
type sample struct {
	lengths []int
	x       Sequence
	// standard is (x-mean)/deviation, whose moments float32 can sum.
	standard        Sequence
	mean, deviation []float64
}

func newSample(sequences []Sequence) (*sample, error) {
	if len(sequences) == 0 || len(sequences[0]) == 0 {
		return nil, errNoBars
	}
	data := &sample{x: make(Sequence, len(sequences[0]))}
	for i, x := range sequences {
		if len(x) != len(data.x) {
			return nil, fmt.Errorf("sequence %d: %d dimensions, want %d", i, len(x), len(data.x))
		}
		for j, column := range x {
			if len(column) != len(x[0]) {
				return nil, fmt.Errorf("sequence %d, dimension %d: %d bars, want %d", i, j, len(column), len(x[0]))
			}
			if bar := slices.IndexFunc(column, notFinite); bar >= 0 {
				return nil, fmt.Errorf("sequence %d, dimension %d, bar %d: %v is not finite", i, j, bar, column[bar])
			}
			data.x[j] = append(data.x[j], column...)
		}
		if len(x[0]) > 0 {
			data.lengths = append(data.lengths, len(x[0]))
		}
	}
	if len(data.lengths) == 0 {
		return nil, errNoBars
	}
	for _, column := range data.x {
		data.standardise(column)
	}
	return data, nil
}

var errNoBars = errors.New("no bars to fit to")

func (data *sample) standardise(column []float32) {
	var mean, squares float64
	for _, v := range column {
		mean += float64(v)
	}
	mean /= float64(len(column))
	for _, v := range column {
		squares += (float64(v) - mean) * (float64(v) - mean)
	}
	// A constant column gets a deviation of a few roundings of a float32.
	deviation := max(math.Sqrt(squares/float64(len(column))), 1e-6*math.Abs(mean), 1e-20)
	standard := make([]float32, len(column))
	for t, v := range column {
		standard[t] = float32((float64(v) - mean) / deviation)
	}
	data.standard, data.mean, data.deviation = append(data.standard, standard), append(data.mean, mean), append(data.deviation, deviation)
}

// start returns the parameters that Options.Start describes. It uses t as scratch.
func (data *sample) start(t *trellis, floor float64) Params {
	const stay, probes = 0.9, 1000
	k, first := t.states, data.standard[0]
	var sizes []float64
	for bar := 0; bar < t.n; bar += 1 + t.n/probes {
		sizes = append(sizes, math.Abs(float64(first[bar])))
	}
	slices.Sort(sizes)
	for bar, v := range first {
		state := 0
		for cut := 1; cut < k; cut++ {
			if math.Abs(float64(v)) > sizes[cut*len(sizes)/k] {
				state++
			}
		}
		t.posterior[state*t.n+bar] = 1
	}
	counts := slices.Repeat([]float64{(1 - stay) / float64(k)}, (k+1)*k)
	for s := range k {
		counts[s*k+s] += stay
	}
	return data.estimate(chainOf(k, counts), t.posterior, floor)
}

// estimate returns each state's mean and covariance, with the bars weighted by
// their posterior. A state with no weight gets the overall means and variances.
func (data *sample) estimate(chain Chain, posterior []float32, floor float64) Params {
	// A state's variances grow by this share of its second moments, which covers
	// their rounding, and it is given this much of a typical bar.
	const margin = 1e-6
	k, d := len(chain.Initial), len(data.x)
	p, moments := Params{Chain: chain}, data.moments(k, posterior)
	for m := range slices.Chunk(moments, len(moments)/k) {
		weight, first, second := m[0]+margin, m[1:1+d], m[1+d:]
		for i := range d {
			p.Means = append(p.Means, data.mean[i]+data.deviation[i]*first[i]/weight)
			for j := range d {
				moment := second[max(i, j)*d+min(i, j)] / weight
				covariance := moment - first[i]*first[j]/(weight*weight)
				if i == j {
					covariance += floor + margin*(moment+margin+1/weight)
				}
				p.Covariances = append(p.Covariances, covariance*(data.deviation[i]*data.deviation[j]))
			}
		}
	}
	return p
}

// moments returns, for each state, the sums over the bars of its posterior times
// 1, times the D standard values, and times their D×D products' lower triangle.
func (data *sample) moments(k int, posterior []float32) []float64 {
	d, n := len(data.x), len(data.x[0])
	size := 1 + d + d*d
	return sumPieces(n, k*size, func(moments []float64, lo, hi int) {
		var scratch [barsPerPiece]float32
		weighted := scratch[:hi-lo]
		for s := range k {
			m, weights := moments[s*size:], posterior[s*n:][lo:hi]
			m[0] = float64(kernel.Sum(weights))
			for i, column := range data.standard {
				multiply(weighted, weights, column[lo:])
				m[1+i] = float64(kernel.Sum(weighted))
				for j := range i + 1 {
					m[1+d+i*d+j] = float64(kernel.Dot(weighted, data.standard[j][lo:]))
				}
			}
		}
	})
}
