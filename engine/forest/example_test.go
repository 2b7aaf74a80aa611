package forest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/metagate/metagate/engine/forest"
	"github.com/metagate/metagate/engine/learn"
)

func Example() {
	// The class is 1 when the first of two numeric columns is at least 5.
	data := learn.Data{Levels: []int{0, 0}}
	for i := range 1000 {
		data.X = append(data.X, float32(i%10), float32(i%7))
		data.Y = append(data.Y, uint8(i%10/5))
	}
	options := forest.Defaults()
	options.SplitFeatures = 2
	fit, err := options.Prepare(data)
	if err != nil {
		log.Fatal(err)
	}
	model, err := fit(context.Background(), learn.Span(0, 1000), nil, 1)
	if err != nil {
		log.Fatal(err)
	}

	trees, votes := model.(*forest.Forest), make([]forest.Vote, 2)
	trees.Votes(votes, []float32{2, 3, 8, 3})
	importance, _ := trees.Importance()
	fmt.Println(votes[0].Probability, votes[1].Probability, votes[1].Agreement, importance)
	// Output: 0 1 1 [1 0]
}
