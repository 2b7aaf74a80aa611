package server

import (
	"context"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/server/decisions"
	"github.com/metagate/metagate/server/internal/fixture"
	"github.com/metagate/metagate/store"
)

var defaultModel = sync.OnceValue(func() *engine.Trained {
	return must(engine.Train(context.Background(), &pb.Spec{}, fixture.Data(sim.Regimes(10_000, 1)), engine.TrainOptions{}))
})

// startDefault serves a model of the default spec, with the decision log on.
func startDefault(b *testing.B) (*rig, *pb.FilterRequest) {
	st, trained := fixture.NewStore(b), defaultModel()
	st.Change(st.Add("m", trained), store.Move("m", store.Production, 1))
	order := fixture.Order("m", 1000)
	order.Bars = lastBars(order.Bars, int(trained.Profile.GetContract().GetLookback()))
	return start(b, st, Options{timing: &usualTiming, Decisions: decisions.Options{Dir: b.TempDir()}}), order
}

type emptyService struct {
	pb.UnimplementedModelServiceServer
}

func (emptyService) Filter(context.Context, *pb.FilterRequest) (*pb.FilterResponse, error) {
	return &pb.FilterResponse{}, nil
}

// BenchmarkFilter takes turns with a plain gRPC server that decodes the same order and does nothing.
func BenchmarkFilter(b *testing.B) {
	r, order := startDefault(b)
	port, empty := must(net.Listen("tcp", "127.0.0.1:0")), grpc.NewServer()
	pb.RegisterModelServiceServer(empty, emptyService{})
	go func() { _ = empty.Serve(port) }()
	defer empty.Stop()
	conn := must(grpc.NewClient(port.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()

	var times [2][]time.Duration
	for b.Loop() {
		for i, client := range []pb.ModelServiceClient{r, pb.NewModelServiceClient(conn)} {
			for range 100 {
				start := time.Now()
				must(client.Filter(b.Context(), order))
				times[i] = append(times[i], time.Since(start))
			}
		}
	}
	for i, name := range []string{"filter", "empty"} {
		slices.Sort(times[i])
		b.ReportMetric(times[i][len(times[i])/2].Seconds()*1e6, name+"-p50-µs")
		b.ReportMetric(times[i][len(times[i])*99/100].Seconds()*1e6, name+"-p99-µs")
	}
}

func BenchmarkFilterWith32InFlight(b *testing.B) {
	r, order := startDefault(b)
	b.ResetTimer()
	var callers sync.WaitGroup
	for range 32 {
		callers.Go(func() {
			for range b.N / 32 {
				must(r.Filter(b.Context(), order))
			}
		})
	}
	callers.Wait()
}

func BenchmarkFilterStream(b *testing.B) {
	r, order := startDefault(b)
	stream := r.stream()
	stream.bars("", 0, 1000)
	order.Bars = lastBars(order.Bars, 1)
	b.ResetTimer()
	var sender sync.WaitGroup
	sender.Go(func() {
		for range b.N {
			fixture.Check(stream.Send(streamed(order)))
		}
	})
	for range b.N {
		if reply := must(stream.Recv()); reply.GetError() != nil {
			b.Fatal(reply)
		}
	}
	sender.Wait()
}
