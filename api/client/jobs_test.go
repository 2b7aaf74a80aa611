package client

import (
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server"
)

func TestCancelJobFindsTheReplicaThatHasIt(t *testing.T) {
	var addresses []string
	for range 3 {
		address, _ := serve(t, t.TempDir(), server.Options{})
		addresses = append(addresses, address)
	}
	c, id := dial(t, strings.Join(addresses, ","), Options{}), ""
	request := &pb.TrainRequest{Model: "m", Spec: quick, Data: &pb.Dataset{Bars: []*pb.Bars{market}}}
	must(c.Train(t.Context(), request, func(p *pb.Progress) { id = p.GetJob() }))
	for range 20 {
		if r, err := c.CancelJob(t.Context(), id); err != nil || r.GetJob().GetVersion() != 1 {
			t.Fatal(r, err)
		}
	}
	if _, err := c.CancelJob(t.Context(), "unknown"); status.Code(err) != codes.NotFound {
		t.Error(err)
	}
}
