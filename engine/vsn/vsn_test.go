package vsn

import (
	"encoding/json"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/learn/learntest"
	"github.com/metagate/metagate/engine/nn"
)

func small() Options {
	o := Defaults()
	o.Width, o.Epochs, o.LearningRate, o.Dropout = 8, 12, 0.02, 0.1
	return o
}

func TestConformance(t *testing.T) {
	learntest.Run(t, small(), func(a archive.Archive) (learn.Model, error) { return Load(a) })
}

func near(tolerance float64) func(a, b float32) bool {
	return func(a, b float32) bool { return math.Abs(float64(a-b)) <= tolerance }
}

// Package nn checks the gradients and the optimiser against the same fixture.
func TestAnswersMatchPyTorch(t *testing.T) {
	var torch struct {
		Levels                           []int
		Width                            int
		Start, X, Probability, Selection []float32
	}
	file, err := os.ReadFile("../nn/testdata/torch.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(file, &torch); err != nil {
		t.Fatal(err)
	}
	net := newNetwork(nn.SelectionShape{Levels: torch.Levels, Width: torch.Width})
	model := &Model{net: net, weights: net.params.Bind(torch.Start)}
	p, selection := make([]float32, len(torch.Probability)), make([]float32, len(torch.X))
	model.Predict(p, torch.X)
	for at := 0; at < len(torch.X); at += model.Columns() {
		model.Selection(selection[at:], torch.X[at:])
	}
	if !slices.EqualFunc(p, torch.Probability, near(1e-6)) || !slices.EqualFunc(selection, torch.Selection, near(1e-5)) {
		t.Errorf("got %v and %v, want %v and %v", p, selection, torch.Probability, torch.Selection)
	}
}

func TestAnUnseenCategoryGetsTheBaseRate(t *testing.T) {
	// Category 1 is of class 1 nine times in ten, category 2 three times, and category 3 never occurs.
	d := learn.Data{Levels: []int{4}}
	for i := range 8000 {
		d.X, d.Y = append(d.X, float32(1+i%2)), append(d.Y, 0)
		if i/2%10 < 9-6*(i%2) {
			d.Y[i] = 1
		}
	}
	p := make([]float32, 4)
	fit(t, small(), d, learn.Span(0, len(d.Y)), nil).Predict(p, []float32{0, 1, 2, 3})
	if want := []float32{0.6, 0.9, 0.3, 0.6}; !slices.EqualFunc(p, want, near(0.06)) || p[0] != p[3] {
		t.Errorf("got %v, want about %v", p, want)
	}
}

func TestNaNCountsAsZero(t *testing.T) {
	d, p := table(200), make([]float32, 2)
	x := slices.Repeat(d.Row(0), 2)
	x[0], x[len(d.Levels)] = 0, float32(math.NaN())
	if fit(t, small(), d, learn.Span(0, 200), nil).Predict(p, x); p[0] != p[1] {
		t.Errorf("0 and NaN gave %v", p)
	}
}

func TestLossesSurviveSaving(t *testing.T) {
	model, a := fit(t, small(), table(600), learn.Span(0, 400), learn.Span(400, 600)), archive.New()
	model.Save(a)
	loaded, err := Load(a)
	if err != nil {
		t.Fatal(err)
	}
	if got := loaded.Losses(); !reflect.DeepEqual(got, model.Losses()) || got.Validation[got.Best] != slices.Min(got.Validation) {
		t.Errorf("loaded %+v, saved %+v", got, model.Losses())
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for cause, spoil := range map[string]func(*Options, *learn.Data, []int32){
		"width":          func(o *Options, _ *learn.Data, _ []int32) { o.Width = 1 },
		"dropout":        func(o *Options, _ *learn.Data, _ []int32) { o.Dropout = 1 },
		"epochs":         func(o *Options, _ *learn.Data, _ []int32) { o.Epochs = 0 },
		"column 17":      func(_ *Options, d *learn.Data, _ []int32) { d.Levels[17] = maxLevels },
		"1025 columns":   func(_ *Options, d *learn.Data, _ []int32) { *d = learn.Data{Levels: make([]int, 1025)} },
		"validation row": func(_ *Options, _ *learn.Data, validation []int32) { validation[0] = 50 },
	} {
		o, d, validation := small(), table(50), []int32{0}
		spoil(&o, &d, validation)
		fitter, err := o.Prepare(d)
		if err == nil {
			_, err = fitter(t.Context(), learn.Span(0, 50), validation, 1)
		}
		if err == nil || !strings.HasPrefix(err.Error(), cause) {
			t.Errorf("%s: got %v", cause, err)
		}
	}
}
