package transformer

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/nn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func options(s Shape, epochs int) Options {
	return Options{s, nn.Options{Epochs: epochs, BatchSize: 64, LearningRate: 0.01}}
}

var small = Shape{Bars: 4, Features: 3, Steps: 3, Width: 8, Heads: 2, Layers: 2}

// table returns random rows. A plan starts on the side of the oldest bar's first
// feature, or Neutral if that is small, and then turns at every step.
func table(s Shape, rows int, static ...int) (d learn.Data, plans []Position) {
	random := rand.New(rand.NewPCG(1, 2))
	d.Levels = append(make([]int, s.Bars*s.Features), static...)
	for i := range rows {
		for _, levels := range d.Levels {
			if d.X = append(d.X, float32(random.NormFloat64())); levels > 0 {
				d.X[len(d.X)-1] = float32(random.IntN(levels))
			}
		}
		position := Position(min(max(2*d.Row(i)[0], -1), 1))
		for range s.Steps {
			plans, position = append(plans, position), -position
		}
		d.Y = append(d.Y, uint8(i%2))
	}
	return d, plans
}

func fit(tb testing.TB, o Options, d learn.Data, plans []Position) *Model {
	return must(must(o.Prepare(d, plans))(tb.Context(), learn.Span(0, len(d.Y)), nil, 1)).(*Model)
}

func planOf(m *Model, x []float32, sampling *Sampling) []Step {
	plans := make([]Step, len(x)/m.Columns()*m.Shape().Steps)
	m.Plan(plans, x, sampling)
	return plans
}

func TestTheNetworkMatchesPyTorch(t *testing.T) {
	var torch struct {
		Weights, X, Weight, Loss, Probability []float32
		Truth, Greedy                         []Position
	}
	if err := json.Unmarshal(must(os.ReadFile("testdata/torch.json")), &torch); err != nil {
		t.Fatal(err)
	}
	shape := Shape{Bars: 4, Features: 3, Steps: 3, Width: 4, Heads: 2, Layers: 2}
	d, _ := table(shape, len(torch.Weight), 0, 3)
	d.X, d.Weight = torch.X, torch.Weight
	m := fit(t, options(shape, 1), d, torch.Truth)
	m.weights = m.net.params.Bind(torch.Weights)

	var tape nn.Tape
	tape.Reset(m.weights)
	if loss, _ := m.loss(d, torch.Truth)(&tape, learn.Span(0, len(d.Y))); !(math.Abs(float64(loss.Data[0]/torch.Loss[0]-1)) < 1e-5) {
		t.Errorf("the teacher-forced loss is %v, want %v", loss.Data[0], torch.Loss[0])
	}
	for i, step := range planOf(m, d.X, nil) {
		want := torch.Probability[i*classes:][:classes]
		near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }
		if step.Position != torch.Greedy[i] || !slices.EqualFunc([]float32{step.Short, step.Neutral, step.Long}, want, near) {
			t.Errorf("step %d is %v, want %v %v", i, step, torch.Greedy[i], want)
		}
	}
}

func TestNoStepSeesItsOwnPositionOrALaterOne(t *testing.T) {
	shape := small
	shape.Steps = 5
	d, plans := table(shape, 64)
	m := fit(t, options(shape, 1), d, plans)
	logits := func(truth []Position) []float32 {
		var tape nn.Tape
		tape.Reset(m.weights)
		state := m.encode(&tape, 1, d.Row)
		return m.net.decode(&tape, &state, shape.Steps, func(at int) Position { return truth[at] }).Data
	}
	flat := logits(make([]Position, shape.Steps))
	for changed := range shape.Steps {
		truth := make([]Position, shape.Steps)
		truth[changed] = Long
		for at, logit := range logits(truth) {
			if step := at / classes; (logit != flat[at]) != (step > changed) {
				t.Errorf("with position %d changed, a logit of step %d goes from %v to %v", changed, step, flat[at], logit)
			}
		}
	}
}

func TestItLearnsFromAnEarlierBarAndFromItsOwnSteps(t *testing.T) {
	d, truth := table(small, 2048)
	for i := range d.X {
		d.X[i] = 1000 + 50*d.X[i]
	}
	m, p, right := fit(t, options(small, 6), d, truth), make([]float32, len(d.Y)), 0
	m.Predict(p, d.X)
	for i, step := range planOf(m, d.X, nil) {
		if step.Position == truth[i] {
			right++
		}
		if lean := p[i/small.Steps]; i%small.Steps == 0 && ((lean > 0.5) != (step.Position == Long) || (lean < 0.5) != (step.Position == Short)) {
			t.Fatalf("Predict gives %v for a first step of %v", lean, step)
		}
	}
	if right < len(truth)*9/10 {
		t.Errorf("%d of %d steps are right", right, len(truth))
	}
}

func TestAPlanDependsOnItsRowAlone(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	d, truth := table(small, 100, 0, 4)
	m, saved := fit(t, options(small, 1), d, truth), archive.New()
	runtime.GOMAXPROCS(4)
	fit(t, options(small, 1), d, truth).Save(saved)
	loaded := must(Load(saved))
	for _, sampling := range []*Sampling{nil, {Seed: 7}} {
		for i, plan := range slices.Collect(slices.Chunk(planOf(m, d.X, sampling), small.Steps)) {
			if alone := planOf(loaded, d.Row(i), sampling); !slices.Equal(alone, plan) {
				t.Fatalf("row %d has the plan %v, and alone %v", i, plan, alone)
			}
		}
	}
}

func TestSamplingFollowsTheProbabilities(t *testing.T) {
	const seeds = 2000
	d, truth := table(small, 64)
	m := fit(t, options(small, 1), d, truth)
	greedy, shares := planOf(m, d.Row(0), nil), map[Position]float32{}
	for seed := range uint64(seeds) {
		plan := planOf(m, d.Row(0), &Sampling{Seed: seed, From: 1})
		if shares[plan[1].Position] += 1.0 / seeds; plan[0] != greedy[0] {
			t.Fatalf("the first step is %v, want %v", plan[0], greedy[0])
		}
	}
	for position, p := range map[Position]float32{Short: greedy[1].Short, Neutral: greedy[1].Neutral, Long: greedy[1].Long} {
		if math.Abs(float64(shares[position]-p)) > 0.04 {
			t.Errorf("position %d has probability %v, and was drawn at a rate of %v", position, p, shares[position])
		}
	}
}

func TestOddValuesHaveAMeaning(t *testing.T) {
	nan := float32(math.NaN())
	d, truth := table(small, 100, 0, 4)
	amount, category := len(d.Levels)-2, len(d.Levels)-1
	for i := range d.Y {
		d.Row(i)[amount] = nan
	}
	d.Row(0)[amount-1] = nan
	m := fit(t, options(small, 1), d, truth)
	with := func(column int, v float32) []Step {
		row := slices.Clone(d.Row(1))
		row[column] = v
		return planOf(m, row, nil)
	}
	for name, pair := range map[string][2][]Step{
		"NaN is the mean":             {with(0, nan), with(0, m.mean[0])},
		"an outlier is bounded":       {with(0, 100), with(0, math.MaxFloat32)},
		"an empty column is not read": {with(amount, nan), with(amount, 3)},
		"an unseen category is 0":     {with(category, 9), with(category, 0)},
		"a missing category is 0":     {with(category, nan), with(category, 0)},
	} {
		if !slices.Equal(pair[0], pair[1]) {
			t.Errorf("%s: %v differs from %v", name, pair[0], pair[1])
		}
	}
	if slices.Equal(with(category, 1), with(category, 2)) {
		t.Error("the category changes nothing")
	}
}

func TestBadInputIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(o *Options, d *learn.Data, plans []Position){
		"3 heads do not divide":  func(o *Options, _ *learn.Data, _ []Position) { o.Heads = 3 },
		"bars is 0":              func(o *Options, _ *learn.Data, _ []Position) { o.Bars = 0 },
		"begin with 5 bars":      func(o *Options, _ *learn.Data, _ []Position) { o.Bars = 5 },
		"needs 4 positions":      func(o *Options, _ *learn.Data, _ []Position) { o.Steps = 4 },
		"positions from -1 to 1": func(_ *Options, _ *learn.Data, plans []Position) { plans[0] = 2 },
		"one class":              func(_ *Options, d *learn.Data, _ []Position) { clear(d.Y) },
		"no rows":                func(_ *Options, d *learn.Data, _ []Position) { d.Weight = make([]float32, len(d.Y)) },
	} {
		o := options(small, 1)
		d, plans := table(small, 10)
		spoil(&o, &d, plans)
		fitter, err := o.Prepare(d, plans)
		if err == nil {
			_, err = fitter(t.Context(), learn.Span(0, 10), nil, 1)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestADamagedFileIsRefused(t *testing.T) {
	d, truth := table(small, 10)
	m := fit(t, options(small, 1), d, truth)
	for i, spoil := range []func(archive.Archive){
		func(a archive.Archive) { archive.Put(a, "shape", []int32{4, 3}) },
		func(a archive.Archive) { archive.Put(a, "shape", []int32{4, 3, 3, 8, 0, 2}) },
		func(a archive.Archive) { archive.Put(a, "shape", []int32{4, 3, 3, 8, 2, 2, math.MaxInt32}) },
		func(a archive.Archive) { archive.Put(a, "weights", m.weights.Values()[1:]) },
		func(a archive.Archive) { archive.Put(a, "scale", []float32{1, 1, float32(math.NaN())}) },
	} {
		a := archive.New()
		m.Save(a)
		spoil(a)
		if _, err := Load(a); !errors.Is(err, archive.ErrDamaged) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func BenchmarkNetwork(b *testing.B) {
	const rows = 1 << 12
	o := options(Shape{Bars: 20, Features: 21, Steps: 5, Width: 16, Heads: 2, Layers: 1}, 1)
	d, truth := table(o.Shape, rows)
	m, plan := fit(b, o, d, truth), make([]Step, o.Steps)
	run := func(name string, rows int, do func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				do()
			}
			b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
	run("fit", rows, func() { fit(b, o, d, truth) })
	run("plan", 1, func() { m.Plan(plan, d.X, nil) })
}
