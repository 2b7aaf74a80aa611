package nn

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/metagate/metagate/engine/learn"
)

func mustFit(t *testing.T, task Task, o Options) ([]float32, Losses) {
	t.Helper()
	weights, losses, err := Fit(t.Context(), task, o)
	if err != nil {
		t.Fatal(err)
	}
	return weights.Values(), losses
}

// biasTask learns one logit, from 0. Rows below 1000 are of class 1, and the rest of class 0.
func biasTask(train, validation []int32) Task {
	p := new(Params)
	d := Dense{p.New(1, 1, Constant(0)), p.New(1, 1, Constant(0))}
	return Task{Params: p, PassRows: 8, Train: train, Validation: validation, Loss: func(t *Tape, rows []int32) (*Tensor, float64) {
		x, y, weight := t.Input(len(rows), 1), t.Input(len(rows), 1), t.Input(len(rows), 1)
		for i, row := range rows {
			x.Data[i], y.Data[i], weight.Data[i] = 0, float32(1-row/1000), 1
		}
		return t.BinaryCrossEntropy(t.Dropout(d.Forward(t, x), 1e-3), y, weight), float64(len(rows))
	}}
}

func sgd(epochs int) Options {
	return Options{Epochs: epochs, BatchSize: 100, Optimizer: SGD, LearningRate: 0.5}
}

func TestFitKeepsTheBestEpochAndLosesPatience(t *testing.T) {
	// The logit rises for ever, and passes the best for validation, ln(3), in the sixth step.
	o := sgd(50)
	o.Patience = 3
	got, losses := mustFit(t, biasTask(learn.Span(0, 100), learn.Span(925, 1025)), o)
	if losses.Best != 5 || len(losses.Train) != 9 || losses.Validation[5] != slices.Min(losses.Validation) {
		t.Errorf("losses %+v, want 9 epochs with the best at 5", losses)
	}
	o.Epochs = 6
	want, losses := mustFit(t, biasTask(learn.Span(0, 100), nil), o)
	if !slices.Equal(got, want) || losses.Best != 5 || len(losses.Train) != 6 || losses.Validation != nil {
		t.Errorf("6 epochs without validation gave %v and %+v, want %v", want, losses, got)
	}
}

func TestShortEpochsGoThroughEveryRowInTurn(t *testing.T) {
	task, o := biasTask(learn.Span(0, 30), nil), sgd(3)
	o.BatchSize, o.EpochRows = 8, 20
	loss, visits := task.Loss, make([]int, 30)
	task.Loss = func(t *Tape, rows []int32) (*Tensor, float64) {
		for _, row := range rows {
			visits[row]++
		}
		return loss(t, rows)
	}
	mustFit(t, task, o)
	if slices.Min(visits) != 2 || slices.Max(visits) != 2 {
		t.Errorf("3 epochs of 20 rows made %v visits, want 2 to each", visits)
	}
}

func TestTheAverageFollowsTheWeights(t *testing.T) {
	o, want := newOptimizer(Options{Optimizer: SGD, LearningRate: 1, Average: 0.5}, []float32{100}), 0.0
	for step := 1.0; step <= 30; step++ {
		o.step([]float32{1}, 1)
		want += max(0.5, 10/(step+9)) * (100 - step - want)
	}
	requireClose(t, "weight and average", []float32{o.weights[0], o.result[0]}, []float32{70, float32(want)}, 1e-4)
}

func TestWeightsDoNotDependOnTheThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	task, o := biasTask(learn.Span(0, 1700), learn.Span(0, 2000)), Options{Epochs: 5, BatchSize: 500, LearningRate: 0.1}
	want, wantLosses := mustFit(t, task, o)
	for _, threads := range []int{2, 7} {
		runtime.GOMAXPROCS(threads)
		got, losses := mustFit(t, task, o)
		requireClose(t, "weights", got, want, 0)
		requireClose(t, "losses", losses.Validation, wantLosses.Validation, 0)
	}
}

func TestAStepDoesNotAllocate(t *testing.T) {
	var p Params
	forward, ones := builds["selection"](&p), slices.Repeat([]float32{1}, 15)
	task := Task{Params: &p, PassRows: 1, Train: learn.Span(0, 8), Loss: func(t *Tape, _ []int32) (*Tensor, float64) {
		target := gather(t, ones, 5, []int32{0, 1, 2})
		return t.BinaryCrossEntropy(forward(t), target, target), 1
	}}
	tr := newTrainer(task, Options{BatchSize: 4, LearningRate: 0.01, ClipNorm: 1, Average: 0.9})
	defer tr.crew.close()
	if got := testing.AllocsPerRun(200, func() { tr.epoch(t.Context()) }); got > 0 {
		t.Errorf("%v allocations in an epoch", got)
	}
}

func TestFitStopsWithinAStepOfCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	task, o, steps := biasTask(learn.Span(0, 100), learn.Span(0, 8)), sgd(1000), 0
	loss := task.Loss
	o.BatchSize, task.Loss = 8, func(t *Tape, rows []int32) (*Tensor, float64) {
		steps++
		cancel()
		return loss(t, rows)
	}
	if _, _, err := Fit(ctx, task, o); !errors.Is(err, context.Canceled) || steps != 1 {
		t.Errorf("got %v after %d steps, want %v after 1", err, steps, context.Canceled)
	}
}

func TestFitReportsDivergence(t *testing.T) {
	o := sgd(3)
	o.LearningRate = 1e300
	if _, _, err := Fit(t.Context(), biasTask(learn.Span(0, 10), nil), o); !errors.Is(err, ErrDiverged) {
		t.Errorf("got %v, want %v", err, ErrDiverged)
	}
}

func TestABadOptionIsNamed(t *testing.T) {
	for name, spoil := range map[string]func(*Options){
		"epochs":        func(o *Options) { o.Epochs = 0 },
		"patience":      func(o *Options) { o.Patience = -1 },
		"batch size":    func(o *Options) { o.BatchSize = 0 },
		"epoch rows":    func(o *Options) { o.EpochRows = -1 },
		"optimizer":     func(o *Options) { o.Optimizer = 2 },
		"learning rate": func(o *Options) { o.LearningRate = math.NaN() },
		"weight decay":  func(o *Options) { o.WeightDecay = 2 },
		"clip norm":     func(o *Options) { o.ClipNorm = -1 },
		"average":       func(o *Options) { o.Average = 1 },
	} {
		o := sgd(1)
		spoil(&o)
		if _, _, err := Fit(t.Context(), Task{}, o); err == nil || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
