package label_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/metagate/metagate/engine/label"
)

func exit(entryBar, bar int, entryPrice, price, gross float64, reason label.Reason) label.Exit {
	return label.Exit{EntryBar: entryBar, Bar: bar, EntryPrice: entryPrice, Price: price, Return: gross, Reason: reason}
}

func TestTradeOnCloses(t *testing.T) {
	plain := label.Barrier{Profit: 2, Stop: 1, MaxHolding: 3}
	late, difference := plain, plain
	late.Late, difference.Difference = true, true
	for name, c := range map[string]struct {
		barrier label.Barrier
		closes  []float64
		side    int
		want    label.Exit
	}{
		"a touch is inclusive":       {plain, []float64{64, 70, 80, 1}, 1, exit(0, 2, 64, 80, 0.25, label.Profit)},
		"the exit is at the close":   {plain, []float64{64, 48, 99, 99}, 1, exit(0, 1, 64, 48, -0.25, label.Stop)},
		"a short's stop is above":    {plain, []float64{64, 56, 72, 1}, -1, exit(0, 2, 64, 72, -0.125, label.Stop)},
		"a short's profit is below":  {plain, []float64{64, 56, 48, 99}, -1, exit(0, 2, 64, 48, 0.25, label.Profit)},
		"time runs out":              {plain, []float64{64, 65, 66, 68, 99}, 1, exit(0, 3, 64, 68, 0.0625, label.Time)},
		"the last bar can touch":     {plain, []float64{64, 65, 66, 80}, 1, exit(0, 3, 64, 80, 0.25, label.Profit)},
		"an early touch is no label": {plain, []float64{64, 99, 99}, 1, label.Exit{}},
		"no side is no trade":        {plain, []float64{64, 99, 99, 99}, 0, label.Exit{Reason: label.NoTrade}},
		"late entry":                 {late, []float64{1, 64, 65, 66, 68}, 1, exit(1, 4, 64, 68, 0.0625, label.Time)},
		"late entry reads a bar on":  {late, []float64{1, 64, 65, 66}, 1, label.Exit{}},
		"prices below zero":          {difference, []float64{-37, -37.0625, -36.5, 10}, 1, exit(0, 2, -37, -36.5, 0.5, label.Profit)},
	} {
		if got := c.barrier.Trade(label.Prices{Close: c.closes}, 0, 0.125, c.side); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestTradeOnHighsAndLows(t *testing.T) {
	b := label.Barrier{Profit: 2, Stop: 1, MaxHolding: 1, Difference: true, HighLow: true}
	for name, c := range map[string]struct {
		open, high, low, close, price float64
		reason                        label.Reason
	}{
		"a low stops a bar that closes up": {100, 101, 98, 101, 99, label.Stop},
		"a high fills at the barrier":      {100, 103, 100, 100, 102, label.Profit},
		"the stop wins":                    {100, 103, 98, 103, 99, label.Stop},
		"a gap down fills at the open":     {97, 103, 96, 100, 97, label.Stop},
		"a gap up fills at the open":       {104, 104, 96, 100, 104, label.Profit},
		"no touch":                         {100, 101.5, 99.5, 101, 101, label.Time},
		"0 and NaN are missing":            {0, math.NaN(), 0, 101, 101, label.Time},
		"a fill stays within the range":    {0, 97, 95, 96, 97, label.Stop},
		"a close above the high counts":    {100, 101, 100, 103, 102, label.Profit},
	} {
		// A short trade on the mirrored bar has the mirrored exit.
		for _, side := range []float64{1, -1} {
			column := func(price float64) []float64 { return []float64{100 * side, price * side} }
			p := label.Prices{Open: column(c.open), High: column(c.high), Low: column(c.low), Close: column(c.close)}
			if got := b.Trade(p, 0, 1, int(side)); got.Price != c.price*side || got.Reason != c.reason || got.Return != c.price-100 {
				t.Errorf("%s, side %v: got %+v", name, side, got)
			}
		}
	}
}

func TestTradesMatchTradeWithEveryOption(t *testing.T) {
	rng, closes := rand.New(rand.NewPCG(3, 4)), walk(2500, ticks)
	near := func(p float64) float64 {
		return [...]float64{0, math.NaN(), p, p, p + 0.25, p - 0.25, p + 1, p - 1}[rng.IntN(8)]
	}
	p := label.Prices{Open: mapped(closes, near), High: mapped(closes, near), Low: mapped(closes, near), Close: closes}
	sigma := mapped(closes, func(float64) float64 { return [...]float64{0, math.NaN(), 0.002, 0.004, 0.25, 0.5}[rng.IntN(6)] })
	for options := range 16 {
		b := label.Barrier{Profit: 3, Stop: 2, MaxHolding: 9, Difference: options&1 > 0, HighLow: options&2 > 0, Late: options&4 > 0}
		var sides []int32
		for range len(closes) * (options / 8) {
			sides = append(sides, rng.Int32N(3)-1)
		}
		trades, seen := b.Trades(p, sigma, sides), map[label.Reason]int{}
		for i := range closes {
			side := 1
			if sides != nil {
				side = int(sides[i])
			}
			want := b.Trade(p, i, sigma[i], side)
			if int(trades.Held[i]) != want.Bar-want.EntryBar || trades.Return[i] != want.Return || trades.Reason[i] != want.Reason {
				t.Fatalf("%+v, bar %d: got %v %v %v, want %+v", b, i, trades.Held[i], trades.Return[i], trades.Reason[i], want)
			}
			seen[want.Reason]++
		}
		if len(seen) != 5 || seen[label.Unresolved] != b.Reach() {
			t.Errorf("%+v: the reasons are %v", b, seen)
		}
	}
}

func TestTooFewBarsAreAllUnresolved(t *testing.T) {
	b := label.Barrier{Profit: 1, Stop: 1, MaxHolding: 5}
	for _, reason := range b.Trades(label.Prices{Close: walk(5, smooth)}, walk(5, smooth), nil).Reason {
		if reason != label.Unresolved {
			t.Errorf("reason %v", reason)
		}
	}
}
