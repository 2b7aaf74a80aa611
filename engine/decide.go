package engine

import (
	"slices"
	"sync"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/feature"
	"github.com/metagate/metagate/engine/forest"
	"github.com/metagate/metagate/engine/importance"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/score"
)

// A Decision is a gate's answer to an order.
type Decision struct {
	Reason pb.Reason
	// Primary is the primary model's side, or 0.
	Primary int32
	// PrimaryProbability is that of a rising trend, and MetaProbability that the
	// trade pays; the latter is 0 when there is no trade.
	PrimaryProbability, MetaProbability float32
	// Sigma is the deviation of one bar's return, which sets the barriers.
	Sigma float32
}

// Approved reports whether the order may go out.
func (d Decision) Approved() bool { return d.Reason == pb.Reason_REASON_ABOVE_THRESHOLD }

// Signal is the side to trade, or 0.
func (d Decision) Signal() int32 { return d.Primary * int32(bit(d.Approved())) }

// A gate is one fit: all that turns bars into decisions. It is immutable.
type gate struct {
	*inputs
	exits   exits
	clock   bars.Clock
	hidden  *feature.Regimes
	markets map[string]*feature.Market
	// first is the primary model, or nil for the user's own strategy.
	first   learn.Model
	scaler  scaler
	meta    judge
	sources sources
	// watched is how the rows were spread in training.
	watched []Input
}

// A judge turns the meta-model's inputs into a probability, and that into a verdict
// on the trade.
type judge struct {
	model       learn.Model
	calibration score.Calibration
	threshold   float64
}

func (j *judge) predict(p, x []float32) {
	j.model.Predict(p, x)
	for i := range p {
		p[i] = j.calibration.Probability(score.Logit(p[i]))
	}
}

// known returns the name by which the gate would know a symbol. One that was trained
// on the unnamed symbol alone answers for any.
func (g *gate) known(symbol string) string {
	if len(g.markets) == 1 && g.markets[""] != nil {
		return ""
	}
	return symbol
}

// market returns what the gate knows of a symbol, or nil.
func (g *gate) market(symbol string) *feature.Market { return g.markets[g.known(symbol)] }

// chunk is how many orders go through the stages together.
const chunk = 512

// A workspace holds the stages of a chunk of decisions, for callers to read after.
type workspace struct {
	rows, primaryX, narrowX, metaX, p []float32
	votes                             []forest.Vote
	bars                              []int32
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func resize[T any](s *[]T, n int) []T {
	*s = slices.Grow((*s)[:0], n)[:n]
	return *s
}

// Decide writes to out a gate's decision on each order: the one that Predict gives,
// and that Filter gives in time, without their messages or their checks of the bars.
//
// The bars have passed their Check, and the orders are in order of bar. Columns in
// extra are read at each order's Row, and take the place of the bars' columns of
// the same name. Once warm, Decide does not allocate. A gate with sources needs their
// columns too, so it is asked through Filter and Predict.
func (m *Model) Decide(out []Decision, s *bars.Series, orders []Order, extra []bars.Column) error {
	g, err := m.asGate()
	if err != nil {
		return err
	}
	if err := g.admit(s, orders, extra); err != nil {
		return err
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	for lo := 0; lo < len(orders); lo += chunk {
		hi := min(lo+chunk, len(orders))
		g.decide(w, out[lo:hi], s, orders[lo:hi], extra, g.meta.threshold)
	}
	return nil
}

// admit reports whether the gate has what it needs to decide the orders.
func (g *gate) admit(s *bars.Series, orders []Order, extra []bars.Column) error {
	if len(orders) > 0 && int(orders[0].Bar) < g.set.Lookback()-1 {
		return invalid("%s: there are %d, and the model needs %d", where(s), orders[0].Bar+1, g.set.Lookback())
	}
	return g.check(s, extra)
}

// decide is the one way from bars to decisions: walk-forward scoring, Predict, Filter
// and Decide each check their own input, and then call it with a chunk of orders at
// most. A decision depends only on the gate, the threshold, the order, and the lookback
// that ends at its bar.
func (g *gate) decide(w *workspace, out []Decision, s *bars.Series, orders []Order, extra []bars.Column, threshold float64) {
	market := g.market(s.Symbol)
	if market == nil {
		w.rows = w.rows[:0]
		for i := range out {
			out[i] = Decision{Reason: pb.Reason_REASON_UNKNOWN_SYMBOL}
		}
		return
	}
	g.fill(resize(&w.rows, len(orders)*g.width()), s, market, orders, extra)
	g.decideRows(w, out, threshold)
}

// decideRows decides from the workspace's rows alone.
func (g *gate) decideRows(w *workspace, out []Decision, threshold float64) {
	n, width := len(out), g.width()
	votes := resize(&w.votes, n)
	if g.first == nil {
		for i := range votes {
			votes[i] = ownVote(w.rows[i*width+g.side])
		}
	} else {
		w.primaryX = w.primaryX[:0]
		for row := range slices.Chunk(w.rows, width) {
			w.primaryX = appendAt(w.primaryX, row, g.primary)
		}
		w.vote(votes, g.first, w.primaryX)
	}

	w.metaX = w.metaX[:0]
	for i, vote := range votes {
		row := w.rows[i*width:][:width]
		out[i] = Decision{Primary: g.sideOf(row, vote), PrimaryProbability: vote.Probability, Sigma: row[g.sigma]}
		w.metaX = g.appendMeta(w.metaX, row, out[i].Primary, vote)
	}
	g.scaler.apply(w.metaX)
	g.meta.predict(resize(&w.p, n), w.metaX)

	for i := range out {
		d, row := &out[i], w.rows[i*width:][:width]
		if d.Primary != 0 {
			d.MetaProbability = w.p[i]
		}
		switch asked := int32(row[g.side]); {
		case row[g.unfamiliar] != 0:
			d.Reason = pb.Reason_REASON_UNFAMILIAR_MARKET
		case g.MaxSilence > 0 && row[g.silence] > float32(g.MaxSilence):
			d.Reason = pb.Reason_REASON_STALE_NEWS
		case d.Primary == 0:
			d.Reason = pb.Reason_REASON_NO_PRIMARY_SIGNAL
		case asked != 0 && asked != d.Primary:
			d.Reason = pb.Reason_REASON_OPPOSES_PRIMARY
		case g.holding(row) == 0:
			d.Reason = pb.Reason_REASON_SESSION_CLOSING
		case float64(d.MetaProbability) > threshold:
			d.Reason = pb.Reason_REASON_ABOVE_THRESHOLD
		default:
			d.Reason = pb.Reason_REASON_BELOW_THRESHOLD
		}
	}
}

// sideOf returns the side that a vote takes. With no volatility there are no
// barriers, and so no trade.
func (in *inputs) sideOf(row []float32, vote forest.Vote) int32 {
	return sign(vote.Probability-0.5) * int32(bit(row[in.sigma] > 0))
}

// holding returns the most bars for which a row's trade is held.
func (g *gate) holding(row []float32) int {
	if g.exits.flatAtClose {
		return g.exits.holding(int(row[g.sessionLeft]))
	}
	return g.exits.MaxHolding
}

func ownVote(side float32) forest.Vote { return forest.Vote{Probability: (side + 1) / 2} }

// vote asks a primary model about the rows in x. Only a forest says more than a probability.
func (w *workspace) vote(votes []forest.Vote, model learn.Model, x []float32) {
	switch m := model.(type) {
	case *importance.Selected:
		w.narrowX = m.Narrow(w.narrowX[:0], x)
		w.vote(votes, m.Inner(), w.narrowX)
	case *forest.Forest:
		m.Votes(votes, x)
	default:
		m.Predict(resize(&w.p, len(votes)), x)
		for i, p := range w.p {
			votes[i] = forest.Vote{Probability: p}
		}
	}
}
