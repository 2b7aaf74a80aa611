package fleet

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// stubs stand in for the activities, and count their calls.
type stubs struct {
	models int
	train  func(index, attempt int) error

	mu       sync.Mutex
	attempts map[int]int
	givenUp  map[int]string
}

func newStubs(models int, train func(index, attempt int) error) *stubs {
	return &stubs{models: models, train: train, attempts: map[int]int{}, givenUp: map[int]string{}}
}

func (s *stubs) Plan(run, string) (int, error) { return s.models, nil }

func (s *stubs) Train(t task) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts[t.Index]++
	return s.train(t.Index, s.attempts[t.Index])
}

func (s *stubs) GiveUp(t task, reason string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.givenUp[t.Index] = reason
	return nil
}

func (s *stubs) environment() *testsuite.TestWorkflowEnvironment {
	env := newSuite().NewTestWorkflowEnvironment().SetTestTimeout(time.Minute)
	env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute}) // A busy machine can pause for the usual second.
	env.RegisterWorkflowWithOptions(runFleet, workflow.RegisterOptions{Name: fleetWorkflow})
	env.RegisterActivity(s)
	return env
}

func newOrder(window int) order {
	return order{Fleet: strings.Repeat("f", 128), Pace: Pace{window, time.Hour, time.Minute}}
}

func TestTenThousandModelsPassThroughShortHistories(t *testing.T) {
	s, o := newStubs(10_000, func(int, int) error { return nil }), newOrder(8)
	for more := true; more; {
		env, before := s.environment(), len(s.attempts)
		env.ExecuteWorkflow(fleetWorkflow, o)
		var next *workflow.ContinueAsNewError
		if next, more = errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError()); more {
			check(converter.GetDefaultDataConverter().FromPayloads(next.Input, &o))
		} else {
			check(env.GetWorkflowError())
		}
		if n := len(s.attempts) - before; n == 0 || n > modelsPerHistory {
			t.Fatalf("one history held %d models", n)
		}
	}
	for i := range s.models {
		if s.attempts[i] != 1 {
			t.Fatalf("model %d was trained %d times", i, s.attempts[i])
		}
	}
}

func TestOnlyPassingTroubleIsRetried(t *testing.T) {
	s := newStubs(4, func(index, attempt int) error {
		switch {
		case index == 0:
			return temporal.NewApplicationError("bad data", faultType)
		case index == 1, index == 2 && attempt < 3:
			return errors.New("no bucket")
		}
		return nil
	})
	env := s.environment()
	env.ExecuteWorkflow(fleetWorkflow, newOrder(2))
	check(env.GetWorkflowError())
	if s.attempts[0] != 1 || s.attempts[1] != 6 || s.attempts[2] != 3 || s.attempts[3] != 1 ||
		len(s.givenUp) != 1 || s.givenUp[1] != "gave up after 6 attempts: no bucket" {
		t.Errorf("attempts %v, given up %v", s.attempts, s.givenUp)
	}
}
