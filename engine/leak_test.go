package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
)

func TestBidAskBounceIsNoEdgeByDefault(t *testing.T) {
	b, rng := sim.Noise(4000, 9), rand.New(rand.NewPCG(1, 1))
	bouncing := closesOnly(each(b.Close, func(c *float64) float64 { return *c * (1 + 0.002*float64(2*rng.IntN(2)-1)) })...)
	const spec = `{"trend": {"min_horizon": 2, "max_horizon": 3}, "barrier": {"max_holding": 1}}`
	free := quick(spec)
	free.CostBps = new(0.0)
	if trained, _ := trainOn(t, free, dataOf(bouncing)); trained.Profile.GetVerdict() != pb.Verdict_VERDICT_EDGE {
		t.Fatalf("at no cost, the bounce should look like an edge: %s", trained.Report.GetSummary())
	}
	trained, _ := trainOn(t, quick(spec), dataOf(bouncing))
	if g := trained.Report.GetGate(); trained.Profile.GetVerdict() != pb.Verdict_VERDICT_NO_EDGE || !g.GetCostEstimated() || math.Abs(g.GetCost()-0.004) > 0.0005 {
		t.Errorf("a spread of 40 bps was estimated as %v: %s", g.GetCost(), trained.Report.GetSummary())
	}
}

func TestColumnsThatKnowTheFutureAreNamed(t *testing.T) {
	b := sim.Regimes(2000, 10)
	ahead := func(i, k int) float64 { return b.Close[min(max(i+k, 0), 1999)] }
	columns := map[string]*pb.Column{}
	for _, name := range []string{"next_return", "later_close", "next_way", "last_return", "level"} {
		columns[name] = &pb.Column{Name: name}
		b.Columns = append(b.Columns, columns[name])
	}
	for i, c := range b.Close {
		for name, v := range map[string]float64{"next_return": ahead(i, 1)/c - 1, "later_close": ahead(i, 5), "last_return": c/ahead(i, -1) - 1, "level": c} {
			columns[name].Numbers = append(columns[name].Numbers, v)
		}
		columns["next_way"].Texts = append(columns["next_way"].Texts, fmt.Sprint(ahead(i, 1) > c))
		b.Side = append(b.Side, sign(ahead(i, 2)-c)*int32(bit(i%5 == 0)))
	}
	trained, _ := trainOn(t, quick(`{"meta_features": ["next_return", "later_close", "next_way", "last_return", "level"], "categorical": ["next_way"]}`), dataOf(b))
	if got := trained.Report.GetGate().GetSuspectedLeaks(); !slices.Equal(got, []string{"next_return", "later_close", "next_way", "side"}) {
		t.Errorf("suspected %q", got)
	}
	if promoted, why := ShouldPromote(pb.Promote_PROMOTE_EARNED, trained.Profile, nil, false); promoted || why != `column "next_return" is a likely leak: it seems to know the future` {
		t.Error(promoted, why)
	}
}

func TestNoiseBesideARevertingSpreadIsNoLeak(t *testing.T) {
	rng, junk, closes := rand.New(rand.NewPCG(1, 1)), &pb.Column{Name: "junk", Numbers: []float64{0}}, []float64{0}
	for i := range 2000 {
		closes, junk.Numbers = append(closes, 0.7*closes[i]+rng.NormFloat64()), append(junk.Numbers, rng.Float64()/10)
	}
	b := closesOnly(closes...)
	b.Columns = []*pb.Column{junk}
	trained, _ := trainOn(t, quick(`{"returns": "RETURNS_DIFFERENCE", "cost_per_unit": 0.01, "meta_features": ["junk"]}`), dataOf(b))
	if trained.Profile.GetObjection() != "" {
		t.Error(trained.Profile.GetObjection())
	}
}
