package score_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/metagate/metagate/engine/score"
)

func Example() {
	p, classes := []float32{0.1, 0.4, 0.35, 0.8}, []uint8{0, 0, 1, 1}
	fmt.Println(score.Rank(p, classes).AUC(), score.Confuse(p, classes, 0.5).Recall())
	// Output: 0.75 0.5
}

func requireClose(t *testing.T, what string, got []float64, tolerance float64, want ...float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, tolerance) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func flat(curve []score.Point) (values []float64) {
	for _, p := range curve {
		values = append(values, p.X, p.Y)
	}
	return values
}

func measures(c score.Confusion) []float64 {
	return []float64{c.Precision(), c.Recall(), c.F1(), c.Accuracy()}
}

func areas(r score.Ranking) []float64      { return []float64{r.AUC(), r.AveragePrecision()} }
func line(c score.Calibration) []float64   { return []float64{c.Slope, c.Intercept} }
func interval(r score.Rate) []float64      { return []float64{r.Mean, r.Low, r.High} }
func pair(first, second float64) []float64 { return []float64{first, second} }

func TestAgreesWithScikitLearnAndSciPy(t *testing.T) {
	var f struct {
		Logits, Weights, P []float32
		Classes            []uint8
		Returns            []float64
		Want               map[string][]float64
	}
	text, err := os.ReadFile("testdata/reference.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &f); err != nil {
		t.Fatal(err)
	}
	for name, got := range map[string][]float64{
		"threshold":            measures(score.Confuse(f.P, f.Classes, 0.5)),
		"areas":                areas(score.Rank(f.Logits, f.Classes)),
		"log loss":             {score.LogLoss(f.P, f.Classes)},
		"roc":                  flat(score.Rank(f.P, f.Classes).ROC(1000)),
		"precision-recall":     flat(score.Rank(f.P, f.Classes).PrecisionRecall(1000)),
		"reliability":          flat(score.Reliability(f.P, f.Classes, 8)),
		"calibration":          line(score.FitCalibration(f.Logits, f.Classes, nil)),
		"weighted calibration": line(score.FitCalibration(f.Logits, f.Classes, f.Weights)),
		"mean test":            pair(score.MeanAboveZero(f.Returns)),
		"deflated":             {score.DeflatedSharpe(f.Returns, 2), score.DeflatedSharpe(f.Returns, 100)},
		"hit rate":             interval(score.HitRate(7, 10, 0.6, 10)),
		"large hit rate":       interval(score.HitRate(6e6, 1e7, 0, 0)),
	} {
		requireClose(t, name, got, 1e-6, f.Want[name]...)
	}
}

func TestF1OfThreeFilters(t *testing.T) {
	for want, counts := range map[[3]float64][4]int{
		{0.6, 1, 0.75}:         {1200, 800, 0, 0},
		{0.6429, 0.9, 0.75}:    {1080, 600, 120, 200},
		{0.7308, 0.7917, 0.76}: {950, 350, 250, 450},
	} {
		c := score.Confusion{TruePositives: counts[0], FalsePositives: counts[1], FalseNegatives: counts[2], TrueNegatives: counts[3]}
		requireClose(t, fmt.Sprint(c), measures(c)[:3], 1e-4, want[:]...)
	}
}

func TestEmptyCasesAreFinite(t *testing.T) {
	requireClose(t, "no rows", slices.Concat(measures(score.Confuse(nil, nil, 0)), areas(score.Rank(nil, nil))), 0, 0, 0, 0, 0, 0.5, 0)
	requireClose(t, "no curves", flat(slices.Concat(score.Rank(nil, nil).ROC(5), score.Rank(nil, nil).PrecisionRecall(5), score.Reliability(nil, nil, 5))), 0, 0, 0)
	requireClose(t, "positives only", areas(score.Rank([]float32{1, 2}, []uint8{1, 1})), 0, 0.5, 1)
	requireClose(t, "negatives only", areas(score.Rank([]float32{1, 2}, []uint8{0, 0})), 0, 0.5, 0)
	requireClose(t, "log loss", pair(score.LogLoss(nil, nil), score.LogLoss(make([]float32, 500), slices.Repeat([]uint8{1}, 500))), 1e-9, 0, 23*math.Ln2)
	requireClose(t, "logits", pair(float64(score.Logit(0)), float64(score.Logit(1))), 1e-6, -23*math.Ln2, 23*math.Ln2)
	requireClose(t, "no trials", interval(score.HitRate(0, 0, 1, 0)), 1e-4, 0.5, 0.0015, 0.9985)
	for _, returns := range [][]float64{nil, {1}, {0, 0}, {0.1, 0.1, 0.1}} {
		requireClose(t, fmt.Sprint(returns), append(pair(score.MeanAboveZero(returns)), score.Sharpe(returns), score.DeflatedSharpe(returns, 1)), 0, 0, 0.5, 0, 0.5)
	}
}

func TestRankOrdersUnusualScores(t *testing.T) {
	inf := float32(math.Inf(1))
	scores := []float32{float32(math.NaN()), -inf, -1, float32(math.Copysign(0, -1)), 0, inf}
	// Of the nine pairs, the positives win six and tie one.
	requireClose(t, "AUC", areas(score.Rank(scores, []uint8{0, 1, 0, 1, 0, 1}))[:1], 1e-12, 6.5/9)
}

func TestThinnedCurvesKeepTheirEndsAndArea(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	scores, classes := make([]float32, 20000), make([]uint8, 20000)
	for i := range scores {
		classes[i] = uint8(rng.IntN(2))
		scores[i] = float32(rng.NormFloat64()) + float32(classes[i])
	}
	ranking := score.Rank(scores, classes)
	roc, area := ranking.ROC(50), 0.0
	for i, p := range roc[1:] {
		area += (p.X - roc[i].X) * (p.Y + roc[i].Y) / 2
	}
	requireClose(t, "points", pair(float64(len(roc)), float64(len(ranking.PrecisionRecall(50)))), 0, 50, 50)
	requireClose(t, "ends", flat([]score.Point{roc[0], roc[len(roc)-1]}), 0, 0, 0, 1, 1)
	requireClose(t, "area", []float64{area}, 1e-3, ranking.AUC())
}

func TestCalibrationOfAwkwardData(t *testing.T) {
	for name, c := range map[string]struct {
		logits    []float32
		classes   []uint8
		low, high float64 // the probabilities at logits of -1000 and 1000
	}{
		"no rows":   {nil, nil, 0.5, 0.5},
		"one class": {[]float32{-1, 0, 3}, []uint8{1, 1, 1}, 0.8, 0.8},
		"one logit": {[]float32{0.3, 0.3, 0.3, 0.3}, []uint8{0, 1, 1, 0}, 0.5, 0.5},
		"inverted":  {[]float32{2, 1, -1, -2}, []uint8{0, 0, 1, 1}, 0.5, 0.5},
		"separable": {[]float32{-1000, -1000, 1000, 1000}, []uint8{0, 0, 1, 1}, 0.25, 0.75},
	} {
		fit := score.FitCalibration(c.logits, c.classes, nil)
		requireClose(t, name, pair(float64(fit.Probability(-1000)), float64(fit.Probability(1000))), 1e-5, c.low, c.high)
	}
}
