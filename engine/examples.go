package engine

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/label"
)

// maxExamples bounds the orders that one fit learns from, given the earlier bars that
// their rows carry. A longer history is thinned evenly, which loses little, since
// neighbouring labels overlap.
func maxExamples(earlier int) int64 { return 1 << 20 / int64(1+2*earlier) }

// examples are the orders that a fit learns from, with their rows. Example i is the
// i-th when the symbols' orders are laid end to end.
type examples struct {
	*history
	orders [][]Order // by symbol
	starts []int     // the first example of each symbol, and then their number
	rows   []float32
	width  int
	times  []int64 // of each example's bar
	byTime []int32 // the examples, earliest first
}

func (g *gate) examples(ctx context.Context, h *history) (*examples, error) {
	ex := &examples{history: h, starts: []int{0}, width: g.width()}
	total := 0
	for i := range h.symbols {
		orders := h.symbols[i].ordersIn(g.set.Lookback()-1, math.MaxInt)
		if g.votes == 0 {
			orders = slices.DeleteFunc(slices.Clone(orders), func(o Order) bool { return o.Side == 0 })
		}
		ex.orders, total = append(ex.orders, orders), total+len(orders)
	}
	for i, orders := range ex.orders {
		if limit := maxExamples(g.past.bars); int64(total) > limit {
			ex.orders[i] = thin(orders, max(2, int(int64(len(orders))*limit/int64(total))))
		}
		for _, o := range ex.orders[i] {
			ex.times = append(ex.times, h.symbols[i].Time[o.Bar])
		}
		ex.starts = append(ex.starts, len(ex.times))
	}
	ex.byTime = inTimeOrder(ex.times)
	ex.rows = make([]float32, len(ex.times)*ex.width)
	return ex, inChunks(ctx, ex.orders, func(i, lo, hi int) {
		s := &h.symbols[i].Series
		g.fill(ex.rows[(ex.starts[i]+lo)*ex.width:], s, g.market(s.Symbol), ex.orders[i][lo:hi], h.columns)
	})
}

func (ex *examples) len() int              { return len(ex.times) }
func (ex *examples) row(i int32) []float32 { return ex.rows[int(i)*ex.width:][:ex.width] }

// inChunks calls do on orders lo to hi-1 of each symbol, a chunk at a time, in parallel.
func inChunks(ctx context.Context, orders [][]Order, do func(symbol, lo, hi int)) error {
	var chunks [][3]int
	for symbol, list := range orders {
		for lo := 0; lo < len(list); lo += chunk {
			chunks = append(chunks, [3]int{symbol, lo, min(lo+chunk, len(list))})
		}
	}
	return parallel.Each(ctx, len(chunks), func(i int) error {
		do(chunks[i][0], chunks[i][1], chunks[i][2])
		return nil
	})
}

// inTimeOrder returns the indexes of the times, earliest first, and in their own order on a tie.
func inTimeOrder(times []int64) []int32 {
	type item struct {
		time  int64
		index int32
	}
	items := make([]item, len(times))
	for i, t := range times {
		items[i] = item{t, int32(i)}
	}
	slices.SortFunc(items, func(a, b item) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return cmp.Compare(a.index, b.index)
	})
	return each(items, func(it *item) int32 { return it.index })
}

// A target is what a model should learn of an example. One with no weight has no label.
type target struct {
	class  uint8
	weight float32
	// known is the time of the last bar that the label may read.
	known int64
}

// trendTargets labels each example by the trend that follows it. Flat windows and
// the last bars have no label.
func (ex *examples) trendTargets(scan label.Trend) []target {
	targets := make([]target, ex.len())
	for i, orders := range ex.orders {
		s, mine := &ex.symbols[i], targets[ex.starts[i]:ex.starts[i+1]]
		t, horizon := scan.Forward(s.Close)
		weigh(mine, func(j int) (first, last int32, labelled bool) {
			bar := int(orders[j].Bar)
			mine[j].known = s.Time[min(bar+scan.MaxHorizon, s.Len()-1)]
			if bar >= len(t) || t[bar] == 0 {
				return 0, 0, false
			}
			mine[j].class = bit(t[bar] > 0)
			return int32(bar), int32(bar) + horizon[bar], true
		})
	}
	return targets
}

// outcomes returns how each example's trade ends.
func (ex *examples) outcomes(e exits, costs map[string]cost, signals []signal) (all []outcome) {
	for i, orders := range ex.orders {
		s := &ex.symbols[i]
		all = append(all, e.outcomes(ex.history, s, costs[s.Symbol], orders, signals[ex.starts[i]:ex.starts[i+1]])...)
	}
	return all
}

// metaTargets labels each example by whether its trade paid. A trade also weighs by
// how much it won or lost, in units of σ: one that barely broke even says little.
func (ex *examples) metaTargets(outcomes []outcome, signals []signal) []target {
	targets := make([]target, ex.len())
	for i := range ex.orders {
		mine, ended := targets[ex.starts[i]:ex.starts[i+1]], outcomes[ex.starts[i]:]
		weigh(mine, func(j int) (first, last int32, labelled bool) {
			o := &ended[j]
			mine[j].class, mine[j].known = bit(o.paid()), o.known
			return min(o.entry+1, o.exit), o.exit, o.ended()
		})
	}
	sizes, sum, ended := make([]float64, len(targets)), 0.0, 0.0
	for i := range outcomes {
		if outcomes[i].ended() {
			sizes[i] = math.Abs(outcomes[i].net) / float64(signals[i].sigma)
			sum, ended = sum+sizes[i], ended+1
		}
	}
	for i, size := range sizes {
		if sum > 0 {
			targets[i].weight *= float32(min(max(size*ended/sum, 0.01), 4))
		}
	}
	return targets
}

// weigh gives one symbol's labelled targets their uniqueness as a weight, given
// the bars that each covers.
func weigh(targets []target, covers func(i int) (first, last int32, labelled bool)) {
	labelled := make([]int32, 0, len(targets))
	firsts, lasts := make([]int32, 0, len(targets)), make([]int32, 0, len(targets))
	for i := range targets {
		if first, last, ok := covers(i); ok {
			labelled, firsts, lasts = append(labelled, int32(i)), append(firsts, first), append(lasts, last)
		}
	}
	for j, weight := range label.Uniqueness(firsts, lasts) {
		targets[labelled[j]].weight = weight
	}
}
