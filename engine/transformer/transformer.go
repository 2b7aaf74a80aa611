// Package transformer plans positions: from a window of bars, it gives Short,
// Neutral or Long for each of the next few.
//
// The network is the encoder and decoder of Vaswani et al., "Attention Is All You
// Need", with ELU in the feed-forward layers. It is trained by teacher forcing: each
// step is given the true positions before it, and the loss is the weighted
// cross-entropy, averaged over the steps.
//
// A row holds Features numbers for each of Bars bars, oldest first, and then any
// static columns, numeric or categorical, which every bar sees. Numbers are
// standardised by the last bar of the training rows, and held within five
// deviations. NaN counts as the mean, and categories follow package learn.
package transformer

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/nn"
)

// A Position is one step of a plan.
type Position int8

// The positions, as signs.
const (
	Short Position = iota - 1
	Neutral
	Long
)

// Shape describes a network.
type Shape struct {
	// Bars is the length of a window, and Features the numbers that each bar has.
	Bars, Features int
	// Steps is the length of a plan.
	Steps int
	// Width is the size of each bar's and each step's vector. Heads divides it.
	Width, Heads int
	// Layers is the depth of the encoder, and of the decoder.
	Layers int
}

// The limits of a Shape.
const (
	MaxBars   = 128
	MaxSteps  = 32
	MaxWidth  = 128
	MaxLayers = 6

	maxColumns = 1024    // for each bar, and static
	maxLevels  = 1 << 16 // summed over the static columns
)

// check reports the first size that is out of range, given the static columns' levels.
func (s Shape) check(static []int) error {
	levels := 0
	for _, n := range static {
		if levels += n; n < 0 || levels > maxLevels {
			return fmt.Errorf("a column has %d categories, and all columns together may have %d", n, maxLevels)
		}
	}
	for _, size := range []struct {
		name          string
		value, lo, hi int
	}{
		{"bars", s.Bars, 1, MaxBars},
		{"features", s.Features, 1, maxColumns},
		{"static columns", len(static), 0, maxColumns},
		{"steps", s.Steps, 1, MaxSteps},
		{"width", s.Width, 2, MaxWidth},
		{"heads", s.Heads, 1, s.Width},
		{"layers", s.Layers, 1, MaxLayers},
	} {
		if size.value < size.lo || size.value > size.hi {
			return fmt.Errorf("%s is %d, want %d to %d", size.name, size.value, size.lo, size.hi)
		}
	}
	if s.Width%s.Heads != 0 {
		return fmt.Errorf("%d heads do not divide a width of %d", s.Heads, s.Width)
	}
	return nil
}

// Options describes a network and its training.
type Options struct {
	Shape
	nn.Options
}

// passRows is how many rows go through the network together.
const passRows = 8

// Prepare is that of a [learn.Learner], given the Steps true positions of each row
// of d. The classes in d only serve to refuse rows that all trend one way. Its
// models are of type *Model.
func (o Options) Prepare(d learn.Data, plans []Position) (learn.Fitter, error) {
	window := min(max(o.Bars*o.Features, 0), len(d.Levels))
	for _, err := range []error{o.check(d.Levels[window:]), o.Check(), d.Check()} {
		if err != nil {
			return nil, err
		}
	}
	if window != o.Bars*o.Features || slices.Max(d.Levels[:window]) > 0 {
		return nil, fmt.Errorf("a row must begin with %d bars of %d numbers", o.Bars, o.Features)
	}
	if len(plans) != len(d.Y)*o.Steps || slices.ContainsFunc(plans, func(p Position) bool { return p < Short || p > Long }) {
		return nil, fmt.Errorf("each of %d rows needs %d positions from -1 to 1", len(d.Y), o.Steps)
	}
	net := newNetwork(o.Shape, slices.Clone(d.Levels[window:]))
	return func(ctx context.Context, train, validation []int32, seed uint64) (learn.Model, error) {
		for _, err := range []error{d.CheckRows(train), d.CheckRows(slices.Concat(train, validation))} {
			if err != nil {
				return nil, err
			}
		}
		m := &Model{net: net}
		m.mean, m.scale = moments(d, train, window-o.Features)
		task := nn.Task{Params: &net.params, Loss: m.loss(d, plans), PassRows: passRows, Train: train, Validation: validation, Seed: seed}
		var err error
		if m.weights, _, err = nn.Fit(ctx, task, o.Options); err != nil {
			return nil, err
		}
		return m, nil
	}, nil
}

// moments returns the mean and 1/deviation of each column from first on. A column
// that never varies has a scale of 0.
func moments(d learn.Data, rows []int32, first int) (mean, scale []float32) {
	const sample = 1 << 12
	mean, scale = make([]float32, len(d.Levels)-first), make([]float32, len(d.Levels)-first)
	var values []float64
	for j := range mean {
		values = values[:0]
		for i := 0; i < len(rows); i += 1 + len(rows)/sample {
			if v := float64(d.Row(int(rows[i]))[first+j]); !math.IsNaN(v) {
				values = append(values, v)
			}
		}
		if centre, deviation := stat.MeanStdDev(values, nil); deviation > 0 {
			mean[j], scale[j] = float32(centre), float32(min(1/deviation, math.MaxFloat32))
		}
	}
	return mean, scale
}

// loss returns the loss function for the rows of d.
func (m *Model) loss(d learn.Data, plans []Position) func(*nn.Tape, []int32) (*nn.Tensor, float64) {
	return func(t *nn.Tape, rows []int32) (*nn.Tensor, float64) {
		n, steps := len(rows), m.net.Steps
		truth := func(at int) Position { return plans[int(rows[at%n])*steps+at/n] }
		class, weight := t.Input(steps*n, 1), t.Input(steps*n, 1)
		var total float64
		for at := range class.Data {
			class.Data[at], weight.Data[at] = float32(truth(at)-Short), d.WeightOf(int(rows[at%n]))
			total += float64(weight.Data[at])
		}
		state := m.encode(t, n, func(i int) []float32 { return d.Row(int(rows[i])) })
		return t.CrossEntropy(m.net.decode(t, &state, steps, truth), class, weight), total
	}
}
