package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/label"
	"github.com/metagate/metagate/engine/score"
	"github.com/metagate/metagate/internal/sim"
)

func TestTheGateFindsAPlantedEdge(t *testing.T) {
	e := example()
	g := e.Report.GetGate()
	if e.Profile.GetVerdict() != pb.Verdict_VERDICT_EDGE || e.Profile.GetObjection() != "" {
		t.Fatal(e.Report.GetSummary())
	}
	if g.GetFiltered().GetPrecision() < g.GetUnfiltered().GetPrecision()+0.03 || g.GetFiltered().GetSharpe() <= g.GetUnfiltered().GetSharpe() {
		t.Errorf("filtered %v, unfiltered %v", g.GetFiltered(), g.GetUnfiltered())
	}
	if e.Profile.GetContract().GetLookback() > 256 || !slices.Equal(e.Profile.GetContract().GetColumns(), []string{"high", "low", "volume"}) {
		t.Errorf("contract %v", e.Profile.GetContract())
	}
}

func TestTheReportAgreesWithItsTrades(t *testing.T) {
	e := example()
	g, trades := e.Report.GetGate(), e.Trades
	var count, paid int32
	var sum float64
	for i, net := range trades.GetNetReturn() {
		if trades.Approved[i] {
			count, paid, sum = count+1, paid+int32(bit(net > 0)), sum+net
		}
	}
	if !slices.IsSorted(trades.GetTime()) || trades.Time[0] < e.bars.Time[5599] {
		t.Error("the trades are not in order, within the last 30% of the history")
	}
	if count != g.GetFiltered().GetTrades() || paid != g.GetMeta().GetConfusion().GetTruePositive() {
		t.Errorf("%d approved and %d paid, but the report has %v", count, paid, g.GetFiltered())
	}
	if equity := g.GetEquity().GetFiltered(); math.Abs(float64(equity[len(equity)-1])-sum) > 1e-4 {
		t.Errorf("marked to market the trades made %v, and one by one %v", equity[len(equity)-1], sum)
	}
	if math.Abs(g.GetCost()-2e-4) > 1e-9 || math.Abs(g.GetEdge().GetBreakEvenCost()-2e-4-sum/float64(count)) > 1e-9 {
		t.Errorf("cost %v, break-even %v", g.GetCost(), g.GetEdge().GetBreakEvenCost())
	}
	for _, parts := range [][]*pb.Slice{g.GetWindows(), g.GetSymbols(), g.GetRegimes()} {
		total := int32(0)
		for _, s := range parts {
			if total += s.GetFiltered().GetTrades(); !(s.GetHitRateLow() < s.GetHitRate() && s.GetHitRate() < s.GetHitRateHigh()) {
				t.Errorf("%v", s)
			}
		}
		if total != count {
			t.Errorf("the slices hold %d trades of %d", total, count)
		}
	}
	if first := g.GetThresholds()[0].GetPerformance(); first.GetTrades() != g.GetUnfiltered().GetTrades() || len(g.GetBaselines()) != 2 {
		t.Errorf("the lowest threshold gives %v, beside %d baselines", first, len(g.GetBaselines()))
	}
}

func TestImportancesAreShares(t *testing.T) {
	g := example().Report.GetGate()
	var mdi, clustered, selected float64
	for _, f := range g.GetPrimaryImportance().GetFeatures() {
		mdi += f.GetMdi()
	}
	for _, c := range g.GetPrimaryImportance().GetClusters() {
		clustered += c.GetMdi()
	}
	for _, f := range g.GetMetaImportance().GetFeatures() {
		if selected += f.GetSelectionWeight(); len(f.GetRegimeSelectionWeights()) != 3 || len(f.GetRegimePermutations()) != 3 {
			t.Fatalf("%v", f)
		}
	}
	if math.Abs(mdi-1)+math.Abs(clustered-1)+math.Abs(selected-1) > 1e-4 {
		t.Errorf("MDI sums to %v, by cluster to %v, and selection weights to %v", mdi, clustered, selected)
	}
}

func TestTheFileIsTheSameAtAnyThreadCount(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	spec, a, b := quick(`{"evaluation": {"importance_repeats": 1}}`), named("A", sim.Regimes(1500, 1)), named("B", sim.Regimes(1200, 2))
	runtime.GOMAXPROCS(1)
	serial, _ := trainOn(t, spec, dataOf(a, b))
	runtime.GOMAXPROCS(4)
	parallel, _ := trainOn(t, spec, dataOf(b, sim.Slice(a, 0, 700), sim.Slice(a, 700, 1500)))
	if !bytes.Equal(serial.File, parallel.File) {
		t.Error("the files differ")
	}
	spec.Seed = 1
	if reseeded, _ := trainOn(t, spec, dataOf(a, b)); proto.Equal(reseeded.Trades, serial.Trades) {
		t.Error("the seed changes nothing")
	}
}

func TestWalkForwardDecisionsIgnoreLaterBars(t *testing.T) {
	b, other := sim.Regimes(2500, 3), sim.Noise(2500, 4)
	spec := quick(`{"evaluation": {"windows": 2}, "search": {"max_depth": [2, 4], "alpha": [2, 4]}}`)
	first, _ := trainOn(t, spec, dataOf(b))
	for i := 2000; i < 2500; i++ {
		b.High[i], b.Low[i], b.Close[i], b.Volume[i] = other.High[i], other.Low[i], other.Close[i], other.Volume[i]
	}
	second, _ := trainOn(t, spec, dataOf(b))
	n, _ := slices.BinarySearch(first.Trades.GetTime(), b.Time[2000])
	if n < 200 || !slices.Equal(first.Trades.MetaProbability[:n], second.Trades.MetaProbability[:n]) || !slices.Equal(first.Trades.Approved[:n], second.Trades.Approved[:n]) {
		t.Errorf("later bars changed some of the first %d decisions", n)
	}
	trials := first.Report.GetGate().GetSearch()
	if len(trials) != 4 || trials[0].GetChosen() == trials[1].GetChosen() || trials[0].GetChosen() != (trials[0].GetScore() <= trials[1].GetScore()) {
		t.Errorf("trials %v", trials)
	}
}

func TestTheMetaModelSeesOutOfFoldSignals(t *testing.T) {
	spec := must(Resolve(quick(`{"cost_bps": 0, "forest": {"trees": 30, "max_depth": 20, "min_leaf": 1, "sample_share": 1}}`)))
	h := must(newHistory(spec, dataOf(sim.Noise(4000, 5)), 0))
	f := &fitted{spec: spec}
	if err := errors.Join(settle(spec, h), f.studyMarkets(t.Context(), h)); err != nil {
		t.Fatal(err)
	}
	ex := must(f.examples(t.Context(), h))
	votes, targets := must(f.fitPrimary(t.Context(), ex)), ex.trendTargets(trendOf(spec))
	var p []float32
	var y []uint8
	for i, vote := range votes {
		p, y = append(p, vote.Probability), append(y, targets[i].class)
	}
	if hits := score.Confuse(p, y, 0.5).Accuracy(); f.primaryAUC < 0.95 || math.Abs(hits-0.5) > 0.08 {
		t.Errorf("a forest with ROC-AUC %v in sample was right on %v of the meta-model's rows", f.primaryAUC, hits)
	}
}

func TestEveryFamilyServesInEitherPlace(t *testing.T) {
	b := sim.Regimes(1200, 6)
	specs := []string{
		`{"meta": "META_FOREST", "forest": {"criterion": "CRITERION_GINI", "balance_classes": true}, "evaluation": {"all_baselines": true}}`,
		`{"selection": {"method": "SELECTION_CLUSTER_IMPORTANCE"}, "evaluation": {"importance_repeats": 1}}`,
		`{"selection": {"method": "SELECTION_CORRELATION", "keep": 4}, "vsn": {"optimizer": "OPTIMIZER_SGD", "dropout": 0.1}}`,
		`{"barrier": {"high_low": true, "late_entry": true, "profit": 2}, "regimes": {"states": 1}}`,
	}
	for _, name := range []string{"LOGISTIC", "LDA", "QDA", "NEIGHBOURS", "CENTROID", "SVM"} {
		specs = append(specs, fmt.Sprintf(`{"primary": "PRIMARY_%s", "meta": "META_%[1]s", "search": {"penalty": [1, 100]}}`, name))
	}
	for i, spec := range specs {
		trained, m := trainOn(t, quick(spec), dataOf(b))
		d := decisionsOn(t, m, dataOf(b))
		answer := must(filterAtClose(m, &pb.FilterRequest{Bars: b, Explain: true}))
		if p := answer.GetMetaProbability(); p != d.MetaProbability[len(d.Time)-1] || p <= 0 || p >= 1 {
			t.Errorf("%s: Filter gives %v", spec, answer)
		}
		if got := len(trained.Report.GetGate().GetBaselines()); i == 0 && got != len(metas) {
			t.Errorf("%d baselines", got)
		}
	}
}

func TestBadTrainingInputIsNamed(t *testing.T) {
	line := make([]float64, 2000)
	for i := range line {
		line[i] = float64(i + 1)
	}
	with := func(c *pb.Column) *pb.Bars {
		b := sim.Noise(600, 1)
		b.Columns = []*pb.Column{c}
		return b
	}
	empty, texts := &pb.Column{Name: "x", Numbers: slices.Repeat([]float64{math.NaN()}, 600)}, &pb.Column{Name: "x", Texts: make([]string, 600)}
	for _, c := range []struct {
		spec string
		data *pb.Dataset
		want string
	}{
		{`{}`, nil, "there are no bars"},
		{`{}`, dataOf(closesOnly(1)), "too little history"},
		{`{}`, dataOf(sim.Noise(200, 1)), "too little history: of 200 bars, 30 have a trend label"},
		{`{}`, dataOf(closesOnly(slices.Repeat([]float64{100}, 900)...)), "which a flat window does not"},
		{`{}`, dataOf(closesOnly(line...)), "the trend labels are of one class only"},
		{`{}`, dataOf(closesOnly(18.3, -37.6, 10)), "row 1 (2015-01-01T01:00:00Z) is -37.6"},
		{`{}`, dataOf(sim.Noise(300, 1), sim.Noise(300, 1)), "row 300 (2015-01-01T00:00:00Z) is not after row 299"},
		{`{}`, dataOf(sim.Noise(300, 1), closesOnly(1, 2)), "one part has the columns"},
		{`{"cost_bps": 9000}`, dataOf(sim.Noise(600, 1)), "meta-labels (whether a trade paid after costs) are of one class only"},
		{`{"features": ["x"]}`, dataOf(with(empty)), `column "x" is empty in every row`},
		{`{"features": ["y"]}`, dataOf(with(empty)), `there is no column "y"; the extra columns are ["x"]`},
		{`{"features": ["x"]}`, dataOf(with(texts)), "does not list it under categorical"},
		{`{"categorical": ["x"]}`, nil, "in neither features nor meta_features"},
		{`{"primary": "PRIMARY_OWN"}`, dataOf(sim.Noise(600, 1)), "needs the column side"},
		{`{"barrier": {"high_low": true}}`, dataOf(closesOnly(line...)), "needs the columns high and low"},
		{`{"forest": {"trees": 1000000}}`, nil, "forest.trees is 1000000; it must be from 1 to 2000"},
		{`{"trend": {"min_horizon": 30}}`, nil, "trend.max_horizon is 20; it must be from 30"},
		{`{"barrier": {"alpha": "NaN"}}`, nil, "barrier.alpha is NaN"},
		{`{"meta": 99}`, nil, "meta has no value 99"},
		{`{"session": {"zone": "UTC"}}`, nil, "session.open must be a time of day"},
		{`{"threshold": {"objective": "OBJECTIVE_FIXED"}}`, nil, "threshold.value goes with"},
	} {
		_, err := Train(t.Context(), quick(c.spec), c.data, TrainOptions{})
		wantInvalid(t, err, c.want)
	}
}

func TestTrainingStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Train(ctx, quick(`{}`), dataOf(sim.Noise(900, 1)), TrainOptions{Progress: func(string, float64) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAShortHistoryHasNoVerdict(t *testing.T) {
	trained, _ := trainOn(t, quick(`{"evaluation": {"share": 0.5, "windows": 2}}`), dataOf(sim.Noise(400, 2)))
	if trained.Profile.GetVerdict() != pb.Verdict_VERDICT_TOO_LITTLE_DATA || trained.Profile.GetObjection() == "" {
		t.Error(trained.Report.GetSummary())
	}
	wantNote(t, trained.Report, "window 1 was not scored: too little history")
}

func TestNegativePricesTrainAsDifferences(t *testing.T) {
	b := sim.Regimes(1500, 7)
	spread := closesOnly(each(b.Close, func(c *float64) float64 { return *c - b.Close[700] })...)
	trained, m := trainOn(t, quick(`{"returns": "RETURNS_DIFFERENCE", "cost_per_unit": 0.02}`), dataOf(spread))
	answer := must(filterAtClose(m, &pb.FilterRequest{Bars: spread}))
	if middle := (answer.GetProfitPrice() + answer.GetStopPrice()) / 2; math.Abs(middle-spread.Close[1499]) > 1e-9 || math.Abs(trained.Report.GetGate().GetCost()-0.02) > 1e-9 {
		t.Errorf("barriers about %v, cost %v", middle, trained.Report.GetGate().GetCost())
	}
}

func TestDirtyBarsTrainWithNotes(t *testing.T) {
	b := sim.Noise(1500, 8)
	b.Open[3], b.Volume[4], b.High[5], b.High[6] = 0, 0, b.Low[5], b.Close[6]*0.999
	for i := 480; i < 1500; i++ {
		b.High[i], b.Low[i], b.Close[i] = b.High[i]/2, b.Low[i]/2, b.Close[i]/2
	}
	trained, _ := trainOn(t, quick(`{}`), dataOf(b))
	wantNote(t, trained.Report, "as it would in a split, and was left as it is: 2015-01-21T00:00:00Z")
	wantNote(t, trained.Report, "1 have no open, 1 have no volume, 1 have a high equal to the low")
	wantNote(t, trained.Report, "No cost was given")
}

func TestATrendLabelIsPurgedToItsLongestHorizon(t *testing.T) {
	h := must(newHistory(nil, dataOf(closesOnly(1, 2, 3, 4, 1, 4, 2, 5, 1, 3, 2, 4)), 0))
	ex := &examples{history: h, orders: [][]Order{{{Bar: 0}}}, starts: []int{0, 1}, times: h.symbols[0].Time[:1]}
	// Horizon 3 wins, but choosing it read ten bars.
	if got := ex.trendTargets(label.Trend{MinHorizon: 3, MaxHorizon: 10})[0]; got.class != 1 || got.known != h.symbols[0].Time[10] {
		t.Error(got)
	}
}

func TestASymbolThatWasNeverScoredIsNamed(t *testing.T) {
	trained, _ := trainOn(t, quick(`{}`), dataOf(named("OLD", sim.Noise(1500, 1)), named("NEW", sim.Slice(sim.Noise(1500, 2), 1300, 1500))))
	wantNote(t, trained.Report, `The verdict says nothing of "NEW"`)
}
