package engine

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/internal/sim"
)

const hour = int64(time.Hour)

func TestATradeJoinsTheLastClosedBar(t *testing.T) {
	b := named("A", sim.Noise(400, 1))
	data := dataOf(b, named("B", sim.Noise(400, 2)))
	data.Trades = &pb.Trades{
		Id:     []string{"inside", "at close", "just before", "too early", "too late", "no bars"},
		Symbol: []string{"A", "A", "A", "A", "A", "C"},
		Time:   []int64{b.Time[300] + hour/2, b.Time[300] + hour, b.Time[300] + hour - 1, b.Time[0] + 1, b.Time[399] + 9*hour, b.Time[300]},
		Side:   []int32{1, -1, -1, 1, 1, 1},
	}
	got := must(Label(t.Context(), nil, data))
	l := got.GetLabels()[0]
	if !slices.Equal(l.TradeId, []string{"inside", "just before", "at close"}) || !slices.Equal(l.Time, []int64{b.Time[299], b.Time[299], b.Time[300]}) {
		t.Errorf("%q joined %v", l.TradeId, l.Time)
	}
	// All three enter at the first close that they could have had.
	if l.GrossReturn[0] != -l.GrossReturn[1] || l.GrossReturn[0] != (b.Close[slices.Index(b.Time, l.ExitTime[0])]-b.Close[300])/b.Close[300] || !slices.Equal(got.GetUnmatchedTrades(), []string{"too early", "too late", "no bars"}) {
		t.Errorf("returns %v, unmatched %q", l.GrossReturn, got.GetUnmatchedTrades())
	}
}

func TestATradeSeesADailyBarOnlyOnceItIsKnownToHaveClosed(t *testing.T) {
	for _, stamp := range []time.Duration{0, -330 * time.Minute, 5 * time.Hour} { // midnight in UTC, India and New York
		b := sim.Noise(10, 1)
		for i := range b.Time {
			b.Time[i] = sim.Start.Add(time.Duration(i)*bars.Day + stamp).UnixNano()
		}
		data := dataOf(b)
		data.Trades = &pb.Trades{Time: []int64{b.Time[5] + 23*hour}, Side: []int32{1}}
		if got := must(Label(t.Context(), nil, data)).GetLabels()[0].Time[0]; got != b.Time[4] {
			t.Errorf("with no session, a trade on the sixth day joined %s", bars.Format(got))
		}
		if stamp == 0 {
			spec := &pb.Spec{Session: &pb.Session{Zone: "America/New_York", Open: "09:30", Close: "16:00"}}
			if got := must(Label(t.Context(), spec, data)).GetLabels()[0].Time[0]; got != b.Time[5] {
				t.Errorf("after the session's close, it joined %s", bars.Format(got))
			}
		}
	}
}

// scored returns trades in the middle of bars, whose outcomes follow a column.
func scored(b *pb.Bars, skill float64) *pb.Dataset {
	rng, trades, quality := rand.New(rand.NewPCG(1, 1)), &pb.Trades{}, &pb.Column{Name: "quality"}
	for range 2000 {
		at, q := b.Time[rng.IntN(len(b.Time))]+hour/2, rng.NormFloat64()
		trades.Time, trades.Side, quality.Numbers = append(trades.Time, at), append(trades.Side, int32(2*rng.IntN(2)-1)), append(quality.Numbers, q)
		trades.ExitTime, trades.NetReturn = append(trades.ExitTime, at+rng.Int64N(hour/2)), append(trades.NetReturn, 0.01*(skill*q+rng.NormFloat64()))
	}
	trades.NetReturn[0], trades.Columns = math.NaN(), []*pb.Column{quality}
	return &pb.Dataset{Bars: []*pb.Bars{b}, Trades: trades}
}

func TestGivenOutcomesAreTheLabels(t *testing.T) {
	data := scored(sim.Noise(3000, 1), 0.4)
	trained, m := trainOn(t, quick(`{"meta_features": ["quality"], "vsn": {"epochs": 15}}`), data)
	if g := trained.Report.GetGate(); trained.Profile.GetObjection() != "" || g.GetFiltered().GetPrecision() < 0.57 || g.GetCostEstimated() {
		t.Error(trained.Profile.GetObjection(), g.GetFiltered())
	}
	wantNote(t, trained.Report, "of 2000 trades were left out")
	response := must(m.Predict(t.Context(), data)).GetGate()
	if n := len(response.GetDecisions()[0].TradeId); n+len(response.GetUnmatchedTrades()) != 2000 || n < 1800 {
		t.Errorf("%d decisions and %d unmatched", n, len(response.GetUnmatchedTrades()))
	}

	leaky, _ := trainOn(t, quick(`{"meta_features": ["quality"]}`), scored(sim.Noise(3000, 1), 5))
	if got := leaky.Report.GetGate().GetSuspectedLeaks(); !slices.Equal(got, []string{"quality"}) {
		t.Errorf("suspected %q", got)
	}
}

func TestATradeInsideABarNeverSeesItsClose(t *testing.T) {
	b := sim.Noise(3000, 1)
	data := scored(b, 0)
	_, m := trainOn(t, quick(`{}`), data)
	data.Trades = &pb.Trades{Time: []int64{b.Time[2000] + hour - 1, b.Time[2000] + hour}, Side: []int32{1, 1}}
	before := decisionsOn(t, m, data).MetaProbability
	b.High[2000], b.Close[2000], b.Volume[2000] = b.High[2000]*1.005, b.Close[2000]*1.005, 1
	if after := decisionsOn(t, m, data).MetaProbability; after[0] != before[0] || after[1] == before[1] {
		t.Errorf("the bar changed the decisions from %v to %v; only the second may change", before, after)
	}
}

func TestAMoveSeenBeforeTheTradeIsNoEdge(t *testing.T) {
	b, trades := sim.Noise(4000, 1), &pb.Trades{}
	for i := 1; i < len(b.Time); i++ {
		trades.Time, trades.Side = append(trades.Time, b.Time[i]+hour-1), append(trades.Side, sign(b.Close[i]-b.Close[i-1]))
	}
	trained, _ := trainOn(t, quick(`{"cost_bps": 1}`), &pb.Dataset{Bars: []*pb.Bars{b}, Trades: trades})
	if trained.Profile.GetVerdict() != pb.Verdict_VERDICT_NO_EDGE {
		t.Error(trained.Report.GetSummary())
	}
}

func TestHoldingOnToLosersIsNoEdge(t *testing.T) {
	b, trades := sim.Noise(4000, 1), &pb.Trades{}
	for i := 0; i < len(b.Time); i += 2 {
		side, net, exit := int32(i%4-1), math.NaN(), i
		if gain := func(j int) float64 { return float64(side) * (b.Close[j]/b.Close[i] - 1) }; i%20 < 4 && i+5 < len(b.Time) {
			net, exit = gain(i+5), i+5
		} else if k := slices.IndexFunc(b.Close[i:], func(c float64) bool { return float64(side)*(c/b.Close[i]-1) > 0.01 }); k > 0 {
			net, exit = gain(i+k), i+k
		}
		trades.Time, trades.Side = append(trades.Time, b.Time[i]+hour), append(trades.Side, side)
		trades.ExitTime, trades.NetReturn = append(trades.ExitTime, b.Time[exit]+hour), append(trades.NetReturn, net)
	}
	trained, _ := trainOn(t, quick(`{"threshold": {"value": 0}}`), &pb.Dataset{Bars: []*pb.Bars{b}, Trades: trades})
	if wantNote(t, trained.Report, "trades are still open"); trained.Profile.GetVerdict() != pb.Verdict_VERDICT_NO_EDGE {
		t.Error(trained.Report.GetSummary())
	}
}

func TestATradeJoinsNoBarAcrossAHoleOrBeforeItsRealClose(t *testing.T) {
	b := sim.Noise(100, 1)
	for i := range b.Time {
		b.Time[i] += hour/2 + int64(i/50)*1000*hour
	}
	data := dataOf(b)
	data.Trades = &pb.Trades{Id: []string{"after the session", "in the hole"}, Time: []int64{b.Time[15] + hour*3/4, b.Time[49] + 500*hour}, Side: []int32{1, 1}}
	got := must(Label(t.Context(), &pb.Spec{Session: &pb.Session{Zone: "UTC", Open: "09:30", Close: "16:00"}}, data))
	if !slices.Equal(got.GetLabels()[0].Time, b.Time[14:15]) || !slices.Equal(got.GetUnmatchedTrades(), []string{"in the hole"}) {
		t.Error(got)
	}
}

func TestAnOutcomeIsUnknownUntilItsExit(t *testing.T) {
	b := sim.Noise(400, 1)
	data := dataOf(b)
	data.Trades = &pb.Trades{Time: []int64{b.Time[200]}, Side: []int32{1}, ExitTime: []int64{b.Time[300] + 1}, NetReturn: []float64{0.01}}
	h := must(newHistory(nil, data, 0))
	outcomeBefore := func(bar int) outcome {
		cut := h.before(b.Time[bar])
		return exits{}.outcomes(cut, &cut.symbols[0], cost{}, cut.symbols[0].orders, []signal{{1, 1}})[0]
	}
	if early, late := outcomeBefore(300), outcomeBefore(301); early.ended() || !late.paid() || late.known != b.Time[300]+1 {
		t.Errorf("before the exit %v, after it %v", early, late)
	}
}

func TestBadTradesAreNamed(t *testing.T) {
	for want, trades := range map[string]*pb.Trades{
		"there are none":             {},
		"1 sides for 2 times":        {Time: []int64{1, 2}, Side: []int32{1}},
		`trade "2": side is 0`:       {Time: []int64{1, 2}, Side: []int32{1, 0}},
		"net_return needs exit_time": {Time: []int64{1}, Side: []int32{1}, NetReturn: []float64{1}},
		"before it starts":           {Time: []int64{5}, Side: []int32{1}, ExitTime: []int64{4}, NetReturn: []float64{1}},
		"of several symbols":         {Time: []int64{1, 2}, Side: []int32{1, 1}, Symbol: []string{"A", "B"}},
		"too little history":         {Time: []int64{1}, Side: []int32{1}},
	} {
		_, err := Train(t.Context(), nil, &pb.Dataset{Bars: []*pb.Bars{sim.Noise(300, 1)}, Trades: trades}, TrainOptions{})
		wantInvalid(t, err, want)
	}
}
