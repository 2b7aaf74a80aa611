package linear

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/metagate/metagate/engine/internal/parallel"
)

// fitPenalized fits ridge or the lasso at the penalty with the least validation error.
func fitPenalized(ctx context.Context, d Data, o Options) (*Result, error) {
	p := len(d.X)
	if o.PenalizeIntercept {
		d.X = append(slices.Clip(d.X), slices.Repeat([]float64{1}, len(d.Y)))
	}
	blocks := blocksOf(d, o)
	whole := sumOf(blocks).system(o.Standardize)
	penalties := o.Penalties
	if len(penalties) == 0 {
		penalties = whole.penalties(o.Method)
	}
	// paths[k] is fitted to the blocks 0 to k, and the last to all the rows.
	paths, errs := make([][]Model, len(blocks)), make([][]float64, len(blocks)-1)
	err := parallel.Each(ctx, len(blocks), func(k int) error {
		if s := sumOf(blocks[:k+1]).system(o.Standardize); o.Method == Ridge {
			paths[k] = s.ridge(penalties)
		} else {
			paths[k] = s.lasso(ctx, penalties)
		}
		if k < len(errs) {
			for _, model := range paths[k] {
				errs[k] = append(errs[k], blocks[k+1].meanSquare(model))
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}

	r, best := &Result{}, 0
	if len(penalties) > 1 {
		switch {
		case o.Folds == 0:
			r.Errors = whole.leaveOneOut(d, penalties, !o.PenalizeIntercept)
		case len(errs) == 0:
			return nil, fmt.Errorf("%w: they are all of one time, so none can test a penalty", ErrTooFewRows)
		default:
			r.Errors = meanOf(errs, float64(len(errs)))
		}
		r.Penalties, best = penalties, floats.MinIdx(r.Errors)
	}
	r.Model, r.Penalty = paths[len(errs)][best], penalties[best]
	if o.PenalizeIntercept {
		r.Model = Model{r.Slopes[p], r.Slopes[:p]}
	}
	return r, nil
}

// blocksOf cuts the rows into a first block and one for each fold, or fewer if
// there are too few periods.
func blocksOf(d Data, o Options) (blocks []*moments) {
	n, lo := len(d.Y), 0
	for later := min(o.Folds, n-1); later >= 0; later-- {
		if hi := d.Cut(n - later*max(1, n/(o.Folds+1))); hi > lo {
			blocks, lo = append(blocks, momentsOf(d.Slice(lo, hi), nil, !o.PenalizeIntercept)), hi
		}
	}
	return blocks
}

// meanOf returns the sum of the rows over n.
func meanOf(rows [][]float64, n float64) []float64 {
	mean := make([]float64, len(rows[0]))
	for _, row := range rows {
		floats.AddScaled(mean, 1/n, row)
	}
	return mean
}

// penalties returns the default path. The lasso's starts where every slope is 0.
func (s *system) penalties(method Method) []float64 {
	strongest, span := floats.Norm(s.rhs, math.Inf(1))/s.n, 1e-4
	if method == Ridge {
		strongest, span = 1e3*s.gram.Trace()/float64(len(s.rhs)), 1e-9
	}
	if !(strongest > 0) {
		strongest = 1
	}
	return floats.LogSpan(make([]float64, 100), strongest, strongest*span)
}

// ridge returns (gram + λI)⁻¹·rhs for each λ, from one eigendecomposition.
func (s *system) ridge(penalties []float64) (path []Model) {
	values, vectors := s.eigen()
	for _, penalty := range penalties {
		b := make([]float64, len(values))
		for k, value := range values {
			v := vectors.RawRowView(k)
			floats.AddScaled(b, floats.Dot(v, s.rhs)/(max(value, 0)+penalty), v)
		}
		path = append(path, s.model(b))
	}
	return path
}

// leaveOneOut returns, for each λ, the mean of (residual / (1 − leverage))², which
// is the error of n ridge fits that each leave out the row they predict. With u a
// row in the basis of the eigenvectors, its leverage is Σ u²/(value+λ), and 1/n
// more for a free intercept.
func (s *system) leaveOneOut(d Data, penalties []float64, intercept bool) []float64 {
	p, slack := len(d.X), 1.0
	if intercept {
		slack -= 1 / s.n
	}
	values, vectors := s.eigen()
	shrink, slopes := mat.NewDense(len(penalties), p, nil), mat.NewDense(len(penalties), p, nil)
	for k, value := range values {
		v := vectors.RawRowView(k)
		for l, penalty := range penalties {
			shrink.Set(l, k, 1/(max(value, 0)+penalty))
			slopes.Set(l, k, shrink.At(l, k)*floats.Dot(v, s.rhs))
		}
		floats.Mul(v, s.scale)
	}
	sums := make([][]float64, (len(d.Y)+blockRows-1)/blockRows)
	parallel.Ranges(len(d.Y), blockRows, func(lo, hi int) {
		sum, x, u, squares := make([]float64, len(penalties)), make([]float64, p), make([]float64, p), make([]float64, p)
		for row := lo; row < hi; row++ {
			for j, column := range d.X {
				x[j] = column[row] - s.mean[j]
			}
			for k := range u {
				u[k] = floats.Dot(x, vectors.RawRowView(k))
			}
			floats.MulTo(squares, u, u)
			for l := range sum {
				e := (d.Y[row] - s.mean[p] - floats.Dot(u, slopes.RawRowView(l))) / (slack - floats.Dot(squares, shrink.RawRowView(l)))
				sum[l] += e * e
			}
		}
		sums[lo/blockRows] = sum
	})
	return meanOf(sums, s.n)
}

// lasso runs coordinate descent on the cross-products, starting each penalty from
// the last (Friedman, Hastie and Tibshirani, 2010). It stops short if ctx ends.
func (s *system) lasso(ctx context.Context, penalties []float64) (path []Model) {
	const sweeps, tolerance = 2000, 1e-12 // of the target's sum of squares
	p := len(s.rhs)
	b, gradient := make([]float64, p), slices.Clone(s.rhs) // gradient is rhs − gram·b
	for _, penalty := range penalties {
		for sweep, largest := 0, math.Inf(1); sweep < sweeps && largest > tolerance*s.at(p, p) && ctx.Err() == nil; sweep++ {
			largest = 0
			for j, old := range b {
				row := s.row(j)
				if row[j] == 0 {
					continue
				}
				pull := gradient[j] + row[j]*old
				if b[j] = 0; math.Abs(pull) > penalty*s.n {
					b[j] = (pull - math.Copysign(penalty*s.n, pull)) / row[j]
				}
				if change := b[j] - old; change != 0 {
					floats.AddScaled(gradient, -change, row)
					largest = max(largest, row[j]*change*change)
				}
			}
		}
		path = append(path, s.model(b))
	}
	return path
}
