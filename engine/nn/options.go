package nn

import (
	"fmt"
	"math"
)

// An Optimizer is a rule for turning gradients into steps.
type Optimizer int

// The optimizers.
const (
	Adam Optimizer = iota
	SGD            // plain, without momentum
)

// Options says how to train a network.
type Options struct {
	// Epochs is the most epochs to train for.
	Epochs int
	// Patience ends training after this many epochs in a row without a new lowest
	// validation loss. 0 never ends it early.
	Patience int
	// BatchSize is the number of rows in a step.
	BatchSize int
	// EpochRows, unless 0, cuts an epoch short at this many rows, so that a large
	// table is validated often. The next epoch goes on through the same shuffle.
	EpochRows int

	Optimizer    Optimizer
	LearningRate float64
	// WeightDecay shrinks every weight by LearningRate·WeightDecay of itself in each
	// step, apart from the gradient, as in AdamW.
	WeightDecay float64
	// ClipNorm, unless 0, scales a longer gradient down to this length.
	ClipNorm float64
	// Average, unless 0, is the decay per step of a moving average of the weights,
	// such as 0.99. The average is then what is validated and returned. Early steps
	// decay faster, so that the starting weights are soon forgotten.
	Average float64
}

// Check reports the first option that is out of range.
func (o Options) Check() error {
	within := func(v, limit float64) bool { return v >= 0 && v < limit }
	for _, rule := range []struct {
		holds      bool
		name, want string
		value      any
	}{
		{o.Epochs >= 1, "epochs", "at least 1", o.Epochs},
		{o.Patience >= 0, "patience", "at least 0", o.Patience},
		{o.BatchSize >= 1, "batch size", "at least 1", o.BatchSize},
		{o.EpochRows >= 0, "epoch rows", "at least 0", o.EpochRows},
		{o.Optimizer == Adam || o.Optimizer == SGD, "optimizer", "Adam or SGD", o.Optimizer},
		{o.LearningRate > 0 && within(o.LearningRate, math.Inf(1)), "learning rate", "a number above 0", o.LearningRate},
		{within(o.WeightDecay, 1/o.LearningRate), "weight decay", "from 0 to below 1/learning rate", o.WeightDecay},
		{within(o.ClipNorm, math.Inf(1)), "clip norm", "a number of at least 0", o.ClipNorm},
		{within(o.Average, 1), "average", "from 0 to below 1", o.Average},
	} {
		if !rule.holds {
			return fmt.Errorf("%s is %v, want %s", rule.name, rule.value, rule.want)
		}
	}
	return nil
}
