package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
)

func (c *Client) schedule(ctx context.Context, fleet string) client.ScheduleHandle {
	return c.temporal.ScheduleClient().GetHandle(ctx, temporalID(fleet))
}

// Schedule has a fleet run at the times of a cron expression in a time zone, in place of any
// earlier schedule of that name. A time is skipped while the last scheduled run is still going.
func (c *Client) Schedule(ctx context.Context, f *Fleet, cron, zone string) error {
	o, err := c.papers.submit(ctx, f)
	if err != nil {
		return err
	}
	spec := client.ScheduleSpec{CronExpressions: []string{cron}, TimeZoneName: zone}
	action := &client.ScheduleWorkflowAction{ID: temporalID(f.Name), Workflow: fleetWorkflow, Args: []any{o}, TaskQueue: c.queue}
	_, err = c.temporal.ScheduleClient().Create(ctx, client.ScheduleOptions{ID: temporalID(f.Name), Spec: spec, Action: action})
	if !errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return err
	}
	return c.schedule(ctx, f.Name).Update(ctx, client.ScheduleUpdateOptions{
		DoUpdate: func(old client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
			schedule := old.Description.Schedule
			schedule.Spec, schedule.Action = &spec, action
			return &client.ScheduleUpdate{Schedule: &schedule}, nil
		},
	})
}

// Next returns when a fleet's schedule will next start a run, or the zero time if it will not.
func (c *Client) Next(ctx context.Context, fleet string) (time.Time, error) {
	described, err := c.schedule(ctx, fleet).Describe(ctx)
	if isNotFound(err) {
		return time.Time{}, nil
	}
	if err != nil || described.Schedule.State.Paused || len(described.Info.NextActionTimes) == 0 {
		return time.Time{}, err
	}
	return described.Info.NextActionTimes[0], nil
}

// Unschedule removes a fleet's schedule. It refuses while a scheduled run is going, which Runs could then not find.
func (c *Client) Unschedule(ctx context.Context, fleet string) error {
	runs, err := c.going(ctx, fleet)
	if err != nil {
		return err
	}
	for _, e := range runs {
		if e.workflow != temporalID(fleet) {
			return fmt.Errorf("a scheduled run of fleet %s is going; wait for it, or cancel it", fleet)
		}
	}
	if err = c.schedule(ctx, fleet).Delete(ctx); isNotFound(err) {
		return fmt.Errorf("fleet %s has no schedule", fleet)
	}
	return err
}
