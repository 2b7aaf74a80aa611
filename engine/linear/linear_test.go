package linear

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func coefficients(m Model) []float64 { return append([]float64{m.Intercept}, m.Slopes...) }

func near(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, tolerance) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func mustFit(t testing.TB, d Data, o Options) *Result {
	t.Helper()
	r, err := Fit(t.Context(), d, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// simulate draws standard normal features, and y = 1 + slopes·x + noise.
func simulate(n int, seed uint64, slopes ...float64) Data {
	random := rand.New(rand.NewPCG(seed, 0))
	draw := func() []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = random.NormFloat64()
		}
		return values
	}
	d := Data{Y: draw()}
	for range slopes {
		d.X = append(d.X, draw())
	}
	floats.Add(d.Y, Model{1, slopes}.Predict(d.X))
	return d
}

var everyMethod = []Options{
	{Method: LeastSquares},
	{Method: Ridge, Standardize: true},
	{Method: Ridge, Standardize: true, Folds: 5},
	{Method: Lasso, Standardize: true, Folds: 5},
	{Method: LeastAbsolute},
	{Method: GradientDescent, Epochs: 100, BatchSize: 32, LearningRate: 0.05, ValidationShare: 0.25},
}

func TestAgreesWithStatsmodelsAndScikitLearn(t *testing.T) {
	var reference struct {
		Data                Data
		Errors, PanelErrors Model
		R2                  float64
		Fits                map[string]Result
	}
	text, err := os.ReadFile("testdata/reference.json")
	if err = errors.Join(err, json.Unmarshal(text, &reference)); err != nil {
		t.Fatal(err)
	}
	d, ridges := reference.Data, []float64{300, 30, 3, 0.3}
	for name, o := range map[string]Options{
		"least squares":                  {},
		"ridge by folds":                 {Method: Ridge, Penalties: ridges, Folds: 4},
		"ridge by leave-one-out":         {Method: Ridge, Penalties: ridges},
		"ridge on the intercept too":     {Method: Ridge, Penalties: []float64{30}, PenalizeIntercept: true},
		"ridge on standardised features": {Method: Ridge, Penalties: []float64{30}, Standardize: true},
		"lasso":                          {Method: Lasso, Penalties: []float64{1, 0.3, 0.1, 0.01}, Folds: 4},
		"least absolute":                 {Method: LeastAbsolute},
	} {
		got, want := mustFit(t, d, o), reference.Fits[name]
		near(t, name, coefficients(got.Model), coefficients(want.Model), 2e-5)
		near(t, name+": validation errors", got.Errors, want.Errors, 2e-5)
	}
	model := reference.Fits["least squares"].Model
	in := Infer(d, model, LeastSquares, 3)
	near(t, "Newey-West errors and R²", append(coefficients(in.Errors), in.R2), append(coefficients(reference.Errors), reference.R2), 1e-9)
	for i := range d.Y {
		d.Time = append(d.Time, int64(i/3))
	}
	near(t, "errors with three rows a period", coefficients(Infer(d, model, LeastSquares, 3).Errors), coefficients(reference.PanelErrors), 1e-9)
}

func TestRankDeficiencyIsNamedAndSolvedForLeastNorm(t *testing.T) {
	d := Data{X: [][]float64{{-1, 0, 1}, {2, 0, -2}}, Y: []float64{2, 1, -3}}
	r := mustFit(t, d, Options{})
	near(t, "three points", coefficients(r.Model), []float64{0, -0.5, 1}, 1e-12)
	if got := Infer(d, r.Model, LeastSquares, -1).Dependent; !slices.Equal(got, []int{0, 1}) {
		t.Errorf("dependent features %v, want both", got)
	}

	d = simulate(1000, 1, 2, 1)
	d.X = append(d.X, d.X[0], slices.Repeat([]float64{0.1}, 1000))
	for _, o := range everyMethod {
		r := mustFit(t, d, o)
		near(t, fmt.Sprint("a twin and a constant, by method ", o.Method), []float64{r.Intercept, r.Slopes[0] + r.Slopes[2], r.Slopes[1], r.Slopes[3]}, []float64{1, 2, 1, 0}, 0.12)
		if got := Infer(d, r.Model, o.Method, -1).Dependent; !slices.Equal(got, []int{0, 2, 3}) {
			t.Errorf("dependent features %v, want 0, 2 and 3", got)
		}
	}
}

func TestLeaveOneOutEqualsRefits(t *testing.T) {
	for _, p := range []int{3, 30} { // also with more features than rows
		for _, penalized := range []bool{false, true} {
			d, penalties := simulate(20, 2, make([]float64, p)...), []float64{10, 0.1}
			want := make([]float64, len(penalties))
			for i := range d.Y {
				without := func(v []float64) []float64 { return slices.Delete(slices.Clone(v), i, i+1) }
				rest := Data{Y: without(d.Y)}
				for _, column := range d.X {
					rest.X = append(rest.X, without(column))
				}
				for l := range penalties {
					e := mustFit(t, rest, Options{Method: Ridge, Penalties: penalties[l : l+1], PenalizeIntercept: penalized}).Residuals(d)[i]
					want[l] += e * e / 20
				}
			}
			near(t, "errors", mustFit(t, d, Options{Method: Ridge, Penalties: penalties, PenalizeIntercept: penalized}).Errors, want, 1e-9)
		}
	}
}

func TestUnitsDoNotMatter(t *testing.T) {
	d, moved := simulate(600, 3, 1, -1), simulate(600, 3, 1, -1)
	floats.Scale(1e-9, moved.X[0])
	floats.AddConst(1e6, moved.X[1])
	for _, o := range everyMethod {
		near(t, fmt.Sprint("method ", o.Method), mustFit(t, moved, o).Predict(moved.X)[:5], mustFit(t, d, o).Predict(d.X)[:5], 1e-5)
	}
}

func TestLeastAbsoluteGivesTheMedianAndIgnoresOutliers(t *testing.T) {
	d := Data{X: [][]float64{{0, 0, 0, 0, 0}}, Y: []float64{1, 2, 3, 4, 1000}}
	near(t, "median and mean", []float64{mustFit(t, d, Options{Method: LeastAbsolute}).Intercept, mustFit(t, d, Options{}).Intercept}, []float64{3, 202}, 1e-6)

	d = simulate(4000, 4, 2)
	d.Y[7] = 1e5
	r := mustFit(t, d, Options{Method: LeastAbsolute})
	near(t, "line", coefficients(r.Model), []float64{1, 2}, 0.06)
	want := math.Sqrt(math.Pi / 2 / 4000) // the error of a normal sample's median
	near(t, "errors", coefficients(Infer(d, r.Model, LeastAbsolute, -1).Errors), []float64{want, want}, 0.15*want)
}

func TestDescentKeepsTheBestValidationEpoch(t *testing.T) {
	d := simulate(80, 5, append(make([]float64, 40), 1, 1)...)
	r := mustFit(t, d, Options{Method: GradientDescent, Epochs: 1000, BatchSize: 8, LearningRate: 0.2, ValidationShare: 0.25})
	last, e := len(r.Validation)-1, r.Residuals(d.Slice(60, 80))
	if r.BestEpoch == 0 || last == 999 || r.Training[last] >= r.Training[r.BestEpoch] {
		t.Errorf("best epoch %d of %d: want it to learn, overfit and stop", r.BestEpoch, last)
	}
	near(t, "validation error", []float64{floats.Dot(e, e) / 20}, []float64{floats.Min(r.Validation)}, 1e-9)
}

func TestBadInputIsRefused(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	withNaN, unsorted := simulate(50, 6, 1, 1), simulate(2, 6, 1)
	withNaN.X[1][9], unsorted.Time = math.NaN(), []int64{2, 1}
	withNaN.Y[9] = math.NaN()
	for _, o := range everyMethod {
		for name, d := range map[string]Data{"no rows": {}, "ragged": {X: [][]float64{{1}}, Y: []float64{1, 2}}, "NaN": withNaN, "unsorted": unsorted} {
			if _, err := Fit(t.Context(), d, o); err == nil {
				t.Errorf("method %d, %s: no error", o.Method, name)
			}
		}
		if _, err := Fit(ended, simulate(50, 6, 1), o); !errors.Is(err, context.Canceled) {
			t.Errorf("method %d, cancelled: %v", o.Method, err)
		}
	}
	for _, o := range []Options{{Method: 9}, {Penalties: []float64{0}}, {Method: Lasso}, {Method: GradientDescent}} {
		if o.Check() == nil {
			t.Errorf("%+v: no error", o)
		}
	}
}

func BenchmarkPath(b *testing.B) {
	d := simulate(10_000, 1, append(make([]float64, 45), 0.5, 0.4, 0.3, 0.2, 0.1)...)
	for name, o := range map[string]Options{"ridge": {Method: Ridge}, "lasso": {Method: Lasso, Folds: 5}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				mustFit(b, d, o)
			}
		})
	}
}

func Example() {
	d := Data{X: [][]float64{{1, 2, 3, 4, 5}}, Y: []float64{3, 5, 7, 9, 100}}
	r, _ := Fit(context.Background(), d, Options{Method: LeastAbsolute})
	fmt.Printf("y = %.1f + %.1f·x\n", r.Intercept, r.Slopes[0])
	// Output: y = 1.0 + 2.0·x
}
