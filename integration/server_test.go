//go:build integration

package integration

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/testserver"
)

// A store is a location, with the variables that a process needs to use it.
type store struct {
	location string
	env      []string
}

// fill copies both versions of the model to the store, and puts the first in production.
func (s store) fill(t *testing.T) store {
	for _, version := range []string{"1", "2"} {
		must(run(s.env, metagate, "copy", "--store", trained, "--model", "m", "--version", version, "--to", s.location))(t)
	}
	must(run(s.env, metagate, "promote", "--store", s.location, "--model", "m", "--version", "1"))(t)
	return s
}

func newFolder(t *testing.T) store { return store{location: t.TempDir()}.fill(t) }

func newBucket(t *testing.T) (store, testserver.MinIO) {
	keys := &keptEnv{TB: t}
	minio := testserver.StartMinIO(keys)
	return store{minio.URL("live"), keys.env}.fill(t), minio
}

// keptEnv keeps variables for child processes, since a parallel test may not set its own.
type keptEnv struct {
	testing.TB
	env []string
}

func (k *keptEnv) Setenv(name, value string) { k.env = append(k.env, name+"="+value) }

// A server is "metagate serve", with TLS and tokens, and an admin's client of it.
type server struct {
	*testserver.Server
	*client.Client
	grpc, http, decisions string
}

func serve(t *testing.T, s store, flags ...string) *server {
	srv := &server{grpc: testserver.FreeAddress(t), http: testserver.FreeAddress(t), decisions: t.TempDir()}
	srv.Server = testserver.Start(t, srv.readyURL(), s.env, metagate, append([]string{
		"serve", "--store", s.location, "--require", "m", "--listen", srv.grpc, "--http", srv.http, "--decision-log", srv.decisions,
		"--tls-cert", secret("tls.crt"), "--tls-key", secret("tls.key"), "--tokens", secret("tokens"),
	}, flags...)...)
	srv.Client = dial(t, srv.grpc, "admin")
	return srv
}

func (s *server) readyURL() string { return "https://" + s.http + "/readyz" }

// health runs the image's health check.
func (s *server) health() error {
	_, err := run([]string{"METAGATE_HTTP=" + s.http, "METAGATE_TLS_CERT=" + secret("tls.crt")}, metagate, "health")
	return err
}

// gives returns the condition that the server answers an order with this reason, from this version.
func (s *server) gives(o *pb.FilterRequest, reason pb.Reason, version int32) func() error {
	return func() error {
		answer, err := s.Models.Filter(context.Background(), o)
		if err == nil && (answer.GetReason() != reason || answer.GetVersion() != version) {
			return fmt.Errorf("%s answers {%v}, not %v from version %d", s.grpc, answer, reason, version)
		}
		return err
	}
}

func dial(t *testing.T, addresses, role string) *client.Client {
	c := must(client.Dial(addresses, client.Options{CAFile: secret("tls.crt"), Token: token(t, role), Timeout: time.Minute}))(t)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// bars returns the market's closes from lo to hi-1.
func bars(lo, hi int) *pb.Bars { return &pb.Bars{Time: market.Time[lo:hi], Close: market.Close[lo:hi]} }

const orderBars = 300

// order returns one of 1,000 orders, with a threshold of 0 so that the model approves it.
func order(i int) *pb.FilterRequest {
	end := orderBars + i%1000
	closes := timestamppb.New(time.Unix(0, market.Time[end-1]).Add(time.Hour))
	return &pb.FilterRequest{Model: "m", Bars: bars(end-orderBars, end), Time: closes, Threshold: new(0.0)}
}

// quickSpec trains in a moment.
func quickSpec() *pb.Spec {
	return &pb.Spec{
		Promote: pb.Promote_PROMOTE_NEVER, CostBps: new(1.0), Meta: pb.Meta_META_LOGISTIC,
		Forest:     &pb.ForestSpec{Trees: new(int32(4)), MaxDepth: new(int32(3))},
		Evaluation: &pb.EvaluationSpec{Windows: new(int32(1)), Folds: new(int32(2)), ImportanceRepeats: new(int32(0))},
	}
}

// training returns a request for one more version of the model.
func training() *pb.TrainRequest {
	return &pb.TrainRequest{Model: "m", Spec: quickSpec(), Data: &pb.Dataset{Bars: []*pb.Bars{bars(0, len(market.Time))}}}
}

// load makes a steady run of calls from a few goroutines, until the test ends or stop is called. Any error fails the
// test. stop returns the number of calls.
func load(t *testing.T, call func(i int) error) (stop func() int) {
	ctx, cancel := context.WithCancel(t.Context())
	next, calls := make(chan int), 0
	var callers sync.WaitGroup
	callers.Go(func() {
		defer close(next)
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			next <- calls
			calls++
		}
	})
	for range 4 {
		callers.Go(func() {
			for i := range next {
				if err := call(i); err != nil {
					t.Errorf("call %d: %v", i, err)
					cancel()
				}
			}
		})
	}
	stop = func() int {
		cancel()
		callers.Wait()
		return calls
	}
	t.Cleanup(func() { stop() })
	return stop
}

// orders is a load's call to Filter.
func orders(c *client.Client) func(int) error {
	return func(i int) error { return decided(c.Filter(context.Background(), order(i))) }
}

// decided returns an error unless a version of the model gave the answer.
func decided(answer *pb.FilterResponse, err error) error {
	if err == nil && answer.GetVersion() == 0 {
		return fmt.Errorf("no version answered: %v", answer)
	}
	return err
}
