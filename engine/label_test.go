package engine

import (
	"math"
	"slices"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
)

func TestLabelsFollowTheBarriersSidesAndCost(t *testing.T) {
	b := sim.Crossover(sim.Noise(600, 1))
	b.Side[300] = 0
	l := must(Label(t.Context(), quick(`{"cost_bps": 30, "barrier": {"alpha": 2, "max_holding": 5}}`), dataOf(b))).GetLabels()[0]
	for i, entry := range b.Close {
		switch {
		case i >= 595:
			if l.ExitReason[i] != pb.ExitReason_EXIT_REASON_UNSPECIFIED || l.MetaLabel[i] != -1 || !math.IsNaN(l.TValue[i]) {
				t.Fatalf("bar %d should be unresolved", i)
			}
		case i < 150 || i == 300:
			if l.ExitReason[i] != pb.ExitReason_EXIT_REASON_NO_TRADE || l.MetaLabel[i] != -1 || math.IsNaN(l.Sigma[i]) != (i < 150) {
				t.Fatalf("bar %d should have no trade", i)
			}
		default:
			exit := i + 1
			for exit < i+5 && math.Abs(b.Close[exit]/entry-1) < 2*l.Sigma[i] {
				exit++
			}
			gross := float64(b.Side[i]) * (b.Close[exit]/entry - 1)
			if l.ExitTime[i] != b.Time[exit] || math.Abs(l.GrossReturn[i]-gross) > 1e-12 || l.MetaLabel[i] != int32(bit(gross > 0.003)) {
				t.Fatalf("bar %d returned %v, want %v", i, l.GrossReturn[i], gross)
			}
		}
	}
}

func TestFlatAndStraightPricesHaveFiniteLabels(t *testing.T) {
	spec := quick(`{"trend": {"min_horizon": 3, "max_horizon": 6}}`)
	flat := must(Label(t.Context(), spec, dataOf(closesOnly(slices.Repeat([]float64{100}, 10)...)))).GetLabels()[0]
	line := must(Label(t.Context(), spec, dataOf(closesOnly(100, 101, 102, 103, 104, 105, 106)))).GetLabels()[0]
	if flat.Trend[0] != 0 || flat.TValue[0] != 0 || line.Trend[0] != 1 || line.TValue[0] != 1e6 || line.Horizon[0] != 3 {
		t.Errorf("flat %v, line %v", flat, line)
	}
	_, err := Label(t.Context(), nil, dataOf(closesOnly(18.3, -37.6, 10)))
	wantInvalid(t, err, "set returns=RETURNS_DIFFERENCE")
}
