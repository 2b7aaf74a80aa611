package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/sync/errgroup"

	"github.com/metagate/metagate/store"
)

const (
	pollInterval  = time.Second
	parallelReads = 16
)

// temporalID names a fleet's schedule and its workflow. To that of a scheduled run Temporal adds the time.
func temporalID(fleet string) string { return "metagate-fleet-" + fleet }

// An Execution is a run on Temporal. It is not safe for concurrent use.
type Execution struct {
	client   *Client
	workflow string
	// Report is as of the last call of Refresh or Wait.
	Report
}

// Start starts a run, unless the fleet has one going.
func (c *Client) Start(ctx context.Context, f *Fleet) (*Execution, error) {
	if runs, err := c.going(ctx, f.Name); err != nil {
		return nil, err
	} else if len(runs) > 0 {
		return nil, fmt.Errorf("fleet %s is already running; wait for it, or cancel it", f.Name)
	}
	o, err := c.papers.submit(ctx, f)
	if err != nil {
		return nil, err
	}
	options := client.StartWorkflowOptions{ID: temporalID(f.Name), TaskQueue: c.queue, WorkflowExecutionErrorWhenAlreadyStarted: true}
	started, err := c.temporal.ExecuteWorkflow(ctx, options, fleetWorkflow, o)
	if err != nil {
		return nil, err
	}
	return c.execution(f.Name, started.GetID(), started.GetRunID(), time.Now(), Running), nil
}

func (c *Client) execution(fleet, workflow, id string, started time.Time, state State) *Execution {
	return &Execution{c, workflow, Report{Fleet: fleet, Run: id, Started: started.UTC(), State: state, Models: []Outcome{}}}
}

// Runs returns a fleet's last run by Start and its last by schedule, as far as Temporal
// remembers them: those still going first, and then the newer. They have no models yet.
func (c *Client) Runs(ctx context.Context, fleet string) (runs []*Execution, err error) {
	workflows := []string{temporalID(fleet)}
	if schedule, err := c.schedule(ctx, fleet).Describe(ctx); err == nil && len(schedule.Info.RecentActions) > 0 {
		recent := schedule.Info.RecentActions
		workflows = append(workflows, recent[len(recent)-1].StartWorkflowResult.WorkflowID)
	} else if err != nil && !isNotFound(err) {
		return nil, err
	}
	for _, id := range workflows {
		described, err := c.temporal.DescribeWorkflow(ctx, id, "")
		if isNotFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		info, state := described.RawResponse.GetWorkflowExecutionInfo(), Finished
		if info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
			state = Running
		}
		started := described.RawResponse.GetWorkflowExtendedInfo().GetOriginalStartTime().AsTime()
		runs = append(runs, c.execution(fleet, id, info.GetFirstRunId(), started, state))
	}
	if len(runs) == 2 && runs[0].State != Running && (runs[1].State == Running || runs[1].Started.After(runs[0].Started)) {
		slices.Reverse(runs)
	}
	return runs, nil
}

func (c *Client) going(ctx context.Context, fleet string) ([]*Execution, error) {
	runs, err := c.Runs(ctx, fleet)
	return slices.DeleteFunc(runs, func(e *Execution) bool { return e.State != Running }), err
}

func isNotFound(err error) bool { return errors.As(err, new(*serviceerror.NotFound)) }

// Cancel asks the runs of a fleet that are going to stop, and returns them: at least one.
// Their Wait returns once the training has stopped.
func (c *Client) Cancel(ctx context.Context, fleet string) ([]*Execution, error) {
	runs, err := c.going(ctx, fleet)
	if err == nil && len(runs) == 0 {
		err = fmt.Errorf("fleet %s is not running", fleet)
	}
	for _, e := range runs {
		err = errors.Join(err, c.temporal.CancelWorkflow(ctx, e.workflow, ""))
	}
	return runs, err
}

// Wait returns when the run has ended, and until then gives progress a fresh report now and then.
func (e *Execution) Wait(ctx context.Context, progress func(*Report)) error {
	over, end := context.WithCancel(ctx)
	var polling sync.WaitGroup
	polling.Go(func() {
		for ; ; progress(&e.Report) {
			select {
			case <-over.Done():
				return
			case <-time.After(pollInterval):
				_ = e.gather(over) // A fault that lasts comes back below.
			}
		}
	})
	ending := e.client.temporal.GetWorkflow(ctx, e.workflow, e.Run).Get(ctx, nil)
	end()
	polling.Wait()
	switch {
	case ending == nil:
		e.State = Finished
	case !errors.As(ending, new(*temporal.WorkflowExecutionError)):
		return ending
	case temporal.IsCanceledError(ending) || temporal.IsTerminatedError(ending):
		e.State = Cancelled
	default:
		e.State, e.Error = Broken, cause(ending)
	}
	return e.gather(ctx)
}

// Refresh fills in the report of a run, without waiting for one that is going.
func (e *Execution) Refresh(ctx context.Context) error {
	if e.State == Running {
		return e.gather(ctx)
	}
	return e.Wait(ctx, func(*Report) {})
}

// gather reads what has become of the models.
func (e *Execution) gather(ctx context.Context) error {
	c, r := e.client, run{e.Fleet, e.Run}
	if len(e.Models) == 0 {
		var plan []Model
		if err := c.papers.read(ctx, r.planKey(), &plan); errors.Is(err, store.ErrNotFound) && e.State != Finished {
			return nil
		} else if err != nil {
			return err
		}
		e.expect(plan)
	}
	failures, err := list(ctx, c.papers.Bucket, r.failuresKey())
	if err != nil {
		return err
	}
	if err := c.store.Sync(ctx); err != nil {
		return err
	}
	slices.Sort(failures)
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for i := range e.Models {
		o, key := &e.Models[i], task{r, i}.failureKey()
		reads.Go(func() error {
			if _, failed := slices.BinarySearch(failures, key); failed && o.Result == Unfinished {
				if err := c.papers.read(ctx, key, &o.Reason); err != nil {
					return err
				}
				o.Result = Failed
			}
			return o.find(c.store.Snapshot(), r)
		})
	}
	return reads.Wait()
}
