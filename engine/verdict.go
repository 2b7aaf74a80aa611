package engine

import (
	"math"
	"slices"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/score"
)

const (
	// falseEdgeRate is how often a market with nothing to find may be called an edge.
	falseEdgeRate = 0.01
	// minOpportunities is the fewest walk-forward opportunities that get a verdict.
	minOpportunities = 200
)

// A ledger marks walk-forward trades to market, bar by bar.
//
// Overlapping trades, and symbols that move together, make trade returns depend on
// each other in ways that a standard error must guess at. What a position gains in
// one period depends on no other period, so those gains, summed over the symbols,
// can be tested as they are.
type ledger struct {
	*history
	difference bool
	periods    []int64   // the start of each period in which some symbol has a bar
	first      []int     // each symbol's first bar in the windows
	period     [][]int32 // the period of each of its bars from there on
	drift      []float64 // its mean return per bar there
}

func newLedger(h *history, from int64, difference bool) *ledger {
	l := &ledger{history: h, difference: difference}
	// Symbols whose bars start at different moments still share periods.
	floor := func(t int64) int64 { return time.Unix(0, t).Truncate(h.clock.Interval).UnixNano() }
	for i := range h.symbols {
		s := &h.symbols[i]
		first := s.barAt(from)
		var drift float64
		for bar := first; bar < s.Len(); bar++ {
			l.periods = append(l.periods, floor(s.Time[bar]))
			if bar > first {
				drift += (s.Close[bar] - s.Close[bar-1]) / l.unit(s.Close[bar-1]) / float64(s.Len()-1-first)
			}
		}
		l.first, l.drift = append(l.first, first), append(l.drift, drift)
	}
	slices.Sort(l.periods)
	l.periods = slices.Compact(l.periods)
	for i := range h.symbols {
		at := 0
		l.period = append(l.period, each(h.symbols[i].Time[l.first[i]:], func(t *int64) int32 {
			if start := floor(*t); at+1 < len(l.periods) && l.periods[at+1] == start {
				at++
			} else {
				at, _ = slices.BinarySearch(l.periods, start)
			}
			return int32(at)
		}))
	}
	return l
}

// unit is what a price change is divided by to make it a return.
func (l *ledger) unit(price float64) float64 {
	if l.difference {
		return 1
	}
	return price
}

// mark returns what one unit in each taken trade gains in each period after costs,
// and the same less what the market's drift gave that exposure.
func (l *ledger) mark(trades []opportunity, taken func(*opportunity) bool) (net, excess []float64) {
	net, excess = make([]float64, len(l.periods)), make([]float64, len(l.periods))
	// bought[symbol][bar] is the change in the units held, at that bar's close.
	bought := each(l.period, func(p *[]int32) []float64 { return make([]float64, len(*p)) })
	for i := range trades {
		o := &trades[i]
		if !taken(o) {
			continue
		}
		closes, first := l.symbols[o.symbol].Close, int32(l.first[o.symbol])
		units := float64(o.Primary) / l.unit(closes[o.entry])
		bought[o.symbol][o.entry-first] += units
		bought[o.symbol][o.exit-first] -= units

		// What the closes do not explain is settled at the exit: costs, and fills between closes.
		period, rest := l.period[o.symbol][o.exit-first], o.net-units*(closes[o.exit]-closes[o.entry])
		net[period] += rest
		excess[period] += rest + float64(o.Primary)*l.drift[o.symbol]*l.idleBars(o)
	}
	for i, changes := range bought {
		closes, held := l.symbols[i].Close[l.first[i]:], 0.0
		for bar := 1; bar < len(closes); bar++ {
			held += changes[bar-1]
			gain := held * (closes[bar] - closes[bar-1])
			net[l.period[i][bar]] += gain
			excess[l.period[i][bar]] += gain - held*l.unit(closes[bar-1])*l.drift[i]
		}
	}
	return net, excess
}

// idleBars is how much of the bars that a trade is marked over it was not held for,
// and so earned no drift in. Only a trade with a given outcome has any.
func (l *ledger) idleBars(o *opportunity) float64 {
	if o.reason != pb.ExitReason_EXIT_REASON_GIVEN {
		return 0
	}
	held := float64(o.known-l.trades.GetTime()[o.Row]) / float64(l.clock.Interval)
	return max(0, float64(o.exit-o.entry)-held)
}

// annualSharpe scales a series of gains per period to a year.
func (l *ledger) annualSharpe(gains []float64) float64 {
	const year = 365.25 * 24 * float64(time.Hour)
	if len(gains) < 2 {
		return 0
	}
	years := (float64(l.periods[len(gains)-1]) - float64(l.periods[0])) / year
	return score.Sharpe(gains) * math.Sqrt(float64(len(gains)-1)/years)
}

// verdictOn tests whether the excess gains' mean is above 0. Each spec that was tried
// had its own chance of luck, so they share the rate of false edges.
func verdictOn(excess []float64, opportunities, tries int) (pb.Verdict, *pb.EdgeTest) {
	test := &pb.EdgeTest{RequiredPValue: falseEdgeRate / float64(tries), Tries: int32(tries), DeflatedSharpe: score.DeflatedSharpe(excess, tries)}
	test.TStatistic, test.PValue = score.MeanAboveZero(excess)
	switch {
	case opportunities < minOpportunities:
		return pb.Verdict_VERDICT_TOO_LITTLE_DATA, test
	case test.GetPValue() < test.GetRequiredPValue():
		return pb.Verdict_VERDICT_EDGE, test
	}
	return pb.Verdict_VERDICT_NO_EDGE, test
}
