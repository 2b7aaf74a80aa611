// Package learn is what every binary classifier has in common: the examples that
// it learns from, and the way it is fitted, asked and stored.
//
// Rows are float32, stored one after another. NaN is a missing value. A
// categorical column holds the codes 1 to n, and 0 for a category that is
// missing or was not seen in training.
package learn

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/metagate/metagate/engine/archive"
)

// Errors for training rows that nothing can be learned from.
var (
	ErrNoRows   = errors.New("no rows to learn from")
	ErrOneClass = errors.New("one class only")
)

// Data is a table of labelled examples. Learners do not change it.
type Data struct {
	// X holds len(Y) rows of len(Levels) values.
	X []float32
	// Levels is 0 for a numeric column. For a categorical one it is the number
	// of codes, the reserved 0 included.
	Levels []int
	// Y is each row's class, 0 or 1.
	Y []uint8
	// Weight is each row's weight, at least 0. Nil weighs all rows alike.
	Weight []float32
}

// A Learner is a kind of classifier with its options.
type Learner interface {
	// Prepare checks the options and the data, and does once the work that fits
	// on different rows can share.
	Prepare(Data) (Fitter, error)
}

// A Fitter fits a model to the train rows of the data that it was prepared for.
// A learner that iterates keeps the weights that do best on the validation rows,
// if there are any; others ignore them. The model depends on the rows and the
// seed, never on the number of threads. A Fitter is safe for concurrent use.
type Fitter func(ctx context.Context, train, validation []int32, seed uint64) (Model, error)

// A Model is a fitted classifier. It is immutable and safe for concurrent use.
type Model interface {
	// Columns is the number of values in a row.
	Columns() int
	// Predict writes to p the probability of class 1 for each of the len(p) rows
	// in x. A row gets the same bits whatever rows are beside it. Predict runs on
	// the calling goroutine and, once warm, does not allocate.
	Predict(p, x []float32)
	// Save writes the arrays from which the model's package loads it.
	Save(archive.Archive)
}

// Row returns the values of row i.
func (d Data) Row(i int) []float32 {
	return d.X[i*len(d.Levels) : (i+1)*len(d.Levels)]
}

// WeightOf returns the weight of row i.
func (d Data) WeightOf(i int) float32 {
	if d.Weight == nil {
		return 1
	}
	return d.Weight[i]
}

// Check reports the first way in which d is malformed.
func (d Data) Check() error {
	rows, columns := len(d.Y), len(d.Levels)
	switch {
	case columns == 0:
		return errors.New("no columns to learn from")
	case len(d.X) != rows*columns:
		return fmt.Errorf("%d values for %d rows of %d columns", len(d.X), rows, columns)
	case d.Weight != nil && len(d.Weight) != rows:
		return fmt.Errorf("%d weights for %d rows", len(d.Weight), rows)
	}
	for i, y := range d.Y {
		if w := d.WeightOf(i); y > 1 || !(w >= 0 && w <= math.MaxFloat32) {
			return fmt.Errorf("row %d: class %d with weight %v", i, y, w)
		}
		for j, v := range d.Row(i) {
			infinite := v-v != 0 && v == v
			if n := d.Levels[j]; infinite || n > 0 && float32(Code(v, n)) != v && v == v {
				return fmt.Errorf("row %d, column %d: %v is out of range", i, j, v)
			}
		}
	}
	return nil
}

// CheckRows reports whether the given rows exist and hold both classes.
func (d Data) CheckRows(rows []int32) error {
	var seen [2]bool
	for _, i := range rows {
		if i < 0 || int(i) >= len(d.Y) {
			return fmt.Errorf("row %d of %d does not exist", i, len(d.Y))
		}
		if d.WeightOf(int(i)) > 0 {
			seen[d.Y[i]] = true
		}
	}
	switch {
	case !seen[0] && !seen[1]:
		return ErrNoRows
	case !seen[0] || !seen[1]:
		return ErrOneClass
	}
	return nil
}

// Code returns the category that v stands for in a column of that many levels:
// the reserved 0 for NaN and for anything out of range.
func Code(v float32, levels int) int {
	if v >= 1 && v < float32(levels) {
		return int(v)
	}
	return 0
}

// Span returns the rows lo to hi-1.
func Span(lo, hi int) []int32 {
	rows := make([]int32, hi-lo)
	for i := range rows {
		rows[i] = int32(lo + i)
	}
	return rows
}
