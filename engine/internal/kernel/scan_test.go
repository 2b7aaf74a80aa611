package kernel

import (
	"math"
	"slices"
	"testing"
)

// awkwardPrices returns a random walk that goes on in ticks, lies flat, and ends in a line.
func awkwardPrices() []float64 {
	prices := []float64{100}
	for i, z := range normals(1, 200) {
		step := [...]float64{float64(z), math.Round(float64(z)) / 4, 0, 0.5}[i/50]
		prices = append(prices, prices[i]+step)
	}
	return prices
}

func TestTrendsHaveTheSameBitsOnEveryPath(t *testing.T) {
	prices := awkwardPrices()
	for _, h := range [][2]int{{2, 2}, {2, 3}, {5, 20}, {9, 9}} {
		n := len(prices) - h[1]
		want, wantHorizon := make([]float64, n), make([]int32, n)
		restore := path
		path = portable
		Trends(want, wantHorizon, prices, h[0], h[1])
		path = restore
		reversed := slices.Clone(prices)
		slices.Reverse(reversed)
		onEveryPath(t, func(t *testing.T) {
			got, horizon := make([]float64, n), make([]int32, n)
			Trends(got, horizon, prices, h[0], h[1])
			for i := range n {
				back, backHorizon := TrendAt(reversed, len(prices)-1-i, -1, h[0], h[1])
				if math.Float64bits(got[i]) != math.Float64bits(want[i]) || horizon[i] != wantHorizon[i] || back != -want[i] || backHorizon != int(horizon[i]) {
					t.Fatalf("horizons %v, bar %d: t %v at %d, backward %v at %d; want %v at %d", h, i, got[i], horizon[i], back, backHorizon, want[i], wantHorizon[i])
				}
			}
		})
	}
}

func TestTradesHaveTheSameBitsOnEveryPath(t *testing.T) {
	closes := awkwardPrices()
	var low, high, sigma []float64
	var side []int32
	for i, z := range normals(2, len(closes)) {
		low, high = append(low, closes[i]-float64(i%3)/4), append(high, closes[i]+float64(i%2)/4)
		sigma, side = append(sigma, [...]float64{0.25, 0.01, 0, 0.003, math.NaN(), -1, 1e-20}[i%7]), append(side, int32(max(min(3*z, 1), -1)))
	}
	for _, b := range []Barrier{{2, 1, true, 12}, {1, 3, false, 5}, {1, 1, true, 1}} {
		n, relative := len(closes)-b.Limit, map[bool]float64{true: 1}[b.Relative]
		wantHeld, wantOutcome, wantReturns := make([]int32, n), make([]int32, n), make([]float64, n)
		barriersGo(wantHeld, wantOutcome, wantReturns, closes, low, high, sigma, side, b.Profit, b.Stop, relative, b.Limit)
		onEveryPath(t, func(t *testing.T) {
			held, outcome, returns := make([]int32, n), make([]int32, n), make([]float64, n)
			b.Trades(held, outcome, returns, closes, low, high, sigma, side)
			for i := range n {
				if held[i] != wantHeld[i] || outcome[i] != wantOutcome[i] || math.Float64bits(returns[i]) != math.Float64bits(wantReturns[i]) {
					t.Fatalf("%+v, bar %d: got %d %d %v, want %d %d %v", b, i, held[i], outcome[i], returns[i], wantHeld[i], wantOutcome[i], wantReturns[i])
				}
			}
		})
	}
}
