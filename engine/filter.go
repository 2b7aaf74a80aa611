package engine

import (
	"cmp"
	"context"
	"math"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/engine/vsn"
)

// Filter judges an order that adds risk, at the close of the request's last bar.
// Now is the order's time if it has none. The response names no model or version.
//
// Filter appends to features the values that the decision was made from, one for
// each of Inputs, unless the symbol is unknown. Replay takes them.
func (m *Model) Filter(req *pb.FilterRequest, now time.Time, features []float32) (*pb.FilterResponse, []float32, error) {
	g, err := m.asGate()
	if err != nil {
		return nil, features, err
	}
	s := seriesOf(req.GetBars())
	s.Symbol = cmp.Or(req.GetSymbol(), s.Symbol)
	order, extra, err := g.orderOf(req, &s)
	if err != nil {
		return nil, features, err
	}
	threshold := *cmp.Or(req.Threshold, &g.meta.threshold)
	if req.GetTime() != nil {
		now = req.GetTime().AsTime()
	}

	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	var decision [1]Decision
	g.decide(w, decision[:], &s, []Order{order}, extra, threshold)
	d := decision[0]
	if reason := m.untimely(g.clock, s.Time[order.Bar], now); reason != 0 && len(w.rows) > 0 {
		d.Reason = reason
	}

	response := m.respond(d, threshold)
	response.OrderId = req.GetOrderId()
	if d.Primary != 0 && !g.GivenOutcomes {
		response.ProfitPrice, response.StopPrice = g.exits.Levels(s.Close[order.Bar], float64(d.Sigma), int(d.Primary))
		response.MaxHolding = int32(g.holding(w.rows))
	}
	if req.GetExplain() && len(w.rows) > 0 {
		response.PrimaryInputs, response.MetaInputs = g.explain(w, d.Primary)
	}
	return response, append(features, w.rows...), nil
}

// orderOf checks a request, and returns its order with the columns that come with it.
func (g *gate) orderOf(req *pb.FilterRequest, s *bars.Series) (order Order, extra []bars.Column, err error) {
	switch named := req.GetBars().GetSymbol(); {
	case named != "" && named != s.Symbol:
		return order, nil, invalid("symbol is %q, and the bars are of %q", s.Symbol, named)
	case req.GetSide() < -1 || req.GetSide() > 1:
		return order, nil, invalid("side is %d; it must be 1, -1 or 0", req.GetSide())
	case !(req.GetThreshold() >= 0 && req.GetThreshold() <= 1):
		return order, nil, invalid("threshold is %v; it must be from 0 to 1", req.GetThreshold())
	case req.GetTime() != nil && !req.GetTime().IsValid():
		return order, nil, invalid("time: %w", req.GetTime().CheckValid())
	}
	if err := checkSeries(s, !g.exits.Difference); err != nil {
		return order, nil, err
	}
	if err := g.checkWindow(s, s.Time[max(0, s.Len()-g.set.Lookback()):]); err != nil {
		return order, nil, err
	}
	order = Order{Bar: int32(s.Len() - 1), Side: req.GetSide()}
	if g.first == nil && order.Side == 0 {
		if len(s.Side) == 0 {
			return order, nil, invalid("the primary is your own strategy, so the order needs a side, or the bars a side column")
		}
		order.Side = s.Side[order.Bar]
	}
	for _, c := range g.Columns {
		if v, ok := req.GetFeatures()[c.Name]; ok {
			extra = append(extra, bars.Column{Name: c.Name, Numbers: []float64{v}})
		}
		if v, ok := req.GetCategories()[c.Name]; ok {
			extra = append(extra, bars.Column{Name: c.Name, Texts: []string{v}})
		}
	}
	if err := bars.CheckColumns(extra, 1); err != nil {
		return order, nil, invalid("features: %w", err)
	}
	derived, err := g.derive(s, s.Len()-1, req.GetHeadlines())
	if err != nil {
		return order, nil, err
	}
	extra = append(derived, extra...)
	return order, extra, g.check(s, extra)
}

// derive returns the columns of the gate's sources for one bar with a full lookback.
func (g *gate) derive(s *bars.Series, last int, headlines *pb.Headlines) ([]bars.Column, error) {
	if g.sources.lookback() == 0 {
		return nil, nil
	}
	if n := len(headlines.GetTime()); n > maxOrderHeadlines {
		return nil, invalid("headlines: there are %d, and the limit for an order is %d", n, maxOrderHeadlines)
	}
	window := s.Slice(last+1-g.set.Lookback(), last+1)
	window.Symbol = g.known(window.Symbol)
	news, err := g.sources.read(headlines, g.clock, s.Time[max(0, last-NewsBars)], s.Time[last])
	if err != nil {
		return nil, err
	}
	return g.sources.derive(context.Background(), &window, window.Len()-1, news)
}

// untimely returns why an order at that time cannot rest on the bar that starts at
// last, or 0 if it can.
func (m *Model) untimely(clock bars.Clock, last int64, now time.Time) pb.Reason {
	closes := clock.Close(last)
	earliest := closes
	if !clock.Intraday() && clock.Session == nil {
		earliest = last // nobody has said when in its day such a bar closes
	}
	switch {
	case now.Before(time.Unix(0, earliest)):
		return pb.Reason_REASON_BAR_NOT_CLOSED
	case now.After(time.Unix(0, math.MaxInt64)) || clock.Exceeds(closes, now.UnixNano(), m.spec.GetMaxBarAge().AsDuration()):
		return pb.Reason_REASON_STALE_BARS
	}
	return 0
}

func (m *Model) respond(d Decision, threshold float64) *pb.FilterResponse {
	r := &pb.FilterResponse{
		Approved: d.Approved(), Reason: d.Reason, Signal: d.Signal(), PrimarySignal: d.Primary, Threshold: threshold,
		PrimaryProbability: float64(d.PrimaryProbability), MetaProbability: float64(d.MetaProbability), Verdict: m.profile.GetVerdict(),
	}
	if d.Approved() {
		// The Kelly fraction of a bet that breaks even at the threshold.
		r.Size = (r.GetMetaProbability() - threshold) / (1 - threshold)
	}
	return r
}

// explain returns the inputs of the one decision in a workspace.
func (g *gate) explain(w *workspace, side int32) (primary, meta []*pb.Input) {
	for _, at := range g.primary {
		primary = append(primary, &pb.Input{Name: g.names[at], Value: float64(w.rows[at])})
	}
	values, weights := g.appendMeta(nil, w.rows, side, w.votes[0]), make([]float32, len(w.metaX))
	if net, ok := g.meta.model.(*vsn.Model); ok {
		net.Selection(weights, w.metaX)
	}
	for j, name := range g.metaNames() {
		meta = append(meta, &pb.Input{Name: name, Value: float64(values[j]), SelectionWeight: float64(weights[j])})
	}
	return primary, meta
}

// Replay decides again from the features that Filter gave. It knows nothing of the
// bars, so its response has no prices, and no refusal for their time.
func (m *Model) Replay(features []float32, threshold float64) (*pb.FilterResponse, error) {
	g, err := m.asGate()
	if err != nil {
		return nil, err
	}
	if len(features) != g.width() {
		return nil, invalid("there are %d features, and the model has %d", len(features), g.width())
	}
	var decision [1]Decision
	g.decideRows(&workspace{rows: features}, decision[:], threshold)
	return m.respond(decision[0], threshold), nil
}
