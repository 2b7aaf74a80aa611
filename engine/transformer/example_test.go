package transformer_test

import (
	"context"
	"fmt"
	"log"

	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/nn"
	"github.com/metagate/metagate/engine/transformer"
)

// After a rise, be long for two steps and then flat; after a fall, short.
func Example() {
	d := learn.Data{Levels: make([]int, 3), X: []float32{1, 2, 3, 3, 2, 1}, Y: []uint8{1, 0}}
	plans := []transformer.Position{1, 1, 0, -1, -1, 0}
	fitter, err := transformer.Options{
		Shape:   transformer.Shape{Bars: 3, Features: 1, Steps: 3, Width: 8, Heads: 2, Layers: 1},
		Options: nn.Options{Epochs: 200, BatchSize: 2, LearningRate: 0.01},
	}.Prepare(d, plans)
	if err != nil {
		log.Fatal(err)
	}
	model, err := fitter(context.Background(), learn.Span(0, 2), nil, 1)
	if err != nil {
		log.Fatal(err)
	}
	plan := make([]transformer.Step, 3)
	model.(*transformer.Model).Plan(plan, []float32{1, 2, 3}, nil)
	fmt.Println(plan[0].Position, plan[1].Position, plan[2].Position)
	// Output: 1 1 0
}
