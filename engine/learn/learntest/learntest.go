// Package learntest is the conformance suite that every learner passes.
package learntest

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/learn"
)

// Run checks a learner, and the loader of its models, against the contract of
// package learn. It fits about fifteen models to 1,200 rows of 6 columns, so give
// it a small learner. It sets GOMAXPROCS and counts allocations, so t must not be
// parallel.
func Run(t *testing.T, learner learn.Learner, load func(archive.Archive) (learn.Model, error)) {
	t.Helper()
	s := suite{learner: learner, load: load, probes: append(unseen(problem()), strangeRows()...)}
	s.model = s.fit(t, problem(), validation)
	t.Run("learns an easy problem", s.learnsEasyProblem)
	t.Run("learns from categories", s.learnsFromCategories)
	t.Run("fits constant columns alone", s.fitsConstantColumns)
	t.Run("follows the weights", s.followsWeights)
	t.Run("ignores the labels of other rows", s.ignoresOtherLabels)
	t.Run("refuses malformed data", s.refusesMalformedData)
	t.Run("refuses unusable rows", s.refusesUnusableRows)
	t.Run("stops when cancelled", s.stopsWhenCancelled)
	t.Run("is the same at any thread count", s.isReproducible)
	t.Run("gives probabilities for any row", s.givesProbabilities)
	t.Run("takes a code out of range as missing", s.takesBadCodesAsMissing)
	t.Run("gives a row the same bits in any batch", s.ignoresBatching)
	t.Run("predicts without allocating", s.doesNotAllocate)
	t.Run("loads what it saved", s.roundTrips)
	t.Run("survives damaged archives", s.survivesDamage)
}

type suite struct {
	learner learn.Learner
	load    func(archive.Archive) (learn.Model, error)
	model   learn.Model // fitted to the problem as it stands
	probes  []float32   // unseen rows, usual and strange
}

const seed = 42

func (s suite) try(ctx context.Context, d learn.Data, train, validation []int32) (learn.Model, error) {
	fit, err := s.learner.Prepare(d)
	if err != nil {
		return nil, err
	}
	return fit(ctx, train, validation, seed)
}

func (s suite) fit(t *testing.T, d learn.Data, validation []int32) learn.Model {
	t.Helper()
	model, err := s.try(t.Context(), d, train, validation)
	if err != nil {
		t.Fatal(err)
	}
	if model.Columns() != len(d.Levels) {
		t.Fatalf("the model has %d columns, want %d", model.Columns(), len(d.Levels))
	}
	return model
}

func (s suite) learnsEasyProblem(t *testing.T) {
	d := problem()
	wantSkill(t, s.fit(t, d, nil), d)
	wantSkill(t, s.model, d)
	same := func(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }
	if fresh := problem(); !slices.EqualFunc(d.X, fresh.X, same) || !slices.Equal(d.Y, fresh.Y) {
		t.Error("fitting changed the data")
	}
}

// The classes alternate with the code, so no threshold on it separates them.
func (s suite) learnsFromCategories(t *testing.T) {
	d := learn.Data{Levels: []int{levels}}
	for i := range rows {
		code := i % (levels - 1)
		d.X, d.Y = append(d.X, float32(code)), append(d.Y, uint8(code%2))
	}
	wantSkill(t, s.fit(t, d, validation), d)
}

func (s suite) fitsConstantColumns(t *testing.T) {
	d := problem()
	d.X = slices.Repeat(d.Row(0), rows)
	model := s.fit(t, d, validation)
	wantProbabilities(t, model, s.probes)
	if p := predict(model, d.Row(0))[0]; p < 0.1 || p > 0.9 {
		t.Errorf("probability %v of a coin toss", p)
	}
}

// Two labels in three are wrong, and weigh next to nothing.
func (s suite) followsWeights(t *testing.T) {
	d := problem()
	d.Weight = slices.Repeat([]float32{3, 0.01, 0}, rows/3)
	for i := range validEnd {
		if d.Weight[i] < 1 {
			d.Y[i] ^= 1
		}
	}
	wantSkill(t, s.fit(t, d, validation), d)
}

func (s suite) ignoresOtherLabels(t *testing.T) {
	relabelledFrom := func(first int) learn.Data {
		d := problem()
		for i := first; i < rows; i++ {
			d.Y[i] = 1
		}
		return d
	}
	s.wantSame(t, s.fit(t, relabelledFrom(validEnd), validation), s.model)
	s.wantSame(t, s.fit(t, relabelledFrom(trainEnd), nil), s.fit(t, problem(), nil))
}

func (s suite) refusesMalformedData(t *testing.T) {
	for name, spoil := range map[string]func(*learn.Data){
		"no columns":          func(d *learn.Data) { d.X, d.Levels = nil, nil },
		"a value short":       func(d *learn.Data) { d.X = d.X[1:] },
		"too few weights":     func(d *learn.Data) { d.Weight = []float32{1} },
		"negative weights":    func(d *learn.Data) { d.Weight = slices.Repeat([]float32{-1}, rows) },
		"a third class":       func(d *learn.Data) { d.Y[5] = 2 },
		"an infinite value":   func(d *learn.Data) { d.Row(5)[noise] = float32(math.Inf(1)) },
		"a code out of range": func(d *learn.Data) { d.Row(5)[category] = levels },
	} {
		d := problem()
		spoil(&d)
		if _, err := s.learner.Prepare(d); err == nil {
			t.Errorf("Prepare took data with %s", name)
		}
	}
}

func (s suite) refusesUnusableRows(t *testing.T) {
	oneClass, weightless := problem(), problem()
	clear(oneClass.Y[:trainEnd])
	weightless.Weight = make([]float32, rows)
	for name, c := range map[string]struct {
		data              learn.Data
		train, validation []int32
		want              error // nil for any error
	}{
		"an empty table":               {learn.Data{Levels: []int{0}}, nil, nil, learn.ErrNoRows},
		"no train rows":                {problem(), nil, validation, learn.ErrNoRows},
		"no weight":                    {weightless, train, nil, learn.ErrNoRows},
		"one class":                    {oneClass, train, validation, learn.ErrOneClass},
		"a train row past the table":   {problem(), learn.Span(0, rows+1), nil, nil},
		"a train row before the table": {problem(), learn.Span(-1, trainEnd), nil, nil},
	} {
		_, err := s.try(t.Context(), c.data, c.train, c.validation)
		if err == nil || c.want != nil && !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want an error (%v)", name, err, c.want)
		}
	}
}

func (s suite) stopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.try(ctx, problem(), train, validation); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}

func (s suite) isReproducible(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	s.wantSame(t, s.fit(t, problem(), validation), s.model)

	runtime.GOMAXPROCS(5)
	fit, err := s.learner.Prepare(problem())
	if err != nil {
		t.Fatal(err)
	}
	var fits sync.WaitGroup
	for range 2 {
		fits.Go(func() {
			if model, err := fit(t.Context(), train, validation, seed); err != nil {
				t.Error(err)
			} else {
				s.wantSame(t, model, s.model)
			}
		})
	}
	fits.Wait()
}

func (s suite) givesProbabilities(t *testing.T) {
	s.model.Predict(nil, nil)
	wantProbabilities(t, s.model, s.probes)
}

func (s suite) takesBadCodesAsMissing(t *testing.T) {
	row := problem().Row(0)
	row[category] = 0
	want := predict(s.model, row)[0]
	for _, row[category] = range []float32{nan, -1, levels, 1e9} {
		if got := predict(s.model, row)[0]; got != want {
			t.Errorf("code %v gives %v, and code 0 gives %v", row[category], got, want)
		}
	}
}

func (s suite) ignoresBatching(t *testing.T) {
	want := predict(s.model, s.probes)
	for _, size := range []int{1, 3, 17, 130} {
		var got []float32
		for batch := range slices.Chunk(s.probes, size*columns) {
			got = append(got, predict(s.model, batch)...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("batches of %d differ from one batch", size)
		}
	}
}

func (s suite) doesNotAllocate(t *testing.T) {
	if Racing {
		t.Skip("the race detector allocates")
	}
	for _, n := range []int{1, 100} {
		p := make([]float32, n)
		if got := testing.AllocsPerRun(10, func() { s.model.Predict(p, s.probes[:n*columns]) }); got > 0 {
			t.Errorf("%v allocations for %d rows", got, n)
		}
	}
}

func (s suite) roundTrips(t *testing.T) {
	loaded, err := s.open(save(s.model))
	if err != nil {
		t.Fatal(err)
	}
	s.wantSame(t, loaded, s.model)
}

// Words that make bad lengths, indices and floats are written into each array.
// The loader refuses the file, or gives a model that does not panic.
func (s suite) survivesDamage(t *testing.T) {
	if _, err := s.load(archive.New()); !errors.Is(err, archive.ErrDamaged) {
		t.Errorf("an empty archive: got %v, want %v", err, archive.ErrDamaged)
	}
	file, strange := save(s.model), s.probes[len(s.probes)-20*columns:]
	x := slices.Concat(s.probes[:4*columns], strange)
	for _, at := range damageSites(t, file) {
		for _, word := range []uint32{0, 1, 1000, math.MaxInt32, math.MaxUint32, math.Float32bits(math.MaxFloat32)} {
			damaged := slices.Clone(file)
			copy(damaged[at:], binary.LittleEndian.AppendUint32(nil, word))
			model, err := s.open(damaged)
			switch {
			case err != nil && !errors.Is(err, archive.ErrDamaged):
				t.Fatalf("%#x at byte %d: got %v, want %v", word, at, err, archive.ErrDamaged)
			case err == nil && model.Columns() == columns:
				predict(model, x)
			case err == nil && model.Columns() <= 1000:
				model.Predict(make([]float32, 1), make([]float32, model.Columns()))
			}
		}
	}
}

// damageSites returns places in each of the file's arrays: its first words, its
// middle and its last word.
func damageSites(t *testing.T, file []byte) []int {
	start := 8 + int(binary.LittleEndian.Uint64(file))
	var header map[string]struct {
		Offsets [2]int `json:"data_offsets"`
	}
	if err := json.Unmarshal(file[8:start], &header); err != nil {
		t.Fatal(err)
	}
	var sites []int
	for _, array := range header {
		lo, size := start+array.Offsets[0], array.Offsets[1]-array.Offsets[0]
		for _, at := range []int{0, 4, 8, 12, size / 8 * 4, size - 4} {
			if at >= 0 && at < size {
				sites = append(sites, lo+at)
			}
		}
	}
	slices.Sort(sites)
	return slices.Compact(sites)
}

func (s suite) open(file []byte) (learn.Model, error) {
	a, _, err := archive.Decode(file)
	if err != nil {
		return nil, err
	}
	return s.load(a)
}

func (s suite) wantSame(t *testing.T, got, want learn.Model) {
	t.Helper()
	if !slices.Equal(predict(got, s.probes), predict(want, s.probes)) {
		t.Error("the models' probabilities differ")
	}
	if !bytes.Equal(save(got), save(want)) {
		t.Error("the models' archives differ")
	}
}

// wantSkill asks for the right class on most unseen rows, and for probabilities
// that do far better than the Brier score of a coin, 0.25.
func wantSkill(t *testing.T, model learn.Model, d learn.Data) {
	t.Helper()
	var accuracy, brier float64
	for i, p := range predict(model, unseen(d)) {
		miss := math.Abs(float64(p) - float64(d.Y[validEnd+i]))
		brier += miss * miss / (rows - validEnd)
		if miss < 0.5 {
			accuracy += 1.0 / (rows - validEnd)
		}
	}
	if !(accuracy >= 0.85 && brier <= 0.15) {
		t.Errorf("accuracy %.3f and Brier score %.3f, want at least 0.85 and at most 0.15", accuracy, brier)
	}
}

func wantProbabilities(t *testing.T, model learn.Model, x []float32) {
	t.Helper()
	for i, p := range predict(model, x) {
		if !(p >= 0 && p <= 1) {
			t.Fatalf("probability %v for %v", p, x[i*columns:][:columns])
		}
	}
}

// predict starts from a dirty buffer, which a model must overwrite.
func predict(model learn.Model, x []float32) []float32 {
	p := slices.Repeat([]float32{nan}, len(x)/model.Columns())
	model.Predict(p, x)
	return p
}

func save(model learn.Model) []byte {
	a := archive.New()
	model.Save(a)
	return a.Encode("")
}
