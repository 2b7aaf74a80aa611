package transformer

import "github.com/metagate/metagate/engine/nn"

const (
	classes  = 3       // a position's class is its distance from Short
	start    = classes // the token before a plan's first step
	hideRate = 1.0 / 32
)

type network struct {
	Shape
	static []int // the levels of the static columns

	params    nn.Params
	positions nn.Positions
	bar       nn.Dense
	embedding *nn.Embedding // of the static columns, if there are any
	context   nn.Dense      // joins their embeddings
	tokens    *nn.Param
	encoder   []encoderLayer
	decoder   []decoderLayer
	head      nn.Dense
}

type encoderLayer struct {
	self attention
	feed feedForward
}

type decoderLayer struct {
	self, cross attention
	feed        feedForward
}

func newNetwork(s Shape, static []int) *network {
	net := &network{Shape: s, static: static, positions: nn.NewPositions(max(s.Bars, s.Steps), s.Width)}
	p := &net.params
	net.bar = nn.NewDense(p, 1, s.Features, s.Width)
	if len(static) > 0 {
		net.embedding, net.context = nn.NewEmbedding(p, static, s.Width, hideRate), nn.NewDense(p, 1, len(static)*s.Width, s.Width)
	}
	net.tokens = p.New(start+1, s.Width, nn.Uniform(1))
	for range s.Layers {
		net.encoder = append(net.encoder, encoderLayer{newAttention(p, s, false), newFeedForward(p, s.Width)})
		net.decoder = append(net.decoder, decoderLayer{newAttention(p, s, true), newAttention(p, s, false), newFeedForward(p, s.Width)})
	}
	net.head = nn.NewDense(p, 1, s.Width, classes)
	return net
}

// attention is LayerNorm(x + what x reads from a memory).
type attention struct {
	*nn.Attention
	norm nn.LayerNorm
}

func newAttention(p *nn.Params, s Shape, causal bool) attention {
	return attention{nn.NewAttention(p, nn.AttentionShape{Width: s.Width, Heads: s.Heads, Causal: causal}), nn.NewLayerNorm(p, 1, s.Width)}
}

func (a attention) forward(t *nn.Tape, x *nn.Tensor, m nn.Memory, batch int) *nn.Tensor {
	read, _ := a.Forward(t, x, m, batch)
	return a.norm.Forward(t, t.Add(x, read))
}

// feedForward is LayerNorm(x + out(ELU(in(x)))), twice as wide in the middle.
type feedForward struct {
	in, out nn.Dense
	norm    nn.LayerNorm
}

func newFeedForward(p *nn.Params, width int) feedForward {
	return feedForward{nn.NewDense(p, 1, width, 2*width), nn.NewDense(p, 1, 2*width, width), nn.NewLayerNorm(p, 1, width)}
}

func (f feedForward) forward(t *nn.Tape, x *nn.Tensor) *nn.Tensor {
	return f.norm.Forward(t, t.Add(x, f.out.Forward(t, t.ELU(f.in.Forward(t, x)))))
}

// A cache holds each decoder layer's keys and values for a batch: those of the
// encoded bars, and those of the steps decoded so far.
type cache struct {
	batch, decoded int
	bars, steps    [MaxLayers]nn.Memory
}

// encode reads a batch of windows. bars is Bars·batch × Features, and static is
// batch × the static columns.
func (net *network) encode(t *nn.Tape, bars, static *nn.Tensor) cache {
	c := cache{batch: static.Rows}
	x := net.positions.Forward(t, net.bar.Forward(t, bars), c.batch, 0)
	if net.embedding != nil {
		context := net.context.Forward(t, net.embedding.Forward(t, static))
		x = t.Add(x, t.Gather(context, x.Rows, func(at int) int { return at % c.batch }))
	}
	for _, l := range net.encoder {
		x = l.feed.forward(t, l.self.forward(t, x, l.self.Remember(t, nn.Memory{}, x), c.batch))
	}
	for i, l := range net.decoder {
		c.bars[i] = l.cross.Remember(t, nn.Memory{}, x)
	}
	return c
}

// decode returns the logits of that many more steps, steps·batch × classes. It
// asks position for the step before each, by the index step·batch + row.
func (net *network) decode(t *nn.Tape, c *cache, steps int, position func(at int) Position) *nn.Tensor {
	x := t.Gather(t.Use(net.tokens), steps*c.batch, func(at int) int {
		if before := at + (c.decoded-1)*c.batch; before >= 0 {
			return int(position(before) - Short)
		}
		return start
	})
	x = net.positions.Forward(t, x, c.batch, c.decoded)
	for i, l := range net.decoder {
		c.steps[i] = l.self.Remember(t, c.steps[i], x)
		x = l.feed.forward(t, l.cross.forward(t, l.self.forward(t, x, c.steps[i], c.batch), c.bars[i], c.batch))
	}
	c.decoded += steps
	return net.head.Forward(t, x)
}
