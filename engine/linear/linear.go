// Package linear fits y = α + β·x by five methods, and gives the coefficients
// Newey-West errors.
//
// Rows are in time order, and validation only ever tests on later rows than it
// trains on, leave-one-out aside. Penalties are on scikit-learn's scales:
//
//	ridge  ‖y − α − Xβ‖² + λ‖β‖²
//	lasso  ‖y − α − Xβ‖²/2n + λ‖β‖₁
//
// The squared-error methods read the rows once, into means and cross-products. A
// whole path of penalties, on every fold, then costs nothing more per row.
package linear

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Data is n observations of p features and a target. Every value is finite.
type Data struct {
	// X holds p columns of n values.
	X [][]float64
	Y []float64
	// Time, unless nil, holds each row's time in ascending order. Rows of one time
	// are one period: no fold parts them, and their errors may be correlated.
	Time []int64
}

// Slice returns the rows lo to hi-1, which share d's memory.
func (d Data) Slice(lo, hi int) Data {
	part := Data{Y: d.Y[lo:hi]}
	for _, column := range d.X {
		part.X = append(part.X, column[lo:hi])
	}
	if d.Time != nil {
		part.Time = d.Time[lo:hi]
	}
	return part
}

// Cut returns the first row of the period that holds a row. Cut(n) is n.
func (d Data) Cut(row int) int {
	if row < len(d.Time) {
		row, _ = slices.BinarySearch(d.Time, d.Time[row])
	}
	return row
}

// ByPeriod returns the sum of the rows' values in each period. It overwrites values.
func (d Data) ByPeriod(values []float64) []float64 {
	sums := values[:0]
	for i, v := range values {
		if i > 0 && d.Time != nil && d.Time[i] == d.Time[i-1] {
			sums[len(sums)-1] += v
		} else {
			sums = append(sums, v)
		}
	}
	return sums
}

func (d Data) check() error {
	switch n := len(d.Y); {
	case n < 2 || len(d.X) == 0:
		return fmt.Errorf("%w: %d rows of %d features", ErrTooFewRows, n, len(d.X))
	case slices.ContainsFunc(d.X, func(column []float64) bool { return len(column) != n }):
		return errors.New("the features and the target differ in length")
	case d.Time != nil && (len(d.Time) != n || !slices.IsSorted(d.Time)):
		return errors.New("there must be a time for each row, in ascending order")
	}
	return nil
}

// ErrTooFewRows says that the rows cannot be fitted, or cannot be cut for validation.
var ErrTooFewRows = errors.New("too few rows")

// A Method is a way to fit.
type Method int

// The methods.
const (
	LeastSquares Method = iota // of many solutions, the one whose β has the least norm
	Ridge
	Lasso
	LeastAbsolute
	GradientDescent // on squared error, stopped at the best validation epoch
)

// Options say how to fit. Each method reads only those that concern it.
type Options struct {
	Method Method
	// Penalties are the values of λ to choose among, each above 0, strongest first.
	// If nil, they are 100 that run from shrinking nearly everything to nearly nothing.
	Penalties []float64
	// Folds is the number of later blocks of rows on which a penalty is tested, as
	// in scikit-learn's TimeSeriesSplit. For ridge, 0 stands for leave-one-out.
	Folds int
	// PenalizeIntercept makes α the slope on a column of ones, penalised like the rest.
	PenalizeIntercept bool
	// Standardize penalises each slope times its feature's deviation.
	Standardize bool

	Epochs, BatchSize int
	// LearningRate is the step on standardised features, times p+1.
	LearningRate float64
	// ValidationShare is the last share of the rows, which picks the epoch.
	ValidationShare float64
	// Seed fixes the order of the batches.
	Seed uint64
}

// Check reports the first option that is out of range.
func (o Options) Check() error {
	switch {
	case o.Method < LeastSquares || o.Method > GradientDescent:
		return fmt.Errorf("method %d is not known", o.Method)
	case slices.ContainsFunc(o.Penalties, func(v float64) bool { return !(v > 0 && v <= math.MaxFloat64) }):
		return fmt.Errorf("penalties %v: each must be above 0", o.Penalties)
	case o.Folds < 0 || o.Method == Lasso && o.Folds == 0 && len(o.Penalties) != 1:
		return fmt.Errorf("%d folds cannot choose a penalty", o.Folds)
	case o.Method == GradientDescent && !(o.Epochs > 0 && o.BatchSize > 0 && o.LearningRate > 0 && o.ValidationShare > 0 && o.ValidationShare < 1):
		return errors.New("epochs, batch size and learning rate must be above 0, and the validation share between 0 and 1")
	}
	return nil
}

// Model is a fitted line.
type Model struct {
	Intercept float64
	Slopes    []float64
}

// Predict returns α + β·x for each row of the columns x.
func (m Model) Predict(x [][]float64) []float64 {
	y := slices.Repeat([]float64{m.Intercept}, len(x[0]))
	for j, column := range x {
		floats.AddScaled(y, m.Slopes[j], column)
	}
	return y
}

// Residuals returns the target less the prediction, for each row.
func (m Model) Residuals(d Data) []float64 {
	y := m.Predict(d.X)
	return floats.SubTo(y, d.Y, y)
}

// Result is a model and how it was chosen.
type Result struct {
	Model
	// Penalty is the λ of ridge or the lasso. If it was chosen, Errors holds the
	// validation mean squared error at each of Penalties.
	Penalty           float64
	Penalties, Errors []float64
	// Training and Validation are the mean squared errors after each epoch of
	// gradient descent. BestEpoch, from 0, is the one kept.
	Training, Validation []float64
	BestEpoch            int
}

// Fit fits a model to at least two rows.
func Fit(ctx context.Context, d Data, o Options) (*Result, error) {
	if err := errors.Join(o.Check(), d.check()); err != nil {
		return nil, err
	}
	r, err := &Result{}, error(nil)
	switch o.Method {
	case LeastSquares:
		r.Model = momentsOf(d, nil, true).leastSquares()
	case Ridge, Lasso:
		r, err = fitPenalized(ctx, d, o)
	case LeastAbsolute:
		r.Model = leastAbsolute(ctx, d)
	case GradientDescent:
		r, err = descend(ctx, d, o)
	}
	if err = errors.Join(err, ctx.Err()); err != nil {
		return nil, err
	}
	if sum := r.Intercept + floats.Sum(r.Slopes); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return nil, errors.New("the fit is not finite")
	}
	return r, nil
}
