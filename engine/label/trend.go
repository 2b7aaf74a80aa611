package label

import (
	"fmt"
	"math"

	"github.com/metagate/metagate/engine/internal/parallel"
)

// MaxT is the largest |t| that a scan reports, and the |t| of an exact line.
const MaxT = 1e6

// barsPerPiece is how many bars one thread labels at a time.
const barsPerPiece = 4096

// Trend is trend scanning. Horizon H regresses H+1 consecutive prices on 0..H;
// of the horizons MinHorizon to MaxHorizon, the one whose slope has the largest
// |t| wins, and the shortest wins a tie. A flat window has t = 0.
type Trend struct {
	MinHorizon, MaxHorizon int
}

// Check reports whether the horizons make a scan.
func (s Trend) Check() error {
	if s.MinHorizon < 2 || s.MaxHorizon < s.MinHorizon {
		return fmt.Errorf("trend horizons %d to %d: the shortest must be at least 2 and at most the longest", s.MinHorizon, s.MaxHorizon)
	}
	return nil
}

// Forward scans the prices from each bar on. It returns the winning t and
// horizon of all but the last MaxHorizon bars, which are unresolved.
func (s Trend) Forward(prices []float64) (t []float64, horizon []int32) {
	n := max(len(prices)-s.MaxHorizon, 0)
	t, horizon = make([]float64, n), make([]int32, n)
	parallel.Ranges(n, barsPerPiece, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			best, h := s.scan(prices, i, 1)
			t[i], horizon[i] = best, int32(h)
		}
	})
	return t, horizon
}

// Backward scans the windows that end on the last of more than MaxHorizon
// prices. A rise is positive. It does not allocate.
func (s Trend) Backward(prices []float64) (t float64, horizon int) {
	return s.scan(prices, len(prices)-1, -1)
}

func (s Trend) scan(prices []float64, from, step int) (t float64, horizon int) {
	var h, sy, syy, shy, bestNum, bestCov float64
	origin, bestDen := prices[from], 1.0
	horizon = s.MinHorizon
	for k := 1; k <= s.MaxHorizon; k++ {
		from += step
		y := prices[from] - origin
		h++
		sy += y
		syy += y * y
		shy += h * y
		if k < s.MinHorizon {
			continue
		}
		cov := 2*shy - h*sy
		explained := 3 * cov * cov
		num := (h - 1) * explained
		den := max(h*(h+2)*((h+1)*syy-sy*sy)-explained, num*(1/(MaxT*MaxT)))
		if num*bestDen > bestNum*den {
			bestNum, bestDen, bestCov, horizon = num*(1+1e-13), den, cov, k
		}
	}
	if bestNum == 0 {
		return 0, horizon
	}
	return math.Copysign(min(math.Sqrt(bestNum/bestDen), MaxT), bestCov*float64(step)), horizon
}
