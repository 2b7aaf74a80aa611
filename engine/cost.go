package engine

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
)

// A cost is what a round trip takes: a share of the entry price, and an amount per unit.
type cost struct{ share, perUnit float64 }

func givenCost(spec *pb.Spec) cost { return cost{spec.GetCostBps() / 1e4, spec.GetCostPerUnit()} }

// at returns the cost of a trade entered at a price, in the units of returns.
func (c cost) at(price float64, difference bool) float64 {
	return (c.share*math.Abs(price) + c.perUnit) / unit(price, difference)
}

// Spreads narrow over the years, so one is estimated from the latest bars alone.
const (
	spreadBars = 20_000
	spreadAge  = 5 * 365 * bars.Day
)

// estimateSpread measures how closes bounce between bid and ask. Roll's estimator (1984)
// reads that from consecutive changes. Where nine bars in ten have a range, so does Abdi
// and Ranaldo's (2017), from the moves between a close and the middles of the ranges on
// either side. It sees a much fainter bounce, so both can then be held to three standard
// errors rather than two, and take fewer real reversals for a spread. The greater
// counts, and the spread is at least the smallest step that the price takes.
func estimateSpread(s *symbol, difference bool) cost {
	recent := s.Slice(max(s.Len()-spreadBars, s.barAt(s.Time[s.Len()-1]-int64(spreadAge))), s.Len())
	level := math.Log
	if difference {
		level = func(price float64) float64 { return price }
	}
	closes := each(recent.Close, func(price *float64) float64 { return level(*price) })
	middles, ranged, inside := slices.Clone(closes), 0, 0
	for i := range min(len(recent.High), len(recent.Low)) {
		if high, low, c := level(recent.High[i]), level(recent.Low[i]), closes[i]; low < high && low <= c && c <= high && !math.IsInf(low, 0) {
			middles[i], ranged, inside = (high+low)/2, ranged+1, inside+int(bit(low < c)+bit(c < high))
		}
	}
	changes, spread, standardErrors := differences(closes[1:], closes), 0.0, 2.0
	for _, change := range changes {
		if change != 0 && (spread == 0 || math.Abs(change) < spread) {
			spread = math.Abs(change)
		}
	}
	if 10*ranged >= 9*len(closes) {
		standardErrors = 3
		// A close that is its bar's high or low shows half of its bounce.
		shown := float64(inside) / float64(2*len(closes))
		spread = max(spread, bounce(differences(closes, middles), differences(middles[1:], closes), standardErrors)/math.Sqrt(shown))
	}
	if len(changes) > 0 {
		spread = max(spread, bounce(changes, changes[1:], standardErrors))
	}
	if difference {
		return cost{perUnit: spread}
	}
	return cost{share: spread}
}

// differences returns to[i] - from[i] for each of to.
func differences(to, from []float64) []float64 {
	return floats.SubTo(make([]float64, len(to)), to, from[:len(to)])
}

// bounce returns the spread that makes the moves into a close and out of it covary by
// -spread²/4, or 0 if their covariance is not that many standard errors below 0.
func bounce(into, out []float64, standardErrors float64) float64 {
	var products, noise float64
	for i := range out {
		product := into[i] * out[i]
		products, noise = products+product, noise+product*product
	}
	n := float64(len(out))
	if reversal := floats.Sum(into[:len(out)])*floats.Sum(out)/n - products; reversal > standardErrors*math.Sqrt(noise) {
		return 2 * math.Sqrt(reversal/n)
	}
	return 0
}
