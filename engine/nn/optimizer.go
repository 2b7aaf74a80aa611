package nn

import (
	"math"
	"slices"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// An optimizer moves a vector of weights against their gradients.
type optimizer struct {
	Options
	weights       []float32
	result        []float32 // the moving average, or weights itself
	first, second []float32 // Adam's moments
	steps         int
}

func newOptimizer(o Options, weights []float32) *optimizer {
	result := weights
	if o.Average > 0 {
		result = slices.Clone(weights)
	}
	return &optimizer{o, weights, result, make([]float32, len(weights)), make([]float32, len(weights)), 0}
}

// step takes one step for the gradient scale·g.
func (o *optimizer) step(g []float32, scale float64) {
	o.steps++
	if o.ClipNorm > 0 {
		scale = min(scale, o.ClipNorm/math.Sqrt(float64(kernel.Dot(g, g))))
	}
	if o.WeightDecay > 0 {
		kernel.AddScaled(o.weights, o.weights, float32(-o.LearningRate*o.WeightDecay))
	}
	if o.Optimizer == Adam {
		kernel.Adam(o.weights, o.first, o.second, g, scale, o.LearningRate, o.steps)
	} else {
		kernel.AddScaled(o.weights, g, float32(-o.LearningRate*scale))
	}
	if o.Average > 0 {
		share := float32(max(1-o.Average, 10/float64(o.steps+9)))
		kernel.AddScaled(o.result, o.result, -share)
		kernel.AddScaled(o.result, o.weights, share)
	}
}
