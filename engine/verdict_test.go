package engine

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
)

// together returns symbols that mostly follow one market.
func together(rows int, seed uint64) (all []*pb.Bars) {
	market := sim.Noise(rows, seed)
	for i := range 4 {
		rng, own := rand.New(rand.NewPCG(seed, uint64(i+1))), 1.0
		all = append(all, named(strconv.Itoa(i), closesOnly(each(market.Close, func(c *float64) float64 {
			own *= 1 + 0.0005*rng.NormFloat64()
			return *c * own
		})...)))
	}
	return all
}

// verdictFor runs the verdict on a trend follower that leans long, and whose trades
// overlap and come in runs, as a gate's do.
func verdictFor(bars []*pb.Bars) pb.Verdict {
	const from = 60
	spec := must(Resolve(nil))
	h := must(newHistory(spec, dataOf(bars...), 0))
	var all []opportunity
	for i := range h.symbols {
		s := &h.symbols[i]
		orders := s.ordersIn(from, s.Len())
		signals := each(orders, func(o *Order) signal { return signal{sign(s.Close[o.Bar]/s.Close[o.Bar-30] - 0.995), 0.002} })
		for j, o := range exitsOf(spec, true).outcomes(h, s, cost{}, orders, signals) {
			if bar := orders[j].Bar; o.ended() && math.Abs(s.Close[bar]/s.Close[bar-from]-1) > 0.005 {
				all = append(all, opportunity{Decision: Decision{Primary: signals[j].side}, outcome: o, symbol: int32(i)})
			}
		}
	}
	net, excess := newLedger(h, all, false).mark(all, always)
	verdict, _ := verdictOn(net, excess, len(all), 1)
	return verdict
}

func TestAtMostAboutOneEmptyMarketInAHundredIsCalledAnEdge(t *testing.T) {
	const markets, rows = 1000, 1200
	for name, market := range map[string]func(seed uint64) []*pb.Bars{
		"noise":    func(seed uint64) []*pb.Bars { return []*pb.Bars{sim.Noise(rows, seed)} },
		"drifting": func(seed uint64) []*pb.Bars { return []*pb.Bars{sim.Drifting(rows, seed, 0.0001)} },
		"pooled":   func(seed uint64) []*pb.Bars { return together(rows, seed) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			edges := 0
			for seed := range uint64(markets) {
				edges += int(bit(verdictFor(market(seed)) == pb.Verdict_VERDICT_EDGE))
			}
			if t.Logf("%d edges in %d markets", edges, markets); edges < 1 || edges > 18 {
				t.Fail()
			}
		})
	}
}

func TestWholeTrainingsFindNoEdgeInNoise(t *testing.T) {
	edges := 0
	for seed := range uint64(8) {
		for _, bars := range [][]*pb.Bars{{sim.Drifting(2000, seed, 0.0004)}, together(900, seed)} {
			trained, _ := trainOn(t, quick(`{"cost_bps": 0}`), dataOf(bars...))
			edges += int(bit(trained.Profile.GetVerdict() != pb.Verdict_VERDICT_NO_EDGE))
		}
	}
	if edges > 1 {
		t.Errorf("%d of 16 were not denied", edges)
	}
}

func TestACollapseThatWasNotTradedIsNoEdge(t *testing.T) {
	for _, drift := range []float64{0, 0.0005} {
		b := closesOnly(sim.Drifting(3000, 1, drift).Close...)
		b.Close[2999], b.Side = b.Close[2999]/10, slices.Repeat([]int32{1}, 3000)
		trained, _ := trainOn(t, quick(`{"cost_bps": 2, "threshold": {"value": 0}}`), dataOf(b))
		if trained.Profile.GetVerdict() != pb.Verdict_VERDICT_NO_EDGE {
			t.Error(trained.Report.GetSummary())
		}
	}
}

func TestTheBarRisesWithTheTries(t *testing.T) {
	gains := make([]float64, 400)
	for i := range gains {
		gains[i] = 0.14 + float64(i%2*2-1) // t = 2.8, p = 0.0027
	}
	once, first := verdictOn(gains, gains, 400, 1)
	often, tenth := verdictOn(gains, gains, 400, 10)
	if once != pb.Verdict_VERDICT_EDGE || often != pb.Verdict_VERDICT_NO_EDGE || tenth.GetDeflatedSharpe() >= first.GetDeflatedSharpe() {
		t.Errorf("one try: %v %v; ten: %v %v", once, first, often, tenth)
	}
	if few, _ := verdictOn(gains, gains, minOpportunities-1, 1); few != pb.Verdict_VERDICT_TOO_LITTLE_DATA {
		t.Error(few)
	}
}
