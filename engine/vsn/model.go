package vsn

import (
	"slices"
	"sync"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/nn"
)

// A Model is a trained network. It implements learn.Model.
type Model struct {
	net     *network
	weights *nn.Weights
	losses  nn.Losses
}

var tapes = sync.Pool{New: func() any { return new(nn.Tape) }}

// Columns is the number of values in a row.
func (m *Model) Columns() int { return len(m.net.shape.Levels) }

// Predict writes to p the probability of class 1 for each of the len(p) rows in x.
func (m *Model) Predict(p, x []float32) {
	t := tapes.Get().(*nn.Tape)
	defer tapes.Put(t)
	for at := 0; at < len(p); at += passRows {
		logits, _ := m.forward(t, x[at*m.Columns():], min(passRows, len(p)-at))
		for i, logit := range logits.Data {
			p[at+i] = nn.Sigmoid(logit)
		}
	}
}

// Selection writes to weights the share that each value of row has in its answer.
// The shares add up to 1.
func (m *Model) Selection(weights, row []float32) {
	t := tapes.Get().(*nn.Tape)
	defer tapes.Put(t)
	_, selection := m.forward(t, row, 1)
	copy(weights, selection.Data)
}

func (m *Model) forward(t *nn.Tape, x []float32, rows int) (logits, weights *nn.Tensor) {
	t.Reset(m.weights)
	input := t.Input(rows, m.Columns())
	copy(input.Data, x[:len(input.Data):len(x)])
	return m.net.forward(t, input)
}

// Losses returns the cross-entropy of each epoch of training, and the epoch that
// gave the model its weights.
func (m *Model) Losses() nn.Losses {
	return nn.Losses{Train: slices.Clone(m.losses.Train), Validation: slices.Clone(m.losses.Validation), Best: m.losses.Best}
}

// Save writes the arrays from which Load restores the model.
func (m *Model) Save(a archive.Archive) {
	levels := make([]int32, m.Columns())
	for j, n := range m.net.shape.Levels {
		levels[j] = int32(n)
	}
	archive.Put(a, "levels", levels)
	archive.Put(a, "width", []int32{int32(m.net.shape.Width)})
	archive.Put(a, "weights", m.weights.Values())
	archive.Put(a, "train_loss", m.losses.Train)
	archive.Put(a, "validation_loss", m.losses.Validation)
	archive.Put(a, "best_epoch", []int32{int32(m.losses.Best)})
}

// Load restores a model that Save wrote.
func Load(a archive.Archive) (*Model, error) {
	var levels []int
	for _, n := range archive.Get[int32](a, "levels") {
		levels = append(levels, int(n))
	}
	width, best := archive.GetN[int32](a, "width", 1), archive.GetN[int32](a, "best_epoch", 1)
	train, validation := archive.Get[float64](a, "train_loss"), archive.Get[float64](a, "validation_loss")
	if !a.Require(len(levels) > 0 && checkLevels(levels) == nil, "levels: out of range") ||
		!a.Require(width[0] >= 2 && width[0] <= maxWidth, "width: %d is out of range", width[0]) {
		return nil, a.Err()
	}
	net := newNetwork(nn.SelectionShape{Levels: levels, Width: int(width[0])})
	values := archive.GetN[float32](a, "weights", net.params.Len())
	a.Require(nn.Finite(values), "weights: not all finite")
	a.Require(best[0] >= 0 && int(best[0]) < len(train), "best_epoch: %d of %d", best[0], len(train))
	if !a.Require(len(validation) == 0 || len(validation) == len(train), "validation_loss: not one for each epoch") {
		return nil, a.Err()
	}
	return &Model{net, net.params.Bind(values), nn.Losses{Train: train, Validation: validation, Best: int(best[0])}}, nil
}
