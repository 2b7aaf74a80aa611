// Package vsn is the Variable Selection Network, a binary classifier that says
// how much each of its inputs counted in each answer.
//
// Every input is embedded and passed through a gated residual network (GRN) of its
// own. Another GRN reads all the embeddings, and the softmax of its output weighs
// the inputs in a sum. A dense layer and a sigmoid turn the sum into a probability.
// Training minimises weighted cross-entropy.
//
// Numeric inputs should have a mean near 0 and a deviation near 1; NaN counts as 0.
// A category that is missing, or that training never saw, gets the reserved
// embedding, which is learned by hiding a few categories in training.
package vsn

import (
	"context"
	"fmt"
	"slices"

	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/nn"
)

// Options describes a network and its training. Start from Defaults.
type Options struct {
	// Width is the size of each input's embedding and of every hidden layer.
	Width int
	// Dropout is the share of hidden units that each training row goes without.
	Dropout float64
	nn.Options
}

// Defaults returns options that suit a weak signal in some thousands of rows or more.
func Defaults() Options {
	return Options{Width: 16, Options: nn.Options{
		Epochs: 40, Patience: 5, BatchSize: 256, EpochRows: 1 << 15,
		Optimizer: nn.Adam, LearningRate: 0.003, ClipNorm: 1, Average: 0.99,
	}}
}

const (
	maxWidth   = 256
	maxColumns = 1024
	maxLevels  = 1 << 16 // summed over the columns, a numeric one counting 1
	hideRate   = 1.0 / 32
	passRows   = 32
)

// Check reports the first option that is out of range.
func (o Options) Check() error {
	switch {
	case o.Width < 2 || o.Width > maxWidth:
		return fmt.Errorf("width is %d, want 2 to %d", o.Width, maxWidth)
	case !(o.Dropout >= 0 && float32(o.Dropout) < 1):
		return fmt.Errorf("dropout is %v, want from 0 to below 1", o.Dropout)
	}
	return o.Options.Check()
}

func checkLevels(levels []int) error {
	if len(levels) > maxColumns {
		return fmt.Errorf("%d columns, want at most %d", len(levels), maxColumns)
	}
	total := 0
	for j, n := range levels {
		if n < 0 || max(1, n) > maxLevels-total {
			return fmt.Errorf("column %d has %d categories, and all columns together may have %d", j, n, maxLevels)
		}
		total += max(1, n)
	}
	return nil
}

// Prepare implements [learn.Learner]. Its models are of type *Model. Without
// validation rows, a fit trains for exactly Epochs.
func (o Options) Prepare(d learn.Data) (learn.Fitter, error) {
	for _, err := range []error{o.Check(), d.Check(), checkLevels(d.Levels)} {
		if err != nil {
			return nil, err
		}
	}
	net := newNetwork(nn.SelectionShape{
		Levels: slices.Clone(d.Levels), Width: o.Width, Dropout: float32(o.Dropout), Hide: hideRate,
	})
	return func(ctx context.Context, train, validation []int32, seed uint64) (learn.Model, error) {
		if err := d.CheckRows(train); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(validation, func(row int32) bool { return row < 0 || int(row) >= len(d.Y) }); i >= 0 {
			return nil, fmt.Errorf("validation row %d of %d does not exist", validation[i], len(d.Y))
		}
		weights, losses, err := nn.Fit(ctx, nn.Task{
			Params: &net.params, Loss: net.loss(d), PassRows: passRows, Train: train, Validation: validation, Seed: seed,
		}, o.Options)
		if err != nil {
			return nil, err
		}
		return &Model{net: net, weights: weights, losses: losses}, nil
	}, nil
}

type network struct {
	shape     nn.SelectionShape
	params    nn.Params
	selection *nn.Selection
	head      nn.Dense
}

func newNetwork(shape nn.SelectionShape) *network {
	net := &network{shape: shape}
	net.selection = nn.NewSelection(&net.params, shape)
	net.head = nn.NewDense(&net.params, 1, shape.Width, 1)
	return net
}

// forward returns the logit and the selection weights of each row of x.
func (net *network) forward(t *nn.Tape, x *nn.Tensor) (logit, weights *nn.Tensor) {
	sum, weights := net.selection.Forward(t, x, nil)
	return net.head.Forward(t, sum), weights
}

// loss returns the loss function for the rows of d.
func (net *network) loss(d learn.Data) func(*nn.Tape, []int32) (*nn.Tensor, float64) {
	return func(t *nn.Tape, rows []int32) (*nn.Tensor, float64) {
		x, y, w := t.Input(len(rows), len(d.Levels)), t.Input(len(rows), 1), t.Input(len(rows), 1)
		var total float64
		for i, row := range rows {
			copy(x.Data[i*x.Cols:], d.Row(int(row)))
			y.Data[i], w.Data[i] = float32(d.Y[row]), d.WeightOf(int(row))
			total += float64(w.Data[i])
		}
		logit, _ := net.forward(t, x)
		return t.BinaryCrossEntropy(logit, y, w), total
	}
}
