package client

import (
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/testserver"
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

func TestAHaltGoesOnUntilItIsStoredOrHoldsEverywhere(t *testing.T) {
	var addresses []string
	var damages []func()
	for _, folder := range []string{t.TempDir(), withModel(t), withModel(t)} {
		damage, mend := testserver.Breakable(t, filepath.Join(folder, "log"))
		address, _ := serve(t, folder, server.Options{})
		t.Cleanup(mend) // so that the server can store its halts as it stops
		addresses, damages = append(addresses, address), append(damages, damage)
	}
	c := dial(t, strings.Join(addresses, ","), Options{})
	awaitReplicas(t, c, 3)
	damages[1]()
	if r, err := c.Halt(t.Context(), &pb.HaltRequest{Model: "m", Symbols: []string{"A"}}); !r.GetDurable() {
		t.Error(r, err)
	}
	damages[2]()
	if r, err := c.Halt(t.Context(), &pb.HaltRequest{Model: "m"}); err != nil || r.GetDurable() {
		t.Error(r, err)
	}
	for _, address := range addresses[1:] {
		if models := must(dial(t, address, Options{}).Registry.ListModels(t.Context(), &pb.ListModelsRequest{})); !models.GetModels()[0].GetHalted() {
			t.Error(address, models)
		}
	}
}
