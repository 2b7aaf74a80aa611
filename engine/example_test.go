package engine_test

import (
	"context"
	"fmt"
	"log"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/internal/sim"
)

func Example() {
	history := sim.Noise(2000, 1)
	data := &pb.Dataset{Bars: []*pb.Bars{history}}
	trained, err := engine.Train(context.Background(), &pb.Spec{CostBps: new(2.0)}, data, engine.TrainOptions{})
	if err != nil {
		log.Fatal(err)
	}
	model, err := engine.Load(trained.File)
	if err != nil {
		log.Fatal(err)
	}
	answer, _, err := model.Filter(&pb.FilterRequest{Bars: history}, time.Now(), nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.GetVerdict(), answer.GetApproved(), answer.GetReason())
	// Output: VERDICT_NO_EDGE false REASON_STALE_BARS
}
