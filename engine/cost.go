package engine

import (
	"math"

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

// estimateSpread is Roll's estimator (1984): closes that bounce between bid and ask
// make consecutive changes covary by -spread²/4. Where that is within two standard
// errors of 0, its root would be mostly noise, and the spread is taken to be the
// smallest step that the price takes.
func estimateSpread(s *symbol, difference bool) cost {
	closes := s.Close[max(s.Len()-spreadBars, s.barAt(s.Time[s.Len()-1]-int64(spreadAge))):]
	var sum, products, noise, previous, spread float64
	for i := 1; i < len(closes); i++ {
		change := closes[i] - closes[i-1]
		if !difference {
			change = math.Log(closes[i] / closes[i-1])
		}
		product := change * previous
		sum, products, noise, previous = sum+change, products+product, noise+product*product, change
		if change != 0 && (spread == 0 || math.Abs(change) < spread) {
			spread = math.Abs(change)
		}
	}
	n := float64(max(1, len(closes)-1))
	if bounce := sum*sum/n - products; bounce > 2*math.Sqrt(noise) {
		spread = max(spread, 2*math.Sqrt(bounce/n))
	}
	if difference {
		return cost{perUnit: spread}
	}
	return cost{share: spread}
}
