package linear

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// leastAbsolute minimises Σ|residual| by Meketon's affine scaling. It moves u
// through the inside of the dual problem, max y·u for |u| ≤ 1 with u orthogonal to
// the features and to 1. Each step is a weighted least squares, and the gap
// Σ|residual| − residual·u bounds the distance from the optimum.
func leastAbsolute(ctx context.Context, d Data) Model {
	const steps, stride, tolerance = 200, 0.9, 1e-10
	model := momentsOf(d, nil, true).leastSquares()
	u, weights := make([]float64, len(d.Y)), slices.Repeat([]float64{1}, len(d.Y))
	best, least := model, math.Inf(1)
	for range steps {
		residuals := model.Residuals(d)
		loss := floats.Norm(residuals, 1)
		if loss < least {
			best, least = model, loss
		}
		if !(least-floats.Dot(residuals, u) > tolerance*least) || ctx.Err() != nil {
			break
		}
		var reach float64 // one over the longest step that keeps |u| ≤ 1
		for i, e := range residuals {
			reach = max(reach, weights[i]*e/(1-u[i]), -weights[i]*e/(1+u[i]))
		}
		for i, e := range residuals {
			u[i] += stride * weights[i] * e / reach
			weights[i] = (1 - math.Abs(u[i])) * (1 - math.Abs(u[i]))
		}
		change := momentsOf(Data{X: d.X, Y: residuals}, weights, true).leastSquares()
		floats.Add(change.Slopes, model.Slopes)
		model = Model{model.Intercept + change.Intercept, change.Slopes}
	}
	return best
}

// descend runs mini-batch gradient descent on standardised features, from slopes of
// 0, and keeps the epoch with the least error on the last rows.
func descend(ctx context.Context, d Data, o Options) (*Result, error) {
	const patience = 20
	n, p := len(d.Y), len(d.X)
	cut := d.Cut(min(n-1, int(float64(n)*(1-o.ValidationShare))))
	if cut == 0 {
		return nil, fmt.Errorf("%w: none comes before those that validate", ErrTooFewRows)
	}
	s, validation := momentsOf(d.Slice(0, cut), nil, true).system(true), momentsOf(d.Slice(cut, n), nil, true)
	random := rand.New(rand.NewPCG(o.Seed, 0))
	order := random.Perm(cut)
	// The last of b is the intercept, and the last of z its feature.
	b, z, gradient := make([]float64, p+1), slices.Repeat([]float64{1}, p+1), make([]float64, p+1)
	r, step := &Result{}, o.LearningRate/float64((p+1)*min(o.BatchSize, cut))
	for epoch := 0; epoch < o.Epochs && epoch-r.BestEpoch <= patience && ctx.Err() == nil; epoch++ {
		for batch := range slices.Chunk(order, o.BatchSize) {
			clear(gradient)
			for _, row := range batch {
				for j, column := range d.X {
					z[j] = (column[row] - s.mean[j]) * s.scale[j]
				}
				floats.AddScaled(gradient, 2*(floats.Dot(b, z)-(d.Y[row]-s.mean[p])), z)
			}
			floats.AddScaled(b, -step, gradient)
		}
		random.Shuffle(cut, func(i, j int) { order[i], order[j] = order[j], order[i] })
		model := s.model(b[:p])
		model.Intercept += b[p]
		r.Training, r.Validation = append(r.Training, s.meanSquare(model)), append(r.Validation, validation.meanSquare(model))
		if epoch == 0 || r.Validation[epoch] < r.Validation[r.BestEpoch] {
			r.Model, r.BestEpoch = model, epoch
		}
	}
	return r, nil
}
