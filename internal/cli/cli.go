// Package cli is the metagate command.
//
// A command reaches its models through one client, whose server is remote or runs
// in this process on a local store (local.go). Results go to standard output, as
// text, CSV or JSON (output.go); progress, notes and errors go to standard error.
// What depends on the kind of model is in kinds.go.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/status"
)

// The exit codes, besides 0.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitNotPromoted = 3
	exitNotDurable  = 4
	exitInterrupted = 130
)

// An exitError ends the command with a code of its own.
type exitError struct {
	error
	code int
}

func usageError(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), exitUsage}
}

// version is set by the linker in a release.
var version string

// An app is one run of the command: its streams, and the flags that commands share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	target     target
	format     format
	model, ref string // ref is a version's number or an alias
}

// Run runs the command that args name, and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, format: asText}
	root := a.commands()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	began := false // whatever fails before that is the command line itself
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(readEnvironment(cmd.Flags()), cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		began = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !began {
		err = usageError("%s (see %s --help)", strings.Join(strings.Fields(err.Error()), " "), cmd.CommandPath())
	}
	a.note("metagate: %s", a.explain(err))
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return exitFailure
}

func init() { cobra.EnableCommandSorting = false }

func (a *app) commands() *cobra.Command {
	root := &cobra.Command{
		Use: "metagate",
		Long: `Metagate decides whether an order should go out. A primary model, or your own
strategy, picks the side; a meta-model gives the probability that the trade pays.

Start with "metagate demo". Commands work on a local store, or on a running server
with --server. Any flag can be a variable: --time-zone is METAGATE_TIME_ZONE.`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		root.Version = cmp.Or(version, info.Main.Version, "(devel)")
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			cmd.Flags().SortFlags = false
			if cmd.Args == nil {
				cmd.Args = cobra.NoArgs
			}
			root.AddCommand(cmd)
		}
	}
	group("Research:", a.demo(), a.bars(), a.label(), a.train(), a.predict(), a.filter(), a.report())
	group("Versions:", a.models(), a.versions(), a.describe(), a.history(),
		a.promote(), a.rollback(), a.unpin(), a.unalias(), a.delete(), a.prune())
	group("Operations:", a.serve(), a.worker(), a.fleet(), a.health(), a.halt(), a.resume(), a.jobs(), a.replay(), a.verify(), a.copy())
	root.AddCommand(trainer())
	return root
}

// readEnvironment gives each flag that is not on the command line the value of its
// METAGATE_ variable. A --store on the command line outranks METAGATE_SERVER.
func readEnvironment(flags *pflag.FlagSet) (err error) {
	local := flags.Changed("store")
	if local && flags.Changed("server") {
		return errors.New("give --store or --server, not both")
	}
	flags.VisitAll(func(f *pflag.Flag) {
		name := "METAGATE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value := os.Getenv(name)
		if value == "" || f.Changed || local && f.Name == "server" {
			return
		}
		if bad := flags.Set(f.Name, value); bad != nil {
			err = fmt.Errorf("%s: %w", name, bad)
		}
	})
	return err
}

// explain returns an error's message without gRPC's wrapping.
func (a *app) explain(err error) string {
	s, ok := status.FromError(err)
	if !ok {
		return err.Error()
	}
	if _, cause, broken := strings.Cut(s.Message(), `connection error: desc = "`); broken {
		cause = strings.TrimPrefix(strings.TrimPrefix(cause, "transport: "), "Error while dialing: ")
		if strings.Contains(cause, "server preface") {
			cause = "it does not answer as gRPC; check the port, and whether it needs --tls"
		}
		return fmt.Sprintf("cannot reach the server at %s: %s", a.target.server, strings.TrimSuffix(cause, `"`))
	}
	return s.Message()
}

// untilSignal returns a context that Ctrl-C or SIGTERM ends, for work that must be
// wound up. A second signal ends the process, as the first does anywhere else.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// modelFlag adds --model, which is required.
func (a *app) modelFlag(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&a.model, "model", "m", "", "the model's `name` (required)")
	require(cmd, "model")
}

// versionFlags adds --model and --version, for app.version.
func (a *app) versionFlags(cmd *cobra.Command) {
	a.modelFlag(cmd)
	cmd.Flags().StringVar(&a.ref, "version", "", "a version's `number` or alias (default production, or latest if there is none)")
}

func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

func needFiles(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name at least one file")
	}
	return nil
}
