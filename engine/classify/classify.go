// Package classify holds the baseline classifiers. Each is an options struct that
// implements learn.Learner, with a zero value that takes the defaults.
//
// All see a row through one encoding, fitted on the train rows. A number is
// standardised, and a missing one stands at the mean. A category becomes one input
// per code. Weights count relative to their mean, and rows of weight 0 are left out.
// Validation rows are not used.
package classify

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/learn"
)

// The kinds of model, as an archive numbers them.
const (
	kindLinear uint8 = iota
	kindQuadratic
	kindNeighbours
)

// Load reads a model that any learner of this package fitted.
func Load(a archive.Archive) (learn.Model, error) {
	kind, e := archive.GetN[uint8](a, "kind", 1), loadEncoding(a)
	if a.Err() != nil {
		return nil, a.Err()
	}
	var model learn.Model
	switch kind[0] {
	case kindLinear:
		model = &linear{e, getFinite(a, "coefficients", e.width)}
	case kindQuadratic:
		model = &quadratic{e, getFinite(a, "form", e.width*e.width)}
	case kindNeighbours:
		model = loadNeighbours(a, e)
	}
	if !a.Require(model != nil, "kind: %d is unknown", kind[0]) {
		return nil, a.Err()
	}
	return model, nil
}

func getFinite(a archive.Archive, name string, n int) []float32 {
	values := archive.GetN[float32](a, name, n)
	a.Require(!slices.ContainsFunc(values, func(v float32) bool { return v-v != 0 }), "%s: a value is not finite", name)
	return values
}

// prepare returns the Fitter that hands its encoded train rows to fit.
func prepare(d learn.Data, fit func(context.Context, *design) (learn.Model, error)) (learn.Fitter, error) {
	return prepareSampled(d, math.MaxInt, fit)
}

// prepareSampled is prepare for a learner that takes at most maxRows, drawn at random.
func prepareSampled(
	d learn.Data, maxRows int, fit func(context.Context, *design) (learn.Model, error),
) (learn.Fitter, error) {
	if err := cmp.Or(checkLevels(d.Levels), d.Check()); err != nil {
		return nil, err
	}
	return func(ctx context.Context, train, _ []int32, seed uint64) (learn.Model, error) {
		if err := cmp.Or(d.CheckRows(train), ctx.Err()); err != nil {
			return nil, err
		}
		rows := slices.DeleteFunc(slices.Clone(train), func(i int32) bool { return d.WeightOf(int(i)) == 0 })
		if len(rows) > maxRows {
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
			rows = rows[:maxRows]
		}
		return fit(ctx, newDesign(d, rows))
	}, nil
}

// checkRange reports an option that is neither 0, for the default, nor within its range.
func checkRange[T int | float64](name string, value, lo, hi T) error {
	if value == 0 || value >= lo && value <= hi {
		return nil
	}
	return fmt.Errorf("%s is %v: want %v to %v", name, value, lo, hi)
}

func sigmoid(logit float64) float32 { return float32(1 / (1 + math.Exp(-logit))) }

func narrow(values []float64) []float32 {
	narrowed := make([]float32, len(values))
	for i, v := range values {
		narrowed[i] = float32(v)
	}
	return narrowed
}
