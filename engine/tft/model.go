package tft

import (
	"slices"
	"sync"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/nn"
)

// A Model is a trained network. It is immutable and safe for concurrent use.
type Model struct {
	net     *network
	weights *nn.Weights
}

var tapes = sync.Pool{New: func() any { return new(nn.Tape) }}

// run passes the windows through the network a few at a time, and calls use with
// each answer and the number of windows that it is for.
func (m *Model) run(source Source, windows []int32, use func(a answer, size int)) {
	t := tapes.Get().(*nn.Tape)
	defer tapes.Put(t)
	for pass := range slices.Chunk(windows, passWindows) {
		t.Reset(m.weights)
		use(m.net.forward(t, m.net.read(t, source, pass)), len(pass))
	}
}

// Forecast writes Horizon × Quantiles values for each window. Those of a step are
// sorted, so they never cross, which cannot raise their loss. A window gets the same
// bits whatever windows are beside it. Forecast runs on the calling goroutine and,
// once warm, does not allocate.
func (m *Model) Forecast(quantiles []float32, source Source, windows []int32) {
	const width = len(Quantiles)
	m.run(source, windows, func(a answer, size int) {
		for row := range a.quantiles.Rows {
			step := a.quantiles.Data[row*width:][:width]
			slices.Sort(step)
			copy(quantiles[(row%size*m.net.Horizon+row/size)*width:][:width], step)
		}
		quantiles = quantiles[len(a.quantiles.Data):]
	})
}

// An Explanation says what a network read, as means over windows, steps and heads.
// Each list adds up to 1.
type Explanation struct {
	// The selection weight of each input.
	Static, Past, Future []float64
	// The attention that went to each step of the look-back, and then of the horizon.
	Attention []float64
}

// Explain returns what the forecasts for some windows read.
func (m *Model) Explain(source Source, windows []int32) Explanation {
	n := m.net
	e := Explanation{
		make([]float64, len(n.Static)), make([]float64, len(n.Past)), make([]float64, len(n.Future)),
		make([]float64, n.Lookback+n.Horizon),
	}
	m.run(source, windows, func(a answer, size int) {
		add := func(mean []float64, weights *nn.Tensor) {
			for at, w := range weights.Data {
				mean[at%len(mean)] += float64(w) * float64(size) / float64(weights.Rows*len(windows))
			}
		}
		add(e.Static, a.static)
		add(e.Past, a.past)
		add(e.Future, a.future)
		add(e.Attention, a.attention)
	})
	return e
}

// Save writes the weights. The caller keeps the shape.
func (m *Model) Save(a archive.Archive) { archive.Put(a, "weights", m.weights.Values()) }

// Load restores a model of that shape, which Save wrote.
func Load(a archive.Archive, s Shape) (*Model, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	n := newNetwork(s, 0)
	values := archive.GetN[float32](a, "weights", n.params.Len())
	if !a.Require(nn.Finite(values), "weights: not all finite") {
		return nil, a.Err()
	}
	return &Model{n, n.params.Bind(values)}, nil
}
