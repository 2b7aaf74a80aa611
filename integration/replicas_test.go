//go:build integration

package integration

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
)

// reaches returns the condition that a client, which connects in the background, makes its next call to a replica.
func reaches(c *client.Client, r *server) func() error {
	return func() error {
		var replica peer.Peer
		_, err := c.Models.Filter(context.Background(), order(0), grpc.Peer(&replica))
		if err == nil && replica.Addr.String() != r.grpc {
			return fmt.Errorf("%s answers, not %s", replica.Addr, r.grpc)
		}
		return err
	}
}

func TestFleetOfReplicasOnOneBucket(t *testing.T) {
	t.Parallel()
	bucket, _ := newBucket(t)
	var replicas []*server
	var addresses, logs []string
	for range 3 {
		// These are the flags of the chart's serving pods, with a shorter drain.
		r := serve(t, bucket, "--train-memory=1", "--drain-delay=100ms")
		replicas, addresses, logs = append(replicas, r), append(addresses, r.grpc), append(logs, r.decisions)
	}
	allGive := func(reason pb.Reason, version int32) func() error {
		return func() (err error) {
			for _, r := range replicas {
				err = errors.Join(err, r.gives(order(0), reason, version)())
			}
			return err
		}
	}

	t.Run("give the same decisions", func(t *testing.T) {
		for i := range 100 {
			first := must(replicas[0].Filter(t.Context(), order(7*i)))(t)
			for _, r := range replicas[1:] {
				if answer := must(r.Filter(t.Context(), order(7*i)))(t); !proto.Equal(answer, first) || answer.GetVersion() != 1 {
					t.Fatalf("{%v}, but {%v}", first, answer)
				}
			}
		}
	})
	t.Run("refuse to train", func(t *testing.T) {
		if _, err := replicas[0].Train(t.Context(), training(), nil); status.Code(err) != codes.ResourceExhausted {
			t.Error(err)
		}
	})
	t.Run("pick up a promotion and a halt", func(t *testing.T) {
		must(replicas[0].Registry.Promote(t.Context(), &pb.PromoteRequest{Model: "m", Version: "2"}))(t)
		t.Logf("a promotion reached every replica in %v", eventually(t, allGive(pb.Reason_REASON_ABOVE_THRESHOLD, 2)))
		must(replicas[1].Registry.Halt(t.Context(), &pb.HaltRequest{Model: "m"}))(t)
		t.Logf("a halt reached every replica in %v", eventually(t, allGive(pb.Reason_REASON_HALTED, 0)))
		must(replicas[2].Registry.Resume(t.Context(), &pb.ResumeRequest{Model: "m"}))(t)
		eventually(t, allGive(pb.Reason_REASON_ABOVE_THRESHOLD, 2))
	})
	t.Run("fail no call in a rolling restart", func(t *testing.T) {
		c := dial(t, strings.Join(addresses, ","), "filter")
		for _, r := range replicas {
			eventually(t, reaches(c, r))
		}
		stream := c.Stream(orderBars)
		stopCalls := load(t, orders(c))
		stopStream := load(t, func(int) error { return decided(stream.Filter(context.Background(), order(0))) })
		for _, r := range replicas {
			check(t, r.Terminate())
			r.Server = r.Again(t, r.readyURL())
			eventually(t, r.gives(order(0), pb.Reason_REASON_ABOVE_THRESHOLD, 2))
			eventually(t, reaches(c, r))
		}
		t.Logf("%d calls, and %d orders on a stream", stopCalls(), stopStream())
	})
	t.Run("log decisions that replay", func(t *testing.T) {
		t.Log(must(run(bucket.env, metagate, append([]string{"replay", "--store", bucket.location}, logs...)...))(t))
	})
}
