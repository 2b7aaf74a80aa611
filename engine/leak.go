package engine

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/metagate/metagate/engine/learn"
)

const (
	// leakCorrelation is far above what any honest column has with future returns.
	leakCorrelation = 0.5
	leakRows        = 8192
)

// leaks returns the user's columns, the side among them, that foretell what follows
// their bar too well to be true.
//
// Each is compared with the returns over several horizons, and with any given
// outcomes. An amount is also tried against the close, in case it is a later price.
func (e *evidence) leaks() (names []string) {
	type event struct {
		*symbol
		Order
	}
	horizons := []int{1, 2, 3, 5, 10, e.final.exits.MaxHolding}
	var events []event
	for i := range e.symbols {
		s := &e.symbols[i]
		for _, o := range thin(s.ordersIn(0, s.Len()-1-slices.Max(horizons)), max(2, leakRows*s.Len()/e.bars())) {
			events = append(events, event{s, o})
		}
	}

	type future struct {
		ranks []float64
		// overlap is how many of the events' returns are worth one independent one.
		overlap float64
	}
	var futures []future
	for _, horizon := range horizons {
		returns := each(events, func(v *event) float64 {
			entry := int(v.Bar + e.delay(v.symbol, v.Order))
			return (v.Close[entry+horizon] - v.Close[entry]) / e.unit(v.Close[entry])
		})
		futures = append(futures, future{ranksOf(returns), max(1, float64(horizon*len(events))/float64(e.bars()))})
	}
	if e.givenOutcomes() {
		futures = append(futures, future{ranksOf(each(events, func(v *event) float64 { return e.trades.GetNetReturn()[v.Row] })), 1})
	}
	foretells := func(groups []int) bool {
		return slices.ContainsFunc(futures, func(f future) bool {
			correlation, rows := separation(groups, f.ranks)
			return correlation > max(leakCorrelation, 5*math.Sqrt(f.overlap/rows))
		})
	}

	closes := each(events, func(v *event) float64 { return v.Close[v.Bar] })
	for _, c := range e.final.Columns {
		values := each(events, func(v *event) float64 {
			from, _ := c.find(&v.Series, e.columns)
			if c.Codes == nil {
				return from.Numbers[from.row(v.Order)]
			}
			return float64(c.value(from, v.Order))
		})
		var leaks bool
		if c.Codes != nil {
			leaks = foretells(each(values, func(code *float64) int { return int(*code) }))
		} else if leaks = foretells(deciles(values)); !leaks && follows(values, closes) {
			for i, price := range closes {
				values[i] = (values[i] - price) / e.unit(price)
			}
			leaks = foretells(deciles(values))
		}
		if leaks {
			names = append(names, c.Name)
		}
	}
	if ownSide(e.final.spec) && foretells(each(events, func(v *event) int { return int(v.Side) + 1 })) {
		names = append(names, "side")
	}
	return names
}

// follows reports whether values look like prices: closer to the closes than the
// closes' own mean is.
func follows(values, closes []float64) bool {
	var near, far float64
	mean := stat.Mean(closes, nil)
	for i, v := range values {
		if !math.IsNaN(v) {
			near, far = near+math.Abs(v-closes[i]), far+math.Abs(mean-closes[i])
		}
	}
	return near < 0.9*far
}

// ranksOf returns each value's rank from 0 to 1. Ties share their lowest, and NaN stays NaN.
func ranksOf(values []float64) []float64 {
	order := learn.Span(0, len(values))
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(values[a], values[b]) })
	ranks := make([]float64, len(values))
	for k, i := range order {
		switch {
		case math.IsNaN(values[i]):
			ranks[i] = math.NaN()
		case k > 0 && values[i] == values[order[k-1]]:
			ranks[i] = ranks[order[k-1]]
		default:
			ranks[i] = float64(k) / float64(len(values))
		}
	}
	return ranks
}

// deciles groups values by size. Missing ones are in no group, which is -1.
func deciles(values []float64) []int {
	return each(ranksOf(values), func(rank *float64) int {
		if math.IsNaN(*rank) {
			return -1
		}
		return int(*rank * 10)
	})
}

// separation is how far the groups' means of y are from the overall mean, as a root
// mean square in deviations of y, less what chance gives. It is the correlation ratio,
// but without the commonest group, so that a signal which is mostly 0 is judged by
// the rows on which it is not. It also returns the number of those rows.
func separation(groups []int, y []float64) (correlation, rows float64) {
	sums, counts := make([]float64, maxCategories+1), make([]float64, maxCategories+1)
	var all []float64
	for i, g := range groups {
		if g >= 0 && !math.IsNaN(y[i]) {
			sums[g], counts[g], all = sums[g]+y[i], counts[g]+1, append(all, y[i])
		}
	}
	mean, variance := stat.MeanVariance(all, nil)
	counts[floats.MaxIdx(counts)] = 0
	var excess float64
	for g, count := range counts {
		if count > 0 {
			gap := sums[g]/count - mean
			excess, rows = excess+count*gap*gap/variance-1, rows+count
		}
	}
	if !(excess > 0 && variance > 0) {
		return 0, 1
	}
	return math.Sqrt(excess / rows), rows
}
