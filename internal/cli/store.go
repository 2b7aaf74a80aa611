package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/metagate/metagate/server"
	"github.com/metagate/metagate/server/catalog"
	"github.com/metagate/metagate/server/decisions"
	"github.com/metagate/metagate/store"
)

// These commands read the store's own files, which no server hands out.

func (a *app) verify() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check every log entry and file of a store",
		Long:  "Check every log entry, checkpoint and file of a store. It writes nothing, and others may write meanwhile.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			r, err := store.Verify(cmd.Context(), a.target.store)
			if err != nil {
				return err
			}
			lines := line("Checked %s, %s and %s.", count(r.Entries, "commit"), count(r.Checkpoints, "checkpoint"), count(r.Files, "file"))
			for _, key := range r.Unused {
				lines = append(lines, "Unused, and safe to remove while nothing is writing: "+key)
			}
			for _, fault := range r.Faults {
				lines = append(lines, "Fault: "+fault.Error())
			}
			if len(r.Faults) > 0 {
				return errors.Join(writeLines(a.stdout, lines...), fmt.Errorf("the store has %s", count(len(r.Faults), "fault")))
			}
			if r.Entries == 0 { // which must not pass for a sound backup
				return errors.New("the store is empty; check --store")
			}
			return writeLines(a.stdout, append(lines, "The store is sound.")...)
		},
	}
	a.storeFlag(cmd)
	return cmd
}

func (a *app) copy() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "copy --model NAME --to STORE",
		Short:   "Copy a version to another store",
		Long:    "Copy a version to another store, where it gets the next number and no alias: promote it there.",
		Example: "  metagate copy --model eurusd --version 7 --to s3://models/live",
	}
	a.modelFlag(cmd)
	ref := cmd.Flags().String("version", store.Production, "a version's `number` or alias")
	destination := cmd.Flags().String("to", "", "the other `store` (required)")
	require(cmd, "to")
	a.storeFlag(cmd)
	a.outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		from, err := a.open(cmd.Context(), a.target.store, oldStore)
		if err != nil {
			return err
		}
		defer from.Close()
		source, err := from.Snapshot().Model(a.model).Resolve(*ref)
		if err != nil {
			return err
		}
		to, err := a.open(cmd.Context(), *destination, newStore)
		if err != nil {
			return err
		}
		defer to.Close()
		v, err := catalog.Copy(cmd.Context(), from, to, a.model, *ref, server.LocalUser())
		if err != nil {
			return err
		}
		return a.print(result{v, versionSheet(v), line("Version %d of %s is version %d in %s.", source.Number, a.model, v.GetVersion(), *destination)})
	}
	return cmd
}

func (a *app) replay() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [LOG...]",
		Short: "Compute a decision log again, and report any difference",
		Long: `Compute each decision in a log again, from its features and the stored version that
made it. A LOG is a file or a folder; the default is ` + defaultDecisionLog + `. The last bits of a
probability can differ on another type of processor.`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				args = []string{defaultDecisionLog}
			}
			paths, err := logFiles(args)
			if err != nil {
				return err
			}
			st, err := a.open(cmd.Context(), a.target.store, oldStore)
			if err != nil {
				return err
			}
			defer st.Close()
			var total decisions.Tally
			for _, path := range paths {
				tally, err := a.replayFile(cmd.Context(), st, path)
				if err != nil {
					return err
				}
				total.Same, total.Different, total.Skipped = total.Same+tally.Same, total.Different+tally.Different, total.Skipped+tally.Skipped
			}
			err = writeLines(a.stdout, line("Replayed %s: %d the same, %d different, %d with nothing to compute.",
				count(len(paths), "file"), total.Same, total.Different, total.Skipped)...)
			if total.Different > 0 {
				return fmt.Errorf("%s did not come out again", count(total.Different, "decision"))
			}
			return err
		},
	}
	a.storeFlag(cmd)
	return cmd
}

// logFiles puts each folder's log files in its place.
func logFiles(args []string) (paths []string, err error) {
	for _, arg := range args {
		info, err := os.Stat(arg)
		if err != nil {
			return nil, err
		}
		files := []string{arg}
		if info.IsDir() {
			if files, err = decisions.Files(arg); err != nil {
				return nil, err
			}
		}
		if len(files) == 0 {
			return nil, fmt.Errorf("%s holds no decision log", arg)
		}
		paths = append(paths, files...)
	}
	return paths, nil
}

func (a *app) replayFile(ctx context.Context, st *store.Store, path string) (decisions.Tally, error) {
	file, err := os.Open(path)
	if err != nil {
		return decisions.Tally{}, err
	}
	defer file.Close()
	return decisions.Replay(ctx, st, file, func(d decisions.Difference) {
		_ = writeLines(a.stdout, line("%s:%d: order %q, %s version %d: %s", path, d.Line, d.OrderID, d.Model, d.Version, d.What)...)
	})
}
