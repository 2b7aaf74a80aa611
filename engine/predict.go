package engine

import (
	"context"
	"math"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
)

// predict decides every bar that has a full lookback, or every trade on one.
func (g *gate) predict(ctx context.Context, m *Model, data *pb.Dataset) (*pb.PredictResponse, error) {
	h, err := newHistory(m.spec, data, g.clock.Interval)
	if err != nil {
		return nil, err
	}
	lookback, longest := g.set.Lookback(), h.longest()
	if err := g.checkWindow(&longest.Series, longest.Time); err != nil {
		return nil, err
	}
	if !h.any(func(s *symbol) bool { return g.market(s.Symbol) != nil }) {
		return nil, invalid("%s: the model was trained on other symbols: %s", where(&longest.Series), some(each(m.profile.GetContract().GetSymbols(), quote)))
	}
	if g.first == nil && h.trades == nil {
		if err := h.needSides(); err != nil {
			return nil, err
		}
	}
	if err := g.sources.attach(ctx, m.spec, h, data, g.known); err != nil {
		return nil, err
	}
	orders, decisions := make([][]Order, len(h.symbols)), make([][]Decision, len(h.symbols))
	plans := make([]*pb.Plans, len(h.symbols))
	for i := range h.symbols {
		s := &h.symbols[i]
		if orders[i] = s.ordersIn(lookback-1, math.MaxInt); len(orders[i]) == 0 {
			continue
		}
		if err := g.checkWindow(&s.Series, s.Time); err != nil {
			return nil, err
		}
		if err := g.check(&s.Series, h.columns); err != nil {
			return nil, err
		}
		decisions[i], plans[i] = make([]Decision, len(orders[i])), g.newPlans(len(orders[i]))
	}
	err = inChunks(ctx, orders, func(i, lo, hi int) {
		w := workspaces.Get().(*workspace)
		defer workspaces.Put(w)
		g.decide(w, decisions[i][lo:hi], &h.symbols[i].Series, orders[i][lo:hi], h.columns, g.meta.threshold)
		if plans[i] != nil {
			putPlans(plans[i], lo, g.plan(m.spec, w))
		}
	})
	if err != nil {
		return nil, err
	}

	result := &pb.GatePredictions{UnmatchedTrades: h.unmatched(lookback)}
	trainedTo := m.profile.GetData().GetEndTime().AsTime().UnixNano()
	for i, all := range decisions {
		s := &h.symbols[i]
		result.Decisions = append(result.Decisions, &pb.Decisions{
			Symbol: s.Symbol, TradeId: h.tradeIDs(orders[i]), Plans: plans[i],
			Time:               each(orders[i], func(o *Order) int64 { return s.Time[o.Bar] }),
			InSample:           each(orders[i], func(o *Order) bool { return s.Time[o.Bar] <= trainedTo }),
			PrimarySignal:      each(all, func(d *Decision) int32 { return d.Primary }),
			PrimaryProbability: each(all, func(d *Decision) float64 { return float64(d.PrimaryProbability) }),
			MetaProbability:    each(all, func(d *Decision) float64 { return float64(d.MetaProbability) }),
			Signal:             each(all, (*Decision).Signal),
			Reason:             each(all, func(d *Decision) pb.Reason { return d.Reason }),
		})
	}
	return &pb.PredictResponse{Result: &pb.PredictResponse_Gate{Gate: result}}, nil
}

// checkWindow reports whether there are enough bars, and whether those at the given
// times are of the gate's interval.
func (g *gate) checkWindow(s *bars.Series, times []int64) error {
	if s.Len() < g.set.Lookback() {
		return invalid("%s: there are %d, and the model needs %d", where(s), s.Len(), g.set.Lookback())
	}
	if bars.HasInterval(times, g.clock.Interval) {
		return nil
	}
	spacings := bars.Spacings{}
	spacings.Add(times)
	hint := ""
	if spacings.Commonest() < g.clock.Interval/time.Duration(999) {
		hint = " (times are in nanoseconds)"
	}
	return invalid("%s: they are %v apart%s, and the model needs bars of %v", where(s), spacings.Commonest(), hint, g.clock.Interval)
}
