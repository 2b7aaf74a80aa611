package nn_test

import (
	"context"
	"fmt"

	"github.com/metagate/metagate/engine/nn"
)

// A network with one hidden layer learns exclusive or.
func Example() {
	var params nn.Params
	hidden, head := nn.NewDense(&params, 1, 2, 8), nn.NewDense(&params, 1, 8, 1)
	forward := func(t *nn.Tape, rows []int32) *nn.Tensor {
		x := t.Input(len(rows), 2)
		for i, row := range rows {
			x.Data[2*i], x.Data[2*i+1] = float32(row/2), float32(row%2)
		}
		return head.Forward(t, t.ELU(hidden.Forward(t, x)))
	}
	loss := func(t *nn.Tape, rows []int32) (*nn.Tensor, float64) {
		target, weight := t.Input(len(rows), 1), t.Input(len(rows), 1)
		for i, row := range rows {
			target.Data[i], weight.Data[i] = float32(row/2^row%2), 1
		}
		return t.BinaryCrossEntropy(forward(t, rows), target, weight), float64(len(rows))
	}

	rows := []int32{0, 1, 2, 3}
	task := nn.Task{Params: &params, Loss: loss, PassRows: 4, Train: rows}
	weights, _, err := nn.Fit(context.Background(), task, nn.Options{Epochs: 300, BatchSize: 4, LearningRate: 0.05})
	if err != nil {
		fmt.Println(err)
		return
	}
	var tape nn.Tape
	tape.Reset(weights)
	for _, logit := range forward(&tape, rows).Data {
		fmt.Printf("%.1f ", nn.Sigmoid(logit))
	}
	// Output: 0.0 1.0 1.0 0.0
}
