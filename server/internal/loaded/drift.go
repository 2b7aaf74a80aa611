package loaded

import (
	"math"
	"sync/atomic"

	"github.com/metagate/metagate/engine"
)

const (
	driftLeast  = 200  // values before an input's drift is reported
	driftMemory = 5000 // about how many recent values it is measured on
)

// drift counts the live values of each input in the bins that training gave it.
type drift struct {
	inputs []engine.Input
	counts [][]atomic.Int32
}

func newDrift(inputs []engine.Input) *drift {
	d := &drift{inputs: inputs, counts: make([][]atomic.Int32, len(inputs))}
	for i, input := range inputs {
		if len(input.Edges) > 0 {
			d.counts[i] = make([]atomic.Int32, len(input.Edges)+1)
		}
	}
	return d
}

// Observe counts the feature vector of a live decision towards drift. Missing
// values are left out.
func (v *Version) Observe(features []float32) {
	d := v.drift
	for i, x := range features {
		if d.counts[i] == nil || math.IsNaN(float64(x)) {
			continue
		}
		bin := 0
		for _, edge := range d.inputs[i].Edges {
			if x > edge {
				bin++
			}
		}
		d.counts[i][bin].Add(1)
	}
}

func total(counts []atomic.Int32) (sum float64) {
	for i := range counts {
		sum += float64(counts[i].Load())
	}
	return sum
}

// age scales the counts down to driftMemory, so that old values fade.
func (d *drift) age() {
	for _, counts := range d.counts {
		if sum := total(counts); sum > 1.25*driftMemory {
			for i := range counts {
				counts[i].Add(-int32(float64(counts[i].Load()) * (1 - driftMemory/sum)))
			}
		}
	}
}

// indices yields each input's population stability index, Σ (p − q)·ln(p/q) over
// its bins, for live shares p and training shares q, each at least 0.001.
func (d *drift) indices(yield func(input string, index float64) bool) {
	for i, counts := range d.counts {
		sum, index := total(counts), 0.0
		if sum < driftLeast {
			continue
		}
		for bin := range counts {
			p, q := max(float64(counts[bin].Load())/sum, 0.001), max(float64(d.inputs[i].Shares[bin]), 0.001)
			index += (p - q) * math.Log(p/q)
		}
		if !yield(d.inputs[i].Name, index) {
			return
		}
	}
}
