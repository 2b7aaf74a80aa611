package transformer

import (
	"cmp"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/nn"
)

// A Model is a trained network. It implements learn.Model.
type Model struct {
	net     *network
	weights *nn.Weights
	// mean and scale standardise a bar's features, and then the static columns.
	mean, scale []float32
}

// A Step is a position in a plan, with the probability of each position there,
// given the plan's earlier steps.
type Step struct {
	Position             Position
	Short, Neutral, Long float32
}

// lean is 0.5 if Neutral is likeliest, and otherwise Long's share of the two sides.
func (s Step) lean() float32 {
	if s.Neutral >= max(s.Short, s.Long) {
		return 0.5
	}
	return s.Long / (s.Long + s.Short)
}

// Sampling draws positions by their probabilities. The draws depend on the seed and
// the row alone, so a row always gets the same plan.
type Sampling struct {
	Seed uint64
	// From is the first step to draw, from 0. Those before it take the likeliest position.
	From int
}

// choose returns the position for the last of a plan's steps so far.
func (s *Sampling) choose(plan []Step) Position {
	index := len(plan) - 1
	step := plan[index]
	if s == nil || index < s.From {
		return Position(cmp.Compare(step.lean(), 0.5))
	}
	// The first step's probabilities stand for the row.
	row := uint64(math.Float32bits(plan[0].Short))<<32 | uint64(math.Float32bits(plan[0].Long))
	switch draw := float32(rand.NewPCG(s.Seed*MaxSteps+uint64(index), row).Uint64()>>40) / (1 << 24); {
	case draw < step.Short:
		return Short
	case draw < step.Short+step.Neutral:
		return Neutral
	}
	return Long
}

// Shape describes the model's network.
func (m *Model) Shape() Shape { return m.net.Shape }

// Columns is the number of values in a row.
func (m *Model) Columns() int { return m.net.Bars*m.net.Features + len(m.net.static) }

// Predict writes to p the lean of the first step for each of the len(p) rows in x:
// 0.5 if Neutral is likeliest, and otherwise Long/(Long + Short).
func (m *Model) Predict(p, x []float32) {
	var first [passRows]Step
	for at := 0; at < len(p); at += passRows {
		steps := first[:min(passRows, len(p)-at)]
		m.plan(steps, x[at*m.Columns():], 1, nil)
		for i, step := range steps {
			p[at+i] = step.lean()
		}
	}
}

// Plan writes to plans the Steps steps of each of the len(plans)/Steps rows in x.
// With no sampling, each step takes its likeliest position, and Neutral wins a tie.
// A row gets the same bits whatever rows are beside it. Once warm, Plan does not allocate.
func (m *Model) Plan(plans []Step, x []float32, sampling *Sampling) {
	steps := m.net.Steps
	for at := 0; at < len(plans); at += passRows * steps {
		m.plan(plans[at:min(at+passRows*steps, len(plans))], x[at/steps*m.Columns():], steps, sampling)
	}
}

var tapes = sync.Pool{New: func() any { return new(nn.Tape) }}

// plan encodes a few rows once, and decodes that many steps, one after another.
func (m *Model) plan(plans []Step, x []float32, steps int, sampling *Sampling) {
	t := tapes.Get().(*nn.Tape)
	defer tapes.Put(t)
	t.Reset(m.weights)
	n := len(plans) / steps
	state := m.encode(t, n, func(i int) []float32 { return x[i*m.Columns():] })
	for step := range steps {
		p := t.Softmax(m.net.decode(t, &state, 1, func(at int) Position { return plans[at%n*steps+at/n].Position })).Data
		for i := range n {
			plan := plans[i*steps:][:step+1]
			plan[step] = Step{Short: p[i*classes], Neutral: p[i*classes+1], Long: p[i*classes+2]}
			plan[step].Position = sampling.choose(plan)
		}
	}
}

// encode standardises n rows and runs the encoder on them.
func (m *Model) encode(t *nn.Tape, n int, row func(i int) []float32) cache {
	features := m.net.Features
	bars, static := t.Input(m.net.Bars*n, features), t.Input(n, len(m.net.static))
	for i := range n {
		x := row(i)
		for bar := range m.net.Bars {
			standardise(bars.Data[(bar*n+i)*features:][:features], x[bar*features:], m.mean, m.scale)
		}
		x, z := x[m.net.Bars*features:], static.Data[i*static.Cols:][:static.Cols]
		standardise(z, x, m.mean[features:], m.scale[features:])
		for j, levels := range m.net.static {
			if levels > 0 {
				z[j] = x[j]
			}
		}
	}
	return m.net.encode(t, bars, static)
}

// standardise fills z with (x - mean)·scale, bounded, and 0 for NaN.
func standardise(z, x, mean, scale []float32) {
	const bound = 5
	x, mean, scale = x[:len(z)], mean[:len(z)], scale[:len(z)]
	for j := range z {
		switch v := (x[j] - mean[j]) * scale[j]; {
		case v*v <= bound*bound:
			z[j] = v
		case v != v:
			z[j] = 0
		default:
			z[j] = min(max(v, -bound), bound)
		}
	}
}

// Save writes the arrays from which Load restores the model.
func (m *Model) Save(a archive.Archive) {
	s := m.net.Shape
	var sizes []int32
	for _, n := range append([]int{s.Bars, s.Features, s.Steps, s.Width, s.Heads, s.Layers}, m.net.static...) {
		sizes = append(sizes, int32(n))
	}
	archive.Put(a, "shape", sizes)
	archive.Put(a, "mean", m.mean)
	archive.Put(a, "scale", m.scale)
	archive.Put(a, "weights", m.weights.Values())
}

// Load restores a model that Save wrote.
func Load(a archive.Archive) (*Model, error) {
	const fields = 6 // of a Shape; the static columns' levels follow them
	var sizes []int
	for _, n := range archive.Get[int32](a, "shape") {
		sizes = append(sizes, int(n))
	}
	if !a.Require(len(sizes) >= fields, "shape: too short") {
		return nil, a.Err()
	}
	s, static := Shape{sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5]}, sizes[fields:]
	if err := s.check(static); !a.Require(err == nil, "shape: %v", err) {
		return nil, a.Err()
	}
	m, columns := &Model{net: newNetwork(s, static)}, s.Features+len(static)
	m.mean, m.scale = archive.GetN[float32](a, "mean", columns), archive.GetN[float32](a, "scale", columns)
	values := archive.GetN[float32](a, "weights", m.net.params.Len())
	if !a.Require(nn.Finite(values) && nn.Finite(m.mean) && nn.Finite(m.scale), "weights: not all finite") {
		return nil, a.Err()
	}
	m.weights = m.net.params.Bind(values)
	return m, nil
}
