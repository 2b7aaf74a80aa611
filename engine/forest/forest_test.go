package forest

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/learn/learntest"
)

var nan = float32(math.NaN())

// stump gives one tree of one split, chosen from all the rows and columns.
var stump = Options{Trees: 1, MaxDepth: 1, MinLeaf: 1, SplitFeatures: MaxColumns, SampleShare: 1, AllRows: true, Bins: MaxBins}

func fit(t testing.TB, o Options, d learn.Data) *Forest {
	t.Helper()
	fitter, err := o.Prepare(d)
	if err != nil {
		t.Fatal(err)
	}
	model, err := fitter(t.Context(), learn.Span(0, len(d.Y)), nil, 1)
	if err != nil {
		t.Fatal(err)
	}
	return model.(*Forest)
}

func predict(f *Forest, x ...float32) []float32 {
	p := make([]float32, len(x)/f.Columns())
	f.Predict(p, x)
	return p
}

func wantClose[T float32 | float64](t *testing.T, what string, got, want []T, tolerance float64) {
	t.Helper()
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance) {
			t.Fatalf("%s %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

// noisy returns weighted rows whose numeric columns are sometimes missing, and whose
// class depends a little on every column.
func noisy(seed uint64, rows int, levels ...int) learn.Data {
	random, d := rand.New(rand.NewPCG(seed, 0)), learn.Data{Levels: levels}
	for range rows {
		signal := 0.0
		for _, n := range levels {
			v := random.NormFloat64()
			if n > 0 {
				v = float64(random.IntN(n))
			}
			signal += math.Sin(2 * v)
			if random.IntN(10) == 0 {
				v = math.NaN()
			}
			d.X = append(d.X, float32(v))
		}
		d.Y = append(d.Y, uint8(bit(signal > random.NormFloat64())))
		d.Weight = append(d.Weight, float32(1+random.IntN(9)))
	}
	return d
}

func TestConformance(t *testing.T) {
	o := Defaults()
	o.Trees = 21
	learntest.Run(t, o, func(a archive.Archive) (learn.Model, error) { return Load(a) })
}

type sklearnFixture struct {
	X, Weight []float32
	Y         []uint8
	Trees     []struct {
		Entropy    bool
		Options    json.RawMessage
		P          []float32
		Importance []float64
	}
	Forest struct {
		AUC             float64
		Mean, Deviation []float64
	}
}

func readSklearn(t *testing.T) (s sklearnFixture) {
	text, err := os.ReadFile("testdata/sklearn.json")
	if err == nil {
		err = json.Unmarshal(text, &s)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s sklearnFixture) rows(lo, hi int) learn.Data {
	return learn.Data{X: s.X[lo*5 : hi*5], Levels: make([]int, 5), Y: s.Y[lo:hi]}
}

func TestTreesEqualScikitLearns(t *testing.T) {
	s := readSklearn(t)
	d := s.rows(0, len(s.Weight))
	d.Weight = s.Weight
	for _, c := range s.Trees {
		o := stump
		if err := json.Unmarshal(c.Options, &o); err != nil {
			t.Fatal(err)
		}
		if c.Entropy {
			o.Criterion = Entropy
		}
		f := fit(t, o, d)
		mean, _ := f.Importance()
		wantClose(t, string(c.Options)+": probability", predict(f, d.X...), c.P, 2e-5)
		wantClose(t, string(c.Options)+": importance", mean, c.Importance, 2e-5)
	}
}

func TestForestAgreesWithScikitLearns(t *testing.T) {
	s, o := readSklearn(t), Defaults()
	o.Trees, o.MaxDepth, o.MinLeaf = 2000, 6, 5
	f, test := fit(t, o, s.rows(0, 600)), s.rows(600, 1200)
	mean, deviation := f.Importance()
	wantClose(t, "mean importance", mean, s.Forest.Mean, 0.008)
	wantClose(t, "deviation of importance", deviation, s.Forest.Deviation, 0.008)

	var ordered, pairs float64
	p := predict(f, test.X...)
	for i := range p {
		for j := range p {
			if test.Y[i] > test.Y[j] {
				ordered, pairs = ordered+float64(bit(p[i] > p[j])), pairs+1
			}
		}
	}
	wantClose(t, "AUC", []float64{ordered / pairs}, []float64{s.Forest.AUC}, 0.002)
}

func TestOptionsOutOfRangeAreNamed(t *testing.T) {
	for name, spoil := range map[string]func(*Options, *learn.Data){
		"trees":          func(o *Options, _ *learn.Data) { o.Trees = MaxTrees + 1 },
		"max depth":      func(o *Options, _ *learn.Data) { o.MaxDepth = -1 },
		"min leaf":       func(o *Options, _ *learn.Data) { o.MinLeaf = 0 },
		"min split":      func(o *Options, _ *learn.Data) { o.MinSplit = -1 },
		"split features": func(o *Options, _ *learn.Data) { o.SplitFeatures = -1 },
		"criterion":      func(o *Options, _ *learn.Data) { o.Criterion = 3 },
		"sample share":   func(o *Options, _ *learn.Data) { o.SampleShare = math.NaN() },
		"max samples":    func(o *Options, _ *learn.Data) { o.MaxSamples = -1 },
		"bins":           func(o *Options, _ *learn.Data) { o.Bins = MaxBins + 1 },
		"categories":     func(_ *Options, d *learn.Data) { d.Levels[0] = MaxLevels + 1 },
		"columns":        func(_ *Options, d *learn.Data) { d.Levels = make([]int, MaxColumns+1) },
	} {
		o, d := Defaults(), learn.Data{Levels: []int{0}}
		spoil(&o, &d)
		if _, err := o.Prepare(d); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want an error about %s", err, name)
		}
	}
}

func TestImportanceOfAForestThatNeverSplitsIsZero(t *testing.T) {
	f := fit(t, Defaults(), learn.Data{X: []float32{1, 1}, Levels: []int{0}, Y: []uint8{0, 1}})
	if mean, deviation := f.Importance(); !slices.Equal(append(mean, deviation...), []float64{0, 0}) {
		t.Errorf("importance %v ± %v", mean, deviation)
	}
}
