package forest

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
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
		g.random = rand.New(rand.NewPCG(seed, uint64(i)))
		trees[i] = g.growTree(g.draw(train, classWeight))
		return nil
	})
	if err != nil {
		return nil, err
	}
	return newForest(slices.Clone(t.levels), trees), nil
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

// A sample is a row that a tree drew, in its low 32 bits, and its weight times its
// number of draws, in its high 32 bits. A tree's weights are integers of at least 1
// whose sum is below 2³¹, so that sums of them are exact.
type sample = uint64

func rowOf(s sample) int { return int(uint32(s)) }

// samples are the rows of a node, by class.
type samples [2][]sample

// draw returns the samples of one tree, in time proportional to its draws.
func (g *grower) draw(train []int32, classWeight [2]float64) samples {
	picks := g.pick(len(train))
	weightOf := func(row int32) float64 {
		return float64(g.labels.WeightOf(int(row))) * classWeight[g.labels.Y[row]&1]
	}
	var total float64
	for _, k := range picks {
		total += weightOf(train[k])
	}
	// A power of two keeps whole weights in exact proportion.
	_, exponent := math.Frexp(total)
	scale := math.Ldexp(1, 30-exponent)

	// Class 0 fills the buffer from the front and class 1 from the back.
	g.drawn, g.spare = resize(g.drawn, len(picks)), resize(g.spare, len(picks))
	end, times := [2]int{0, len(picks) - 1}, 0
	for n, k := range picks {
		row := train[k]
		y, last := int(g.labels.Y[row]&1), bit(n+1 == len(picks) || picks[n+1] != k)
		times++
		g.drawn[end[y]] = sample(max(1, int64(weightOf(row)*float64(times)*scale+0.5)))<<32 | sample(row)
		end[y] += last * (1 - 2*y)
		times &= last - 1
	}
	return samples{g.drawn[:end[0]], g.drawn[end[1]+1:]}
}

// pick returns the positions, in order, that a tree draws from that many rows.
func (g *grower) pick(rows int) []uint32 {
	if g.AllRows {
		g.picks = resize(g.picks, rows)
		for k := range g.picks {
			g.picks[k] = uint32(k)
		}
		return g.picks
	}
	g.picks = resize(g.picks, g.draws(rows))
	for k := range g.picks {
		g.picks[k] = g.random.Uint32N(uint32(rows))
	}
	g.picks, g.sparePicks = radixSort(g.picks, resize(g.sparePicks, len(g.picks)), uint32(rows))
	return g.picks
}

// resize returns a slice of length n, in the memory of s if it is large enough.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
