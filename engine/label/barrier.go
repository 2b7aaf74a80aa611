package label

import (
	"fmt"
	"math"

	"github.com/metagate/metagate/engine/internal/kernel"
)

// Reason is why a trade ended.
type Reason uint8

// The reasons. Only the last three are trades.
const (
	Unresolved Reason = iota // the prices end before the holding limit
	NoTrade                  // the side or σ is 0
	Profit                   // the profit barrier was touched
	Stop                     // the stop barrier was touched
	Time                     // the holding limit was reached
)

// Traded reports whether there was a trade with a known outcome.
func (r Reason) Traded() bool { return r >= Profit }

// Prices are one symbol's bars. Open, High and Low may be nil, and NaN or 0 in
// them is a missing value. A bar's range spans all the prices that it has, even
// if they contradict each other.
type Prices struct {
	Open, High, Low, Close []float64
}

// Exit is the outcome of one event. Unless Reason.Traded, the rest is zero.
type Exit struct {
	EntryBar, Bar     int
	EntryPrice, Price float64
	// Return is gross, and positive when the side was right.
	Return float64
	Reason Reason
}

// Barrier is the triple barrier. A trade enters at a close, and leaves at the
// first later close on or beyond a barrier, or after MaxHolding bars.
type Barrier struct {
	// Profit and Stop are the barriers' distances from the entry, in σ.
	Profit, Stop float64
	MaxHolding   int
	// Difference measures σ and returns in price units, not relative to the entry.
	Difference bool
	// HighLow lets a bar's whole range touch a barrier, and fills there. An open
	// beyond a barrier fills at the open; otherwise the stop wins a bar that
	// touches both.
	HighLow bool
	// Late enters at the close after the event's, with the event's σ.
	Late bool
}

// Check reports whether the options make a barrier.
func (b Barrier) Check() error {
	if !(b.Profit > 0 && b.Stop > 0) || math.IsInf(b.Profit+b.Stop, 0) {
		return fmt.Errorf("barrier widths %v and %v: both must be finite and above 0", b.Profit, b.Stop)
	}
	if b.MaxHolding < 1 {
		return fmt.Errorf("barrier holding limit %d: must be at least 1", b.MaxHolding)
	}
	return nil
}

// Reach is the number of bars after an event that its label may read. That many
// bars at the end of the prices are unresolved.
func (b Barrier) Reach() int {
	if b.Late {
		return b.MaxHolding + 1
	}
	return b.MaxHolding
}

// Levels returns the barriers of a trade on side -1 or +1 that enters at price.
func (b Barrier) Levels(price, sigma float64, side int) (profit, stop float64) {
	return b.rule().Levels(price, float64(side)*sigma)
}

func (b Barrier) rule() kernel.Barrier {
	return kernel.Barrier{Profit: b.Profit, Stop: b.Stop, Relative: !b.Difference, Limit: b.MaxHolding}
}

// reasonFor returns the reason for an outcome of the kernel, which has the same order.
func reasonFor(outcome int32) Reason { return NoTrade + Reason(outcome) }

// Trade returns the outcome of the event on bar, for side -1, 0 or +1. A σ that
// is not above 0, or is NaN, makes no trade.
func (b Barrier) Trade(p Prices, bar int, sigma float64, side int) Exit {
	if b.Reach() >= len(p.Close)-bar {
		return Exit{}
	}
	if side == 0 || !(sigma > 0) {
		return Exit{Reason: NoTrade}
	}
	last := bar + b.Reach()
	e := Exit{EntryBar: last - b.MaxHolding}
	e.EntryPrice = p.Close[e.EntryBar]
	profit, stop := b.Levels(e.EntryPrice, sigma, side)
	for e.Bar = e.EntryBar + 1; ; e.Bar++ {
		e.Price = p.Close[e.Bar]
		if b.HighLow {
			e.Price = p.fill(e.Bar, float64(side), profit, stop)
		}
		e.Reason = reasonFor(kernel.Outcome(e.Price, float64(side), profit, stop))
		if e.Reason != Time || e.Bar == last {
			e.Return = b.rule().Return(e.EntryPrice, e.Price, float64(side))
			return e
		}
	}
}

// fill returns the price at which bar i fills an order at a barrier, or its close
// if it touches none. A fill is never outside the bar's range.
func (p *Prices) fill(i int, side, profit, stop float64) float64 {
	if present(p.Open, i) && kernel.Outcome(p.Open[i], side, profit, stop) != kernel.AtLimit {
		return p.Open[i]
	}
	low, high := p.span(i)
	if price := min(max(stop, low), high); side*price <= side*stop {
		return price
	}
	if price := min(max(profit, low), high); side*price >= side*profit {
		return price
	}
	return p.Close[i]
}

// span returns the range of bar i.
func (p *Prices) span(i int) (low, high float64) {
	low, high = p.Close[i], p.Close[i]
	for _, column := range [...][]float64{p.Open, p.High, p.Low} {
		if present(column, i) {
			low, high = min(low, column[i]), max(high, column[i])
		}
	}
	return low, high
}

func present(column []float64, i int) bool { return len(column) > 0 && math.Abs(column[i]) > 0 }
