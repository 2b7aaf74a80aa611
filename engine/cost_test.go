package engine

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// traded returns bars of so many trades, each at the bid or the ask. The price between
// those moves by 20 bps a bar, and takes back a share of its last bar's move.
func traded(seed uint64, trades int, spread, reversal float64) *pb.Bars {
	b, rng := closesOnly(make([]float64, 2000)...), rand.New(rand.NewPCG(seed, 1))
	prices, price, move := make([]float64, trades), 100.0, 0.0
	for i := range b.Close {
		drift, start := -reversal*move/float64(trades), price
		for j := range prices {
			price *= math.Exp(drift + 0.002*rng.NormFloat64()/math.Sqrt(float64(trades)))
			prices[j] = price * (1 + spread*(float64(rng.IntN(2))-0.5))
		}
		b.Close[i], move = prices[trades-1], math.Log(price/start)
		b.High, b.Low = append(b.High, slices.Max(prices)), append(b.Low, slices.Min(prices))
	}
	return b
}

func spreadOf(b *pb.Bars) float64 { return estimateSpread(&symbol{Series: seriesOf(b)}, false).share }

func TestRangesShowFainterSpreadsAndFewerReversalsThanCloses(t *testing.T) {
	charged := func(spread, reversal float64) (withRanges, without int) {
		for seed := range uint64(40) {
			b := traded(seed, 20, spread, reversal)
			withRanges, without = withRanges+int(bit(spreadOf(b) > 4e-4)), without+int(bit(spreadOf(closesOnly(b.Close...)) > 4e-4))
		}
		return withRanges, without
	}
	if withRanges, without := charged(8e-4, 0); withRanges < 38 || without > 25 {
		t.Errorf("of 40 faint spreads, ranges found %d, and closes %d", withRanges, without)
	}
	if withRanges, without := charged(0, 0.04); 2*withRanges > without {
		t.Errorf("of 40 markets that reverse, ranges charged %d, and closes %d", withRanges, without)
	}
}

func TestASpreadIsFoundWhateverTheRanges(t *testing.T) {
	const spread = 0.004
	for name, spoil := range map[string]func(b *pb.Bars, i int){
		"sound":          func(*pb.Bars, int) {},
		"flat":           func(b *pb.Bars, i int) { b.High[i], b.Low[i] = b.Close[i], b.Close[i] },
		"unadjusted":     func(b *pb.Bars, i int) { b.High[i], b.Low[i] = 2*b.High[i], 2*b.Low[i] },
		"a few missing":  func(b *pb.Bars, i int) { b.Low[i] *= float64(bit(i%50 > 0)) },
		"made of closes": func(b *pb.Bars, i int) { b.High[i], b.Low[i] = 1.01*b.Close[i], b.Close[i]/1.01 },
	} {
		b := traded(1, 2, spread, 0)
		for i := range b.Close {
			spoil(b, i)
		}
		if got := spreadOf(b); math.Abs(got/spread-1) > 0.1 {
			t.Errorf("%s: %v", name, got)
		}
	}
	if got := spreadOf(&pb.Bars{Time: []int64{0}, Close: []float64{2}, High: []float64{3}, Low: []float64{1}}); got != 0 {
		t.Errorf("one bar: %v", got)
	}
}
