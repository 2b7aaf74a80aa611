package label

import (
	"fmt"

	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/internal/parallel"
)

// MaxT is the largest |t| that a scan reports, and the |t| of an exact line.
const MaxT = kernel.MaxT

// barsPerPiece is how many bars one thread labels at a time.
const barsPerPiece = 1024

// Trend is trend scanning. Horizon H regresses H+1 consecutive prices on 0..H;
// of the horizons MinHorizon to MaxHorizon, the one whose slope has the largest
// |t| wins, and the shortest wins a tie. A flat window has t = 0.
type Trend struct {
	MinHorizon, MaxHorizon int
}

// Check reports whether the horizons make a scan.
func (s Trend) Check() error {
	if s.MinHorizon < 2 || s.MaxHorizon < s.MinHorizon || s.MaxHorizon > kernel.MaxHorizon {
		return fmt.Errorf("trend horizons %d to %d: must be in order, and from 2 to %d", s.MinHorizon, s.MaxHorizon, kernel.MaxHorizon)
	}
	return nil
}

// Forward scans the prices from each bar on. It returns the winning t and
// horizon of all but the last MaxHorizon bars, which are unresolved.
func (s Trend) Forward(prices []float64) (t []float64, horizon []int32) {
	n := max(len(prices)-s.MaxHorizon, 0)
	t, horizon = make([]float64, n), make([]int32, n)
	parallel.Ranges(n, barsPerPiece, func(lo, hi int) {
		kernel.Trends(t[lo:hi], horizon[lo:hi], prices[lo:], s.MinHorizon, s.MaxHorizon)
	})
	return t, horizon
}

// Backward scans the windows that end on the last of more than MaxHorizon
// prices. A rise is positive. It does not allocate.
func (s Trend) Backward(prices []float64) (t float64, horizon int) {
	return kernel.TrendAt(prices, len(prices)-1, -1, s.MinHorizon, s.MaxHorizon)
}
