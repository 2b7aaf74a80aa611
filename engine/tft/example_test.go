package tft_test

import (
	"context"
	"fmt"
	"log"

	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/nn"
	"github.com/metagate/metagate/engine/tft"
)

// A series that repeats 0, 1, 2 is forecast two steps ahead from its last four values.
func Example() {
	source := func(origin int32, w tft.Window) {
		clear(w.Static)
		clear(w.Future)
		clear(w.Base)
		for i := range w.Past {
			w.Past[i] = float32((int(origin) + i) % 3)
		}
		for i := range w.Target {
			w.Target[i] = float32((int(origin) + len(w.Past) + i) % 3)
		}
	}
	numeric := []int{0}
	model, _, err := tft.Fit(context.Background(), tft.Options{
		Shape:   tft.Shape{Static: numeric, Past: numeric, Future: numeric, Lookback: 4, Horizon: 2, Width: 8, Heads: 1},
		Options: nn.Options{Epochs: 50, BatchSize: 6, LearningRate: 0.01, Average: 0.9},
	}, source, learn.Span(0, 60), nil, 1)
	if err != nil {
		log.Fatal(err)
	}
	quantiles := make([]float32, 2*len(tft.Quantiles))
	model.Forecast(quantiles, source, []int32{0})
	fmt.Printf("after 0 1 2 0 come %.0f %.0f\n", quantiles[1], quantiles[4])
	// Output: after 0 1 2 0 come 1 2
}
