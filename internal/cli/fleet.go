package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/fleet"
	"github.com/metagate/metagate/store"
)

// exitModelsFailed is the exit code of a run that finished with failures.
const exitModelsFailed = 5

func (a *app) fleet() *cobra.Command {
	cmd := &cobra.Command{Use: "fleet", Short: "Train many models, here or on Temporal workers", RunE: func(cmd *cobra.Command, _ []string) error {
		return cmd.Help()
	}}
	for _, sub := range []*cobra.Command{a.fleetTrain(), a.fleetStatus(), a.fleetCancel(), a.fleetSchedule(), a.fleetUnschedule()} {
		sub.Args, sub.Flags().SortFlags = cobra.ExactArgs(1), false
		cmd.AddCommand(sub)
	}
	return cmd
}

func (a *app) fleetTrain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train FLEET.yaml",
		Short: "Train every model of a fleet",
		Long: fmt.Sprintf(`Train every model of a fleet: on workers with --temporal, and otherwise on this machine.
The exit code is %d if any model failed. This file makes one model for each file that matches:

  defaults:
    spec: {cost_bps: 2}
  models:
    - name: us-<each>
      data: s3://bars/us/<each>.csv`, exitModelsFailed),
	}
	a.outputFlag(cmd)
	temporal, newTrainer := a.temporalFlags(cmd), trainerFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		f, err := readFleet(args[0])
		if err != nil {
			return err
		}
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		if temporal.Address == "" {
			return a.trainHere(ctx, f, newTrainer)
		}
		return a.onTemporal(ctx, *temporal, newStore, zap.NewNop(), func(c *fleet.Client, _ *store.Store) error {
			run, err := c.Start(ctx, f)
			if err != nil {
				return err
			}
			a.note("Started fleet %s, for the workers of task queue %s.", f.Name, temporal.TaskQueue)
			return a.follow(ctx, run)
		})
	}
	return cmd
}

func (a *app) trainHere(ctx context.Context, f *fleet.Fleet, newTrainer func(*store.Store) (*fleet.Trainer, error)) error {
	st, err := a.open(ctx, a.target.store, newStore)
	if err != nil {
		return err
	}
	defer st.Close()
	t, err := newTrainer(st)
	if err != nil {
		return err
	}
	progress, erase := a.fleetProgress()
	report, err := t.Run(ctx, f, progress)
	if erase(); err != nil {
		return err
	}
	if err = a.conclude(report); report.State == fleet.Cancelled {
		return exitError{err, exitInterrupted}
	}
	return err
}

// follow shows a run's progress, and then its end.
func (a *app) follow(ctx context.Context, run *fleet.Execution) error {
	progress, erase := a.fleetProgress()
	err := run.Wait(ctx, progress)
	if erase(); ctx.Err() != nil {
		return exitError{fmt.Errorf("interrupted, but the run goes on; to stop it: metagate fleet cancel %s", run.Fleet), exitInterrupted}
	} else if err != nil {
		return err
	}
	return a.conclude(&run.Report)
}

// fleetProgress draws a bar on a terminal, and elsewhere makes a note at each tenth of the way.
func (a *app) fleetProgress() (show func(*fleet.Report), erase func()) {
	terminal, tenths := isTerminal(a.stderr), 0
	bar := progressbar.NewOptions(100, progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetVisibility(terminal),
		progressbar.OptionSetWidth(20), progressbar.OptionSetPredictTime(false), progressbar.OptionShowDescriptionAtLineEnd())
	return func(r *fleet.Report) {
		percent := 100 * (len(r.Models) - r.Count(fleet.Unfinished)) / max(1, len(r.Models))
		bar.Describe(tally(r))
		_ = bar.Set(min(percent, 99))
		if !terminal && percent/10 > tenths && percent < 100 {
			tenths = percent / 10
			a.note("%d%%: %s.", percent, tally(r))
		}
	}, func() { _ = bar.Clear() }
}

func tally(r *fleet.Report) string {
	if len(r.Models) == 0 {
		return "no worker has listed its models"
	}
	promoted, held := r.Count(fleet.Promoted), r.Count(fleet.HeldBack)
	return fmt.Sprintf("%d of %d trained (%d promoted, %d held back), %d failed", promoted+held, len(r.Models), promoted, held, r.Count(fleet.Failed))
}

// printReport lists a run's models. Failures come last, where a person will see them.
func (a *app) printReport(r *fleet.Report) error {
	if a.format == asJSON {
		return json.NewEncoder(a.stdout).Encode(r)
	}
	s := newSheet("model,result,version,verdict,reason")
	for _, result := range []fleet.Result{fleet.Promoted, fleet.HeldBack, fleet.Unfinished, fleet.Failed} {
		name := string(result)
		if a.format == asText {
			name = strings.ReplaceAll(name, "_", " ")
		}
		for _, o := range r.Models {
			if o.Result == result {
				s.add(o.Model, name, only(o.Version > 0, o.Version), pb.Verdict(pb.Verdict_value[o.Verdict]), o.Reason)
			}
		}
	}
	summary := line("Fleet %s, started %s UTC, is %s: %s.", r.Fleet, when(r.Started.Truncate(time.Minute)), r.State, tally(r))
	if len(r.Models) > 0 {
		summary = slices.Concat(s.lines(), []string{""}, summary)
	}
	return a.print(result{sheet: s, lines: summary})
}

// conclude prints a report, and returns an error if the run has ended in anything but success.
func (a *app) conclude(r *fleet.Report) error {
	switch err := a.printReport(r); {
	case err != nil || r.State == fleet.Running:
		return err
	case r.State == fleet.Broken:
		return fmt.Errorf("the run broke off: %s", r.Error)
	case r.State == fleet.Cancelled:
		return errors.New("the run was cancelled")
	case r.Count(fleet.Failed) > 0:
		return exitError{fmt.Errorf("%s failed", count(r.Count(fleet.Failed), "model")), exitModelsFailed}
	}
	return nil
}

// needingTemporal completes a command of one argument that makes no sense without Temporal.
func (a *app) needingTemporal(cmd *cobra.Command, n need, run func(ctx context.Context, c *fleet.Client, arg string) error) *cobra.Command {
	temporal := a.temporalFlags(cmd)
	require(cmd, "temporal")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.onTemporal(cmd.Context(), *temporal, n, zap.NewNop(), func(c *fleet.Client, _ *store.Store) error {
			return run(cmd.Context(), c, args[0])
		})
	}
	return cmd
}

func (a *app) fleetStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status NAME",
		Short: "Show a fleet's current or last run",
		Long:  "Show a fleet's current or last run. If it has ended, the exit code is the one that fleet train gives.",
	}
	a.outputFlag(cmd)
	wait := cmd.Flags().Bool("wait", false, "follow the run to its end")
	return a.needingTemporal(cmd, oldStore, func(ctx context.Context, c *fleet.Client, name string) error {
		a.noteNextRun(ctx, c, name)
		runs, err := c.Runs(ctx, name)
		switch {
		case err != nil:
			return err
		case len(runs) == 0:
			return fmt.Errorf("there is no run of a fleet named %q that Temporal remembers", name)
		case *wait:
			return a.follow(ctx, runs[0])
		}
		if err := runs[0].Refresh(ctx); err != nil {
			return err
		}
		return a.conclude(&runs[0].Report)
	})
}

func (a *app) fleetCancel() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel NAME",
		Short: "Stop a fleet's run",
		Long:  "Stop a fleet's run, and wait until its workers have stopped training. Versions that are already stored stay.",
	}
	a.outputFlag(cmd)
	return a.needingTemporal(cmd, oldStore, func(ctx context.Context, c *fleet.Client, name string) error {
		runs, err := c.Cancel(ctx, name)
		if err != nil {
			return err
		}
		a.note("Asked the workers to stop; waiting for them.")
		for _, run := range runs {
			if err := run.Wait(ctx, func(*fleet.Report) {}); err != nil {
				return err
			}
		}
		return a.printReport(&runs[0].Report)
	})
}

func (a *app) fleetSchedule() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedule FLEET.yaml",
		Short: "Train a fleet every night",
		Long: `Train a fleet every night, or at other times, in place of any schedule that it has.
Each run lists the data afresh. After a change to the file, schedule it again.`,
		Example: "  metagate fleet schedule equities.yaml --cron '30 18 * * MON-FRI' --cron-zone America/New_York",
	}
	cron := cmd.Flags().String("cron", "0 2 * * *", "when to run, as a cron `expression`")
	zone := cmd.Flags().String("cron-zone", "UTC", "the time `zone` of that expression")
	return a.needingTemporal(cmd, newStore, func(ctx context.Context, c *fleet.Client, path string) error {
		f, err := readFleet(path)
		if err != nil {
			return err
		}
		if err := c.Schedule(ctx, f, *cron, *zone); err != nil {
			return err
		}
		a.note("Scheduled fleet %s.", f.Name)
		a.noteNextRun(ctx, c, f.Name)
		return nil
	})
}

func (a *app) noteNextRun(ctx context.Context, c *fleet.Client, name string) {
	if next, err := c.Next(ctx, name); err != nil {
		a.note("Temporal did not say when the next run is: %v.", err)
	} else if !next.IsZero() {
		a.note("The next scheduled run is at %s UTC.", when(next))
	}
}

func (a *app) fleetUnschedule() *cobra.Command {
	cmd := &cobra.Command{Use: "unschedule NAME", Short: "Remove a fleet's schedule"}
	return a.needingTemporal(cmd, oldStore, func(ctx context.Context, c *fleet.Client, name string) error {
		if err := c.Unschedule(ctx, name); err != nil {
			return err
		}
		a.note("Removed the schedule of fleet %s.", name)
		return nil
	})
}
