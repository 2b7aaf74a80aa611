package nn

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/metagate/metagate/engine/internal/kernel"
	"github.com/metagate/metagate/engine/learn"
)

func requireClose[T float32 | float64](t *testing.T, what string, got, want []T, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d values, want %d", what, len(got), len(want))
	}
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance) {
			t.Fatalf("%s: element %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

// gather returns the given rows of a table.
func gather(t *Tape, table []float32, cols int, rows []int32) *Tensor {
	x := t.Input(len(rows), cols)
	for i, row := range rows {
		copy(x.Data[i*cols:], table[int(row)*cols:][:cols])
	}
	return x
}

func TestASelectionNetworkMatchesPyTorch(t *testing.T) {
	var torch struct {
		Levels                                                     []int
		Width                                                      int
		Start, X, Y, Weight, Probability, Selection, Gradient, End []float32
		Losses                                                     []float64
	}
	file, err := os.ReadFile("testdata/torch.json")
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(file, &torch); err != nil {
		t.Fatal(err)
	}
	var p Params
	selection := NewSelection(&p, SelectionShape{Levels: torch.Levels, Width: torch.Width})
	head, all := NewDense(&p, 1, torch.Width, 1), learn.Span(0, len(torch.Y))
	forward := func(t *Tape, rows []int32) (logit, weights *Tensor) {
		sum, weights := selection.Forward(t, gather(t, torch.X, len(torch.Levels), rows), nil)
		return head.Forward(t, sum), weights
	}
	task := Task{Params: &p, PassRows: 2, Train: all, Start: torch.Start, Loss: func(t *Tape, rows []int32) (*Tensor, float64) {
		logit, _ := forward(t, rows)
		weight := gather(t, torch.Weight, 1, rows)
		return t.BinaryCrossEntropy(logit, gather(t, torch.Y, 1, rows), weight), float64(kernel.Sum(weight.Data))
	}}

	var tape Tape
	tape.Reset(p.Bind(torch.Start))
	logits, weights := forward(&tape, all)
	for i, logit := range logits.Data {
		logits.Data[i] = Sigmoid(logit)
	}
	requireClose(t, "probability", logits.Data, torch.Probability, 1e-6)
	requireClose(t, "selection", weights.Data, torch.Selection, 1e-5)

	// One step of SGD at a rate of 1 subtracts the gradient.
	stepped, _ := mustFit(t, task, Options{Epochs: 1, BatchSize: len(all), Optimizer: SGD, LearningRate: 1})
	kernel.AddScaled(stepped, torch.Gradient, 1)
	requireClose(t, "gradient", stepped, torch.Start, 1e-6)

	end, losses := mustFit(t, task, Options{
		Epochs: len(torch.Losses), BatchSize: len(all), LearningRate: 0.01, WeightDecay: 0.5, ClipNorm: 0.1,
	})
	requireClose(t, "losses", losses.Train, torch.Losses, 1e-6)
	requireClose(t, "weights after AdamW", end, torch.End, 2e-5)
}
