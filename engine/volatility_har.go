package engine

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/tft"
)

// A har is a heterogeneous autoregression, after Corsi, with exponential means in
// place of his daily, weekly and monthly ones. For each step ahead,
//
//	quantile = the look-back's level + weights·terms + that quantile of the errors.
type har struct {
	weights []float32 // horizon × terms
	errors  []float32 // horizon × quantileCount, each step's in rising order
}

// harSpans are the spans of the means, in rows.
var harSpans = [...]float64{1, 2, 4, 8, 16, 32, 64}

// naiveSpan is that of the mean which is the naive forecast.
const naiveSpan = 16

// harDecays returns the weights that each mean gives the last rows of a look-back.
// They add up to 1, and stop where they no longer matter.
func harDecays(rows int) [][]float32 {
	return each(harSpans[:], func(span *float64) []float32 {
		keep, weights := 1-2/(*span+1), make([]float32, min(rows, 8*int(*span)))
		for age := range weights {
			weights[len(weights)-1-age] = float32((1 - keep) * math.Pow(keep, float64(age)) / (1 - math.Pow(keep, float64(len(weights)))))
		}
		return weights
	})
}

// harWidth is the number of terms for one step.
func (v *volatility) harWidth() int {
	amounts := func(drivers []driver) (n int) {
		for _, d := range drivers {
			n += int(bit(d.Codes == nil))
		}
		return n
	}
	return len(harSpans)*(1+3*amounts(v.Observed)) + 3 + amounts(v.Known)
}

// harTerms sets an outlook's terms. The means are of log variance, and of each
// observed amount in three forms: as it is, divided by the σ of its time, and that
// again where it is below 0. For a return, the last two are the leverage effect.
// Then come a constant, the seasons of the origin and the step, and known amounts.
func (v *volatility) harTerms(o *outlook) {
	terms := o.terms[:0]
	means := func(x []float32) {
		for _, weights := range v.decays {
			terms = append(terms, kernel.Dot(weights, x[len(x)-len(weights):]))
		}
	}
	means(o.centred)
	amounts, scaled, falls := resize(&o.amounts, v.rows), resize(&o.scaled, v.rows), resize(&o.falls, v.rows)
	for j := range v.Observed {
		if v.Observed[j].Codes != nil {
			continue
		}
		for i, x := range o.observed[j][o.first:][:v.rows] {
			amounts[i], scaled[i] = clamp(x), clamp(x*o.calm[i])
			falls[i] = min(0, scaled[i])
		}
		means(amounts)
		means(scaled)
		means(falls)
	}
	shared := len(terms)
	for i, step := range o.steps {
		if i > 0 {
			terms = append(terms, terms[:shared]...)
		}
		terms = append(terms, 1, o.season[int(o.slot[o.row])], o.season[step.slot])
		for j := range v.Known {
			if v.Known[j].Codes == nil {
				terms = append(terms, clamp(o.known[j][o.row+1+i]))
			}
		}
	}
	o.terms = terms
}

// termsAt returns the terms for a step, counted from 0.
func (o *outlook) termsAt(step int) []float32 {
	width := len(o.terms) / len(o.steps)
	return o.terms[step*width:][:width]
}

func (h har) mean(o *outlook, step int) float32 {
	terms := o.termsAt(step)
	return o.level + kernel.Dot(terms, h.weights[step*len(terms):])
}

// forecast writes horizon × quantileCount log variances.
func (h har) forecast(quantiles []float32, o *outlook) {
	for step := range o.steps {
		mean := h.mean(o, step)
		for at := step * quantileCount; at < (step+1)*quantileCount; at++ {
			quantiles[at] = mean + h.errors[at]
		}
	}
}

// eachOutcome calls do for each step of each origin whose outcome is known.
func (v *volatility) eachOutcome(ctx context.Context, origins []origin, do func(o *outlook, step int)) error {
	for chunk := range slices.Chunk(origins, 256) {
		if ctx.Err() != nil {
			break
		}
		v.eachOutlook(chunk, func(_ int, o *outlook) {
			for step := range o.steps {
				if !isMissing(o.outcome(step)) {
					do(o, step)
				}
			}
		})
	}
	return ctx.Err()
}

// fitHAR fits each step by least squares. A light ridge settles terms that are alike.
func (v *volatility) fitHAR(ctx context.Context, origins []origin) (har, error) {
	const ridge = 10
	width := v.harWidth()
	// The sums of products, with the outcome as one more term.
	sums, row := make([]*mat.SymDense, v.horizon), mat.NewVecDense(width+1, nil)
	for step := range sums {
		sums[step] = mat.NewSymDense(width+1, nil)
		for i := range width {
			sums[step].SetSym(i, i, ridge)
		}
	}
	err := v.eachOutcome(ctx, origins, func(o *outlook, step int) {
		for i, term := range o.termsAt(step) {
			row.SetVec(i, float64(term))
		}
		row.SetVec(width, float64(o.outcome(step)-o.level))
		sums[step].SymRankOne(sums[step], 1, row)
	})
	if err != nil {
		return har{}, err
	}
	var weights []float32
	for _, s := range sums {
		var solved mat.VecDense
		if err := solved.SolveVec(s.SliceSym(0, width), mat.NewVecDense(width, mat.Col(nil, width, s)[:width])); err != nil {
			return har{}, fmt.Errorf("fitting the HAR regression: %w", err)
		}
		weights = append(weights, narrow(solved.RawVector().Data)...)
	}
	return v.withErrors(ctx, weights, origins)
}

// naiveHAR forecasts every step as the mean log variance over naiveSpan.
func (v *volatility) naiveHAR(ctx context.Context, origins []origin) (har, error) {
	weights := make([]float32, v.harWidth())
	weights[slices.Index(harSpans[:], naiveSpan)] = 1
	return v.withErrors(ctx, slices.Repeat(weights, v.horizon), origins)
}

// withErrors returns the regression with these weights, and the quantiles of its
// errors at the origins.
func (v *volatility) withErrors(ctx context.Context, weights []float32, origins []origin) (har, error) {
	h, misses := har{weights: weights}, make([][]float32, v.horizon)
	err := v.eachOutcome(ctx, origins, func(o *outlook, step int) {
		misses[step] = append(misses[step], o.outcome(step)-h.mean(o, step))
	})
	if err != nil {
		return h, err
	}
	for step, own := range misses {
		if len(own) == 0 {
			return h, invalid("%w: no origin has a variance above 0 at step %d", errTooLittleHistory, step+1)
		}
		slices.Sort(own)
		for _, q := range tft.Quantiles {
			h.errors = append(h.errors, own[int(q*float32(len(own)))])
		}
	}
	return h, nil
}
