//go:build integration

package integration

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// This takes over a minute, since a server trusts its last reading of the store for that long.
func TestWithItsBucketDownAServerAnswersThenRefusesThenRecovers(t *testing.T) {
	t.Parallel()
	bucket, minio := newBucket(t)
	s, ctx := serve(t, bucket), t.Context()
	good, bad, reducing := order(0), order(0), order(0)
	good.Symbol, bad.Symbol, reducing.Intent = "GOOD", "BAD", pb.Intent_INTENT_REDUCE
	minio.Stop()

	halt := must(s.Registry.Halt(ctx, &pb.HaltRequest{Model: "m", Symbols: []string{bad.Symbol}}))(t)
	if halt.GetDurable() || halt.GetStoreError() == "" {
		t.Errorf("a halt with no bucket gave {%v}", halt)
	}
	check(t, s.gives(bad, pb.Reason_REASON_HALTED, 0)())
	check(t, s.gives(good, pb.Reason_REASON_ABOVE_THRESHOLD, 1)())
	check(t, s.health())

	eventually(t, s.gives(good, pb.Reason_REASON_REGISTRY_STALE, 0))
	check(t, s.gives(reducing, pb.Reason_REASON_REDUCES_POSITION, 0)())
	if err := s.health(); err == nil || !strings.Contains(err.Error(), "the store has not been read") {
		t.Errorf("the health check of a stale server gave %v", err)
	}

	minio.Again(t, "http://"+minio.Address+"/minio/health/cluster")
	t.Logf("orders passed again %v after the bucket came back", eventually(t, s.gives(good, pb.Reason_REASON_ABOVE_THRESHOLD, 1)))
	check(t, s.health())
	check(t, s.gives(bad, pb.Reason_REASON_HALTED, 0)())
	// Another server can know of the halt only from the bucket.
	eventually(t, serve(t, bucket).gives(bad, pb.Reason_REASON_HALTED, 0))
}

func TestKillingATrainerFailsOnlyItsJob(t *testing.T) {
	t.Parallel()
	s := serve(t, newFolder(t))
	stop := load(t, orders(s.Client))

	long := training()
	long.Spec.Forest.Trees, long.Spec.Evaluation.Windows = new(int32(2000)), new(int32(20))
	failed := make(chan error, 1)
	go func() {
		_, err := s.Train(t.Context(), long, nil)
		failed <- err
	}()
	var child string
	eventually(t, func() (err error) {
		child, err = run(nil, "pgrep", "-P", strconv.Itoa(s.PID()), "-f", " trainer$")
		return err
	})
	check(t, syscall.Kill(must(strconv.Atoi(strings.TrimSpace(child)))(t), syscall.SIGKILL))
	if err := <-failed; status.Code(err) != codes.Internal || !strings.Contains(err.Error(), "killed") {
		t.Errorf("the killed job gave %v", err)
	}

	if version := must(s.Train(t.Context(), training(), nil))(t).GetVersion(); version != 3 {
		t.Errorf("the next job made version %d, not 3", version)
	}
	t.Logf("%d orders meanwhile", stop())
}
