package label

import (
	"slices"

	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/internal/parallel"
)

// Trades are the outcomes of one event per bar, as columns of what Trade returns.
// A trade's exit bar is its entry bar plus Held.
type Trades struct {
	Held   []int32
	Return []float64
	Reason []Reason
}

// Trades returns the outcome of an event on every bar, given each bar's σ and
// side. With no sides, every trade is long.
func (b Barrier) Trades(p Prices, sigma []float64, side []int32) Trades {
	n, delay := len(p.Close), b.Reach()-b.MaxHolding
	t := Trades{make([]int32, n), make([]float64, n), make([]Reason, n)}
	low, high := p.Close, p.Close
	if b.HighLow {
		low, high = make([]float64, n), make([]float64, n)
		parallel.Ranges(n, barsPerPiece, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				low[i], high[i] = p.span(i)
			}
		})
	}
	parallel.Ranges(max(n-b.Reach(), 0), barsPerPiece, func(lo, hi int) {
		var outcome [barsPerPiece]int32
		rule, sides, entry := b.rule(), allLong, lo+delay
		if len(side) > 0 {
			sides = side[lo:]
		}
		rule.Trades(t.Held[lo:hi], outcome[:], t.Return[lo:], p.Close[entry:], low[entry:], high[entry:], sigma[lo:], sides)
		// The kernel leaves at the exit bar's close, which a touch inside the bar corrects.
		for i := 0; b.HighLow && i < hi-lo; i++ {
			if outcome[i] != kernel.NotEntered {
				side := float64(sides[i])
				profit, stop := rule.Levels(p.Close[entry+i], side*sigma[lo+i])
				price := p.fill(entry+i+int(t.Held[lo+i]), side, profit, stop)
				t.Return[lo+i], outcome[i] = rule.Return(p.Close[entry+i], price, side), kernel.Outcome(price, side, profit, stop)
			}
		}
		reasons := t.Reason[lo:hi]
		for i := range reasons {
			reasons[i] = reasonFor(outcome[i])
		}
	})
	return t
}

var allLong = slices.Repeat([]int32{1}, barsPerPiece)
