package engine

import (
	"math"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/learn/learntest"
	"github.com/metagate/metagate/internal/sim"
)

func TestFilterEqualsPredictWhateverSurroundsTheBar(t *testing.T) {
	e := example()
	first := int(e.Profile.GetContract().GetLookback()) - 1
	whole, part := decisionsOn(t, e.model, dataOf(e.bars)), decisionsOn(t, e.model, dataOf(sim.Slice(e.bars, 4321, 9000)))
	if len(whole.Time) != 10_000-first || !slices.Equal(part.MetaProbability, whole.MetaProbability[4321:9000-first]) {
		t.Fatal("a slice of the history decides otherwise")
	}
	if !whole.InSample[7999-first] || whole.InSample[8000-first] {
		t.Error("in_sample does not end with the training data")
	}
	approvals := 0
	for bar := 8000; bar < 10_000; bar += 20 {
		for _, history := range []int{first + 1, 300, 1000} {
			req := &pb.FilterRequest{Bars: sim.Slice(e.bars, bar+1-history, bar+1)}
			got, features, err := e.model.Filter(req, time.Unix(0, e.bars.Time[bar]).Add(time.Hour), nil)
			i := bar - first
			if err != nil || got.GetMetaProbability() != whole.MetaProbability[i] || got.GetPrimaryProbability() != whole.PrimaryProbability[i] || got.GetSignal() != whole.Signal[i] {
				t.Fatalf("bar %d with %d of history: %v, %v", bar, history, got, err)
			}
			if got.GetApproved() != (got.GetSize() > 0) || got.GetSize() > 1 || (got.GetProfitPrice()-got.GetStopPrice())*float64(got.GetPrimarySignal()) <= 0 {
				t.Fatalf("bar %d: %v", bar, got)
			}
			approvals += int(bit(got.GetApproved()))
			got.ProfitPrice, got.StopPrice, got.MaxHolding = 0, 0, 0
			if again := must(e.model.Replay(features, got.GetThreshold())); !proto.Equal(again, got) {
				t.Fatalf("replayed %v, want %v", again, got)
			}
		}
	}
	if approvals == 0 || approvals == 300 {
		t.Errorf("%d of 300 were approved", approvals)
	}
}

// passing returns a request that the example gate approves, and that may be changed.
func passing() *pb.FilterRequest {
	return &pb.FilterRequest{Bars: proto.CloneOf(sim.Slice(example().bars, 8000, 8256)), Threshold: new(0.0), OrderId: "order"}
}

func TestEveryRefusalHasItsReason(t *testing.T) {
	m := example().model
	passed := must(filterAtClose(m, passing()))
	if !passed.GetApproved() || passed.GetOrderId() != "order" || passed.GetMaxHolding() != 20 || passed.GetVerdict() != pb.Verdict_VERDICT_EDGE {
		t.Fatal(passed)
	}
	after := func(d time.Duration) func(*pb.FilterRequest) {
		return func(r *pb.FilterRequest) { r.Time = timestamppb.New(time.Unix(0, r.Bars.Time[255]).Add(d)) }
	}
	for want, change := range map[pb.Reason]func(*pb.FilterRequest){
		pb.Reason_REASON_ABOVE_THRESHOLD:   after(3 * time.Hour),
		pb.Reason_REASON_STALE_BARS:        after(3*time.Hour + 1),
		pb.Reason_REASON_BAR_NOT_CLOSED:    after(time.Hour - 1),
		pb.Reason_REASON_BELOW_THRESHOLD:   func(r *pb.FilterRequest) { r.Threshold = new(passed.GetMetaProbability()) },
		pb.Reason_REASON_OPPOSES_PRIMARY:   func(r *pb.FilterRequest) { r.Side = -passed.GetSignal() },
		pb.Reason_REASON_UNKNOWN_SYMBOL:    func(r *pb.FilterRequest) { r.Bars.Symbol, r.Explain = "OTHER", true },
		pb.Reason_REASON_UNFAMILIAR_MARKET: func(r *pb.FilterRequest) { r.Bars.Close[200] *= 1.1 },
		pb.Reason_REASON_NO_PRIMARY_SIGNAL: func(r *pb.FilterRequest) { r.Bars.Close = slices.Repeat([]float64{90}, 256) },
	} {
		req := passing()
		change(req)
		got := must(filterAtClose(m, req))
		if refused := want != pb.Reason_REASON_ABOVE_THRESHOLD; got.GetReason() != want || refused && (got.GetApproved() || got.GetSignal() != 0 || got.GetSize() != 0) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestBadRequestsAreNamed(t *testing.T) {
	for want, change := range map[string]func(*pb.FilterRequest){
		"there are 100, and the model needs":      func(r *pb.FilterRequest) { r.Bars = sim.Slice(r.Bars, 0, 100) },
		"there are 0":                             func(r *pb.FilterRequest) { r.Bars = nil },
		"the model needs the column volume":       func(r *pb.FilterRequest) { r.Bars.Volume = nil },
		"the model needs the columns high and lo": func(r *pb.FilterRequest) { r.Bars.Low = nil },
		"close at row 7":                          func(r *pb.FilterRequest) { r.Bars.Close[7] = math.NaN() },
		"row 1 (":                                 func(r *pb.FilterRequest) { slices.Reverse(r.Bars.Time) },
		`symbol is "X", and the bars are of`:      func(r *pb.FilterRequest) { r.Symbol = "X" },
		"side is 5":                               func(r *pb.FilterRequest) { r.Side = 5 },
		"threshold is NaN":                        func(r *pb.FilterRequest) { r.Threshold = new(math.NaN()) },
		"they are 2h0m0s apart, and the model needs bars of 1h0m0s": func(r *pb.FilterRequest) {
			r.Bars.Time = each(r.Bars.Time, func(t *int64) int64 { return *t * 2 })
		},
		"times are in nanoseconds": func(r *pb.FilterRequest) { r.Bars.Time = each(r.Bars.Time, func(t *int64) int64 { return *t / 1e6 }) },
	} {
		req := passing()
		change(req)
		_, err := filterAtClose(example().model, req)
		wantInvalid(t, err, want)
	}
	_, err := example().model.Predict(t.Context(), dataOf(sim.Noise(300, 1)))
	wantInvalid(t, err, `trained on other symbols: "SIM"`)
}

func TestExplainGivesEachInput(t *testing.T) {
	req := passing()
	req.Explain = true
	got, total := must(filterAtClose(example().model, req)), 0.0
	for _, input := range got.GetMetaInputs() {
		if total += input.GetSelectionWeight(); input.GetName() == "side" && input.GetValue() != float64(got.GetSignal()) {
			t.Errorf("%v", input)
		}
	}
	if math.Abs(total-1) > 1e-5 || got.GetPrimaryInputs()[0].GetName() != "momentum(1)" {
		t.Errorf("weights sum to %v in %v", total, got)
	}
}

func TestDecideGivesWhatPredictDoes(t *testing.T) {
	e := example()
	want, s := decisionsOn(t, e.model, dataOf(e.bars)), seriesOf(e.bars)
	orders, out := make([]Order, len(want.Time)), make([]Decision, len(want.Time))
	for i := range orders {
		orders[i].Bar = int32(s.Len() - len(orders) + i)
	}
	must(0, e.model.Decide(out, &s, orders, nil))
	for i, d := range out {
		if d.Reason != want.Reason[i] || d.Signal() != want.Signal[i] || float64(d.MetaProbability) != want.MetaProbability[i] {
			t.Fatalf("bar %d: %+v", orders[i].Bar, d)
		}
	}
}

func TestDecideDoesNotAllocate(t *testing.T) {
	if learntest.Racing {
		t.Skip("the race detector allocates")
	}
	s, out, orders := seriesOf(passing().GetBars()), make([]Decision, 1), []Order{{Bar: 255}}
	if n := testing.AllocsPerRun(100, func() { _ = example().model.Decide(out, &s, orders, nil) }); n != 0 || out[0].Primary == 0 {
		t.Errorf("%v allocations for %v", n, out[0])
	}
}

func TestOwnSidesAndColumns(t *testing.T) {
	b := sim.Crossover(sim.Regimes(1500, 2))
	amount, venue := &pb.Column{Name: "amount"}, &pb.Column{Name: "venue"}
	for i := range b.Time {
		amount.Numbers, venue.Texts = append(amount.Numbers, math.Sin(float64(i))), append(venue.Texts, []string{"A", "B"}[i%2])
	}
	amount.Numbers[1400], b.Side[1498], b.Columns = math.NaN(), 0, []*pb.Column{amount, venue}
	trained, m := trainOn(t, quick(`{"meta_features": ["amount", "venue"], "categorical": ["venue"]}`), dataOf(b))
	if c := trained.Profile.GetContract(); !c.GetOwnSide() || len(c.GetSymbols()) > 0 || trained.Report.GetGate().GetPrimary() != nil {
		t.Fatal(c)
	}
	d := decisionsOn(t, m, dataOf(b))
	if n := len(d.Time); !slices.Equal(d.PrimarySignal, b.Side[1500-n:]) || d.Reason[n-2] != pb.Reason_REASON_NO_PRIMARY_SIGNAL {
		t.Error("the side column is not the primary")
	}
	want := must(filterAtClose(m, &pb.FilterRequest{Bars: b, Symbol: "ANY"}))
	if got := must(filterAtClose(m, &pb.FilterRequest{Bars: b, Side: -b.Side[1499]})); got.GetPrimarySignal() != -want.GetPrimarySignal() {
		t.Errorf("the order's side is not the primary: %v", got)
	}

	slices.Reverse(b.Columns)
	if got := must(filterAtClose(m, &pb.FilterRequest{Bars: b})); !proto.Equal(got, want) {
		t.Error("columns are not matched by name")
	}
	b.Columns = nil
	ask := func(venue string) (*pb.FilterResponse, error) {
		return filterAtClose(m, &pb.FilterRequest{Bars: b, Features: map[string]float64{"amount": amount.Numbers[1499]}, Categories: map[string]string{"venue": venue}})
	}
	if !proto.Equal(must(ask("B")), want) || !proto.Equal(must(ask("C")), must(ask(""))) || proto.Equal(must(ask("C")), want) {
		t.Error("named features should stand in for columns, and an unseen category for a missing one")
	}
	_, err := filterAtClose(m, &pb.FilterRequest{Bars: b})
	wantInvalid(t, err, `there is no column "amount"`)
}

func TestATradingSession(t *testing.T) {
	b := sim.Regimes(2100, 3)
	york := must(time.LoadLocation("America/New_York"))
	for i := range b.Time { // seven bars each weekday, the last cut short by the close
		day := i / 7
		b.Time[i] = time.Date(2024, time.January, 1+day/5*7+day%5, 9+i%7, 30, 0, 0, york).UnixNano()
	}
	spec := quick(`{"session": {"zone": "America/New_York", "open": "09:30", "close": "16:00", "flat_at_close": true}}`)
	trained, m := trainOn(t, spec, dataOf(b))
	for i, at := range trained.Trades.GetTime() {
		if held := time.Duration(trained.Trades.ExitTime[i] - at); held <= 0 || held > 6*time.Hour {
			t.Fatalf("a trade was held for %v", held)
		}
	}
	ask := func(bars int, after time.Duration) *pb.FilterResponse {
		return must(filterAtClose(m, &pb.FilterRequest{Bars: sim.Slice(b, 0, bars), Threshold: new(0.0), Explain: true, Time: timestamppb.New(time.Unix(0, b.Time[bars-1]).Add(after))}))
	}
	// Bar 2098 starts at 14:30 on a Friday, so its close is half an hour of trading before Monday's open.
	monday := ask(2099, 68*time.Hour)
	hour := monday.GetMetaInputs()[slices.IndexFunc(monday.GetMetaInputs(), func(in *pb.Input) bool { return in.GetName() == "hour" })]
	if !monday.GetApproved() || monday.GetMaxHolding() != 1 || hour.GetValue() != 15 || ask(2099, 69*time.Hour).GetReason() != pb.Reason_REASON_STALE_BARS {
		t.Error(monday)
	}
	if last := ask(2100, 30*time.Minute); last.GetReason() != pb.Reason_REASON_SESSION_CLOSING {
		t.Error(last.GetReason())
	}
}
