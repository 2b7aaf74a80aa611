package client

import (
	"cmp"
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/internal/testserver"
	"github.com/metagate/metagate/server"
	"github.com/metagate/metagate/server/decisions"
	"github.com/metagate/metagate/store"
)

const lookback = 256

var (
	market = sim.Regimes(3000, 1)
	// quick trains in little time, and always goes live.
	quick = &pb.Spec{
		Promote: pb.Promote_PROMOTE_ALWAYS, Primary: pb.Primary_PRIMARY_CENTROID, Meta: pb.Meta_META_CENTROID,
		Regimes:    &pb.RegimeSpec{States: proto.Int32(1), Window: proto.Int32(1)},
		Evaluation: &pb.EvaluationSpec{Windows: proto.Int32(1), Folds: proto.Int32(2), ImportanceRepeats: proto.Int32(0)},
	}
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// serve runs a real server on the store in a folder, until stop or the end of the test.
func serve(t *testing.T, folder string, opts server.Options) (address string, stop func()) {
	st := must(store.Open(t.Context(), folder, store.Options{}))
	opts.Listen, opts.HTTP = cmp.Or(opts.Listen, "127.0.0.1:0"), "127.0.0.1:0"
	s := must(server.Listen(st, opts))
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- s.Serve(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		check(cmp.Or(<-done, st.Close()))
	})
	t.Cleanup(stop)
	return s.Addr(), stop
}

func dial(t *testing.T, address string, o Options) *Client {
	o.Timeout = cmp.Or(o.Timeout, time.Minute)
	c := must(Dial(address, o))
	t.Cleanup(func() { check(c.Close()) })
	return c
}

// awaitReplicas waits until a client, which connects in the background, has reached so many replicas.
func awaitReplicas(t *testing.T, c *Client, n int) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for reached := map[string]bool{}; len(reached) < n; {
		var replica peer.Peer
		must(c.Registry.ListModels(ctx, &pb.ListModelsRequest{}, grpc.Peer(&replica)))
		reached[replica.Addr.String()] = true
	}
}

// withModel returns the folder of a store that has the model "m".
func withModel(t *testing.T) string {
	folder := t.TempDir()
	address, stop := serve(t, folder, server.Options{})
	defer stop()
	must(dial(t, address, Options{}).Train(t.Context(), &pb.TrainRequest{Model: "m", Spec: quick, Data: &pb.Dataset{Bars: []*pb.Bars{market}}}, nil))
	return folder
}

// orderAt returns an order at the close of bar end-1, with so many bars.
func orderAt(end, bars int) *pb.FilterRequest {
	closed := time.Unix(0, market.Time[end-1]).Add(time.Hour)
	return &pb.FilterRequest{Model: "m", OrderId: "o", Bars: Slice(market, end-bars, end), Time: timestamppb.New(closed)}
}

// A filter is Client.Filter or Stream.Filter.
type filter func(context.Context, *pb.FilterRequest) (*pb.FilterResponse, error)

func filters(t *testing.T, c *Client) map[string]filter {
	s := c.Stream(lookback)
	t.Cleanup(s.Close)
	return map[string]filter{"call": c.Filter, "stream": s.Filter}
}

func TestAFailureRefusesAllButAReducingOrder(t *testing.T) {
	empty, _ := serve(t, t.TempDir(), server.Options{})
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	for code, c := range map[codes.Code]*Client{
		codes.NotFound:         dial(t, empty, Options{}),
		codes.Unavailable:      dial(t, testserver.FreeAddress(t), Options{}),
		codes.DeadlineExceeded: dial(t, silent.Addr().String(), Options{Timeout: 20 * time.Millisecond}),
	} {
		for name, filter := range filters(t, c) {
			order := orderAt(1000, lookback)
			want := &pb.FilterResponse{Reason: pb.Reason_REASON_CALL_FAILED, Model: "m", OrderId: "o"}
			if d, err := filter(t.Context(), order); status.Code(err) != code || !proto.Equal(d, want) {
				t.Errorf("%s, want %v: %v, %v", name, code, d, err)
			}
			order.Intent, order.Side = pb.Intent_INTENT_REDUCE, -1
			// The client's answer is the one that a server gives.
			want = must(dial(t, empty, Options{}).Models.Filter(t.Context(), order))
			if d, err := filter(t.Context(), order); err != nil || !d.GetApproved() || !proto.Equal(d, want) {
				t.Errorf("%s, reducing: %v, %v", name, d, err)
			}
			if d, err := filter(t.Context(), nil); err == nil || d.GetApproved() {
				t.Errorf("%s, no order: %v, %v", name, d, err)
			}
		}
	}
}

func TestNoOrderFailsWhileReplicasStop(t *testing.T) {
	folder := withModel(t)
	var addresses []string
	var stops []func()
	for range 3 {
		address, stop := serve(t, folder, server.Options{})
		addresses, stops = append(addresses, address), append(stops, stop)
	}
	c := dial(t, testserver.FreeAddress(t)+", "+strings.Join(addresses, ","), Options{})
	awaitReplicas(t, c, len(addresses))
	want := must(c.Filter(t.Context(), orderAt(1000, lookback)))
	stopping, stopped := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	for range 4 {
		for name, filter := range filters(t, c) {
			callers.Go(func() {
				for after := 0; after < 10; {
					if d, err := filter(t.Context(), orderAt(1000, lookback)); !proto.Equal(d, want) {
						t.Errorf("%s: %v, %v", name, d, err)
						return
					}
					if stopping.Err() != nil {
						after++
					}
				}
			})
		}
	}
	stops[0]()
	stops[1]()
	stopped()
	callers.Wait()
}

func TestOrdersGoRoundAReplicaThatRefusesThemAll(t *testing.T) {
	folder, log := withModel(t), filepath.Join(t.TempDir(), "log")
	sound, _ := serve(t, folder, server.Options{})
	damage, _ := testserver.Breakable(t, log)
	broken, _ := serve(t, folder, server.Options{Decisions: decisions.Options{Dir: log}})
	damage()
	alone := dial(t, broken, Options{})
	for must(alone.Filter(t.Context(), orderAt(1000, lookback))).GetReason() != pb.Reason_REASON_NOT_LOGGED {
		time.Sleep(10 * time.Millisecond)
	}
	c := dial(t, sound+","+broken, Options{})
	awaitReplicas(t, c, 2)
	var callers sync.WaitGroup
	for range 8 {
		for name, filter := range filters(t, c) {
			callers.Go(func() {
				for range 50 {
					if d, err := filter(t.Context(), orderAt(1000, lookback)); err != nil || d.GetReason() == pb.Reason_REASON_NOT_LOGGED {
						t.Errorf("%s: %v, %v", name, d, err)
						return
					}
				}
			})
		}
	}
	callers.Wait()
}

func TestCallsAreSpreadOverReplicas(t *testing.T) {
	with, _ := serve(t, withModel(t), server.Options{})
	without, _ := serve(t, t.TempDir(), server.Options{})
	c := dial(t, with+","+without, Options{})
	seen := map[codes.Code]bool{}
	for i := 0; i < 10000 && len(seen) < 2; i++ {
		_, err := c.Filter(t.Context(), orderAt(1000, lookback))
		seen[status.Code(err)] = true
	}
	if !seen[codes.OK] || !seen[codes.NotFound] {
		t.Error(seen)
	}
}

func writeFile(t *testing.T, content []byte) string {
	path := t.TempDir() + "/file"
	check(os.WriteFile(path, content, 0o600))
	return path
}
