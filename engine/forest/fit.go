package forest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/learn"
)

// Prepare bins the data. The Fitter that it returns makes a *Forest.
func (o Options) Prepare(d learn.Data) (learn.Fitter, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	if err := d.Check(); err != nil {
		return nil, fmt.Errorf("forest: %w", err)
	}
	if err := checkLevels(d.Levels); err != nil {
		return nil, fmt.Errorf("forest: %w", err)
	}
	t := &trainer{Options: o, table: newTable(d, o.Bins), labels: learn.Data{Y: d.Y, Weight: d.Weight}}
	t.growers.New = func() any { return newGrower(t) }
	return t.fit, nil
}

func checkLevels(levels []int) error {
	if len(levels) == 0 || len(levels) > MaxColumns {
		return fmt.Errorf("%d columns, want 1 to %d", len(levels), MaxColumns)
	}
	for j, n := range levels {
		if n < 0 || n > MaxLevels {
			return fmt.Errorf("column %d has %d categories, want at most %d", j, n, MaxLevels)
		}
	}
	return nil
}

// A trainer is what all the fits on one table share.
type trainer struct {
	Options
	*table
	labels  learn.Data // without X, which the caller may let go
	growers sync.Pool
}

func (t *trainer) fit(ctx context.Context, train, _ []int32, seed uint64) (learn.Model, error) {
	if err := t.labels.CheckRows(train); err != nil {
		return nil, fmt.Errorf("forest: %w", err)
	}
	weightless := func(i int32) bool { return t.labels.WeightOf(int(i)) == 0 }
	if slices.ContainsFunc(train, weightless) {
		train = slices.DeleteFunc(slices.Clone(train), weightless)
	}
	classWeight := t.classWeights(train)
	trees := make([]tree, t.Trees)
	err := parallel.Each(ctx, len(trees), func(i int) error {
		g := t.growers.Get().(*grower)
		defer t.growers.Put(g)
		g.source.Seed(seed, uint64(i))
		trees[i] = g.growTree(g.draw(train, classWeight))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return newForest(t.levels, trees), nil
}

// classWeights returns the factor for the weights of each class.
func (t *trainer) classWeights(train []int32) [2]float64 {
	if !t.BalanceClasses {
		return [2]float64{1, 1}
	}
	var total [2]float64
	for _, i := range train {
		total[t.labels.Y[i]] += float64(t.labels.WeightOf(int(i)))
	}
	return [2]float64{1 / total[0], 1 / total[1]}
}
