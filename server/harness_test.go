package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/internal/fixture"
)

// patient returns a timing with frequent chores, and no limit that a busy machine could reach.
func patient() *timing {
	const never = time.Hour
	return &timing{period: 20 * time.Millisecond, stale: never, brief: never, log: never, message: never, reply: never, sleep: time.Sleep}
}

// A rig is a real server on loopback, with clients.
type rig struct {
	*Server
	pb.ModelServiceClient
	pb.RegistryServiceClient
	t    testing.TB
	conn *grpc.ClientConn
	stop func() error
}

func start(t testing.TB, st fixture.Store, opts Options) *rig {
	t.Helper()
	opts.Listen, opts.HTTP = "127.0.0.1:0", "127.0.0.1:0"
	opts.timing, opts.DrainTimeout = cmp.Or(opts.timing, patient()), cmp.Or(opts.DrainTimeout, time.Minute)
	r := &rig{t: t, Server: must(Listen(st.Store, opts))}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- r.Serve(ctx) }()
	r.stop = sync.OnceValue(func() error {
		cancel()
		return <-served
	})
	t.Cleanup(func() { _ = r.stop() })
	r.conn = r.dial()
	r.ModelServiceClient, r.RegistryServiceClient = pb.NewModelServiceClient(r.conn), pb.NewRegistryServiceClient(r.conn)
	return r
}

func (r *rig) dial(opts ...grpc.DialOption) *grpc.ClientConn {
	conn := must(grpc.NewClient(r.Addr(), append([]grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessage)),
	}, opts...)...))
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func must[T any](value T, err error) T { return fixture.Must(value, err) }

func errorOf[T any](_ T, err error) error { return err }

// wantError checks an error's code, and that its message has some words.
func wantError(t testing.TB, err error, code codes.Code, words string) {
	t.Helper()
	if s := status.Convert(err); s.Code() != code || !strings.Contains(s.Message(), words) {
		t.Errorf("got %v, want %v with %q", err, code, words)
	}
}

// ask sends a usual order for a model, after any edits.
func (r *rig) ask(model string, edits ...func(*pb.FilterRequest)) (*pb.FilterResponse, error) {
	order := fixture.Order(model, 1000)
	for _, edit := range edits {
		edit(order)
	}
	return r.Filter(r.t.Context(), order)
}

func (r *rig) wantReason(model string, want pb.Reason, edits ...func(*pb.FilterRequest)) {
	r.t.Helper()
	approves := want == pb.Reason_REASON_ABOVE_THRESHOLD || want == pb.Reason_REASON_REDUCES_POSITION
	if got, err := r.ask(model, edits...); got.GetReason() != want || got.GetApproved() != approves {
		r.t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func (r *rig) wantVersion(model string, want int32) {
	r.t.Helper()
	if got, err := r.ask(model); got.GetVersion() != want {
		r.t.Errorf("got %v, %v; want version %d", got, err, want)
	}
}

func reducing(order *pb.FilterRequest) { order.Intent, order.Bars = pb.Intent_INTENT_REDUCE, nil }

func symbol(name string) func(*pb.FilterRequest) {
	return func(order *pb.FilterRequest) { order.Symbol = name }
}

// upload sends a whole training request.
func upload(ctx context.Context, client pb.ModelServiceClient, parts ...*pb.TrainRequest) pb.ModelService_TrainClient {
	stream := must(client.Train(ctx))
	for _, part := range parts {
		_ = stream.Send(part) // Recv gives the error
	}
	_ = stream.CloseSend()
	return stream
}

func resultOf(stream pb.ModelService_TrainClient) (result *pb.TrainResult, err error) {
	for {
		event, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return result, nil
		} else if err != nil {
			return nil, err
		}
		result = event.GetResult()
	}
}

func (r *rig) train(parts ...*pb.TrainRequest) (*pb.TrainResult, error) {
	return resultOf(upload(r.t.Context(), r, parts...))
}

func trainRequest(model, id string) *pb.TrainRequest {
	return &pb.TrainRequest{Model: model, RequestId: id, Spec: fixture.Spec(1), Data: fixture.Data(fixture.Bars)}
}

// web makes an HTTP request, with headers as pairs.
func (r *rig) web(method, path, body string, headers ...string) (code int, text string) {
	req := must(http.NewRequestWithContext(r.t.Context(), method, "http://"+r.HTTPAddr()+path, strings.NewReader(body)))
	req.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host, req.Close = req.Header.Get("Host"), true
	response := must(http.DefaultClient.Do(req))
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

// metric returns the value of a series, written as /metrics writes it, or -1.
func (r *rig) metric(series string) float64 {
	_, text := r.web("GET", "/metrics", "")
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line, "metagate_"+series+" "); ok {
			return must(strconv.ParseFloat(strings.TrimSpace(value), 64))
		}
	}
	return -1
}

func (r *rig) awaitMetric(series string, want float64) {
	r.t.Helper()
	fixture.Eventually(r.t, series+" was as wanted", func() bool { return r.metric(series) == want })
}
