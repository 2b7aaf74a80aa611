package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/metagate/metagate/store"
)

// beatsPerTimeout is how often an activity reports within its heartbeat timeout. A cancel comes back with a beat.
const beatsPerTimeout = 6

// Work trains the models that Temporal hands out, until ctx ends. Those in training then
// have the drain time to finish, after which they go to other workers.
func (t *Trainer) Work(ctx context.Context, c *Client, drain time.Duration) error {
	defer t.buckets.close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	w := worker.New(c.temporal, c.queue, worker.Options{
		MaxConcurrentActivityExecutionSize: t.Slots, WorkerStopTimeout: drain, MaxHeartbeatThrottleInterval: 100 * time.Millisecond,
	})
	a := &activities{trainer: t, papers: c.papers}
	w.RegisterWorkflowWithOptions(runFleet, workflow.RegisterOptions{Name: fleetWorkflow})
	w.RegisterActivity(a)
	interrupt := make(chan any)
	context.AfterFunc(ctx, func() { close(interrupt) })
	err := w.Run(interrupt)
	a.busy.Lock() // for good
	return err
}

// The exported methods of activities are the workflow's activities.
type activities struct {
	trainer *Trainer
	papers  papers
	plans   sync.Map     // the last plan read, by the fleet's name
	busy    sync.RWMutex // read-locked by each activity, which may outlast the worker by a moment
}

type plan struct {
	run    run
	models []Model
}

// Plan writes the plan of a run, and returns its length.
func (a *activities) Plan(ctx context.Context, r run, key string) (length int, err error) {
	defer a.attend(ctx, &err)()
	var f Fleet
	if err := a.papers.read(ctx, key, &f); errors.Is(err, store.ErrNotFound) {
		return 0, fault{err}
	} else if err != nil {
		return 0, err
	}
	models, err := a.trainer.plan(ctx, &f)
	if err != nil {
		return 0, err
	}
	if err := a.papers.write(ctx, r.planKey(), models); err != nil {
		return 0, err
	}
	models, err = a.models(ctx, r) // An earlier attempt's plan stands.
	return len(models), err
}

// Train trains one model, or records the fault in its data.
func (a *activities) Train(ctx context.Context, t task) (err error) {
	defer a.attend(ctx, &err)()
	models, err := a.models(ctx, t.Run)
	if err != nil {
		return err
	}
	m, log := models[t.Index], activity.GetLogger(ctx)
	log.Info("training a model", "fleet", t.Run.Fleet, "model", m.Name)
	if err = a.trainer.train(ctx, t.Run, m); !isFault(err) {
		return err
	}
	log.Warn("a model failed", "fleet", t.Run.Fleet, "model", m.Name, "error", err)
	if err := a.papers.write(ctx, t.failureKey(), err.Error()); err != nil {
		return err
	}
	return fault{fmt.Errorf("model %q failed", m.Name)} // The reason may quote the data.
}

// GiveUp records why a model's last attempt failed.
func (a *activities) GiveUp(ctx context.Context, t task, reason string) (err error) {
	defer a.attend(ctx, &err)()
	return a.papers.write(ctx, t.failureKey(), reason)
}

func (a *activities) models(ctx context.Context, r run) ([]Model, error) {
	if last, ok := a.plans.Load(r.Fleet); ok && last.(plan).run == r {
		return last.(plan).models, nil
	}
	p := plan{run: r}
	if err := a.papers.read(ctx, r.planKey(), &p.models); err != nil {
		return nil, err
	}
	a.plans.Store(r.Fleet, p)
	return p.models, nil
}

// attend sends an activity's heartbeats until end is called, which also makes
// the activity's error short, and tells Temporal whether to try again.
func (a *activities) attend(ctx context.Context, err *error) (end func()) {
	a.busy.RLock()
	beats, ended := time.Tick(activity.GetInfo(ctx).HeartbeatTimeout/beatsPerTimeout), make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for {
			select {
			case <-beats:
				activity.RecordHeartbeat(ctx)
			case <-ended:
				return
			}
		}
	})
	return func() {
		close(ended)
		beating.Wait()
		a.busy.RUnlock()
		if *err == nil || errors.Is(*err, context.Canceled) {
			return
		}
		kind := "Transient"
		if errors.As(*err, new(fault)) {
			kind = faultType
		}
		*err = temporal.NewApplicationError(strings.ToValidUTF8(fmt.Sprintf("%.500v", *err), "?"), kind)
	}
}
