package importance_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/cluster"
	"github.com/metagate/metagate/engine/forest"
	"github.com/metagate/metagate/engine/importance"
	"github.com/metagate/metagate/engine/learn"
)

// planted returns a table whose class depends equally on two hidden factors. Columns 0
// to 4 are near copies of the first, 5 to 7 of the second, and the rest are noise.
func planted(seed uint64, rows, columns int) learn.Data {
	random := rand.New(rand.NewPCG(seed, 1))
	d := learn.Data{Levels: make([]int, columns), Y: make([]uint8, rows)}
	for i := range d.Y {
		first, second := random.NormFloat64(), random.NormFloat64()
		if first+second+random.NormFloat64() > 0 {
			d.Y[i] = 1
		}
		for j := range columns {
			v := random.NormFloat64()
			switch {
			case j < 5:
				v = first + v/5
			case j < 8:
				v = second + v/5
			}
			d.X = append(d.X, float32(v))
		}
	}
	return d
}

func smallForest() forest.Options {
	o := forest.Defaults()
	o.Trees, o.MaxDepth, o.MinLeaf = 30, 6, 10
	return o
}

func fit(t testing.TB, learner learn.Learner, d learn.Data, train []int32) learn.Model {
	t.Helper()
	fitter, err := learner.Prepare(d)
	if err != nil {
		t.Fatal(err)
	}
	model, err := fitter(t.Context(), train, nil, 1)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func permute(t testing.TB, groups [][]int, o importance.Options, windows ...importance.Window) []importance.Score {
	t.Helper()
	scores, err := importance.Permute(t.Context(), windows, groups, o)
	if err != nil {
		t.Fatal(err)
	}
	return scores
}

// echo is a model of two columns that gives one of them as the probability.
type echo int

func (echo) Columns() int         { return 2 }
func (echo) Save(archive.Archive) {}

func (column echo) Predict(p, x []float32) {
	for i := range p {
		p[i] = x[2*i+int(column)]
	}
}

// echoWindow has balanced classes, to which both columns give probability 0.9.
func echoWindow(column echo, rows int, weight float32) importance.Window {
	return importance.Window{Model: column, Rows: learn.Span(0, rows), Data: learn.Data{
		X:      slices.Repeat([]float32{0.1, 0.1, 0.9, 0.9}, rows/2),
		Levels: []int{0, 0},
		Y:      slices.Repeat([]uint8{0, 1}, rows/2),
		Weight: slices.Repeat([]float32{weight}, rows),
	}}
}

// Shuffling gives half of n rows the other class's probability, which costs each log 9.
// The share that it gives so has deviation 1/(2√n).
func TestScoresMatchTheirExpectation(t *testing.T) {
	scores := permute(t, importance.Singles(2), importance.Options{Repeats: 200, MaxRows: 900}, echoWindow(0, 5000, 1))
	mean, deviation := math.Log(9)/2, math.Log(9)/60
	if got := scores[0]; math.Abs(got.Mean-mean) > 0.01 || math.Abs(got.Deviation/deviation-1) > 0.15 {
		t.Errorf("got %+v, want a mean of %.4f and a deviation of %.4f", got, mean, deviation)
	}
	if scores[1] != (importance.Score{}) {
		t.Errorf("got %+v for a column that is not read", scores[1])
	}
}

func TestWindowsCountByTheirRowsAndWeights(t *testing.T) {
	scores := permute(t, [][]int{{0}, {1}, {0, 1}}, importance.Options{Repeats: 50},
		echoWindow(0, 6000, 3), echoWindow(0, 0, 1), echoWindow(1, 2000, 1))
	for g, share := range []float64{0.9, 0.1, 1} {
		if want := share * math.Log(9) / 2; math.Abs(scores[g].Mean-want) > 0.01 {
			t.Errorf("group %d: got %.4f, want %.4f", g, scores[g].Mean, want)
		}
	}
}

func TestAModelThatIsSureAndWrongHasAFiniteScore(t *testing.T) {
	w := echoWindow(0, 100, 1)
	w.Data.X = slices.Repeat([]float32{0, 0, 1, 1}, 50)
	if got := permute(t, [][]int{{0}}, importance.Options{}, w)[0]; !(got.Mean > 1 && got.Mean < 10) {
		t.Errorf("got %+v", got)
	}
}

func TestClustersUndoTheSubstitutionEffect(t *testing.T) {
	for seed := range uint64(3) {
		d, train := planted(seed, 6000, 12), learn.Span(0, 4000)
		clustering, err := cluster.Columns(t.Context(), d, train, cluster.Options{})
		if err != nil || fmt.Sprint(clustering.Groups[:2]) != "[[0 1 2 3 4] [5 6 7]]" {
			t.Fatalf("groups %v and %v", clustering.Groups, err)
		}
		w := importance.Window{Model: fit(t, smallForest(), d, train), Data: d, Rows: learn.Span(4000, 6000)}
		var singly []float64
		for _, score := range permute(t, importance.Singles(12), importance.Options{}, w) {
			singly = append(singly, score.Mean)
		}
		together := permute(t, clustering.Groups, importance.Options{}, w)
		five, three := floats.Sum(singly[:5]), floats.Sum(singly[5:8])
		if five > together[0].Mean/2 || five/5 > three/3 {
			t.Errorf("singly %.3f and together %.3f: want copies to hide each other, five more than three", singly, together)
		}
		if ratio := together[0].Mean / together[1].Mean; ratio < 0.75 || ratio > 1/0.75 {
			t.Errorf("together %.3f: want the two factors to matter alike", together)
		}
		for _, noise := range together[2:] {
			if math.Abs(noise.Mean) > together[0].Mean/50 {
				t.Errorf("noise scores %+v", noise)
			}
		}
	}
}

func TestScoresDependOnTheSeedButNotOnThreadsOrOtherGroups(t *testing.T) {
	w, o := echoWindow(1, 5000, 1), importance.Options{Seed: 7}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := permute(t, [][]int{{1}}, o, w)[0]
	runtime.GOMAXPROCS(4)
	if got := permute(t, importance.Singles(2), o, w)[1]; got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := permute(t, [][]int{{1}}, importance.Options{Seed: 8}, w)[0]; got == want {
		t.Errorf("two seeds both give %+v", got)
	}
}

func TestPermuteRefusesBadInputAndStopsWhenCancelled(t *testing.T) {
	good, wide, past := echoWindow(0, 10, 1), echoWindow(0, 10, 1), echoWindow(0, 10, 1)
	wide.Data.Levels, past.Rows = []int{0, 0, 0}, []int32{10}
	for want, c := range map[string]struct {
		window  importance.Window
		column  int
		options importance.Options
	}{
		"-1 repeats: want 1 to 1000":                      {good, 0, importance.Options{Repeats: -1}},
		"a sample of -1 rows: want 1 or more":             {good, 0, importance.Options{MaxRows: -1}},
		"window 0: column 2 of 2 does not exist":          {window: good, column: 2},
		"window 0: a model of 2 columns for a table of 3": {window: wide},
		"window 0: row 10 of 10 does not exist":           {window: past},
		learn.ErrNoRows.Error():                           {window: echoWindow(0, 0, 1)},
	} {
		_, err := importance.Permute(t.Context(), []importance.Window{c.window}, [][]int{{c.column}}, c.options)
		if err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := importance.Permute(ctx, []importance.Window{good}, [][]int{{0}}, importance.Options{})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}

func BenchmarkPermute(b *testing.B) {
	d, o := planted(1, 24_096, 25), forest.Defaults()
	o.Trees, o.MaxDepth, o.MinLeaf = 100, 8, 20
	w := importance.Window{Model: fit(b, o, d, learn.Span(0, 20_000)), Data: d, Rows: learn.Span(20_000, 24_096)}
	for b.Loop() {
		permute(b, importance.Singles(25), importance.Options{}, w)
	}
}
