package tft

import (
	"github.com/metagate/metagate/engine/nn"
)

// hideRate is the share of categories that training takes as unseen.
const hideRate = 1.0 / 32

// A network declares its layers in the order of their weights.
type network struct {
	Shape
	params nn.Params

	static, past, future *nn.Selection
	// The static contexts.
	forSelection, forHidden, forCell, forEnrichment *nn.GRN

	encoder, decoder nn.LSTM
	afterLSTM        nn.GLU
	enrichment       *nn.GRN
	attention        *nn.Attention
	afterAttention   nn.GLU
	feedForward      *nn.GRN
	afterFeedForward nn.GLU
	head             nn.Dense
}

func newNetwork(s Shape, dropout float32) *network {
	n := &network{Shape: s}
	p, w := &n.params, s.Width
	selection := func(levels []int, context int) *nn.Selection {
		return nn.NewSelection(p, nn.SelectionShape{Levels: levels, Width: w, Context: context, Dropout: dropout, Hide: hideRate})
	}
	grn := func(context int) *nn.GRN {
		return nn.NewGRN(p, nn.GRNShape{Groups: 1, In: w, Hidden: w, Out: w, Context: context, Dropout: dropout})
	}
	n.static, n.past, n.future = selection(s.Static, 0), selection(s.Past, w), selection(s.Future, w)
	n.forSelection, n.forHidden, n.forCell, n.forEnrichment = grn(0), grn(0), grn(0), grn(0)
	n.encoder, n.decoder, n.afterLSTM = nn.NewLSTM(p, w, w, 1), nn.NewLSTM(p, w, w, 1), nn.NewGLU(p, 1, w, w)
	n.enrichment = grn(w)
	n.attention = nn.NewAttention(p, nn.AttentionShape{Width: w, Heads: s.Heads, Causal: true, Shared: true})
	n.afterAttention, n.feedForward, n.afterFeedForward = nn.NewGLU(p, 1, w, w), grn(0), nn.NewGLU(p, 1, w, w)
	n.head = nn.NewDense(p, 1, w, len(Quantiles))
	return n
}

// start returns the weights that training begins with. Those of the head, which
// come last, are 0, so that the first forecasts are the windows' bases.
func (n *network) start(seed uint64) []float32 {
	values := n.params.Initial(seed)
	clear(values[len(values)-(n.Width+1)*len(Quantiles):])
	return values
}

// A batch holds some windows, step after step.
type batch struct{ static, past, future, base, target *nn.Tensor }

func (n *network) read(t *nn.Tape, source Source, windows []int32) batch {
	size := len(windows)
	b := batch{
		t.Input(size, len(n.Static)), t.Input(size*n.Lookback, len(n.Past)), t.Input(size*n.Horizon, len(n.Future)),
		t.Input(size*n.Horizon, len(Quantiles)), t.Input(size*n.Horizon, 1),
	}
	for i, id := range windows {
		own := func(x *nn.Tensor) []float32 { return x.Data[i*len(x.Data)/size : (i+1)*len(x.Data)/size] }
		source(id, Window{own(b.static), own(b.past), own(b.future), own(b.base), own(b.target)})
	}
	if size == 1 {
		return b
	}
	byStep := func(x *nn.Tensor) *nn.Tensor {
		steps := x.Rows / size
		return t.Gather(x, x.Rows, func(row int) int { return row%size*steps + row/size })
	}
	return batch{b.static, byStep(b.past), byStep(b.future), byStep(b.base), byStep(b.target)}
}

// An answer is the quantiles of a batch, Horizon·size × 3 and not yet sorted, and
// the weights of selection and attention behind them.
type answer struct{ quantiles, static, past, future, attention *nn.Tensor }

// forward asks attention only about the steps ahead, since no others are forecast.
func (n *network) forward(t *nn.Tape, b batch) (a answer) {
	size := b.static.Rows
	last := func(x *nn.Tensor, steps int) *nn.Tensor { return t.Slice(x, x.Rows-steps*size, x.Rows) }

	var static, past, future *nn.Tensor
	static, a.static = n.static.Forward(t, b.static, nil)
	context := n.forSelection.Forward(t, static, nil)
	past, a.past = n.past.Forward(t, b.past, context)
	future, a.future = n.future.Forward(t, b.future, context)

	start := nn.State{Hidden: n.forHidden.Forward(t, static, nil), Cell: n.forCell.Forward(t, static, nil)}
	encoded := n.encoder.Forward(t, past, size, start)
	decoded := n.decoder.Forward(t, future, size, nn.State{Hidden: last(encoded.Hidden, 1), Cell: last(encoded.Cell, 1)})
	local := n.afterLSTM.Forward(t, t.Stack(encoded.Hidden, decoded.Hidden), t.Stack(past, future))

	enriched := n.enrichment.Forward(t, local, n.forEnrichment.Forward(t, static, nil))
	ahead := last(enriched, n.Horizon)
	read, attention := n.attention.Forward(t, ahead, n.attention.Remember(t, nn.Memory{}, enriched), size)
	fused := n.feedForward.Forward(t, n.afterAttention.Forward(t, read, ahead), nil)
	fused = n.afterFeedForward.Forward(t, fused, last(local, n.Horizon))

	a.quantiles, a.attention = t.Add(n.head.Forward(t, fused), b.base), attention
	return a
}
