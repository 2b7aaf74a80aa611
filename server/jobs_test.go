package server

import (
	"context"
	"io"
	"os"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/server/internal/fixture"
	"github.com/metagate/metagate/server/train"
)

// TestMain lets this program stand in for a trainer that never finishes.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "stall" {
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	m.Run()
}

var stalling = train.Options{Command: []string{os.Args[0], "stall"}}

func jobOf(stream pb.ModelService_TrainClient) string {
	return must(stream.Recv()).GetProgress().GetJob()
}

func TestARequestIDMakesOneVersionAcrossReplicasAndChunkings(t *testing.T) {
	st := fixture.NewStore(t)
	a, b := start(t, st, Options{}), start(t, st.Reopen(), Options{})
	head := trainRequest("m", "night-1")
	head.Data = fixture.Data(sim.Slice(fixture.Bars, 0, 700))
	tail := &pb.TrainRequest{Data: fixture.Data(sim.Slice(fixture.Bars, 700, 2000))}
	for _, stream := range []pb.ModelService_TrainClient{
		upload(t.Context(), a, trainRequest("m", "night-1")), upload(t.Context(), a, head, tail), upload(t.Context(), b, head, tail),
	} {
		if result := must(resultOf(stream)); result.GetVersion() != 1 || result.GetReport() == nil ||
			!result.GetPromotion().GetPromoted() {
			t.Error(result.GetVersion(), result.GetPromotion())
		}
	}
	wantError(t, errorOf(b.train(head)), codes.FailedPrecondition, "night-1")
	if n := len(st.Reopen().Snapshot().Model("m").Versions()); n != 1 {
		t.Errorf("%d versions", n)
	}
}

func TestAJobOutlivesItsConnectionAndOldVersionsGo(t *testing.T) {
	r := start(t, fixture.NewStore(t, "m"), Options{Train: train.Options{Keep: 1}})
	r.wantVersion("m", 1)
	conn := r.dial()
	jobOf(upload(t.Context(), pb.NewModelServiceClient(conn), trainRequest("m", "")))
	fixture.Check(conn.Close())
	r.awaitMetric(`training_seconds_count{state="succeeded"}`, 1)
	fixture.Eventually(t, "version 3 answered", func() bool { return must(r.ask("m")).GetVersion() == 3 })
	if n := len(must(r.ListVersions(t.Context(), &pb.ListVersionsRequest{Model: "m"})).GetVersions()); n != 2 {
		t.Errorf("%d versions", n)
	}
	must(r.Rollback(t.Context(), &pb.RollbackRequest{Model: "m"}))
	r.wantVersion("m", 1)
}

func TestFailedTrainingLeavesTheLiveVersionServing(t *testing.T) {
	r := start(t, fixture.NewStore(t, "m"), Options{Train: train.Options{Memory: 512 << 20}})
	rising := &pb.Bars{Time: fixture.Bars.Time}
	for i := range rising.Time {
		rising.Close = append(rising.Close, float64(i+1))
	}
	wantError(t, errorOf(r.train(&pb.TrainRequest{Model: "m", Data: fixture.Data(rising)})), codes.InvalidArgument, "one class")
	wantError(t, errorOf(r.train()), codes.InvalidArgument, "no message")
	r.wantVersion("m", 1)

	small := start(t, fixture.NewStore(t), Options{Train: train.Options{Memory: 1000}})
	wantError(t, errorOf(small.train(trainRequest("m", ""))), codes.ResourceExhausted, "limit")
}

func TestTheQueueIsBoundedAndJobsCanBeCancelled(t *testing.T) {
	r, ctx := start(t, fixture.NewStore(t), Options{Train: stalling, TrainQueue: 1, DrainTimeout: time.Millisecond}), t.Context()
	first := upload(ctx, r, trainRequest("m", "a"))
	id := jobOf(first)
	r.awaitMetric(`training_jobs{state="running"}`, 1)
	second := upload(ctx, r, trainRequest("n", ""))
	jobOf(second)
	wantError(t, errorOf(r.train(trainRequest("o", ""))), codes.ResourceExhausted, "2 jobs")
	if again := jobOf(upload(ctx, r, trainRequest("m", "a"))); again != id {
		t.Errorf("a retry made the job %s beside %s", again, id)
	}
	if jobs := must(r.ListJobs(ctx, &pb.ListJobsRequest{})).GetJobs(); len(jobs) != 2 ||
		jobs[0].GetState() != pb.JobState_JOB_STATE_QUEUED {
		t.Error(jobs)
	}

	if job := must(r.CancelJob(ctx, &pb.CancelJobRequest{Id: id})).GetJob(); job.GetState() != pb.JobState_JOB_STATE_CANCELLED {
		t.Error(job)
	}
	wantError(t, errorOf(resultOf(first)), codes.Canceled, id)
	wantError(t, errorOf(r.CancelJob(context.Background(), &pb.CancelJobRequest{Id: "x"})), codes.NotFound, "x")
	fixture.Check(r.stop())
	wantError(t, errorOf(resultOf(second)), codes.Unavailable, "")
}
