package classify_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/classify"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/learn/learntest"
)

// learners returns each learner with its defaults, but for the given neighbours.
func learners(neighbours classify.Neighbours) map[string]learn.Learner {
	return map[string]learn.Learner{
		"logistic":   classify.Logistic{},
		"svm":        classify.SVM{},
		"lda":        classify.LDA{},
		"qda":        classify.QDA{},
		"centroid":   classify.Centroid{},
		"neighbours": neighbours,
	}
}

func fit(t testing.TB, learner learn.Learner, d learn.Data, rows int) learn.Model {
	t.Helper()
	fitter, err := learner.Prepare(d)
	if err != nil {
		t.Fatal(err)
	}
	model, err := fitter(t.Context(), learn.Span(0, rows), nil, 1)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func predict(model learn.Model, x ...float32) []float32 {
	p := make([]float32, len(x)/model.Columns())
	model.Predict(p, x)
	return p
}

// gaussians returns standard normal rows whose first column is moved by shift in class 1,
// which has three rows in ten.
func gaussians(rows, columns int, shift float32) learn.Data {
	random := rand.New(rand.NewPCG(3, 4))
	d := learn.Data{X: make([]float32, rows*columns), Levels: make([]int, columns), Y: make([]uint8, rows)}
	for i := range d.X {
		d.X[i] = float32(random.NormFloat64())
	}
	for i := range d.Y {
		if random.Float64() < 0.3 {
			d.Y[i] = 1
			d.Row(i)[0] += shift
		}
	}
	return d
}

func TestConformance(t *testing.T) {
	for name, learner := range learners(classify.Neighbours{MaxRows: 1000}) {
		t.Run(name, func(t *testing.T) { learntest.Run(t, learner, classify.Load) })
	}
}

func TestAgreesWithScikitLearn(t *testing.T) {
	var fixture struct {
		learn.Data
		X             []*float32
		Probabilities map[string][]float64
	}
	file, err := os.ReadFile("testdata/sklearn.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(file, &fixture); err != nil {
		t.Fatal(err)
	}
	for _, v := range fixture.X {
		fixture.Data.X = append(fixture.Data.X, *cmp.Or(v, new(float32(math.NaN()))))
	}
	weighted, even := fixture.Data, fixture.Data
	even.Weight = nil
	for name, c := range map[string]struct {
		learner   learn.Learner
		data      learn.Data
		tolerance float64
	}{
		"logistic":   {classify.Logistic{Penalty: 5}, weighted, 1e-5},
		"svm":        {classify.SVM{Penalty: 5}, weighted, 2e-3},
		"lda":        {classify.LDA{Shrinkage: 1e-5}, even, 1e-4},
		"qda":        {classify.QDA{Shrinkage: 0.05}, even, 1e-5},
		"centroid":   {classify.Centroid{}, even, 1e-5},
		"neighbours": {classify.Neighbours{K: 7}, even, 1e-6},
	} {
		const train = 300
		for i, got := range predict(fit(t, c.learner, c.data, train), c.data.X[train*len(c.data.Levels):]...) {
			if want := fixture.Probabilities[name][i]; !(math.Abs(float64(got)-want) <= c.tolerance) {
				t.Errorf("%s, row %d: got %v, want %v", name, i, got, want)
			}
		}
	}
}

// The classes overlap so much that the SVM's best rule is to say 0 everywhere.
func TestProbabilitiesComeCloseToBayesRule(t *testing.T) {
	const rows, shift = 20_000, 0.5
	d := gaussians(rows+200, 3, shift)
	for name, learner := range learners(classify.Neighbours{K: 500, MaxRows: rows}) {
		var miss float64
		for i, p := range predict(fit(t, learner, d, rows), d.X[rows*3:]...) {
			odds := 0.3 / 0.7 * math.Exp(shift*float64(d.Row(rows + i)[0])-shift*shift/2)
			miss += math.Abs(float64(p)-odds/(1+odds)) / 200
		}
		if !(miss < 0.025) { // a constant misses by 0.08
			t.Errorf("%s misses by %.3f on average", name, miss)
		}
	}
}

// Class 0 has variance 2/(2 − 1) and class 1 has 36/(5 − 1), both about 0.
func TestQDADividesEachScatterByItsOwnCountLessOne(t *testing.T) {
	d := learn.Data{X: []float32{-1, 1, -3, -3, 0, 3, 3}, Levels: []int{0}, Y: []uint8{0, 0, 1, 1, 1, 1, 1}}
	zero, one := 2*math.Exp(-4.0/(2*2))/math.Sqrt(2), 5*math.Exp(-4.0/(2*9))/math.Sqrt(9)
	got := predict(fit(t, classify.QDA{Shrinkage: 1e-5}, d, 7), 2)[0]
	if want := one / (zero + one); math.Abs(float64(got)-want) > 1e-4 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFitsAwkwardTables(t *testing.T) {
	outlier, tiny, heavy := gaussians(500, 2, 6), gaussians(500, 2, 6), gaussians(500, 2, 6)
	outlier.Row(7)[1] = math.MaxFloat32
	for i := range tiny.X {
		tiny.X[i] *= 1e-30
	}
	heavy.Weight = slices.Repeat([]float32{math.MaxFloat32}, 500)
	all := learners(classify.Neighbours{K: 1})
	all["free logistic"], all["hard svm"] = classify.Logistic{Penalty: 1e-6}, classify.SVM{Penalty: 1e-6}
	for table, d := range map[string]learn.Data{
		"a row of each class":    {X: []float32{0, 1}, Levels: []int{0}, Y: []uint8{0, 1}},
		"separable classes":      gaussians(500, 2, 100),
		"more columns than rows": gaussians(20, 60, 6),
		"an outlier":             outlier,
		"tiny values":            tiny,
		"huge weights":           heavy,
	} {
		for name, learner := range all {
			right := 0
			for i, p := range predict(fit(t, learner, d, len(d.Y)), d.X...) {
				if math.Abs(float64(p)-float64(d.Y[i])) < 0.5 {
					right++
				}
			}
			if right*100 < len(d.Y)*95 {
				t.Errorf("%s, %s: %d of %d rows right", table, name, right, len(d.Y))
			}
		}
	}
}

func TestNeighboursStoresNoMoreThanItsCap(t *testing.T) {
	a := archive.New()
	fit(t, classify.Neighbours{}, gaussians(10_000, 2, 1), 10_000).Save(a)
	if stored := len(archive.Get[uint8](a, "classes")); stored != 4096 {
		t.Errorf("%d rows stored", stored)
	}
}

func TestRefusesWhatIsOutOfRange(t *testing.T) {
	for _, c := range []struct {
		learner learn.Learner
		levels  int
		want    string
	}{
		{classify.Logistic{Penalty: -1}, 0, "penalty is -1"},
		{classify.SVM{Penalty: math.NaN()}, 0, "penalty is NaN"},
		{classify.LDA{Shrinkage: 2}, 0, "shrinkage is 2"},
		{classify.QDA{Shrinkage: -1}, 0, "shrinkage is -1"},
		{classify.Neighbours{K: 513}, 0, "k is 513"},
		{classify.Neighbours{MaxRows: -1}, 0, "rows is -1"},
		{classify.Centroid{}, classify.MaxInputs + 1, "limit of 1024 inputs"},
	} {
		_, err := c.learner.Prepare(learn.Data{Levels: []int{c.levels}})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func Example() {
	d := learn.Data{X: []float32{1, 2, 3, 4, 5, 6}, Levels: []int{0}, Y: []uint8{0, 0, 1, 0, 1, 1}}
	fit, err := classify.Logistic{}.Prepare(d)
	if err != nil {
		panic(err)
	}
	model, err := fit(context.Background(), learn.Span(0, 6), nil, 1)
	if err != nil {
		panic(err)
	}
	p := make([]float32, 3)
	model.Predict(p, []float32{1, float32(math.NaN()), 6})
	fmt.Printf("%.2f\n", p)
	// Output: [0.22 0.50 0.78]
}

func BenchmarkLearners(b *testing.B) {
	const rows = 150_000
	d := gaussians(rows, 25, 0.3)
	for name, learner := range learners(classify.Neighbours{}) {
		b.Run("fit/"+name, func(b *testing.B) {
			for b.Loop() {
				fit(b, learner, d, rows)
			}
		})
		b.Run("predict/"+name, func(b *testing.B) {
			model, p := fit(b, learner, d, rows), make([]float32, 1)
			for i := 0; b.Loop(); i++ {
				model.Predict(p, d.Row(i%rows))
			}
		})
	}
}
