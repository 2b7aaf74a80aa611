package engine

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/bars"
)

var aMonday = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)

// weekdayFactors draws the factors a and b, and the rate RF, for n weekdays. Each
// day's return is RF + alpha + beta·a − 0.4b, plus noise.
func weekdayFactors(n int, seed uint64, alpha, beta, noise float64) (factors *pb.Rows, returns []float64) {
	random := rand.New(rand.NewPCG(seed, 0))
	a, b, rate := &pb.Column{Name: "a"}, &pb.Column{Name: "b"}, &pb.Column{Name: "RF", Numbers: slices.Repeat([]float64{0.0002}, n)}
	factors = &pb.Rows{Columns: []*pb.Column{a, b, rate}}
	for i := range n {
		factors.Time = append(factors.Time, aMonday.AddDate(0, 0, i/5*7+i%5).UnixNano())
		a.Numbers, b.Numbers = append(a.Numbers, 0.001+0.01*random.NormFloat64()), append(b.Numbers, 0.01*random.NormFloat64())
		returns = append(returns, rate.Numbers[i]+alpha+beta*a.Numbers[i]-0.4*b.Numbers[i]+noise*random.NormFloat64())
	}
	return factors, returns
}

func factorRows(n int, seed uint64, noise float64) *pb.Dataset {
	rows, returns := weekdayFactors(n, seed, 0, 1.2, noise)
	rows.Columns = append(rows.Columns, &pb.Column{Name: "y", Numbers: returns})
	return &pb.Dataset{Rows: rows}
}

func wantLoadings(t *testing.T, got []*pb.Loading, tolerance float64, want ...float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(l *pb.Loading, w float64) bool {
		return math.Abs(l.GetEstimate()-w) <= tolerance+4*l.GetStandardError()
	}) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryRegressionRecoversPlantedLoadings(t *testing.T) {
	for method := range regressions {
		data := factorRows(2000, 1, 0.01)
		data.Rows.Columns[0].Numbers[5] = math.NaN()
		trained, model := trainOn(t, &pb.Spec{Kind: pb.Kind_KIND_FACTOR, Target: "y", Factor: &pb.FactorSpec{Method: method}}, data)
		r := trained.Report.GetFactor()
		wantLoadings(t, append(r.GetLoadings(), r.GetAlpha()), 0, 1.2, -0.4, 0.0002)
		if trained.Profile.GetObjection() != "" || math.Abs(r.GetOutOfSampleR2()-0.615) > 0.08 || r.GetLoadings()[0].GetTStatistic() < 30 {
			t.Errorf("%v: %s", method, trained.Report.GetSummary())
		}
		data.Rows.Columns = []*pb.Column{data.Rows.Columns[1], data.Rows.Columns[0]}
		got := must(model.Predict(t.Context(), data)).GetFactor().GetPrediction()
		want := r.GetAlpha().GetEstimate() + r.GetLoadings()[0].GetEstimate()*data.Rows.Columns[1].Numbers[0] + r.GetLoadings()[1].GetEstimate()*data.Rows.Columns[0].Numbers[0]
		if len(got) != 2000 || math.Abs(got[0]-want) > 1e-15 || !math.IsNaN(got[5]) || !strings.Contains(trained.Report.GetNotes()[0], "1 of 2000") {
			t.Errorf("%v: predictions %v, want %v first and NaN last; notes %q", method, got[:6], want, trained.Report.GetNotes())
		}
	}
}

func TestFactorModelOfNoiseDoesNotEarnProduction(t *testing.T) {
	earned := 0
	for seed := range uint64(40) {
		trained, _ := trainOn(t, &pb.Spec{Kind: pb.Kind_KIND_FACTOR, Target: "y"}, factorRows(300, seed, 100))
		earned += int(bit(trained.Profile.GetObjection() == ""))
	}
	if earned > 3 {
		t.Errorf("%d of 40 earned it", earned)
	}
}

func TestFactorReportNamesARankDeficiency(t *testing.T) {
	rows := &pb.Rows{Columns: []*pb.Column{{Name: "x1", Numbers: []float64{-1, 0, 1}}, {Name: "x2", Numbers: []float64{2, 0, -2}}, {Name: "y", Numbers: []float64{2, 1, -3}}}}
	trained, _ := trainOn(t, quick(`{"kind": "KIND_FACTOR", "target": "y", "factor": {"method": "REGRESSION_LEAST_SQUARES"}}`), &pb.Dataset{Rows: rows})
	if r := trained.Report; math.Abs(r.GetFactor().GetLoadings()[0].GetEstimate()+0.5) > 1e-12 ||
		!strings.Contains(r.GetNotes()[0], `rank-deficient: "x1", "x2"`) || !strings.Contains(trained.Profile.GetObjection(), "too little data") {
		t.Error(r)
	}
}

func TestBarsJoinFactorsByDateInExcessOfTheRiskFreeRate(t *testing.T) {
	factors, returns := weekdayFactors(500, 2, 0.0005, 1.2, 0)
	daily, twiceDaily, price := &pb.Bars{}, &pb.Bars{}, 100.0
	for i, day := range factors.GetTime() {
		if price *= 1 + returns[i]; i%50 == 49 { // a holiday of the asset's own
			continue
		}
		daily.Time, daily.Close = append(daily.Time, day), append(daily.Close, price)
		twiceDaily.Time, twiceDaily.Close = append(twiceDaily.Time, day, day+int64(12*time.Hour)), append(twiceDaily.Close, 77, price)
	}
	for _, b := range []*pb.Bars{daily, twiceDaily} {
		data := &pb.Dataset{Bars: []*pb.Bars{b}, Factors: factors}
		trained, model := trainOn(t, &pb.Spec{Kind: pb.Kind_KIND_FACTOR}, data)
		r := trained.Report.GetFactor()
		wantLoadings(t, r.GetLoadings(), 1e-3, 1.2, -0.4)
		wantLoadings(t, []*pb.Loading{r.GetAlpha()}, 2e-5, 0.0005)
		if got := must(model.Predict(t.Context(), data)).GetFactor(); r.GetOutOfSampleR2() < 0.999 || !slices.Equal(got.GetTime(), daily.GetTime()) {
			t.Errorf("%s It predicts %d dates.", trained.Report.GetSummary(), len(got.GetTime()))
		}
	}
}

func TestAttributionPartsAlphaFromExposure(t *testing.T) {
	factors, returns := weekdayFactors(1000, 3, 0.0008, 0.5, 0.002)
	times, gains := []int64{aMonday.UnixNano() - int64(bars.Day)}, []float64{99} // before the factors
	for i, day := range factors.GetTime() {
		early := day + int64(time.Hour)
		if i > 0 && i%5 == 0 {
			early -= int64(bars.Day) // Sunday's gain goes to Monday
		}
		times, gains = append(times, early, day+int64(9*time.Hour)), append(gains, returns[i]/4, returns[i]*3/4)
	}
	a := must(attribute(times, gains, factors))
	wantLoadings(t, append(a.GetExposures(), a.GetAlpha()), 0, 0.5, -0.4, 0.001)
	sum := a.GetAlpha().GetContribution() + a.GetExposures()[0].GetContribution() + a.GetExposures()[1].GetContribution()
	if a.GetDays() != 1000 || math.Abs(sum-a.GetMeanReturn()) > 1e-15 || a.GetAlpha().GetTStatistic() < 10 || a.GetR2() < 0.85 {
		t.Error(a)
	}
	_, err := attribute(times[:11], gains[:11], factors)
	wantInvalid(t, err, "share 5 dates")
}

func TestFactorRefusals(t *testing.T) {
	asset := func(d *pb.Dataset, days ...int) {
		b := &pb.Bars{}
		for _, day := range days {
			b.Time, b.Close = append(b.Time, aMonday.AddDate(0, 0, day).UnixNano()), append(b.Close, 1)
		}
		d.Bars, d.Factors, d.Rows = []*pb.Bars{b}, d.Rows, nil
	}
	for _, c := range []struct {
		spec   string
		change func(*pb.Dataset)
		want   string
	}{
		{`"seed": 1`, nil, "needs a target"},
		{`"target": "z"`, nil, `no column of numbers named "z"`},
		{`"target": "y", "features": ["y"]`, nil, "also one of the features"},
		{`"target": "RF"`, nil, "in every row"},
		{`"factor": {"method": "REGRESSION_LASSO", "leave_one_out": true}`, nil, "leave_one_out"},
		{`"factor": {"method": "REGRESSION_LEAST_ABSOLUTE", "penalty": 1}`, nil, "for ridge and the lasso"},
		{`"target": "y"`, func(d *pb.Dataset) { d.Rows = nil }, "no rows"},
		{`"target": "y"`, func(d *pb.Dataset) { d.Rows.Time[7] = 0 }, "row 7"},
		{`"target": "y"`, func(d *pb.Dataset) { d.Rows.Time = d.Rows.Time[1:] }, "differ in length"},
		{`"target": "y"`, func(d *pb.Dataset) { d.Rows.Columns[0].Numbers[3] = math.Inf(1) }, `"a" at row 3`},
		{`"target": "y"`, func(d *pb.Dataset) { d.Rows.Columns[1].Numbers = slices.Repeat([]float64{math.NaN()}, 50) }, `"b" is empty`},
		{`"target": "y"`, func(d *pb.Dataset) { asset(d, 0, 1) }, "no target"},
		{`"seed": 1`, func(d *pb.Dataset) { asset(d, 0, 7, 14) }, "a day or less"},
		{`"seed": 1`, func(d *pb.Dataset) { asset(d, 900, 901) }, "share no date"},
	} {
		data := factorRows(50, 4, 0.01)
		if c.change != nil {
			c.change(data)
		}
		_, err := Train(t.Context(), quick(`{"kind": "KIND_FACTOR", `+c.spec+`}`), data, TrainOptions{})
		wantInvalid(t, err, c.want)
	}
}
