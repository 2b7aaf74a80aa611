// Package sim simulates markets whose truth is known, for the demo, the tests and
// the benchmarks. Each returns bars of the unnamed symbol, from a price of 100:
// hourly ones, or minute ones if there are more than two million.
package sim

import (
	"math"
	"math/rand/v2"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// Start is the time of every market's first bar.
var Start = time.Date(2015, time.January, 1, 0, 0, 0, 0, time.UTC)

// Regimes has calm spells, in which a drift persists, between wild spells with
// none. A trend follower should trade the first and sit out the second.
func Regimes(rows int, seed uint64) *pb.Bars {
	calm, direction := true, 1.0
	return Market(rows, seed, func(rng *rand.Rand, _ float64) (drift, sigma float64) {
		if rng.Float64() < 1.0/250 {
			calm = !calm
		}
		if rng.Float64() < 1.0/80 {
			direction = -direction
		}
		if calm {
			return 0.0005 * direction, 0.002
		}
		return 0, 0.004
	})
}

// Reverting has calm spells, in which the price is pulled back to its recent
// average, between wild spells in which it is not.
func Reverting(rows int, seed uint64) *pb.Bars {
	calm, average := true, 100.0
	return Market(rows, seed, func(rng *rand.Rand, price float64) (drift, sigma float64) {
		if rng.Float64() < 1.0/250 {
			calm = !calm
		}
		average += (price - average) / 60
		if calm {
			return 0.04 * (average/price - 1), 0.002
		}
		return 0, 0.004
	})
}

// Noise is a martingale with clustered volatility and fat tails: there is nothing
// to find in it.
func Noise(rows int, seed uint64) *pb.Bars { return Drifting(rows, seed, 0) }

// Drifting is Noise with a constant mean return per bar.
func Drifting(rows int, seed uint64, drift float64) *pb.Bars {
	level := 0.0
	return Market(rows, seed, func(rng *rand.Rand, _ float64) (float64, float64) {
		level = 0.98*level + 0.08*rng.NormFloat64()
		return drift, 0.002 * math.Exp(level+0.25*rng.NormFloat64())
	})
}

// Market asks next for the mean and the deviation of each bar's return, given the
// last close. Highs and lows come from four steps inside the bar, and volume rises
// with the deviation.
func Market(rows int, seed uint64, next func(rng *rand.Rand, price float64) (drift, sigma float64)) *pb.Bars {
	const steps = 4
	rng := rand.New(rand.NewPCG(seed, 0))
	column := func() []float64 { return make([]float64, rows) }
	b := &pb.Bars{Time: make([]int64, rows), Open: column(), High: column(), Low: column(), Close: column(), Volume: column()}
	price, interval := 100.0, time.Hour
	if rows > 2_000_000 { // so many hours would outrun the clock
		interval = time.Minute
	}
	for i := range rows {
		drift, sigma := next(rng, price)
		b.Time[i] = Start.UnixNano() + int64(i)*int64(interval)
		b.Open[i], b.High[i], b.Low[i] = price, price, price
		for range steps {
			price *= 1 + drift/steps + sigma/math.Sqrt(steps)*rng.NormFloat64()
			b.High[i], b.Low[i] = max(b.High[i], price), min(b.Low[i], price)
		}
		b.Close[i], b.Volume[i] = price, math.Floor(1e7*sigma*math.Exp(0.6*rng.NormFloat64()))
	}
	return b
}

// Crossover gives b the sides of a simple strategy: long while the mean of the
// last 5 closes is above that of the last 25, and otherwise short.
func Crossover(b *pb.Bars) *pb.Bars {
	const fast, slow = 5, 25
	b.Side = make([]int32, len(b.Close))
	for i := slow - 1; i < len(b.Close); i++ {
		b.Side[i] = -1
		if mean(b.Close[i+1-fast:i+1]) > mean(b.Close[i+1-slow:i+1]) {
			b.Side[i] = 1
		}
	}
	return b
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// Slice returns bars lo to hi-1 of b, without its extra columns. They share b's
// memory.
func Slice(b *pb.Bars, lo, hi int) *pb.Bars {
	part := &pb.Bars{
		Symbol: b.Symbol, Time: b.Time[lo:hi], Open: b.Open[lo:hi], High: b.High[lo:hi],
		Low: b.Low[lo:hi], Close: b.Close[lo:hi], Volume: b.Volume[lo:hi],
	}
	if b.Side != nil {
		part.Side = b.Side[lo:hi]
	}
	return part
}
