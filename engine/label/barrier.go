package label

import (
	"fmt"
	"math"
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
	move := float64(side) * sigma
	// The conversions forbid fused rounding, so that all processors agree on a touch.
	gain, loss := float64(b.Profit*move), float64(b.Stop*move)
	if b.Difference {
		return price + gain, price - loss
	}
	return price * (1 + gain), price * (1 - loss)
}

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
	e := Exit{EntryBar: last - b.MaxHolding, Reason: Time}
	e.EntryPrice = p.Close[e.EntryBar]
	profit, stop := b.Levels(e.EntryPrice, sigma, side)
	if !b.HighLow {
		p = Prices{Close: p.Close}
	}
	s := float64(side)
	for e.Bar = e.EntryBar; e.Bar < last && e.Reason == Time; {
		e.Bar++
		e.Price, e.Reason = p.touch(e.Bar, s, profit, stop)
	}
	e.Return = b.gross(e.EntryPrice, e.Price, s)
	return e
}

func (b *Barrier) gross(entry, exit, side float64) float64 {
	gain := side*exit - side*entry // never the negative zero
	if b.Difference {
		return gain
	}
	return gain / entry
}

// touch returns the fill and the barrier that bar i touches, or its close and
// Time. A fill is never outside the bar's range.
func (p *Prices) touch(i int, side, profit, stop float64) (float64, Reason) {
	low, high := p.span(i)
	if present(p.Open, i) && reached(p.Open[i], p.Open[i], side, profit, stop) != Time {
		low, high = p.Open[i], p.Open[i]
	}
	switch reached(low, high, side, profit, stop) {
	case Stop:
		return min(max(stop, low), high), Stop
	case Profit:
		return min(max(profit, low), high), Profit
	default:
		return p.Close[i], Time
	}
}

// reached returns the barrier that the range from low to high touches, or Time.
func reached(low, high, side, profit, stop float64) Reason {
	reason := Time
	if side*low >= side*profit || side*high >= side*profit {
		reason = Profit
	}
	if side*low <= side*stop || side*high <= side*stop {
		reason = Stop
	}
	return reason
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
