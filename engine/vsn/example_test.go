package vsn_test

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/vsn"
)

// The class is the sign of the first of three columns.
func Example() {
	random, data := rand.New(rand.NewPCG(1, 2)), learn.Data{Levels: []int{0, 0, 0}, Y: make([]uint8, 4000)}
	for i := range data.Y {
		for range data.Levels {
			data.X = append(data.X, float32(random.NormFloat64()))
		}
		if data.Row(i)[0] > 0 {
			data.Y[i] = 1
		}
	}
	fit, err := vsn.Defaults().Prepare(data)
	if err != nil {
		fmt.Println(err)
		return
	}
	model, err := fit(context.Background(), learn.Span(0, 3000), learn.Span(3000, 4000), 1)
	if err != nil {
		fmt.Println(err)
		return
	}

	row, p, selection := []float32{1, -1, 0.5}, make([]float32, 1), make([]float32, 3)
	model.Predict(p, row)
	model.(*vsn.Model).Selection(selection, row)
	fmt.Printf("probability %.1f; the first column counts most: %v\n", p[0], selection[0] > 0.5)
	// Output: probability 1.0; the first column counts most: true
}
