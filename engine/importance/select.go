package importance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/metagate/metagate/engine/cluster"
	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/learn"
)

// ByCorrelation is a learner that sees only the columns most correlated with the
// class. Its models are of type *Selected.
//
// The correlation is Pearson's, weighted, in absolute value. A missing number stands
// at its column's mean, and a category at the mean class of its rows.
type ByCorrelation struct {
	// Learner is fitted to the columns kept.
	Learner learn.Learner
	// Keep is how many columns to keep. The default is half, rounded up.
	Keep int
}

// Prepare implements learn.Learner.
func (o ByCorrelation) Prepare(d learn.Data) (learn.Fitter, error) {
	if o.Keep < 0 {
		return nil, fmt.Errorf("%d columns to keep: want 1 or more", o.Keep)
	}
	return selecting(o.Learner, d, func(ctx context.Context, train []int32, _ uint64) ([]int, error) {
		strength := make([]float64, len(d.Levels))
		err := parallel.Each(ctx, len(strength), func(j int) error {
			strength[j] = math.Abs(classCorrelation(subtable(d, train, []int{j})))
			return nil
		})
		// A constant column's NaN compares lowest.
		ranked := allColumns(d)
		slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(strength[b], strength[a]) })
		return ranked[:min(len(ranked), cmp.Or(o.Keep, (len(ranked)+1)/2))], err
	})
}

// classCorrelation returns the correlation with the class of a table's one column.
func classCorrelation(d learn.Data) float64 {
	x, y, weights := make([]float64, len(d.Y)), make([]float64, len(d.Y)), make([]float64, len(d.Y))
	levels := d.Levels[0]
	// A numeric column has only the code 0, under which its values are averaged.
	sums, masses := make([]float64, max(levels, 1)), make([]float64, max(levels, 1))
	for i, v := range d.X {
		x[i], y[i], weights[i] = float64(v), float64(d.Y[i]), float64(d.Weight[i])
		if levels > 0 {
			x[i] = y[i]
		}
		if code := learn.Code(v, levels); !math.IsNaN(x[i]) {
			sums[code] += weights[i] * x[i]
			masses[code] += weights[i]
		}
	}
	for i, v := range d.X {
		if code := learn.Code(v, levels); levels > 0 || math.IsNaN(x[i]) {
			x[i] = sums[code] / cmp.Or(masses[code], 1)
		}
	}
	return stat.Correlation(x, y, weights)
}

// ByCluster is a learner that sees only the important clusters of columns. Its
// models are of type *Selected.
//
// It clusters the columns on the train rows, fits Learner to the first 70% of those
// rows, which should be in time order, and permutes each cluster on the rest. If no
// cluster matters there, or the first part lacks a class, it keeps every column.
type ByCluster struct {
	// Learner is fitted twice: to judge the clusters, and to the columns kept.
	Learner learn.Learner
	// MinShare is the least importance that keeps a cluster, as a share of the most
	// important cluster's. The default is 0.05.
	MinShare float64
}

// Prepare implements learn.Learner.
func (o ByCluster) Prepare(d learn.Data) (learn.Fitter, error) {
	if !(o.MinShare >= 0 && o.MinShare <= 1) {
		return nil, fmt.Errorf("a least share of %v: want 0 to 1", o.MinShare)
	}
	return selecting(o.Learner, d, func(ctx context.Context, train []int32, seed uint64) ([]int, error) {
		kept, err := o.importantColumns(ctx, d, train, seed)
		if err == nil && kept == nil || errors.Is(err, learn.ErrOneClass) || errors.Is(err, learn.ErrNoRows) {
			return allColumns(d), nil
		}
		return kept, err
	})
}

func (o ByCluster) importantColumns(ctx context.Context, d learn.Data, train []int32, seed uint64) ([]int, error) {
	clustering, err := cluster.Columns(ctx, d, train, cluster.Options{Seed: seed})
	if err != nil {
		return nil, err
	}
	cut := len(train) * 7 / 10
	judge, err := fitColumns(ctx, o.Learner, d, allColumns(d), train[:cut], nil, seed)
	if err != nil {
		return nil, err
	}
	scores, err := Permute(ctx, []Window{{judge, d, train[cut:]}}, clustering.Groups, Options{Seed: seed})
	if err != nil {
		return nil, err
	}
	var highest float64
	for _, s := range scores {
		highest = max(highest, s.Mean)
	}
	var kept []int
	for g, s := range scores {
		if s.Mean > 0 && s.Mean >= cmp.Or(o.MinShare, 0.05)*highest {
			kept = append(kept, clustering.Groups[g]...)
		}
	}
	return kept, nil
}

// A chooser returns the columns to keep, at least one, in any order.
type chooser func(ctx context.Context, train []int32, seed uint64) ([]int, error)

func selecting(inner learn.Learner, d learn.Data, choose chooser) (learn.Fitter, error) {
	if inner == nil {
		return nil, errors.New("no learner to select columns for")
	}
	if err := d.Check(); err != nil {
		return nil, err
	}
	// One column with no rows is enough for the learner to check its options.
	if _, err := inner.Prepare(learn.Data{Levels: []int{0}}); err != nil && !errors.Is(err, learn.ErrNoRows) {
		return nil, err
	}
	return func(ctx context.Context, train, validation []int32, seed uint64) (learn.Model, error) {
		if err := cmp.Or(d.CheckRows(train), checkExist(d, validation)); err != nil {
			return nil, err
		}
		kept, err := choose(ctx, train, seed)
		if err != nil {
			return nil, fmt.Errorf("selecting columns: %w", err)
		}
		slices.Sort(kept)
		model, err := fitColumns(ctx, inner, d, kept, train, validation, seed)
		if err != nil {
			return nil, err
		}
		return newSelected(model, len(d.Levels), kept), nil
	}, nil
}

// fitColumns fits a learner that is shown only the given columns and rows of d.
func fitColumns(
	ctx context.Context, learner learn.Learner, d learn.Data, columns []int, train, validation []int32, seed uint64,
) (learn.Model, error) {
	rows := slices.Concat(train, validation)
	fit, err := learner.Prepare(subtable(d, rows, columns))
	if err != nil {
		return nil, err
	}
	return fit(ctx, learn.Span(0, len(train)), learn.Span(len(train), len(rows)), seed)
}

// subtable returns a copy of the given rows and columns of d, always with weights.
func subtable(d learn.Data, rows []int32, columns []int) learn.Data {
	sub := learn.Data{
		X:      make([]float32, 0, len(rows)*len(columns)),
		Levels: appendColumns(nil, d.Levels, columns),
		Y:      make([]uint8, len(rows)),
		Weight: make([]float32, len(rows)),
	}
	for at, i := range rows {
		sub.X = appendColumns(sub.X, d.Row(int(i)), columns)
		sub.Y[at], sub.Weight[at] = d.Y[i], d.WeightOf(int(i))
	}
	return sub
}

func appendColumns[T any](dst, row []T, columns []int) []T {
	for _, j := range columns {
		dst = append(dst, row[j])
	}
	return dst
}

func allColumns(d learn.Data) []int { return slices.Concat(Singles(len(d.Levels))...) }
