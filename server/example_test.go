package server_test

import (
	"context"
	"fmt"
	"log"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/server"
)

func ExampleConnect() {
	local, err := server.Connect(nil, server.Options{}) // Label needs no store
	if err != nil {
		log.Fatal(err)
	}
	defer local.Close()
	data := &pb.Dataset{Bars: []*pb.Bars{sim.Regimes(500, 1)}}
	response, err := pb.NewModelServiceClient(local).Label(context.Background(), &pb.LabelRequest{Data: data})
	fmt.Println(len(response.GetLabels()[0].GetTrend()), err)
	// Output: 500 <nil>
}
