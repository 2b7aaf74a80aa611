package server

import (
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/internal/testserver"
	"github.com/metagate/metagate/server/decisions"
	"github.com/metagate/metagate/server/internal/fixture"
	"github.com/metagate/metagate/server/internal/loaded"
	"github.com/metagate/metagate/store"
)

const (
	approved = pb.Reason_REASON_ABOVE_THRESHOLD
	passed   = pb.Reason_REASON_REDUCES_POSITION
	halted   = pb.Reason_REASON_HALTED
)

func TestBadOrdersGetPreciseErrors(t *testing.T) {
	r := start(t, fixture.NewStore(t, "m"), Options{})
	wantError(t, errorOf(r.ask("other")), codes.NotFound, "other")
	wantError(t, errorOf(r.ask("../x")), codes.InvalidArgument, "../x")
	wantError(t, errorOf(r.train(trainRequest("../x", ""))), codes.InvalidArgument, "../x")
	wantError(t, errorOf(r.ask("m", func(o *pb.FilterRequest) { o.Version = "9" })), codes.NotFound, "9")
	wantError(t, errorOf(r.ask("m", func(o *pb.FilterRequest) { o.Bars = nil })), codes.InvalidArgument, "bars")
	wantError(t, errorOf(r.ask("m", func(o *pb.FilterRequest) { o.OrderId = strings.Repeat("x", 257) })), codes.InvalidArgument, "order_id")
	r.wantReason("other", passed, reducing)
}

func TestDecisionsAreLoggedBeforeTheyAreSentAndReplay(t *testing.T) {
	st, dir := fixture.NewStore(t, "m"), t.TempDir()
	r := start(t, st, Options{Decisions: decisions.Options{Dir: dir}})
	answer := must(r.ask("m", func(o *pb.FilterRequest) { o.OrderId = "first" }))
	r.wantReason("m", pb.Reason_REASON_STALE_BARS, func(o *pb.FilterRequest) { o.Time = nil })
	r.wantReason("m", pb.Reason_REASON_OPPOSES_PRIMARY, func(o *pb.FilterRequest) { o.Side = -answer.GetSignal() })
	r.wantReason("m", passed, reducing)
	must(r.ReportOutcome(t.Context(), &pb.ReportOutcomeRequest{Model: "m", Version: 1, MetaProbability: 0.65, NetReturn: 0.01}))

	text := string(must(os.ReadFile(must(decisions.Files(dir))[0])))
	tally := must(decisions.Replay(t.Context(), st.Store, strings.NewReader(text), func(d decisions.Difference) { t.Error(d) }))
	if tally != (decisions.Tally{Same: 3, Skipped: 2}) || !strings.Contains(text, `"order_id":"first"`) {
		t.Error(tally, text)
	}
}

func TestAnUnloggedOrderIsNotApprovedUnlessItReduces(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "log")
	damage, mend := testserver.Breakable(t, dir)
	r := start(t, fixture.NewStore(t, "m"), Options{Decisions: decisions.Options{Dir: dir}})
	damage()
	fixture.Eventually(t, "the log broke", func() bool { return must(r.ask("m")).GetReason() == pb.Reason_REASON_NOT_LOGGED })
	if answer := must(r.ask("m")); answer.GetApproved() || answer.GetSignal() != 0 || answer.GetSize() != 0 {
		t.Error(answer)
	}
	r.wantReason("m", passed, reducing)
	r.awaitMetric("ready", 0)
	fixture.Check(r.service.orders.take(r.service.orders.limit)) // as orders would that wait for the disk
	wantError(t, errorOf(r.ask("m")), codes.Unavailable, "decision log")
	r.service.orders.give(r.service.orders.limit)
	must(r.Halt(t.Context(), &pb.HaltRequest{Model: "m", Symbols: []string{"A"}}))
	r.wantReason("m", halted, symbol("A"))
	must(r.Resume(t.Context(), &pb.ResumeRequest{Model: "m", All: true}))
	mend()
	r.awaitMetric("ready", 1)
	fixture.Eventually(t, "the log mended", func() bool { return must(r.ask("m")).GetApproved() })
}

func TestSwapsUnderLoadFailNoCallMixNoAnswerAndLeakNothing(t *testing.T) {
	r := start(t, fixture.NewStore(t, "m"), Options{})
	want := map[int32]float64{}
	for i, trained := range fixture.Models() {
		answer, _, err := must(engine.Load(trained.File)).Filter(fixture.Order("m", 1000), time.Now(), nil)
		want[int32(i+1)] = must(answer, err).GetMetaProbability()
	}
	if want[1] == want[2] {
		t.Fatal("the versions cannot be told apart")
	}
	var done atomic.Bool
	var load sync.WaitGroup
	for range 2 {
		load.Go(func() {
			for ; !done.Load(); time.Sleep(time.Millisecond) {
				if answer, err := r.ask("m"); err != nil || answer.GetMetaProbability() != want[answer.GetVersion()] {
					t.Error(answer, err)
					return
				}
			}
		})
	}
	swap := func(times int) (heap uint64, goroutines int) {
		for i := range times {
			must(r.Promote(t.Context(), &pb.PromoteRequest{Model: "m", Version: []string{"2", "1"}[i%2]}))
			r.wantVersion("m", int32(2-i%2))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc, runtime.NumGoroutine()
	}
	heap, goroutines := swap(fixture.Many(40))
	laterHeap, laterGoroutines := swap(fixture.Many(960))
	done.Store(true)
	load.Wait()
	if laterHeap > heap+4<<20 || laterGoroutines > goroutines+10 {
		t.Errorf("the heap went from %d to %d, and goroutines from %d to %d", heap, laterHeap, goroutines, laterGoroutines)
	}
}

func TestADamagedVersionIsNeverServed(t *testing.T) {
	for name, edit := range map[string]func([]byte) []byte{
		"cut short": func(b []byte) []byte { return b[:len(b)-1] },
		"changed":   func(b []byte) []byte { b[len(b)/2]++; return b },
	} {
		t.Run(name, func(t *testing.T) {
			st := fixture.NewStore(t, "m")
			r := start(t, st, Options{})
			r.wantVersion("m", 1)
			mend := st.Damage("m", "2", edit)
			wantError(t, errorOf(r.Promote(t.Context(), &pb.PromoteRequest{Model: "m", Version: "2"})), codes.DataLoss, "")
			st.Reopen().Change(store.Promote("m", store.Production, 2))
			r.awaitMetric(`live_behind{alias="production",model="m"}`, 1)
			wantError(t, errorOf(r.ask("m", func(o *pb.FilterRequest) { o.Version = "2" })), codes.DataLoss, "")
			wantError(t, errorOf(r.Resume(t.Context(), &pb.ResumeRequest{Model: "m"})), codes.DataLoss, "")
			r.wantVersion("m", 1)
			mend()
			must(r.Promote(t.Context(), &pb.PromoteRequest{Model: "m", Version: "2"}))
			r.wantVersion("m", 2)
		})
	}
}

func TestAnotherProcessesPromotionAndHaltArePickedUp(t *testing.T) {
	t.Parallel()
	st := fixture.NewStore(t, "m")
	r, other := start(t, st, Options{}), st.Reopen()
	r.wantVersion("m", 1)
	other.Change(store.Promote("m", store.Production, 2))
	fixture.Eventually(t, "version 2 answered", func() bool { return must(r.ask("m")).GetVersion() == 2 })
	other.Change(store.HaltTrading("m", ""))
	fixture.Eventually(t, "the halt held", func() bool { return must(r.ask("m")).GetReason() == halted })
}

func TestAfterAResumeNoReplicaAnswersFromTheVersionItLeft(t *testing.T) {
	t.Parallel()
	st, timing := fixture.NewStore(t, "m"), patient()
	timing.period = time.Hour // so that the server has read the store, but has yet to refresh its routes
	r := start(t, st, Options{timing: timing, Require: []string{"m"}})
	r.wantVersion("m", 1)
	moveTo := func(version uint64) {
		st.Change(store.HaltTrading("m", ""), store.Promote("m", store.Production, version), store.ResumeTrading("m", ""))
	}
	moveTo(2)
	r.wantVersion("m", 2)

	st.Damage("m", "1", func(b []byte) []byte { return b[1:] })
	moveTo(1)
	wantError(t, errorOf(r.ask("m")), codes.DataLoss, "")
	if code, text := r.web("GET", "/readyz", ""); !strings.Contains(text, "not loaded") {
		t.Error(code, text)
	}
}

func TestHaltsBySymbol(t *testing.T) {
	r, ctx := start(t, fixture.NewStore(t, "m", "n"), Options{}), t.Context()
	if !must(r.Halt(ctx, &pb.HaltRequest{Model: "m", Symbols: []string{"A", "B"}})).GetDurable() {
		t.Error("not durable")
	}
	r.wantReason("m", halted, symbol("A"))
	r.wantReason("m", halted)
	r.wantReason("m", approved, symbol("C"))
	r.wantReason("n", approved, symbol("A"))
	r.wantReason("m", passed, symbol("A"), reducing)
	r.awaitMetric(`halted{model="m",scope="symbols"}`, 2)
	if left := must(r.Resume(ctx, &pb.ResumeRequest{Model: "m", Symbols: []string{"A"}})).GetModel().GetHaltedSymbols(); len(left) != 1 {
		t.Error(left)
	}
	r.wantReason("m", approved, symbol("A"))
	wantError(t, errorOf(r.Halt(ctx, &pb.HaltRequest{Model: "typo"})), codes.NotFound, "typo")
}

func TestAMistypedHaltHoldsAndFails(t *testing.T) {
	st, named := fixture.NewStore(t), *fixture.Models()[0]
	named.Profile = &pb.Profile{Contract: &pb.Contract{Symbols: []string{"A", "B"}}}
	st.Change(st.Add("m", &named), st.Add("m", fixture.Models()[1]), store.Move("m", store.Production, 1))
	damage, _ := testserver.Breakable(t, filepath.Join(st.Dir, "log"))
	r := start(t, st, Options{})
	halt := func(symbols ...string) (*pb.HaltResponse, error) {
		return r.Halt(t.Context(), &pb.HaltRequest{Model: "m", Symbols: symbols})
	}
	wantError(t, errorOf(halt("a", "B")), codes.FailedPrecondition, `in force, but version 1 of model "m" does not know the symbols ["a"]`)
	r.wantReason("m", halted, symbol("a"))
	r.wantReason("m", halted, symbol("B"))
	must(halt("A"))

	damage()
	if got := must(halt("b")); got.GetDurable() || !strings.Contains(got.GetStoreError(), `["b"]`) {
		t.Error(got)
	}
}

func TestWithoutItsStoreAServerHaltsInMemoryAndGoesStale(t *testing.T) {
	t.Parallel()
	st, timing := fixture.NewStore(t, "m", "n"), patient()
	timing.stale = 500 * time.Millisecond
	damage, mend := testserver.Breakable(t, filepath.Join(st.Dir, "log"))
	r := start(t, st, Options{timing: timing})
	damage()

	if halt := must(r.Halt(t.Context(), &pb.HaltRequest{Model: "m"})); halt.GetDurable() || halt.GetStoreError() == "" {
		t.Error(halt)
	}
	if errorOf(r.Resume(t.Context(), &pb.ResumeRequest{Model: "m"})) == nil {
		t.Error("resumed with no store")
	}
	r.wantReason("m", halted)
	r.awaitMetric("ready", 0)
	r.wantReason("n", pb.Reason_REASON_REGISTRY_STALE)
	r.wantReason("n", passed, reducing)

	mend()
	r.awaitMetric("halts_pending", 0)
	fixture.Eventually(t, "orders passed again", func() bool { return must(r.ask("n")).GetApproved() })
	if st.Reopen().Snapshot().Model("m").Halted("") == nil {
		t.Error("the halt was never stored")
	}
}

func TestTheLeastUsedModelIsUnloadedWithItsSeries(t *testing.T) {
	size := loaded.Cost(must(engine.Load(fixture.Models()[0].File)))
	r := start(t, fixture.NewStore(t, "a", "b", "c", "kept"), Options{ModelMemory: size * 7 / 2, Require: []string{"kept"}})
	r.awaitMetric("ready", 1)
	for _, model := range []string{"a", "b", "a", "c"} {
		r.wantVersion(model, 1)
	}
	for model, want := range map[string]float64{"a": 1, "b": -1, "c": 1, "kept": 1} {
		if got := r.metric(`live_expected_precision{alias="production",model="` + model + `"}`); math.Signbit(got) != (want < 0) {
			t.Errorf("model %s has the series with %v", model, got)
		}
	}
	r.wantVersion("b", 1)
	r.awaitMetric("loaded_bytes", float64(3*size))
}

func TestMetricsFollowDecisionsShadowsDriftAndOutcomes(t *testing.T) {
	r, ctx := start(t, fixture.NewStore(t, "m"), Options{}), t.Context()
	must(r.Promote(ctx, &pb.PromoteRequest{Model: "m", Version: "1", Alias: store.Shadow}))
	for i := range 250 {
		must(r.Filter(ctx, fixture.Order("m", 300+6*i)))
	}
	for _, net := range []float64{0.01, -0.01} {
		must(r.ReportOutcome(ctx, &pb.ReportOutcomeRequest{Model: "m", Version: 1, MetaProbability: 0.75, NetReturn: net}))
	}
	wantError(t, errorOf(r.ReportOutcome(ctx, &pb.ReportOutcomeRequest{Model: "m", Version: 1})), codes.InvalidArgument, "meta_probability")
	for series, want := range map[string]float64{
		`shadow_total{model="m",result="agreed"}`:                    250,
		`calls_total{code="OK",method="Filter"}`:                     250,
		`meta_probability_count{model="m"}`:                          250,
		`calls_total{code="InvalidArgument",method="ReportOutcome"}`: 1,
		`outcomes_total{model="m",tenth="0.8"}`:                      2,
		`outcomes_paid_total{model="m",tenth="0.8"}`:                 1,
		`outcomes_forecast_total{model="m",tenth="0.8"}`:             1.5,
		`pinned{alias="shadow",model="m"}`:                           1,
	} {
		r.awaitMetric(series, want)
	}

	inputs := must(engine.Load(fixture.Models()[0].File)).Inputs()
	drift := `input_drift{input="` + inputs[0].Name + `",model="m"}`
	usual := r.metric(drift)
	for range 500 {
		must(r.ask("m"))
	}
	if stuck := r.metric(drift); usual < 0 || usual > 0.25 || stuck < 1 {
		t.Errorf("drift is %v on the training bars, and %v on one bar over and over", usual, stuck)
	}
}

func TestBulkCallsPassTheDefaultMessageLimit(t *testing.T) {
	r, bars := start(t, fixture.NewStore(t, "m"), Options{}), sim.Noise(fixture.Many(200_000), 1)
	labels := must(r.Label(t.Context(), &pb.LabelRequest{Data: fixture.Data(bars)}))
	if n := len(labels.GetLabels()[0].GetTime()); n != len(bars.Time) {
		t.Error(n)
	}
	r.wantReason("m", pb.Reason_REASON_BAR_NOT_CLOSED, func(o *pb.FilterRequest) { o.Bars = bars })
}
