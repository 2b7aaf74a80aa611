package engine

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/internal/sim"
)

// The columns of varianceRows, in order.
const (
	rvColumn = iota
	returnColumn
	eventColumn
	regionColumn
)

// varianceRows returns weekday rows of each symbol in turn. Log variance is an AR(1)
// that falls raise, plus 1 on the days of an event, plus noise of deviation 0.3.
func varianceRows(days int, symbols ...string) *pb.Rows {
	r := &pb.Rows{Columns: []*pb.Column{{Name: "rv"}, {Name: "return"}, {Name: "event"}, {Name: "region"}}}
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range symbols {
		state := 0.0
		for day := range days {
			event, shock := float64(bit(random.IntN(10) == 0)), random.NormFloat64()
			r.Symbol = append(r.Symbol, name)
			r.Time = append(r.Time, time.Date(2018, 1, 1+day+day/5*2, 0, 0, 0, 0, time.UTC).UnixNano())
			for j, x := range []float64{math.Exp(state - 9 + event + 0.3*random.NormFloat64()), shock * math.Exp((state-9)/2), event} {
				r.Columns[j].Numbers = append(r.Columns[j].Numbers, x)
			}
			r.Columns[regionColumn].Texts = append(r.Columns[regionColumn].Texts, "near "+name)
			state = 0.9*state - 0.25*shock
		}
	}
	return r
}

func rowsBetween(r *pb.Rows, lo, hi int) *pb.Dataset {
	r = proto.CloneOf(r)
	r.Time, r.Symbol = r.Time[lo:hi], r.Symbol[lo:hi]
	for _, c := range r.Columns {
		if c.Texts != nil {
			c.Texts = c.Texts[lo:hi]
		} else {
			c.Numbers = c.Numbers[lo:hi]
		}
	}
	return &pb.Dataset{Rows: r}
}

// volatilitySpec returns a spec from the JSON of its fields and of those of its
// volatility section, with a small model where they are silent.
func volatilitySpec(fields, settings string) *pb.Spec {
	s := &pb.Spec{Kind: pb.Kind_KIND_VOLATILITY, Volatility: &pb.VolatilitySpec{
		Lookback: new(int32(20)), Horizon: new(int32(3)), Epochs: new(int32(1)),
	}}
	for into, text := range map[proto.Message]string{s: fields, s.Volatility: settings} {
		given := into.ProtoReflect().New().Interface()
		must(0, protojson.Unmarshal([]byte("{"+text+"}"), given))
		proto.Merge(into, given)
	}
	return s
}

const (
	withReturns = `"target": "rv", "features": ["return"]`
	harAlone    = `"model": "FORECASTER_HAR"`
)

var sharedVolatility = sync.OnceValue(func() *Trained {
	spec := volatilitySpec(withReturns, `"static": ["region"], "epochs": 2`)
	return must(Train(context.Background(), spec, &pb.Dataset{Rows: varianceRows(900, "A", "B")}, TrainOptions{}))
})

func forecastsOn(t *testing.T, m *Model, data *pb.Dataset) *pb.SymbolForecasts {
	t.Helper()
	response, err := m.Predict(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	return response.GetVolatility().GetSymbols()[0]
}

func TestAVolatilityModelBeatsAMovingAverageAndIsCalibrated(t *testing.T) {
	trained := sharedVolatility()
	r := trained.Report.GetVolatility()
	if trained.Profile.GetObjection() != "" || len(r.GetScores()) != 3 || gainOver(r, 2) < 0.05 {
		t.Fatalf("objection %q; scores %v", trained.Profile.GetObjection(), r.GetScores())
	}
	for k, want := range []float64{0.1, 0.5, 0.9} {
		if got := r.GetScores()[0].GetCoverage()[k]; math.Abs(got-want) > 0.06 {
			t.Errorf("%v of outcomes are below the quantile %v", got, want)
		}
	}
	names := each(r.GetPastInputs(), func(w **pb.SelectionWeight) string { return (*w).GetName() })
	if len(r.GetFans()) != 4 || len(r.GetAttention()) != 20 || len(r.GetLosses().GetValidation()) != 2 ||
		!slices.Equal(names, []string{"weekday", "gap", "log variance", "return"}) {
		t.Errorf("%d fans, %d lags, losses %v, past inputs %q", len(r.GetFans()), len(r.GetAttention()), r.GetLosses(), names)
	}
}

func TestAVolatilityForecastDependsOnItsLookbackAlone(t *testing.T) {
	m, rows := must(Load(sharedVolatility().File)), varianceRows(320, "A")
	for i := 30; i < 320; i += 7 {
		rows.Columns[rvColumn].Numbers[i], rows.Columns[returnColumn].Numbers[i+1] = []float64{0, math.NaN(), -1e-7}[i%3], math.NaN()
	}
	for i := 100; i < 320; i++ {
		rows.Time[i] += int64(700 * 24 * time.Hour)
	}
	whole := forecastsOn(t, m, &pb.Dataset{Rows: rows})
	for i := range 301 {
		alone := forecastsOn(t, m, rowsBetween(rows, i, i+20))
		for step := range 3 {
			at := 3*i + step
			if alone.P10[step] != whole.P10[at] || alone.P50[step] != whole.P50[at] || alone.P90[step] != whole.P90[at] {
				t.Fatalf("origin %d alone gives %v, and among others a median of %v", i, alone, whole.P50[at])
			}
			if whole.Time[at] != rows.Time[i+19] || int(whole.Step[at]) != step+1 ||
				!(whole.P10[at] > 0 && whole.P10[at] <= whole.P50[at] && whole.P50[at] <= whole.P90[at]) {
				t.Fatalf("origin %d: %v", i, alone)
			}
		}
	}
}

func TestVolatilityScoresComeFromAModelThatNeverSawTheirRows(t *testing.T) {
	spec, rows := volatilitySpec(withReturns, ""), varianceRows(400, "A")
	before, _ := trainOn(t, spec, &pb.Dataset{Rows: rows})
	for i := 390; i < 400; i++ {
		rows.Columns[rvColumn].Numbers[i] *= 100
		rows.Columns[returnColumn].Numbers[i] *= 10
	}
	after, _ := trainOn(t, spec, &pb.Dataset{Rows: rows})
	a, b := before.Report.GetVolatility().GetFans()[0].GetP50(), after.Report.GetVolatility().GetFans()[0].GetP50()
	if n := len(a) - 7; !slices.Equal(a[:n], b[:n]) || a[n] == b[n] {
		t.Errorf("changing the last rows turned the scored forecasts %v into %v", a, b)
	}
}

func TestTheNetworksValidationIsLaterAndPurged(t *testing.T) {
	spec, l := must(Resolve(volatilitySpec(withReturns, ""))), volatilityLayout{}
	f := must(newVolatilityFit(spec, l, must(l.history(spec, &pb.Dataset{Rows: varianceRows(200, "A", "B")}))))
	train, validation := f.split()
	rows := func(ids []int32) []int { return each(ids, func(id *int32) int { return f.origins[*id].row }) }
	if last, first := slices.Max(rows(train)), slices.Min(rows(validation)); last+3+1 != first {
		t.Errorf("training ends at row %d, and validation starts at %d", last, first)
	}
}

func TestVolatilityTrainingDoesNotDependOnThreadsOrTheOrderOfRows(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	spec, rows := volatilitySpec(withReturns, ""), varianceRows(200, "A", "B")
	alone, _ := trainOn(t, spec, &pb.Dataset{Rows: rows})
	slices.Reverse(rows.Time)
	slices.Reverse(rows.Symbol)
	for _, c := range rows.Columns {
		slices.Reverse(c.Numbers)
	}
	runtime.GOMAXPROCS(4)
	if shared, _ := trainOn(t, spec, &pb.Dataset{Rows: rows}); !bytes.Equal(alone.File, shared.File) {
		t.Error("the files differ")
	}
}

func TestKnownInputsAreLearnedAndMustReachTheHorizon(t *testing.T) {
	rows := varianceRows(900, "A")
	_, m := trainOn(t, volatilitySpec(withReturns, `"known": ["event"]`), &pb.Dataset{Rows: rows})
	data := rowsBetween(rows, 0, 23)
	_, err := m.Predict(t.Context(), data)
	wantInvalid(t, err, `needs the known columns ["event"] for the next 3 rows, and 0 follow`)

	events := data.Rows.Columns[eventColumn].Numbers[20:]
	copy(data.Rows.Columns[rvColumn].Numbers[20:], slices.Repeat([]float64{math.NaN()}, 3))
	clear(events)
	calm := forecastsOn(t, m, data).GetP50()
	events[1] = 1
	if busy := forecastsOn(t, m, data).GetP50(); len(busy) != 3 || busy[0] != calm[0] || math.Abs(math.Log(busy[1]/calm[1])-1) > 0.2 {
		t.Errorf("an event at step 2, which multiplies the variance by e, turned %v into %v", calm, busy)
	}
	events[2] = math.NaN()
	_, err = m.Predict(t.Context(), data)
	wantInvalid(t, err, `the known column "event" has no value at 2018-01-31`)
}

func TestFutureRowsSkipClosedDays(t *testing.T) {
	v := must(Load(sharedVolatility().File)).predictor.(*volatility)
	h := must(v.history(v.spec, &pb.Dataset{Rows: varianceRows(24, "A")}))
	thursday := origin{must(v.track(&h.symbols[0].Series)), 23}
	v.eachOutlook([]origin{thursday}, func(_ int, o *outlook) {
		if want := []stepAhead{{1, 0}, {4, float32(math.Log(3))}, {5, 0}}; !slices.Equal(o.steps, want) {
			t.Errorf("after a Thursday, which is slot 0, come %v, want %v", o.steps, want)
		}
	})
}

func TestUnseenShortAndFlatSymbolsGetAnAnswer(t *testing.T) {
	m, rows := must(Load(sharedVolatility().File)), varianceRows(30, "flat", "new", "short")
	clear(rows.Columns[rvColumn].Numbers[:30])
	for i := 30; i < 60; i++ {
		rows.Columns[rvColumn].Numbers[i] *= 1e4
	}
	got := must(m.Predict(t.Context(), rowsBetween(rows, 0, 79))).GetVolatility().GetSymbols()
	if flat, unseen := got[0].GetP50()[0], got[1].GetP50()[0]; !math.IsNaN(flat) || !(unseen > 0.3 && unseen < 5) || len(got[2].GetTime()) > 0 {
		t.Errorf("a flat symbol got %v, an unseen one near 1.2 got %v, and a short one %v", flat, unseen, got[2])
	}
}

func TestAVolatilityModelThatCannotBeatTheBaselineObjects(t *testing.T) {
	rows := varianceRows(300, "A")
	rows.Columns[rvColumn].Numbers = slices.Repeat([]float64{1e-4}, 300)
	trained, m := trainOn(t, volatilitySpec(`"target": "rv"`, harAlone), &pb.Dataset{Rows: rows})
	if got := forecastsOn(t, m, &pb.Dataset{Rows: rows}).GetP90()[0]; math.Abs(got/1e-4-1) > 1e-3 || trained.Profile.GetObjection() == "" {
		t.Errorf("a constant 1e-4 is forecast as %v, with the objection %q", got, trained.Profile.GetObjection())
	}
}

func TestBadVolatilityDataGetsAPreciseError(t *testing.T) {
	m := must(Load(sharedVolatility().File))
	for want, spoil := range map[string]func(r *pb.Rows){
		`rows of "A": rows 4 and 5 are both at 2018-01-05`: func(r *pb.Rows) { r.Time[5] = r.Time[4] },
		`needs the column "return"`:                        func(r *pb.Rows) { r.Columns[returnColumn].Name = "other" },
		`column "rv" holds text`:                           func(r *pb.Rows) { r.Columns[rvColumn] = &pb.Column{Name: "rv", Texts: r.Symbol} },
		"0 times and 300 symbols":                          func(r *pb.Rows) { r.Time = nil },
		"299":                                              func(r *pb.Rows) { r.Columns[rvColumn].Numbers = r.Columns[rvColumn].Numbers[1:] },
	} {
		data := &pb.Dataset{Rows: varianceRows(300, "A")}
		spoil(data.Rows)
		_, err := m.Predict(t.Context(), data)
		wantInvalid(t, err, want)
		_, err = Train(t.Context(), volatilitySpec(withReturns, ""), data, TrainOptions{})
		wantInvalid(t, err, want)
	}
	_, err := m.Predict(t.Context(), &pb.Dataset{Rows: varianceRows(19, "A")})
	wantInvalid(t, err, "there are 19, and the volatility model needs 20")

	for _, c := range []struct{ fields, settings, want string }{
		{"", "", "target must name"},
		{`"target": "return"`, "", "so it is not a variance"},
		{withReturns, `"lookback": 252`, "too little history"},
		{`"features": ["bar return"]`, "", "built-in input"},
		{withReturns, `"heads": 3`, "must divide"},
		{withReturns, `"known": ["rv"]`, "listed twice"},
	} {
		_, err := Train(t.Context(), volatilitySpec(c.fields, c.settings), &pb.Dataset{Rows: varianceRows(300, "A")}, TrainOptions{})
		wantInvalid(t, err, c.want)
	}
}

func TestAVolatilityModelOfBarsGivesTheirSigma(t *testing.T) {
	// A bar that moves 1% and has no wicks has a variance of 0.01²/(4·ln 2), and a σ of 1%.
	b := closesOnly(make([]float64, 300)...)
	for i := range b.Close {
		b.Close[i] = 100 * math.Pow(1.01, float64(i))
	}
	b.High, b.Low = b.Close, b.Close
	trained, m := trainOn(t, volatilitySpec("", harAlone), dataOf(b))
	v, s := m.predictor.(*volatility), seriesOf(b)
	got, want := must(v.sigmas(&s, []int32{19, 20})), 0.01
	if math.Abs(v.SquareRatio/(4*math.Ln2)-1) > 1e-3 {
		t.Errorf("a squared return is %v times the variance", v.SquareRatio)
	}
	if v.lookback() != 21 || !math.IsNaN(got[0]) || math.Abs(got[1]/want-1) > 1e-3 || !strings.Contains(trained.Report.GetNotes()[0], "range") {
		t.Errorf("σ is %v, want NaN and %v; notes %q", got, want, trained.Report.GetNotes())
	}

	s.High = nil
	_, err := v.sigmas(&s, nil)
	wantInvalid(t, err, "needs the columns high and low")
	s.Time = each(s.Time, func(t *int64) int64 { return *t / 2 })
	_, err = v.sigmas(&s, nil)
	wantInvalid(t, err, "they are 30m0s apart, and the volatility model needs them 1h0m0s apart")
	_, err = must(Load(sharedVolatility().File)).predictor.(*volatility).sigmas(&s, nil)
	wantInvalid(t, err, "trained on rows")
}

func TestSigmaFollowsPredictsMedianFromAnyWindowOfBars(t *testing.T) {
	b := sim.Noise(400, 1)
	_, m := trainOn(t, volatilitySpec("", ""), dataOf(b))
	v, medians := m.predictor.(*volatility), forecastsOn(t, m, dataOf(b)).GetP50()
	for first := 0; first+21 <= 400; first += 13 {
		s := seriesOf(sim.Slice(b, first, first+21))
		if got := must(v.sigmas(&s, []int32{20}))[0]; got != math.Sqrt(v.SquareRatio*medians[3*first]) {
			t.Fatalf("from bar %d, σ is %v and the median variance %v", first, got, medians[3*first])
		}
	}
}

func TestSigmaIsThatOfLaterReturnsWithOrWithoutRanges(t *testing.T) {
	b := sim.Noise(6000, 1)
	for _, early := range []*pb.Bars{sim.Slice(b, 0, 3000), closesOnly(b.Close[:3000]...)} {
		_, m := trainOn(t, volatilitySpec("", harAlone+`, "lookback": 100`), dataOf(early))
		s, squares := seriesOf(b), spread{}
		for i, sigma := range must(m.predictor.(*volatility).sigmas(&s, learn.Span(3000, 5999))) {
			z := (b.Close[3001+i]/b.Close[3000+i] - 1) / sigma
			squares.add(z * z)
		}
		if got := math.Sqrt(squares.mean); math.Abs(got-1) > 0.05 {
			t.Errorf("with %d highs, returns have a deviation of %v σ", len(early.High), got)
		}
	}
}

func TestADamagedVolatilityFileIsRefused(t *testing.T) {
	for _, change := range [][2]string{
		{`"lookback":20`, `"lookback":21`}, {`"horizon":3`, `"horizon":2`}, {`"width":8`, `"width":4`},
		{`"bars":false`, `"bars":true`}, {`"known":[]`, `"known":[{"name":"return"}]`}, {`"86400s"`, `"0s"`},
	} {
		a, text, _ := archive.Decode(sharedVolatility().File)
		if _, err := Load(a.Encode(strings.ReplaceAll(text, change[0], change[1]))); !errors.Is(err, archive.ErrDamaged) {
			t.Errorf("with %s: %v", change[1], err)
		}
	}
}

func TestStaticAndKnownColumnsMayBeCategories(t *testing.T) {
	spec := volatilitySpec(withReturns+`, "categorical": ["event", "region"]`, `"known": ["event"], "static": ["region"]`)
	trained, m := trainOn(t, spec, &pb.Dataset{Rows: varianceRows(300, "A")})
	codes, listed := m.predictor.(*volatility).Known[0].Codes, trained.Profile.GetContract().GetCategorical()
	if len(codes) != 2 || !slices.Equal(listed, spec.Categorical) {
		t.Errorf("the events are %v, and the contract's categories %q", codes, listed)
	}
	spec.Categorical = []string{"rv"}
	_, err := Resolve(spec)
	wantInvalid(t, err, "neither features, volatility.static nor volatility.known")
}
