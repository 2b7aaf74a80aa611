package sentiment

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/nn"
)

// bundleSize is how many texts pass through the network side by side.
const bundleSize = 16

// A network reads a text's vectors with an LSTM, and scores the mean of its states.
// Each common word's vector gets a learned correction, since pre-training puts "rose"
// and "fell" close together.
type network struct {
	lexicon     *lexicon
	width       int
	params      nn.Params
	corrections *nn.Param
	memory      nn.LSTM
	head        nn.Dense
	weights     *nn.Weights
}

func newNetwork(l *lexicon, width int) *network {
	n := &network{lexicon: l, width: width}
	n.corrections = n.params.New(l.common, l.Dimensions, nn.Constant(0))
	n.memory, n.head = nn.NewLSTM(&n.params, l.Dimensions, width, 0), nn.NewDense(&n.params, 1, width, Classes)
	return n
}

// forward returns texts × Classes logits. Row s·texts+i of a sequence is step s of text i.
func (n *network) forward(t *nn.Tape, texts []text) *nn.Tensor {
	const dropout, gain = 0.3, 4 // the gain makes up for how little one word moves a mean
	batch, steps := len(texts), 1
	for _, text := range texts {
		steps = max(steps, len(text.ids))
	}
	id := func(row int) int32 {
		if ids := texts[row%batch].ids; row/batch < len(ids) {
			return ids[row/batch]
		}
		return unknown
	}
	x := t.Input(steps*batch, n.lexicon.Dimensions)
	for row := range x.Rows {
		copy(x.Data[row*x.Cols:], n.lexicon.vector(id(row)))
	}
	x = t.Add(t.Gather(t.Use(n.corrections), x.Rows, func(row int) int { return int(n.lexicon.own(id(row))) }), x)
	states := n.memory.Forward(t, t.Dropout(x, dropout), batch, nn.State{}).Hidden

	var mean *nn.Tensor
	for step := range steps {
		shares := t.Input(batch, 1)
		for i, text := range texts {
			shares.Data[i] = float32(indicator(step < len(text.ids))) * gain / float32(max(1, len(text.ids)))
		}
		if part := t.Mix(shares, t.Slice(states, step*batch, (step+1)*batch)); step == 0 {
			mean = part
		} else {
			mean = t.Add(mean, part)
		}
	}
	return n.head.Forward(t, t.Dropout(mean, dropout))
}

func fitLSTM(ctx context.Context, l *lesson) (_ scorer, err error) {
	// The task's rows are bundles of texts of like length, which need little padding.
	var bundles [][]text
	bundle := func(texts []text) (rows []int32) {
		for part := range slices.Chunk(texts, bundleSize) {
			rows, bundles = append(rows, int32(len(bundles))), append(bundles, part)
		}
		return rows
	}
	byLength := func(a, b text) int { return len(a.ids) - len(b.ids) }
	train, heldOut := slices.Clone(l.train), slices.SortedFunc(slices.Values(l.heldOut), byLength)
	n := newNetwork(l.lexicon, l.Width)
	task := nn.Task{Params: &n.params, PassRows: 1, Train: bundle(train), Validation: bundle(heldOut), Seed: l.Seed}
	// The bundles are views of train. Left as given, texts sorted by class would fill each with one class.
	task.Regroup = func(random *rand.Rand) {
		random.Shuffle(len(train), func(i, j int) { train[i], train[j] = train[j], train[i] })
		slices.SortFunc(train, byLength)
	}
	task.Loss = func(t *nn.Tape, rows []int32) (*nn.Tensor, float64) {
		texts := bundles[rows[0]]
		classes, ones := t.Input(len(texts), 1), t.Input(len(texts), 1)
		for i, text := range texts {
			classes.Data[i], ones.Data[i] = float32(text.class), 1
		}
		return t.CrossEntropy(n.forward(t, texts), classes, ones), float64(len(texts))
	}
	n.weights, l.losses, err = nn.Fit(ctx, task, nn.Options{Epochs: l.Epochs, Patience: 3, BatchSize: 4, LearningRate: 0.01, ClipNorm: 1, Average: 0.98})
	return n, err
}

var tapes = sync.Pool{New: func() any { return new(nn.Tape) }}

func (n *network) score(texts []text) []Scores {
	t := tapes.Get().(*nn.Tape)
	defer tapes.Put(t)
	t.Reset(n.weights)
	scores := make([]Scores, len(texts))
	for at, logit := range n.forward(t, texts).Data {
		scores[at/Classes][at%Classes] = float64(logit)
	}
	return scores
}

func (n *network) save(a archive.Archive) {
	archive.Put(a, "width", []uint16{uint16(n.width)})
	archive.Put(a, "weights", n.weights.Values())
}

func loadLSTM(a archive.Archive, l *lexicon) scorer {
	width := archive.GetN[uint16](a, "width", 1)
	if !a.Require(width != nil && width[0] >= 1 && width[0] <= maxWidth && l.Dimensions > 0, "width: it is out of range, or there are no vectors") {
		return nil
	}
	n := newNetwork(l, int(width[0]))
	if values := bounded[float32](a, "weights", n.params.Len()); a.Err() == nil {
		n.weights = n.params.Bind(values)
	}
	return n
}
