package classify

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/learn"
)

// Centroid is the nearest centroid classifier. Its probability is a logistic regression
// on the difference of the squared distances to the two classes' means.
type Centroid struct{}

// Prepare implements learn.Learner.
func (Centroid) Prepare(d learn.Data) (learn.Fitter, error) {
	return prepareClasses(d, func(ctx context.Context, m *design, zero, one class) (learn.Model, error) {
		return calibrate(ctx, m, floats.SubTo(one.mean, one.mean, zero.mean))
	})
}

// LDA is linear discriminant analysis: Bayes' rule for Gaussian classes that share a
// covariance Σ, which is their pooled scatter over n − 2.
type LDA struct {
	// Shrinkage s, from 1e-5 to 1, replaces Σ with (1 − s)Σ + sI. The default is 0.01.
	Shrinkage float64
}

// Prepare implements learn.Learner.
func (o LDA) Prepare(d learn.Data) (learn.Fitter, error) {
	if err := checkRange("shrinkage", o.Shrinkage, 1e-5, 1); err != nil {
		return nil, err
	}
	return prepareClasses(d, func(_ context.Context, m *design, zero, one class) (learn.Model, error) {
		var pooled mat.SymDense
		pooled.AddSym(zero.scatter, one.scatter)
		gap := floats.SubTo(make([]float64, m.width), one.mean, zero.mean)
		w, err := solve(shrink(&pooled, float64(max(m.rows-2, 1)), o.Shrinkage), gap)
		if err != nil {
			return nil, err
		}
		w[0] += math.Log(one.mass/zero.mass) - (floats.Dot(w, one.mean)+floats.Dot(w, zero.mean))/2
		return &linear{m.encoding, narrow(w)}, nil
	})
}

// QDA is quadratic discriminant analysis: Bayes' rule for Gaussian classes, each with
// a covariance Σ that is its scatter over its own count less one.
type QDA struct {
	// Shrinkage s, from 1e-5 to 1, replaces Σ with (1 − s)Σ + sI. The default is 0.01.
	Shrinkage float64
}

// Prepare implements learn.Learner.
func (o QDA) Prepare(d learn.Data) (learn.Fitter, error) {
	if err := checkRange("shrinkage", o.Shrinkage, 1e-5, 1); err != nil {
		return nil, err
	}
	return prepareClasses(d, func(_ context.Context, m *design, zero, one class) (learn.Model, error) {
		form, errOne := one.logDensity(o.Shrinkage)
		against, errZero := zero.logDensity(o.Shrinkage)
		if err := cmp.Or(errOne, errZero); err != nil {
			return nil, err
		}
		form.Sub(form, against)
		return &quadratic{m.encoding, narrow(form.RawMatrix().Data)}, nil
	})
}

// A class is the weighted moments of the rows that have one label.
type class struct {
	rows, mass float64
	mean       []float64
	scatter    *mat.SymDense // Σ weight·(z − mean)(z − mean)ᵀ
}

func prepareClasses(
	d learn.Data, fit func(ctx context.Context, m *design, zero, one class) (learn.Model, error),
) (learn.Fitter, error) {
	return prepare(d, func(ctx context.Context, m *design) (learn.Model, error) {
		zero, errZero := describe(ctx, m, 0)
		one, errOne := describe(ctx, m, 1)
		if err := cmp.Or(errZero, errOne); err != nil {
			return nil, err
		}
		return fit(ctx, m, zero, one)
	})
}

func describe(ctx context.Context, m *design, label uint8) (class, error) {
	sums, err := m.sum(ctx, func(rows block, a, b []float32) (count float64) {
		for i, y := range rows.y {
			member := float32(1 ^ y ^ label)
			a[i] = member * rows.weight[i]
			count += float64(member)
		}
		copy(b, a)
		return count
	})
	if err != nil {
		return class{}, err
	}
	c := class{sums.total, sums.first[0], sums.first, sums.second}
	if c.mass == 0 {
		return class{}, learn.ErrOneClass // its weights are too small beside the other's
	}
	floats.Scale(1/c.mass, c.mean)
	c.scatter.SymRankOne(c.scatter, -c.mass, mat.NewVecDense(m.width, c.mean))
	return c, nil
}

// shrink overwrites a scatter with (1 − s)·scatter/divisor + sI.
func shrink(scatter *mat.SymDense, divisor, s float64) *mat.SymDense {
	s = cmp.Or(s, 0.01)
	scatter.ScaleSym((1-s)/divisor, scatter)
	for k := range scatter.SymmetricDim() {
		scatter.SetSym(k, k, scatter.At(k, k)+s)
	}
	return scatter
}

// logDensity returns the A for which zᵀAz is log(mass·N(z | mean, Σ)), but for a constant
// that both classes share. Since input 0 is 1, z − mean is Cz for C = I − mean·e₀ᵀ.
func (c class) logDensity(shrinkage float64) (*mat.Dense, error) {
	var factor mat.Cholesky
	if !factor.Factorize(shrink(c.scatter, c.mass*max(c.rows-1, 1)/c.rows, shrinkage)) {
		return nil, errSingular
	}
	centre := mat.NewDense(len(c.mean), len(c.mean), nil)
	for k, mean := range c.mean {
		centre.Set(k, k, 1)
		centre.Set(k, 0, centre.At(k, 0)-mean)
	}
	var solved, form mat.Dense
	if factor.SolveTo(&solved, centre) != nil {
		return nil, errSingular
	}
	form.Mul(centre.T(), &solved)
	form.Scale(-0.5, &form)
	form.Set(0, 0, form.At(0, 0)+math.Log(c.mass)-factor.LogDet()/2)
	return &form, nil
}

// quadratic is a model whose logit is zᵀAz.
type quadratic struct {
	encoding
	form []float32 // A, width by width
}

func (m *quadratic) Predict(p, x []float32) {
	for i := range p {
		row := m.row(x, i)
		logit := m.dot(m.form, row)
		for j, v := range row {
			input, z := m.columns[j].encode(v)
			logit += z * m.dot(m.form[input*m.width:], row)
		}
		p[i] = sigmoid(logit)
	}
}

func (m *quadratic) Save(a archive.Archive) {
	m.save(a, kindQuadratic)
	archive.Put(a, "form", m.form)
}
