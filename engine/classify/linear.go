package classify

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/learn"
)

// Logistic is logistic regression. It minimises Σ weight·log(1 + e⁻ᵐ) + Penalty·|w|²/2,
// where a row's margin m is ±(w·z + b) by its class.
type Logistic struct {
	// Penalty is the inverse of the usual C, from 1e-6 to 1e12. The default is 1.
	Penalty float64
}

// Prepare implements learn.Learner.
func (o Logistic) Prepare(d learn.Data) (learn.Fitter, error) {
	if err := checkRange("penalty", o.Penalty, 1e-6, 1e12); err != nil {
		return nil, err
	}
	return prepare(d, func(ctx context.Context, m *design) (learn.Model, error) {
		w, err := hinge{softness: 1, penalty: cmp.Or(o.Penalty, 1)}.minimise(ctx, m, make([]float64, m.width))
		if err != nil {
			return nil, err
		}
		return &linear{m.encoding, narrow(w)}, nil
	})
}

// SVM is the linear soft-margin support vector machine. It minimises
// Σ weight·max(0, 1 − m) + Penalty·|w|²/2, with the corner of the loss rounded over a
// width of 1/1024. Its probability is a logistic regression on w·z (Platt scaling).
type SVM struct {
	// Penalty is the inverse of the usual C, from 1e-6 to 1e12. The default is 1.
	Penalty float64
}

// Prepare implements learn.Learner.
func (o SVM) Prepare(d learn.Data) (learn.Fitter, error) {
	if err := checkRange("penalty", o.Penalty, 1e-6, 1e12); err != nil {
		return nil, err
	}
	return prepare(d, func(ctx context.Context, m *design) (_ learn.Model, err error) {
		// Newton's method needs a close start for a sharp corner, so it sharpens by steps.
		w := make([]float64, m.width)
		for softness := 1.0; softness >= 1.0/1024; softness /= 4 {
			if w, err = (hinge{1, softness, cmp.Or(o.Penalty, 1)}).minimise(ctx, m, w); err != nil {
				return nil, err
			}
		}
		return calibrate(ctx, m, w)
	})
}

// linear is a model whose logit is linear in the inputs.
type linear struct {
	encoding
	coefficients []float32
}

func (m *linear) Predict(p, x []float32) {
	for i := range p {
		p[i] = sigmoid(m.dot(m.coefficients, m.row(x, i)))
	}
}

func (m *linear) Save(a archive.Archive) {
	m.save(a, kindLinear)
	archive.Put(a, "coefficients", m.coefficients)
}

// calibrate returns the model that is the logistic regression of the class on the rows'
// scores along a direction, which it overwrites.
func calibrate(ctx context.Context, m *design, direction []float64) (learn.Model, error) {
	direction[0] = 0
	d := learn.Data{Levels: []int{0}}
	for _, b := range m.blocks {
		d.X, d.Y, d.Weight = append(d.X, b.scores(direction)...), append(d.Y, b.y...), append(d.Weight, b.weight...)
	}
	scores := newDesign(d, learn.Span(0, m.rows))
	w, err := hinge{softness: 1, penalty: 1}.minimise(ctx, scores, make([]float64, scores.width))
	if err != nil {
		return nil, err
	}
	slope := w[1] * scores.columns[0].scale
	floats.Scale(slope, direction)
	direction[0] = w[0] - slope*scores.columns[0].mean
	return &linear{m.encoding, narrow(direction)}, nil
}

// A hinge is the objective Σ weight·s·log(1 + e^((corner − m)/s)) + penalty·|w|²/2 of
// softness s. It is the logistic loss at corner 0 and softness 1, and tends to the
// SVM's at corner 1 as the softness falls. The intercept has no penalty.
type hinge struct {
	corner, softness, penalty float64
}

const (
	maxSteps = 200
	// tolerance is the fall in the objective, per row, that float32 can still tell.
	tolerance = 1e-7
	// damping outweighs the rounding in the Hessian's diagonal when inputs are collinear.
	damping = 1e-5
)

// minimise runs Newton's method from w, halving any step that does not go downhill.
func (h hinge) minimise(ctx context.Context, m *design, w []float64) ([]float64, error) {
	step, lowest := make([]float64, len(w)), math.Inf(1)
	var promised float64 // the fall that the step would bring at the slope where it starts
	for range maxSteps {
		next := floats.SubTo(make([]float64, len(w)), w, step)
		at, err := h.derivatives(ctx, m, next)
		if err != nil {
			return nil, err
		}
		if at.total < lowest {
			w, lowest = next, at.total
			if step, err = solve(at.second, at.first); err != nil {
				return nil, err
			}
			promised = floats.Dot(step, at.first)
		} else {
			floats.Scale(0.5, step)
			promised /= 2
		}
		if promised < tolerance*float64(m.rows) {
			floats.Sub(w, step)
			break
		}
	}
	return w, nil
}

// derivatives returns the objective at w, its gradient and its damped Hessian.
func (h hinge) derivatives(ctx context.Context, m *design, w []float64) (moments, error) {
	corner, softness := float32(h.corner), float32(h.softness)
	at, err := m.sum(ctx, func(rows block, slope, curvature []float32) float64 {
		// With u = (corner − m)/s and e = exp(−|u|), the loss is s·(max(u, 0) + log(1 + e)).
		// e stops at exp(−30), clear of the slow subnormal numbers.
		u, e, tail := rows.scores(w), slope, curvature
		for i, y := range rows.y {
			u[i] = (corner - sign(y)*u[i]) / softness
			e[i] = max(-abs(u[i]), -30)
		}
		kernel.Exp(e, e)
		for i := range e {
			tail[i] = 1 + e[i]
		}
		kernel.Log(tail, tail)
		var loss float64
		for i, weight := range rows.weight {
			loss += float64(weight * ((u[i]+abs(u[i]))/2 + tail[i]))
			high := 1 / (1 + e[i])
			sides := [2]float32{high, e[i] * high} // σ(u) for u above and below 0
			slope[i] = -weight * sign(rows.y[i]) * sides[math.Float32bits(u[i])>>31]
			curvature[i] = weight * sides[0] * sides[1] / softness
		}
		return loss * h.softness
	})
	if err != nil {
		return moments{}, err
	}
	at.total += h.penalty * floats.Dot(w[1:], w[1:]) / 2
	floats.AddScaled(at.first[1:], h.penalty, w[1:])
	for k := range w {
		at.second.SetSym(k, k, at.second.At(k, k)*(1+damping)+h.penalty*float64(min(k, 1)))
	}
	return at, nil
}

func sign(class uint8) float32 { return float32(2*int(class) - 1) }

func abs(v float32) float32 { return math.Float32frombits(math.Float32bits(v) &^ (1 << 31)) }

var errSingular = errors.New("the inputs are too nearly collinear: raise the penalty or the shrinkage")

// solve returns a⁻¹b for a positive definite a, which it overwrites.
func solve(a *mat.SymDense, b []float64) ([]float64, error) {
	x := slices.Clone(b)
	factor, ok := lapack64.Potrf(a.RawSymmetric())
	if !ok {
		return nil, errSingular
	}
	lapack64.Potrs(factor, blas64.General{Rows: len(x), Cols: 1, Stride: 1, Data: x})
	return x, nil
}
