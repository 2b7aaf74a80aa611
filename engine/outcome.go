package engine

import (
	"cmp"
	"math"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/label"
)

// An outcome is how a trade ended. Unless it has ended, all but the reason is zero.
type outcome struct {
	reason      pb.ExitReason
	entry, exit int32 // bars
	// known is the time of the last bar that the label may read, or of a given exit.
	known      int64
	gross, net float64
}

func (o *outcome) ended() bool { return o.reason > pb.ExitReason_EXIT_REASON_NO_TRADE }
func (o *outcome) paid() bool  { return o.net > 0 }

// exits are the rules by which trades end.
type exits struct {
	label.Barrier
	flatAtClose bool
}

func exitsOf(spec *pb.Spec, intraday bool) exits {
	b := spec.GetBarrier()
	return exits{
		Barrier: label.Barrier{
			Profit: cmp.Or(b.GetProfit(), b.GetAlpha()), Stop: cmp.Or(b.GetStop(), b.GetAlpha()), MaxHolding: int(b.GetMaxHolding()),
			Difference: inDifferences(spec), HighLow: b.GetHighLow(), Late: b.GetLateEntry(),
		},
		flatAtClose: intraday && spec.GetSession().GetFlatAtClose(),
	}
}

// A signal is a side to take at a bar's close, and the σ that sets its barriers.
type signal struct {
	side  int32
	sigma float32
}

var exitReasons = [...]pb.ExitReason{
	label.NoTrade: pb.ExitReason_EXIT_REASON_NO_TRADE, label.Profit: pb.ExitReason_EXIT_REASON_PROFIT,
	label.Stop: pb.ExitReason_EXIT_REASON_STOP, label.Time: pb.ExitReason_EXIT_REASON_TIME,
}

// outcomes returns how each of a symbol's orders ends if it follows its signal.
func (e exits) outcomes(h *history, s *symbol, c cost, orders []Order, signals []signal) []outcome {
	out := make([]outcome, len(orders))
	if h.givenOutcomes() {
		for i, o := range orders {
			out[i] = h.givenOutcome(s, o, signals[i].side, e.Difference)
		}
		return out
	}
	trade := e.trader(h, s, orders, signals)
	for i, o := range orders {
		held, gross, reason := trade(i)
		if out[i].reason = exitReasons[reason]; reason.Traded() {
			start := o.Bar + h.delay(s, o)
			entry := start + int32(bit(e.Late))
			out[i].entry, out[i].exit, out[i].known = entry, entry+held, s.Time[int(start)+e.Reach()]
			out[i].gross, out[i].net = gross, gross-c.at(s.Close[entry], e.Difference)
		}
	}
	return out
}

// trader returns a function that runs order i's trade to its barrier.
func (e exits) trader(h *history, s *symbol, orders []Order, signals []signal) func(i int) (held int32, gross float64, reason label.Reason) {
	if len(orders) > 0 && h.trades == nil && !e.flatAtClose {
		// With at most one order on a bar and one holding limit, all run side by side.
		lo := int(orders[0].Bar)
		hi := min(s.Len(), int(orders[len(orders)-1].Bar)+1+e.Reach())
		sigma, side := make([]float64, hi-lo), make([]int32, hi-lo)
		for i, o := range orders {
			sigma[int(o.Bar)-lo], side[int(o.Bar)-lo] = float64(signals[i].sigma), signals[i].side
		}
		all := e.Trades(s.prices(lo, hi), sigma, side)
		return func(i int) (int32, float64, label.Reason) {
			bar := int(orders[i].Bar) - lo
			return all.Held[bar], all.Return[bar], all.Reason[bar]
		}
	}
	prices := s.prices(0, s.Len())
	return func(i int) (int32, float64, label.Reason) {
		barrier, bar, delay := e.Barrier, int(orders[i].Bar), int(h.delay(s, orders[i]))
		if bar+delay+e.Reach() >= s.Len() {
			return 0, 0, label.Unresolved
		}
		if e.flatAtClose {
			_, closes := h.clock.Session.Hours(s.Time[bar])
			left := min(h.clock.Left(s.Time[bar]), s.barAt(closes)-1-bar)
			if barrier.MaxHolding = e.holding(left - delay); barrier.MaxHolding == 0 {
				return 0, 0, label.NoTrade
			}
		}
		exit := barrier.Trade(prices, bar+delay, float64(signals[i].sigma), int(signals[i].side))
		return int32(exit.Bar - exit.EntryBar), exit.Return, exit.Reason
	}
}

// holding is the limit on a trade when its session has so many bars left.
func (e exits) holding(left int) int { return max(0, min(e.MaxHolding, left-int(bit(e.Late)))) }

func (s *symbol) prices(lo, hi int) label.Prices {
	part := s.Slice(lo, hi)
	return label.Prices{Open: part.Open, High: part.High, Low: part.Low, Close: part.Close}
}

// givenOutcome returns what the user says of a trade, if the history knows it yet.
func (h *history) givenOutcome(s *symbol, o Order, side int32, difference bool) outcome {
	net, at := h.trades.GetNetReturn()[o.Row], h.trades.GetExitTime()[o.Row]
	if last := s.Len() - 1; math.IsNaN(net) && h.marksOpen && int(o.Bar) < last {
		entry := s.Close[o.Bar+h.delay(s, o)]
		net, at = float64(side)*(s.Close[last]-entry)/unit(entry, difference), h.closeOf(s, last)
	}
	switch {
	case math.IsNaN(net) || at > h.until:
		return outcome{}
	case side == 0:
		return outcome{reason: pb.ExitReason_EXIT_REASON_NO_TRADE}
	}
	exit := min(max(int32(s.barAt(at))-1, o.Bar+1), int32(s.Len()-1))
	return outcome{reason: pb.ExitReason_EXIT_REASON_GIVEN, entry: o.Bar, exit: exit, known: at, gross: net, net: net}
}

// unit is what a change from a price is divided by to make it a return.
func unit(price float64, difference bool) float64 {
	if difference {
		return 1
	}
	return price
}
