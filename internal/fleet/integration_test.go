//go:build integration

package fleet

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/protobuf/proto"

	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/internal/testserver"
	"github.com/metagate/metagate/store"
)

const (
	tinyBars = 1200
	tiny     = "cost_bps: 1, meta: logistic, forest: {trees: 4, max_depth: 3}, regimes.states: 2, " +
		"evaluation: {windows: 1, folds: 2, importance_repeats: 0}"
	endless = "cost_bps: 1, vsn: {epochs: 1000, patience: 1000, width: 128, batch_size: 16}"
)

func TestFleetSurvivesAKilledWorkerAndABadFile(t *testing.T) {
	const models = 200
	s := newSite(t)
	for i := range models - 1 {
		s.put(fmt.Sprintf("m%03d.csv", i), testserver.CSV(sim.Regimes(tinyBars, uint64(i))))
	}
	s.put("m100-bad.csv", []byte("time,close\n2024-01-02,1\n2024-01-03,oops\n2024-01-04,2\n"))
	file := s.file(tiny, "heartbeat: 5s\nwindow: 16\n")
	doomed := s.start("worker", "--in-process", "--slots=4")
	s.start("worker", "--in-process", "--slots=2")
	training := s.start("fleet", "train", file, "--output=json")
	s.await("the middle of the run", func() bool {
		return len(s.snapshot().Models()) >= models/3 && strings.Contains(doomed.stderr(), "training a model")
	})
	check(doomed.Process.Kill())
	report := s.exits(5, training, "1 model failed").report()

	failure := report.Models[slices.IndexFunc(report.Models, func(o Outcome) bool { return o.Result == Failed })]
	if report.Count(Promoted)+report.Count(HeldBack) != models-1 || failure.Model != "m100-bad" ||
		!strings.Contains(failure.Reason, "s3://metagate/data/m100-bad.csv") || !strings.Contains(failure.Reason, "oops") {
		t.Errorf("%d unfinished, and the failure is %+v", report.Count(Unfinished), failure)
	}
	retried, failed, events := 0, 0, s.history("desk", report.Run)
	for _, e := range events {
		if e.GetActivityTaskStartedEventAttributes().GetLastFailure().GetTimeoutFailureInfo() != nil {
			retried++
		}
		if f := e.GetActivityTaskFailedEventAttributes(); f != nil {
			if failed++; f.GetRetryState() != enums.RETRY_STATE_NON_RETRYABLE_FAILURE {
				t.Errorf("the bad file ended in %v", f.GetRetryState())
			}
		}
		if text := must(proto.Marshal(e)); bytes.Contains(text, []byte("oops")) || bytes.Contains(text, []byte("test-password")) {
			t.Errorf("data or a secret is in the history: %v", e)
		}
	}
	if retried == 0 || failed != 1 {
		t.Errorf("%d models were taken from the killed worker, and %d failed", retried, failed)
	}

	dir := t.TempDir()
	local := s.exits(5, s.start("fleet", "train", file, "--output=json", "--temporal=", "--store", dir, "--in-process", "--slots=2")).report()
	if !slices.Equal(local.Models, report.Models) {
		t.Error("the local run's outcomes differ")
	}
	here := must(store.Open(t.Context(), dir, store.Options{}))
	defer here.Close()
	digests := map[string]bool{}
	for _, m := range s.snapshot().Models() {
		digest := m.Versions()[0].Digest
		if digests[digest] = true; m.Next() != 2 || digest != must(here.Snapshot().Model(m.Name()).Version(1)).Digest {
			t.Errorf("%s has %d versions, or another file than local training gives", m.Name(), m.Next()-1)
		}
	}
	if len(digests) != models-1 {
		t.Errorf("there are %d different versions", len(digests))
	}
}

func TestFleetScheduleSeesEachNightsFiles(t *testing.T) {
	s := newSite(t)
	file := s.file(tiny, "")
	s.start("worker")
	s.exits(1, s.start("fleet", "schedule", file, "--cron=never"))
	s.exits(0, s.start("fleet", "schedule", s.file(endless, ""), "--cron=0 2 1 1 * 2098"))
	s.await("Temporal's scheduler to start", func() bool {
		next, _ := s.Next(t.Context(), "desk")
		return next.Year() == 2098
	})
	s.exits(0, s.start("fleet", "schedule", file, "--cron=0 2 1 1 * 2099", "--cron-zone=Asia/Tokyo"), "2098-12-31 17:00")
	s.exits(1, s.start("fleet", "status", "desk"), "no run")
	for night, name := range []string{"a", "b"} {
		s.put(name+".csv", testserver.CSV(sim.Regimes(tinyBars, 1)))
		schedule := s.schedule(t.Context(), "desk")
		check(schedule.Trigger(t.Context(), client.ScheduleTriggerOptions{}))
		s.await("the night's run", func() bool { return must(schedule.Describe(t.Context())).Info.NumActions > night })
		s.exits(0, s.start("fleet", "status", "desk", "--wait"), fmt.Sprintf("is finished: %d of %[1]d trained", night+1))
	}
	s.exits(0, s.start("fleet", "status", "desk", "--output=csv"), "\na,held_back,2,", "\nb,held_back,1,")
	s.exits(0, s.start("fleet", "unschedule", "desk"))
	s.exits(1, s.start("fleet", "unschedule", "desk"), "has no schedule")
}

func TestFleetCancelReachesTheTraining(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"a.csv", "b.csv"} {
		s.put(name, testserver.CSV(sim.Regimes(5000, 1)))
	}
	file, w := s.file(endless, "heartbeat: 5s\n"), s.start("worker")
	training := s.start("fleet", "train", file)
	s.await("training to begin", func() bool { return strings.Contains(w.stderr(), "training a model") })
	s.exits(0, s.start("fleet", "status", "desk"), "is running: 0 of 2 trained")
	s.exits(1, s.start("fleet", "train", file), "already running")
	report := s.exits(0, s.start("fleet", "cancel", "desk", "--output=json")).report()
	s.exits(1, training, "is cancelled", "unfinished")
	s.exits(1, s.start("fleet", "cancel", "desk"), "not running")
	stopped := 0 // by the worker's own word
	for _, e := range s.history("desk", report.Run) {
		if e.GetActivityTaskCanceledEventAttributes().GetStartedEventId() > 0 {
			stopped++
		}
	}
	if stopped != 1 || len(s.snapshot().Models()) > 0 {
		t.Errorf("%d trainings stopped, and %d models are stored", stopped, len(s.snapshot().Models()))
	}

	s.exits(1, s.start("fleet", "train", s.file(tiny, ""), "--store", t.TempDir()), "need the same store")
	check(w.Process.Signal(syscall.SIGTERM))
	s.exits(0, w)
}

// The workflow's other tests show that no history of a larger fleet holds more models than the first one here.
func TestFleetHistoryStaysBelowTemporalsWarnings(t *testing.T) {
	const window = 200
	s, stubs := newSite(t), newStubs(modelsPerHistory+10, func(int, int) error { return nil })
	w := worker.New(s.temporal, s.queue, worker.Options{})
	w.RegisterWorkflowWithOptions(runFleet, workflow.RegisterOptions{Name: fleetWorkflow})
	w.RegisterActivity(stubs)
	check(w.Start())
	defer w.Stop()
	f := &Fleet{Name: strings.Repeat("f", 128), Models: []Model{model("m", "data")}, Pace: Pace{Window: window}}
	check(f.Check())
	started := must(s.Start(t.Context(), f))
	check(s.temporal.GetWorkflow(t.Context(), started.workflow, "").Get(t.Context(), nil))

	events := s.history(f.Name, started.Run)
	var size, largest, pending, mostPending int
	for _, e := range events {
		size, largest = size+proto.Size(e), max(largest, proto.Size(e))
		switch e.GetEventType() {
		case enums.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED:
			pending++
		case enums.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
			pending--
		}
		mostPending = max(mostPending, pending)
	}
	t.Logf("%d events, %d bytes in all, %d in the largest, %d activities pending at most", len(events), size, largest, mostPending)
	if len(events) >= 10_240 || size >= 10e6 || largest > 4096 || mostPending != window {
		t.Error("that passes a limit")
	}
	stubs.mu.Lock()
	defer stubs.mu.Unlock()
	if last := must(s.Runs(t.Context(), f.Name))[0]; last.Run != started.Run || len(stubs.attempts) != stubs.models ||
		events[len(events)-1].GetEventType() != enums.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW {
		t.Errorf("run %s went on as %s, and trained %d models", started.Run, last.Run, len(stubs.attempts))
	}
}

// BenchmarkFleetOverhead sets a fleet on one worker beside the same fleet in one process with no
// Temporal, on the same bucket. It first finds the number of bars that takes about five seconds.
func BenchmarkFleetOverhead(b *testing.B) {
	const (
		models = 4
		target = 5 * time.Second
	)
	s := newSite(b)
	file := s.file("cost_bps: 1", "")
	timed := func(args ...string) time.Duration {
		began := time.Now()
		s.exits(0, s.start(append([]string{"fleet", "train", file}, args...)...))
		return time.Since(began)
	}
	alone := []string{"--temporal=", "--in-process"}
	bars := 10_000
	for range 2 {
		s.put("0.csv", testserver.CSV(sim.Regimes(bars, 1)))
		bars = max(tinyBars, int(float64(bars)*target.Seconds()/timed(alone...).Seconds()))
	}
	for i := range models {
		s.put(fmt.Sprint(i, ".csv"), testserver.CSV(sim.Regimes(bars, 1)))
	}
	w := s.start("worker")
	s.await("the worker", func() bool { return strings.Contains(w.stderr(), "Started Worker") })
	var without, with time.Duration
	for b.Loop() {
		without, with = without+timed(alone...), with+timed()
	}
	b.ReportMetric(without.Seconds()/float64(models*b.N), "s/model")
	b.ReportMetric(100*(with.Seconds()/without.Seconds()-1), "%overhead")
}
