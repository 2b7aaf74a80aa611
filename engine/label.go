package engine

import (
	"context"
	"math"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/feature"
	"github.com/metagate/metagate/engine/internal/parallel"
	"github.com/metagate/metagate/engine/label"
)

// Label returns the trend and triple-barrier labels of every bar or, if trades
// are given, of every trade. They are the labels that Train learns from.
func Label(ctx context.Context, spec *pb.Spec, data *pb.Dataset) (*pb.LabelResponse, error) {
	spec, err := Resolve(spec)
	if err != nil {
		return nil, err
	}
	if spec.GetKind() != pb.Kind_KIND_GATE {
		return nil, invalid("spec: only a gate has labels, and kind is %v", spec.GetKind())
	}
	if spec.GetSources().GetVolatilityBarriers() {
		return nil, invalid("spec: Label uses no model, so it cannot follow sources.volatility_barriers")
	}
	h, err := newHistory(spec, data, 0)
	if err != nil {
		return nil, err
	}
	if err := checkTouches(spec, h); err != nil {
		return nil, err
	}
	sigma, err := feature.NewSet([]string{sigmaFeature}, int(spec.GetBarrier().GetVolatilitySpan()), nil)
	if err != nil {
		return nil, err
	}
	response := &pb.LabelResponse{Labels: make([]*pb.Labels, len(h.symbols)), UnmatchedTrades: h.unmatched(1)}
	return response, parallel.Each(ctx, len(h.symbols), func(i int) error {
		response.Labels[i] = labelSymbol(spec, h, &h.symbols[i], sigma)
		return nil
	})
}

// checkTouches reports whether the bars have the prices that touch the barriers.
func checkTouches(spec *pb.Spec, h *history) error {
	for i := range h.symbols {
		if s := &h.symbols[i]; spec.GetBarrier().GetHighLow() && (len(s.High) == 0 || len(s.Low) == 0) {
			return invalid("%s: barrier.high_low needs the columns high and low", where(&s.Series))
		}
	}
	return nil
}

func trendOf(spec *pb.Spec) label.Trend {
	return label.Trend{MinHorizon: int(spec.GetTrend().GetMinHorizon()), MaxHorizon: int(spec.GetTrend().GetMaxHorizon())}
}

func labelSymbol(spec *pb.Spec, h *history, s *symbol, volatility *feature.Set) *pb.Labels {
	n := len(s.orders)
	at, sigmas := each(s.orders, func(o *Order) int32 { return o.Bar }), make([]float32, n)
	early := len(s.ordersIn(0, volatility.Lookback()-1))
	for i := range early {
		sigmas[i] = float32(math.NaN())
	}
	market := &feature.Market{Clock: h.clock, Difference: inDifferences(spec)}
	parallel.Ranges(n-early, 16*chunk, func(lo, hi int) {
		volatility.Rows(sigmas[early+lo:], 1, &s.Series, market, at[early+lo:early+hi])
	})
	signals := make([]signal, n)
	for i, o := range s.orders {
		if signals[i] = (signal{o.Side, sigmas[i]}); h.trades == nil && len(s.Side) == 0 {
			signals[i].side = 1
		}
	}
	outcomes := exitsOf(spec, h.clock.Intraday()).outcomes(h, s, givenCost(spec), s.orders, signals)
	t, horizon := trendOf(spec).Forward(s.Close)

	l := &pb.Labels{
		Symbol: s.Symbol, TradeId: h.tradeIDs(s.orders), Time: make([]int64, n), Close: make([]float64, n),
		Trend: make([]int32, n), TValue: make([]float64, n), Horizon: make([]int32, n), Sigma: make([]float64, n),
		ExitReason: make([]pb.ExitReason, n), ExitTime: make([]int64, n), GrossReturn: make([]float64, n), MetaLabel: make([]int32, n),
	}
	for i, bar := range at {
		l.Time[i], l.Close[i], l.Sigma[i], l.TValue[i] = s.Time[bar], s.Close[bar], float64(sigmas[i]), math.NaN()
		if int(bar) < len(t) {
			l.Trend[i], l.TValue[i], l.Horizon[i] = sign(t[bar]), t[bar], horizon[bar]
		}
		o := &outcomes[i]
		l.ExitReason[i], l.GrossReturn[i], l.MetaLabel[i] = o.reason, math.NaN(), -1
		if o.ended() {
			l.ExitTime[i], l.GrossReturn[i], l.MetaLabel[i] = s.Time[o.exit], o.gross, int32(bit(o.paid()))
		}
	}
	return l
}

func sign[T float32 | float64](x T) int32 { return int32(bit(x > 0)) - int32(bit(x < 0)) }
