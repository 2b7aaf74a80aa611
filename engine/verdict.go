package engine

import (
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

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
	periods    []int64 // the start of each period in which some symbol has a bar
	books      []book  // by symbol
}

// A book is a symbol's bars from its first opportunity to its last exit.
type book struct {
	first   int32
	period  []int32   // of each bar
	returns []float64 // from each close to the next
	drift   float64   // their mean
}

func newLedger(h *history, all []opportunity, difference bool) *ledger {
	l := &ledger{history: h, difference: difference, books: make([]book, len(h.symbols))}
	first, last := slices.Repeat([]int32{math.MaxInt32}, len(h.symbols)), slices.Repeat([]int32{-1}, len(h.symbols))
	for i := range all {
		o := &all[i]
		first[o.symbol], last[o.symbol] = min(first[o.symbol], o.entry), max(last[o.symbol], o.exit)
	}
	starts := make([][]int64, len(h.symbols))
	for i := range h.symbols {
		if last[i] < 0 {
			continue
		}
		s, b := &h.symbols[i], &l.books[i]
		b.first = first[i]
		closes := s.Close[b.first : last[i]+1]
		// Symbols whose bars start at different moments still share periods.
		starts[i] = each(s.Time[b.first:last[i]+1], func(t *int64) int64 { return time.Unix(0, *t).Truncate(h.clock.Interval).UnixNano() })
		for bar, price := range closes[1:] {
			b.returns = append(b.returns, (price-closes[bar])/l.unit(closes[bar]))
		}
		b.drift = floats.Sum(b.returns) / float64(max(1, len(b.returns)))
	}
	l.periods = slices.Concat(starts...)
	slices.Sort(l.periods)
	l.periods = slices.Compact(l.periods)
	for i := range starts {
		at := 0
		l.books[i].period = each(starts[i], func(start *int64) int32 {
			if at++; at >= len(l.periods) || l.periods[at] != *start {
				at, _ = slices.BinarySearch(l.periods, *start)
			}
			return int32(at)
		})
	}
	return l
}

func (l *ledger) unit(price float64) float64 { return unit(price, l.difference) }

// mark returns what one unit in each taken trade gains in each period after costs,
// and the excess of that over holding the same mean exposure throughout. The excess
// is what timing added: it owes nothing to the market's drift.
func (l *ledger) mark(trades []opportunity, taken func(*opportunity) bool) (net, excess []float64) {
	net, excess = make([]float64, len(l.periods)), make([]float64, len(l.periods))
	// bought[symbol][bar] is the change in the units held, at that bar's close.
	bought := each(l.books, func(b *book) []float64 { return make([]float64, len(b.period)) })
	for i := range trades {
		o := &trades[i]
		if !taken(o) {
			continue
		}
		closes, b := l.symbols[o.symbol].Close, &l.books[o.symbol]
		units := float64(o.Primary) / l.unit(closes[o.entry])
		bought[o.symbol][o.entry-b.first] += units
		bought[o.symbol][o.exit-b.first] -= units

		// What the closes do not explain is settled at the exit: costs, and fills between closes.
		period, rest := b.period[o.exit-b.first], o.net-units*(closes[o.exit]-closes[o.entry])
		net[period] += rest
		excess[period] += rest + float64(o.Primary)*b.drift*l.idleBars(o)
	}
	for i, b := range l.books {
		exposure := floats.CumSum(bought[i], bought[i])[:len(b.returns)]
		for bar := range exposure {
			exposure[bar] *= l.unit(l.symbols[i].Close[int(b.first)+bar])
		}
		mean := floats.Sum(exposure) / float64(len(exposure))
		for bar, r := range b.returns {
			net[b.period[bar+1]] += exposure[bar] * r
			excess[b.period[bar+1]] += (exposure[bar] - mean) * (r - b.drift)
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

// verdictOn tests whether the mean gain is above 0, both with the market's drift and
// without it: riding the drift is no edge, and nor is losing less than it would. Each
// try had its own chance of luck, so they share the rate of false edges.
func verdictOn(net, excess []float64, opportunities, tries int) (pb.Verdict, *pb.EdgeTest) {
	weaker := excess
	if score.Sharpe(net) < score.Sharpe(excess) {
		weaker = net
	}
	test := &pb.EdgeTest{RequiredPValue: falseEdgeRate / float64(tries), Tries: int32(tries), DeflatedSharpe: score.DeflatedSharpe(weaker, tries)}
	test.TStatistic, test.PValue = score.MeanAboveZero(weaker)
	switch {
	case opportunities < minOpportunities:
		return pb.Verdict_VERDICT_TOO_LITTLE_DATA, test
	case test.GetPValue() < test.GetRequiredPValue():
		return pb.Verdict_VERDICT_EDGE, test
	}
	return pb.Verdict_VERDICT_NO_EDGE, test
}
