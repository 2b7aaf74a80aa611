// Package importance measures how much a classifier relies on each column or group
// of columns, and chooses the columns that a learner sees.
//
// Shuffling a column that has near copies does little harm, since the model reads
// the copies instead. Shuffling a cluster of them together shows what they are
// worth, so Permute takes groups, such as those of package cluster.
//
// ByCorrelation and ByCluster wrap a learner. They choose anew in every fit, from
// its train rows alone, so the rows that judge a model never chose its columns.
package importance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/learn"
)

const (
	// blockRows is how many rows go to a model at once.
	blockRows = 512
	// leastProbability bounds the loss of a row on which a model is sure and wrong.
	leastProbability = 1e-4
	maxRepeats       = 1000
)

// Options configures Permute. A zero takes the default.
type Options struct {
	// Repeats is how often each group is shuffled, at most 1,000. The default is 5.
	Repeats int
	// MaxRows caps the random sample of rows that is scored, which the windows share
	// in proportion to their sizes. The default is 4,096.
	MaxRows int
	// Seed decides the sample and the shuffles.
	Seed uint64
}

// Check reports the first option that is out of range.
func (o Options) Check() error {
	switch {
	case o.Repeats < 0 || o.Repeats > maxRepeats:
		return fmt.Errorf("%d repeats: want 1 to %d", o.Repeats, maxRepeats)
	case o.MaxRows < 0:
		return fmt.Errorf("a sample of %d rows: want 1 or more", o.MaxRows)
	}
	return nil
}

// A Window is a model with rows that it was not fitted to. Its data must pass Check.
type Window struct {
	Model learn.Model
	Data  learn.Data
	Rows  []int32
}

// A Score is the rise in the weighted mean log loss, in nats, when a group is
// shuffled. Deviation is over the repeats, dividing by their number: it is the
// noise of shuffling, not the uncertainty that comes from having few rows.
type Score struct {
	Mean, Deviation float64
}

// Singles returns a group for each of that many columns.
func Singles(columns int) [][]int {
	groups := make([][]int, columns)
	for j := range groups {
		groups[j] = []int{j}
	}
	return groups
}

// Permute scores each group of columns by shuffling them together among the rows of
// each window. The loss is pooled over all the windows' rows, each predicted by its
// own window's model. Every group gets the same shuffles, so a group's score does
// not depend on the others, nor on the number of threads.
func Permute(ctx context.Context, windows []Window, groups [][]int, o Options) ([]Score, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	rows := 0
	for i, w := range windows {
		if err := w.check(groups); err != nil {
			return nil, fmt.Errorf("window %d: %w", i, err)
		}
		rows += len(w.Rows)
	}
	if rows == 0 {
		return nil, learn.ErrNoRows
	}
	random := rand.New(rand.NewPCG(o.Seed, 0))
	repeats, sampled := cmp.Or(o.Repeats, 5), min(rows, cmp.Or(o.MaxRows, 4096))
	trials := make([]trial, len(windows))
	var weight float64
	for i, w := range windows {
		trials[i] = newTrial(w, (len(w.Rows)*sampled+rows-1)/rows, repeats, random)
		weight += trials[i].weight
	}
	if weight == 0 {
		return nil, learn.ErrNoRows
	}

	// The last piece shuffles nothing.
	losses := make([]float64, len(groups)*repeats+1)
	groups = append(slices.Clip(groups), nil)
	err := parallel.Each(ctx, len(losses), func(piece int) error {
		for _, t := range trials {
			losses[piece] += t.loss(groups[piece/repeats], piece%repeats) / weight
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	losses, reference := losses[:len(losses)-1], losses[len(losses)-1]
	var scores []Score
	for rises := range slices.Chunk(losses, repeats) {
		floats.AddConst(-reference, rises)
		mean, deviation := stat.PopMeanStdDev(rises, nil)
		scores = append(scores, Score{mean, deviation})
	}
	return scores, nil
}

func (w Window) check(groups [][]int) error {
	columns := len(w.Data.Levels)
	if w.Model.Columns() != columns {
		return fmt.Errorf("a model of %d columns for a table of %d", w.Model.Columns(), columns)
	}
	for _, j := range slices.Concat(groups...) {
		if j < 0 || j >= columns {
			return fmt.Errorf("column %d of %d does not exist", j, columns)
		}
	}
	return checkExist(w.Data, w.Rows)
}

// checkExist is CheckRows for rows that need not hold both classes.
func checkExist(d learn.Data, rows []int32) error {
	if err := d.CheckRows(rows); !errors.Is(err, learn.ErrNoRows) && !errors.Is(err, learn.ErrOneClass) {
		return err
	}
	return nil
}

// A trial is a sample of a window's rows, with a shuffle of them for each repeat.
type trial struct {
	model    learn.Model
	sample   learn.Data
	weight   float64
	shuffles [][]int
}

func newTrial(w Window, size, repeats int, random *rand.Rand) trial {
	t := trial{model: w.Model}
	rows := make([]int32, size)
	for i, at := range random.Perm(len(w.Rows))[:size] {
		rows[i] = w.Rows[at]
		t.weight += float64(w.Data.WeightOf(int(rows[i])))
	}
	t.sample = subtable(w.Data, rows, allColumns(w.Data))
	for range repeats {
		t.shuffles = append(t.shuffles, random.Perm(size))
	}
	return t
}

// loss returns the weighted sum of the rows' log losses, with the group shuffled.
func (t trial) loss(group []int, repeat int) float64 {
	d, columns := t.sample, len(t.sample.Levels)
	x, p := make([]float32, blockRows*columns), make([]float32, blockRows)
	var sum float64
	for lo := 0; lo < len(d.Y); lo += blockRows {
		n := copy(x, d.X[lo*columns:]) / columns
		for i, donor := range t.shuffles[repeat][lo : lo+n] {
			for _, j := range group {
				x[i*columns+j] = d.X[donor*columns+j]
			}
		}
		t.model.Predict(p[:n], x[:n*columns])
		for i, y := range d.Y[lo : lo+n] {
			ofTruth := math.Abs(float64(1-y) - float64(p[i]))
			sum -= float64(d.Weight[lo+i]) * math.Log(max(ofTruth, leastProbability))
		}
	}
	return sum
}
