package fleet

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"
)

// Temporal allows a workflow 2,000 pending activities. It warns at a history of 10,240
// events or 10 MB, and ends the workflow at 51,200 events or 50 MB. A model adds at most
// six events, or twelve if it is given up; its retries add none.
const (
	maxWindow        = 1000
	modelsPerHistory = 1500
)

// The names under which Temporal knows the workflow and its activities.
const (
	fleetWorkflow  = "MetagateFleet"
	planActivity   = "Plan"
	trainActivity  = "Train"
	giveUpActivity = "GiveUp"
)

// faultType marks an activity's error as one that is not to be retried.
const faultType = "Fault"

// retries outlast an outage of ten minutes.
var retries = &temporal.RetryPolicy{
	InitialInterval: 5 * time.Second, BackoffCoefficient: 3, MaximumAttempts: 6, NonRetryableErrorTypes: []string{faultType},
}

// An order is the workflow's input, and all that it carries from one history to the next.
type order struct {
	Fleet string
	Key   string // of the submitted fleet
	Pace
	Models, Next int // the length of the plan, once there is one, and the first model yet to start
}

// A task is one model of a run's plan.
type task struct {
	Run   run
	Index int
}

// runFleet is the workflow. It keeps a window of models in training, and continues as new
// after each modelsPerHistory. Activities cannot outlive a history, so the window empties there.
func runFleet(ctx workflow.Context, o order) error {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: o.Timeout, HeartbeatTimeout: o.Heartbeat, RetryPolicy: retries, WaitForCancellation: true,
	})
	r := run{o.Fleet, workflow.GetInfo(ctx).FirstRunID}
	if o.Models == 0 {
		if err := workflow.ExecuteActivity(ctx, planActivity, r, o.Key).Get(ctx, &o.Models); err != nil {
			return err
		}
	}
	var broken error
	window, pending := workflow.NewSemaphore(ctx, int64(o.Window)), workflow.NewWaitGroup(ctx)
	for end := min(o.Next+modelsPerHistory, o.Models); o.Next < end && window.Acquire(ctx, 1) == nil && broken == nil; o.Next++ {
		t := task{r, o.Next}
		pending.Go(ctx, func(ctx workflow.Context) {
			defer window.Release(1)
			if err := runTask(ctx, t); err != nil {
				broken = err
			}
		})
	}
	pending.Wait(ctx)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case broken == nil && o.Next < o.Models:
		return workflow.NewContinueAsNewError(ctx, fleetWorkflow, o)
	}
	return broken
}

// runTask leaves a model with a version or a recorded failure. An error means that not even that could be done.
func runTask(ctx workflow.Context, t task) error {
	err := workflow.ExecuteActivity(ctx, trainActivity, t).Get(ctx, nil)
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); err == nil || ctx.Err() != nil || ok && failure.Type() == faultType {
		return nil
	}
	reason := fmt.Sprintf("gave up after %d attempts: %s", retries.MaximumAttempts, cause(err))
	return workflow.ExecuteActivity(ctx, giveUpActivity, t, reason).Get(ctx, nil)
}

// cause returns an error's message without Temporal's wrapping.
func cause(err error) string {
	if timeout, ok := errors.AsType[*temporal.TimeoutError](err); ok {
		return timeout.Message()
	}
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	return err.Error()
}
