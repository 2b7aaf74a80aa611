package engine

import (
	"cmp"
	"math"
	"slices"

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
		for _, o := range thin(s.ordersIn(0, s.Len()-slices.Max(horizons)), max(2, leakRows*s.Len()/e.bars())) {
			events = append(events, event{s, o})
		}
	}

	type future struct {
		ranks []float64
		// chance is the correlation that overlapping returns can show by luck.
		chance float64
	}
	var futures []future
	for _, horizon := range horizons {
		returns := each(events, func(v *event) float64 { return (v.Close[int(v.Bar)+horizon] - v.Close[v.Bar]) / e.unit(v.Close[v.Bar]) })
		futures = append(futures, future{ranksOf(returns), 5 * math.Sqrt(max(float64(horizon)/float64(e.bars()), 1/float64(len(events))))})
	}
	if e.givenOutcomes() {
		returns := each(events, func(v *event) float64 { return e.trades.GetNetReturn()[v.Row] })
		futures = append(futures, future{ranksOf(returns), 5 / math.Sqrt(float64(len(events)))})
	}
	foretells := func(groups []int) bool {
		return slices.ContainsFunc(futures, func(f future) bool { return correlationRatio(groups, f.ranks) > max(leakCorrelation, f.chance) })
	}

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
		} else {
			leaks = foretells(deciles(values))
			for i, v := range events {
				values[i] = (values[i] - v.Close[v.Bar]) / e.unit(v.Close[v.Bar])
			}
			leaks = leaks || foretells(deciles(values))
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

// correlationRatio is the root of the share of y's variance that the groups explain,
// less what so many groups explain by chance.
func correlationRatio(groups []int, y []float64) float64 {
	sums, counts := make([]float64, maxCategories+1), make([]float64, maxCategories+1)
	var n, sum, squares, between, used float64
	for i, g := range groups {
		if g >= 0 && !math.IsNaN(y[i]) {
			sums[g], counts[g] = sums[g]+y[i], counts[g]+1
			n, sum, squares = n+1, sum+y[i], squares+y[i]*y[i]
		}
	}
	for g, count := range counts {
		if count > 0 {
			between, used = between+sums[g]*sums[g]/count, used+1
		}
	}
	total := squares - sum*sum/n
	if n < used+minExamples || total <= 1e-9 {
		return 0
	}
	return math.Sqrt(max(0, 1-(squares-between)/(n-used)/(total/(n-1))))
}
