package engine

import (
	"context"
	"slices"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// A window is a stretch of the history, and a gate that was fitted to what came
// before it.
type window struct {
	number     int
	start, end int64 // it holds the bars from start up to, but not including, end
	*fitted
	// skipped is why there is no gate: the history before it could teach nothing.
	skipped       error
	opportunities []opportunity
}

// An opportunity is a trade that the primary model proposed in a window, and that
// has ended.
type opportunity struct {
	Order
	Decision
	outcome
	time   int64
	symbol int32
	// baselines has a bit for each baseline that would have approved it.
	baselines uint16
	window    uint8 // an index
	regime    uint8
	// trend is the label that the primary model was aiming for, or 0 if there is none.
	trend int8
}

// score decides the window's orders as they would have been decided live, and looks
// up how their trades ended.
func (w *window) score(ctx context.Context, h *history) error {
	orders, all := make([][]Order, len(h.symbols)), make([][]opportunity, len(h.symbols))
	for i := range h.symbols {
		if s := &h.symbols[i]; w.markets[s.Symbol] != nil {
			orders[i] = s.ordersIn(max(s.barAt(w.start), w.set.Lookback()-1), s.barAt(w.end))
			all[i] = make([]opportunity, len(orders[i]))
		}
	}
	err := inChunks(ctx, orders, func(symbol, lo, hi int) { w.scoreChunk(h, symbol, orders[symbol][lo:hi], all[symbol][lo:hi]) })
	if err != nil {
		return err
	}
	ended := slices.DeleteFunc(slices.Concat(all...), func(o opportunity) bool { return !o.ended() })
	order := inTimeOrder(each(ended, func(o *opportunity) int64 { return o.time }))
	w.opportunities = each(order, func(i *int32) opportunity { return ended[*i] })
	return nil
}

func (w *window) scoreChunk(h *history, symbol int, orders []Order, out []opportunity) {
	s, decisions := &h.symbols[symbol], make([]Decision, len(orders))
	space := workspaces.Get().(*workspace)
	defer workspaces.Put(space)
	w.decide(space, decisions, &s.Series, orders, h.columns, w.meta.threshold)

	signals := each(decisions, func(d *Decision) signal { return signal{d.Primary, d.Sigma} })
	outcomes := w.exits.outcomes(h, s, w.costs[s.Symbol], orders, signals)
	for i, o := range orders {
		out[i] = opportunity{
			Order: o, Decision: decisions[i], outcome: outcomes[i], time: s.Time[o.Bar], symbol: int32(symbol),
			window: uint8(w.number - 1), regime: w.regime(space.rows[i*w.width():]),
		}
	}
	for b, baseline := range w.baselines {
		baseline.predict(space.p, space.metaX)
		for i, p := range space.p {
			judged := out[i].Approved() || out[i].Reason == pb.Reason_REASON_BELOW_THRESHOLD
			out[i].baselines |= uint16(bit(judged && float64(p) > baseline.threshold)) << b
		}
	}
	if w.contest != nil {
		w.scorePlans(space, s, int(orders[0].Bar))
	}
	if w.first != nil {
		scan, first := trendOf(w.spec), int(orders[0].Bar)
		t, _ := scan.Forward(s.Close[first:min(s.Len(), first+len(orders)+scan.MaxHorizon)])
		for i := range t {
			out[i].trend = int8(sign(t[i]))
		}
	}
}
