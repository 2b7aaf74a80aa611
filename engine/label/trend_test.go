package label_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/metagate/metagate/engine/label"
)

// exactT returns the slope's t-statistic, in rational arithmetic up to the root.
func exactT(prices []float64) float64 {
	mul := func(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }
	n := int64(len(prices))
	var sy, syy, sxy big.Rat
	for h, price := range prices {
		y := new(big.Rat).SetFloat64(price)
		sy.Add(&sy, y)
		syy.Add(&syy, mul(y, y))
		sxy.Add(&sxy, mul(y, big.NewRat(2*int64(h)-n+1, 2)))
	}
	explained := mul(mul(&sxy, &sxy), big.NewRat(12, n*(n*n-1)))
	residual := syy.Sub(&syy, mul(mul(&sy, &sy), big.NewRat(1, n))).Sub(&syy, explained)
	if residual.Sign() == 0 {
		return float64(sxy.Sign()) * label.MaxT
	}
	square, _ := mul(explained.Quo(explained, residual), big.NewRat(n-2, 1)).Float64()
	return float64(sxy.Sign()) * min(math.Sqrt(square), label.MaxT)
}

// walk returns n prices that move from 100 by normal steps, passed through shape.
func walk(n int, shape func(step float64) float64) []float64 {
	rng, prices := rand.New(rand.NewPCG(1, 2)), []float64{100}
	for i := range n - 1 {
		prices = append(prices, prices[i]+shape(rng.NormFloat64()))
	}
	return prices
}

func smooth(step float64) float64 { return step / 10 }
func ticks(step float64) float64  { return math.Round(step/1.5) / 4 }

func mapped(prices []float64, f func(float64) float64) []float64 {
	out := make([]float64, len(prices))
	for i, p := range prices {
		out[i] = f(p)
	}
	return out
}

func TestForwardMatchesExactArithmetic(t *testing.T) {
	scan := label.Trend{MinHorizon: 2, MaxHorizon: 9}
	for name, prices := range map[string][]float64{
		"walk":  walk(80, smooth),
		"large": mapped(walk(80, smooth), func(p float64) float64 { return 1e9 + math.Round(100*p)/100 }),
		"tiny":  mapped(walk(80, smooth), func(p float64) float64 { return p * 1e-9 }),
		"ticks": walk(300, ticks),
	} {
		got, horizons := scan.Forward(prices)
		if len(got) != len(prices)-scan.MaxHorizon {
			t.Fatalf("%s: %d of %d bars are resolved", name, len(got), len(prices))
		}
		for i := range got {
			want, horizon := 0.0, scan.MinHorizon
			for h := scan.MinHorizon; h <= scan.MaxHorizon; h++ {
				if value := exactT(prices[i : i+h+1]); math.Abs(value) > math.Abs(want) {
					want, horizon = value, h
				}
			}
			// Close to a line, t loses digits to rounding.
			if int(horizons[i]) != horizon || math.Abs(got[i]-want) > math.Abs(want)*(1e-9+1e-15*want*want) {
				t.Fatalf("%s, bar %d: t %v at horizon %d, want %v at %d", name, i, got[i], horizons[i], want, horizon)
			}
		}
	}
}

func TestFlatWindowHasNoTrend(t *testing.T) {
	got, horizons := label.Trend{MinHorizon: 3, MaxHorizon: 5}.Forward(slices.Repeat([]float64{100}, 40))
	for i := range got {
		if math.Float64bits(got[i]) != 0 || horizons[i] != 3 {
			t.Fatalf("bar %d: t %v at horizon %d, want 0 at 3", i, got[i], horizons[i])
		}
	}
}

func TestExactLineIsCappedAndTheShortestWins(t *testing.T) {
	for _, slope := range []float64{1, -0.01} {
		got, horizons := label.Trend{MinHorizon: 3, MaxHorizon: 60}.Forward(walk(100, func(float64) float64 { return slope }))
		for i := range got {
			if got[i] != math.Copysign(label.MaxT, slope) || horizons[i] != 3 {
				t.Fatalf("slope %v, bar %d: t %v at horizon %d", slope, i, got[i], horizons[i])
			}
		}
	}
}

func TestBackwardEndsOnTheLastBarWithoutAllocating(t *testing.T) {
	scan, prices := label.Trend{MinHorizon: 2, MaxHorizon: 5}, []float64{10, 9, 8, 9.1, 9.9, 11}
	got, horizon := scan.Backward(prices)
	if want := exactT(prices[2:]); horizon != 3 || want <= 0 || math.Abs(got-want) > 1e-8 {
		t.Errorf("t %v at horizon %d, want %v at 3", got, horizon, want)
	}
	if n := testing.AllocsPerRun(10, func() { scan.Backward(prices) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestLaterBarsChangeNoTrend(t *testing.T) {
	scan, prices := label.Trend{MinHorizon: 5, MaxHorizon: 20}, walk(3000, smooth)
	all, _ := scan.Forward(prices)
	for _, n := range []int{0, 20, 21, 77, 1100, 2999} {
		if got, _ := scan.Forward(prices[:n]); !slices.Equal(got, all[:max(n-20, 0)]) {
			t.Errorf("the labels of the first %d bars differ", n)
		}
	}
}

func TestCheckRefusesBadOptions(t *testing.T) {
	for _, bad := range []interface{ Check() error }{
		label.Trend{MinHorizon: 1, MaxHorizon: 5},
		label.Trend{MinHorizon: 6, MaxHorizon: 5},
		label.Trend{MinHorizon: 5, MaxHorizon: 1e6},
		label.Barrier{Profit: 1, Stop: 1},
		label.Barrier{Profit: 1, MaxHolding: 1},
		label.Barrier{Profit: math.NaN(), Stop: 1, MaxHolding: 1},
		label.Barrier{Profit: 1, Stop: math.Inf(1), MaxHolding: 1},
	} {
		if bad.Check() == nil {
			t.Errorf("%+v passes", bad)
		}
	}
	if a, b := (label.Trend{MinHorizon: 2, MaxHorizon: 2}).Check(), (label.Barrier{Profit: 1, Stop: 2, MaxHolding: 1}).Check(); a != nil || b != nil {
		t.Errorf("the smallest options fail: %v, %v", a, b)
	}
}
