package label

import (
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
		var sides, profit, stop [barsPerPiece]float64
		held, returns, reasons := t.Held[lo:hi], t.Return[lo:hi], t.Reason[lo:hi]
		sigma, closes := sigma[lo:hi], p.Close[lo+delay:]
		for i := range held {
			s := 1
			if len(side) > 0 {
				s = int(side[lo+i])
			}
			sides[i] = float64(s)
			profit[i], stop[i] = b.Levels(closes[i], sigma[i], s)
		}
		kernel.Touches(held, low[lo+delay:], high[lo+delay:], profit[:], stop[:], b.MaxHolding)
		for i, h := range held {
			if sides[i] == 0 || !(sigma[i] > 0) {
				held[i], reasons[i] = 0, NoTrade
				continue
			}
			price := closes[i+int(h)]
			if b.HighLow {
				price, reasons[i] = p.touch(lo+delay+i+int(h), sides[i], profit[i], stop[i])
			} else {
				reasons[i] = reached(price, price, sides[i], profit[i], stop[i])
			}
			returns[i] = b.gross(closes[i], price, sides[i])
		}
	})
	return t
}
