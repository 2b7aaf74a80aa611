// Package tft is the Temporal Fusion Transformer of Lim, Arık, Loeff and Pfister,
// which forecasts quantiles of the next few values of a series.
//
// Static, past and future inputs each pass through variable selection. The static
// ones give four contexts: for the other two selections, for the state of an LSTM
// encoder, and for enriching what it and an LSTM decoder put out. Causal attention
// with shared values then lets each step ahead read the whole window. Every stage
// has a gated skip around it, and training minimises quantile loss.
//
// Inputs follow the conventions of package learn, and numeric ones should be of a
// size near 1. The network learns a correction to a forecast that the caller gives.
package tft

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/metagate/metagate/engine/nn"
)

// Quantiles are the levels that are forecast.
var Quantiles = [...]float32{0.1, 0.5, 0.9}

// Shape describes a network.
type Shape struct {
	// Static, Past and Future give the levels of each input, 0 if it is numeric.
	Static, Past, Future []int
	// Lookback and Horizon are the steps in the past and in the future.
	Lookback, Horizon int
	// Width is that of every layer. Heads, those of attention, must divide it.
	Width, Heads int
}

// Check reports the first way in which no network has this shape.
func (s Shape) Check() error {
	switch {
	case min(len(s.Static), len(s.Past), len(s.Future)) == 0 || slices.Min(slices.Concat(s.Static, s.Past, s.Future)) < 0:
		return errors.New("want static, past and future inputs, none with fewer than 0 levels")
	case s.Lookback < 1 || s.Horizon < 1:
		return fmt.Errorf("lookback is %d and horizon is %d, want at least 1", s.Lookback, s.Horizon)
	case s.Width < 2 || s.Heads < 1 || s.Width%s.Heads != 0:
		return fmt.Errorf("width is %d and heads is %d, want a width of at least 2 that heads divides", s.Width, s.Heads)
	}
	return nil
}

// A Window is what is known at one origin. Its tables have a row for each step.
type Window struct {
	Static []float32
	Past   []float32 // Lookback × inputs, ending at the origin
	Future []float32 // Horizon × inputs
	Base   []float32 // Horizon × Quantiles: the forecast to correct, or zeros
	Target []float32 // Horizon outcomes, NaN where unknown; only training reads them
}

// A Source fills in every value of the window that it knows by that id. It is
// called from several goroutines.
type Source func(id int32, w Window)

// Options describes a network and its training.
type Options struct {
	Shape
	// Dropout is the share of hidden units that each training window goes without.
	Dropout float64
	nn.Options
}

// passWindows is the most windows in one pass, whose tensors should stay in cache.
const passWindows = 4

// Fit trains a network on the train windows, and keeps the weights that do best on
// the validation windows, if there are any. They do not depend on the number of threads.
func Fit(ctx context.Context, o Options, source Source, train, validation []int32, seed uint64) (*Model, nn.Losses, error) {
	if err := o.Shape.Check(); err != nil {
		return nil, nn.Losses{}, err
	}
	if !(o.Dropout >= 0 && float32(o.Dropout) < 1) {
		return nil, nn.Losses{}, fmt.Errorf("dropout is %v, want from 0 to below 1", o.Dropout)
	}
	n := newNetwork(o.Shape, float32(o.Dropout))
	task := n.task(source)
	task.Train, task.Validation, task.Seed, task.Start = train, validation, seed, n.start(seed)
	weights, losses, err := nn.Fit(ctx, task, o.Options)
	if err != nil {
		return nil, losses, err
	}
	return &Model{n, weights}, losses, nil
}

// task is to lower the mean quantile loss over the known outcomes.
func (n *network) task(source Source) nn.Task {
	return nn.Task{Params: &n.params, PassRows: passWindows, Loss: func(t *nn.Tape, windows []int32) (*nn.Tensor, float64) {
		b, terms := n.read(t, source, windows), 0
		for _, outcome := range b.target.Data {
			if !math.IsNaN(float64(outcome)) {
				terms += len(Quantiles)
			}
		}
		return t.QuantileLoss(n.forward(t, b).quantiles, b.target, Quantiles[:]), float64(terms)
	}}
}
