package tft

import (
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/nn"
)

func requireClose[T float32 | float64](t *testing.T, what string, got, want []T, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b T) bool { return math.Abs(float64(a-b)) <= tolerance }) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func sourceOf(windows []Window) Source {
	return func(id int32, w Window) {
		from := windows[id]
		copy(w.Static, from.Static)
		copy(w.Past, from.Past)
		copy(w.Future, from.Future)
		copy(w.Base, from.Base)
		copy(w.Target, from.Target)
	}
}

func forecast(m *Model, source Source, windows ...int32) []float32 {
	quantiles := make([]float32, len(windows)*m.net.Horizon*len(Quantiles))
	m.Forecast(quantiles, source, windows)
	return quantiles
}

func TestTheWholeNetworkMatchesPyTorch(t *testing.T) {
	var torch struct {
		Shape                        Shape
		Windows                      []Window
		Weights, Quantiles, Gradient []float32
		Explanation, Loss            []float64
	}
	file, err := os.ReadFile("testdata/torch.json")
	if err := errors.Join(err, json.Unmarshal(file, &torch)); err != nil {
		t.Fatal(err)
	}
	n, source, all := newNetwork(torch.Shape, 0), sourceOf(torch.Windows), learn.Span(0, len(torch.Windows))
	m := &Model{n, n.params.Bind(torch.Weights)}
	requireClose(t, "quantiles", forecast(m, source, all...), torch.Quantiles, 1e-5)
	e := m.Explain(source, all)
	requireClose(t, "explanation", slices.Concat(e.Static, e.Past, e.Future, e.Attention), torch.Explanation, 1e-5)

	// One step of SGD at a rate of 1 subtracts the gradient. This seed hides no category.
	task := n.task(source)
	task.Train, task.Start, task.Seed = all, torch.Weights, 1
	stepped, losses, err := nn.Fit(t.Context(), task, nn.Options{Epochs: 1, BatchSize: len(all), Optimizer: nn.SGD, LearningRate: 1})
	if err != nil {
		t.Fatal(err)
	}
	requireClose(t, "loss", losses.Train, torch.Loss, 1e-5)
	for i, w := range stepped.Values() {
		torch.Weights[i] -= w
	}
	requireClose(t, "gradient", torch.Weights, torch.Gradient, 1e-5)
}

// noise returns windows of random inputs. An outcome is the sum of the last past
// value, the step's future value, and normal noise of deviation 0.2.
func noise(s Shape, n int) []Window {
	random, windows := rand.New(rand.NewPCG(1, 2)), make([]Window, n)
	table := func(levels []int, rows int) (values []float32) {
		for _, n := range slices.Repeat(levels, rows) {
			if n > 0 {
				values = append(values, float32(random.IntN(n)))
			} else {
				values = append(values, float32(random.NormFloat64()))
			}
		}
		return values
	}
	for i := range windows {
		w := Window{table(s.Static, 1), table(s.Past, s.Lookback), table(s.Future, s.Horizon), make([]float32, s.Horizon*len(Quantiles)), nil}
		for step := range s.Horizon {
			w.Target = append(w.Target, w.Past[len(w.Past)-1]+w.Future[(step+1)*len(s.Future)-1]+0.2*float32(random.NormFloat64()))
		}
		windows[i] = w
	}
	return windows
}

var small = Options{
	Shape:   Shape{Static: []int{3}, Past: []int{4, 0}, Future: []int{0, 0}, Lookback: 9, Horizon: 2, Width: 8, Heads: 2},
	Dropout: 0.02,
	Options: nn.Options{Epochs: 1, BatchSize: 32, LearningRate: 0.01, ClipNorm: 1, Average: 0.95},
}

func mustFit(t testing.TB, o Options, windows []Window) *Model {
	t.Helper()
	m, _, err := Fit(t.Context(), o, sourceOf(windows), learn.Span(0, len(windows)), nil, 1)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestItLearnsCalibratedQuantilesAndSelectsTheInputThatMatters(t *testing.T) {
	o, windows := small, noise(small.Shape, 2500)
	o.Epochs = 8
	m, source, unseen := mustFit(t, o, windows[:2000]), sourceOf(windows), learn.Span(2000, 2500)
	var below [len(Quantiles)]float32
	var miss float64
	for at, q := range forecast(m, source, unseen...) {
		outcome := windows[unseen[at/6]].Target[at/3%2]
		if outcome < q {
			below[at%3] += 1.0 / 1000
		}
		miss += math.Abs(float64(outcome-q)) * float64(at%3%2) / 1000
	}
	requireClose(t, "coverage", below[:], Quantiles[:], 0.07)
	if e := m.Explain(source, unseen); miss > 0.22 || e.Future[1] < 0.6 {
		t.Errorf("the median misses by %v, where 0.16 is the best possible; the future inputs weigh %v", miss, e.Future)
	}
}

func TestAForecastHasTheSameBitsInAnyBatchAndAfterLoading(t *testing.T) {
	windows := noise(small.Shape, 70)
	m, source, a := mustFit(t, small, windows), sourceOf(windows), archive.New()
	m.Save(a)
	loaded, err := Load(a, small.Shape)
	if err != nil {
		t.Fatal(err)
	}
	together := forecast(m, source, learn.Span(0, len(windows))...)
	for i := range windows {
		requireClose(t, "one window", forecast(loaded, source, int32(i)), together[6*i:][:6], 0)
	}
	wider := small.Shape
	wider.Width = 10
	if _, err := Load(a, wider); !errors.Is(err, archive.ErrDamaged) {
		t.Errorf("loading another shape: %v", err)
	}
}

func TestNoStepSeesALaterOne(t *testing.T) {
	windows := noise(small.Shape, 70)
	m := mustFit(t, small, windows)
	before := forecast(m, sourceOf(windows), 0)
	windows[0].Future[3]++
	if after := forecast(m, sourceOf(windows), 0); !slices.Equal(before[:3], after[:3]) || slices.Equal(before[3:], after[3:]) {
		t.Errorf("changing an input of step 2 turned %v into %v", before, after)
	}
}

func TestTheWeightsDoNotDependOnTheThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	windows := noise(small.Shape, 200)
	alone := mustFit(t, small, windows)
	runtime.GOMAXPROCS(4)
	requireClose(t, "weights", mustFit(t, small, windows).weights.Values(), alone.weights.Values(), 0)
}

func TestBadOptionsAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*Options){
		"heads":   func(o *Options) { o.Heads = 3 },
		"horizon": func(o *Options) { o.Horizon = 0 },
		"inputs":  func(o *Options) { o.Static = nil },
		"dropout": func(o *Options) { o.Dropout = 1 },
		"epochs":  func(o *Options) { o.Epochs = 0 },
	} {
		o := small
		spoil(&o)
		if _, _, err := Fit(t.Context(), o, nil, nil, nil, 0); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

// daily is the shape of a volatility model of 31 symbols with one feature.
var daily = Options{
	Shape:   Shape{Static: []int{32, 0}, Past: []int{8, 0, 0, 0}, Future: []int{8, 0, 0, 0}, Lookback: 252, Horizon: 5, Width: 8, Heads: 1},
	Options: nn.Options{Epochs: 1, BatchSize: 64, LearningRate: 0.003},
}

func BenchmarkFit2048Windows(b *testing.B) {
	windows := noise(daily.Shape, 2048)
	for b.Loop() {
		mustFit(b, daily, windows)
	}
}

func BenchmarkOneForecast(b *testing.B) {
	windows := noise(daily.Shape, 1)
	m, source, quantiles, first := mustFit(b, daily, windows), sourceOf(windows), make([]float32, 15), []int32{0}
	b.ReportAllocs()
	for b.Loop() {
		m.Forecast(quantiles, source, first)
	}
}
