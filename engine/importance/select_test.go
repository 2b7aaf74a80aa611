package importance_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/classify"
	"github.com/metagate/metagate/engine/importance"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/learn/learntest"
)

func kept(t *testing.T, learner learn.Learner, d learn.Data) []int {
	t.Helper()
	return fit(t, learner, d, learn.Span(0, len(d.Y))).(*importance.Selected).Kept()
}

func TestSelectionConforms(t *testing.T) {
	load := func(a archive.Archive) (learn.Model, error) { return importance.LoadSelected(a, classify.Load) }
	for name, learner := range map[string]learn.Learner{
		"by correlation": importance.ByCorrelation{Learner: classify.Logistic{}},
		"by cluster":     importance.ByCluster{Learner: classify.Logistic{}},
	} {
		t.Run(name, func(t *testing.T) { learntest.Run(t, learner, load) })
	}
}

func TestSelectionDropsPlantedNoise(t *testing.T) {
	for _, learner := range []learn.Learner{
		importance.ByCorrelation{Learner: classify.Logistic{}},
		importance.ByCluster{Learner: smallForest()},
	} {
		if got := kept(t, learner, planted(1, 3000, 16)); !slices.Equal(got, []int{0, 1, 2, 3, 4, 5, 6, 7}) {
			t.Errorf("%T kept %v", learner, got)
		}
	}
}

// The columns are a constant, an empty one, a weak number, a strong number with a gap,
// and a category that tells the class though its codes are uncorrelated with it.
func TestCorrelationRanksEveryKindOfColumn(t *testing.T) {
	nan := float32(math.NaN())
	d := learn.Data{Levels: []int{0, 0, 0, 0, 4}, Y: []uint8{0, 0, 1, 1}, X: []float32{
		0.1, nan, 1, 5, 1,
		0.1, nan, 3, nan, 3,
		0.1, nan, 2, -5, 2,
		0.1, nan, 4, -5, 2,
	}}
	for i, want := range [][]int{{4}, {3, 4}, {2, 3, 4}} {
		got := kept(t, importance.ByCorrelation{Learner: classify.Centroid{}, Keep: i + 1}, d)
		if !slices.Equal(got, want) {
			t.Errorf("kept %v, want %v", got, want)
		}
	}
}

func TestClustersAreAllKeptIfTheEarlyRowsLackAClass(t *testing.T) {
	d := planted(1, 100, 10)
	clear(d.Y[:80])
	if got := kept(t, importance.ByCluster{Learner: classify.Logistic{}}, d); len(got) != 10 {
		t.Errorf("kept %v", got)
	}
}

// The 100 best of 5,000 columns of noise are chosen on 50 rows.
func TestChoosingInsideEachFoldFindsNoSkillInNoise(t *testing.T) {
	const rows, columns, tables = 50, 5000, 4
	errorRate := func(learner learn.Learner, d learn.Data) (rate float64) {
		for lo := 0; lo < rows; lo += 10 {
			p := make([]float32, 10)
			model := fit(t, learner, d, slices.Delete(learn.Span(0, rows), lo, lo+10))
			model.Predict(p, d.X[lo*len(d.Levels):][:10*len(d.Levels)])
			for i := range p {
				if (p[i] > 0.5) != (d.Y[lo+i] == 1) {
					rate += 1.0 / rows
				}
			}
		}
		return rate
	}
	random := rand.New(rand.NewPCG(1, 2))
	selection := importance.ByCorrelation{Learner: classify.Centroid{}, Keep: 100}
	var inside, before float64
	for range tables {
		d := learn.Data{Levels: make([]int, columns), Y: slices.Repeat([]uint8{0, 1}, rows/2)}
		for range rows * columns {
			d.X = append(d.X, float32(random.NormFloat64()))
		}
		inside += errorRate(selection, d) / tables
		onAllRows := fit(t, selection, d, learn.Span(0, rows)).(*importance.Selected)
		d.X, d.Levels = onAllRows.Narrow(nil, d.X), d.Levels[:100]
		before += errorRate(classify.Centroid{}, d) / tables
	}
	if math.Abs(inside-0.5) > 0.12 || before > 0.05 {
		t.Errorf("error %.2f when chosen inside each fold and %.2f when before, want about 0.5 and 0", inside, before)
	}
}

func TestTheInnerModelOnNarrowRowsIsTheModel(t *testing.T) {
	d := planted(1, 1300, 12)
	model := fit(t, importance.ByCorrelation{Learner: classify.QDA{}}, d, learn.Span(0, 500)).(*importance.Selected)
	got, want := make([]float32, 1300), make([]float32, 1300)
	model.Predict(got, d.X)
	model.Inner().Predict(want, model.Narrow(nil, d.X))
	if !slices.Equal(got, want) {
		t.Error("the probabilities differ")
	}
}

func TestSelectionRefusesBadOptions(t *testing.T) {
	for _, learner := range []learn.Learner{
		importance.ByCluster{},
		importance.ByCluster{Learner: classify.LDA{}, MinShare: math.NaN()},
		importance.ByCorrelation{Learner: classify.LDA{}, Keep: -1},
		importance.ByCorrelation{Learner: classify.LDA{Shrinkage: 2}},
	} {
		if _, err := learner.Prepare(planted(1, 10, 2)); err == nil {
			t.Errorf("no error for %+v", learner)
		}
	}
}

func Example() {
	// The class is 1 when column 1 is above 4.
	d := learn.Data{Levels: []int{0, 0}}
	for i := range 1000 {
		d.X, d.Y = append(d.X, float32(i%7), float32(i%10)), append(d.Y, uint8(i%10/5))
	}
	fit, err := importance.ByCorrelation{Learner: classify.Logistic{}, Keep: 1}.Prepare(d)
	if err != nil {
		panic(err)
	}
	model, err := fit(context.Background(), learn.Span(0, 700), nil, 1)
	if err != nil {
		panic(err)
	}
	windows := []importance.Window{{Model: model, Data: d, Rows: learn.Span(700, 1000)}}
	scores, err := importance.Permute(context.Background(), windows, importance.Singles(2), importance.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Printf("%.0f %.0f\n", scores[0].Mean, scores[1].Mean)
	// Output: 0 3
}
