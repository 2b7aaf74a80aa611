package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/store"
)

// An aliasResponse tells how an alias stands after a change.
type aliasResponse interface {
	GetAlias() *pb.Alias
	proto.Message
}

// aliasCommand completes a command that makes one change to an alias.
func (a *app) aliasCommand(cmd *cobra.Command, change func(context.Context, pb.RegistryServiceClient, string) (aliasResponse, error)) *cobra.Command {
	name := cmd.Flags().String("alias", store.Production, "the alias's `name`, such as shadow")
	return a.calling(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		r, err := change(ctx, c.Registry, *name)
		if err != nil {
			return err
		}
		alias := r.GetAlias()
		s := newSheet("model,alias,version,verdict,pinned").add(a.model, alias.GetName(), alias.GetVersion(), alias.GetVerdict(), alias.GetPinned())
		text := fmt.Sprintf("%s of %s is version %d", alias.GetName(), a.model, alias.GetVersion())
		if verdict := words(alias.GetVerdict()); verdict != "" {
			text += " (" + verdict + ")"
		}
		text += map[bool]string{true: ", and is pinned: training will not move it.", false: ", and is not pinned."}[alias.GetPinned()]
		return a.print(result{r, s, []string{text}})
	})
}

func (a *app) promote() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "promote --model NAME --version N",
		Short:   "Point production, or another alias, at a version, and pin it",
		Example: "  metagate promote --model eurusd --version latest --alias shadow",
	}
	a.modelFlag(cmd)
	cmd.Flags().StringVar(&a.ref, "version", "", "a version's `number` or alias (required)")
	require(cmd, "version")
	return a.aliasCommand(cmd, func(ctx context.Context, c pb.RegistryServiceClient, alias string) (aliasResponse, error) {
		return c.Promote(ctx, &pb.PromoteRequest{Model: a.model, Version: a.ref, Alias: alias})
	})
}

func (a *app) rollback() *cobra.Command {
	cmd := &cobra.Command{Use: "rollback --model NAME", Short: "Point an alias at the version that it named before, and pin it"}
	a.modelFlag(cmd)
	from := cmd.Flags().Int32("from", 0, "fail unless the alias names the version with this `number`, so that a retry goes no further back")
	return a.aliasCommand(cmd, func(ctx context.Context, c pb.RegistryServiceClient, alias string) (aliasResponse, error) {
		return c.Rollback(ctx, &pb.RollbackRequest{Model: a.model, Alias: alias, FromVersion: *from})
	})
}

func (a *app) unpin() *cobra.Command {
	cmd := &cobra.Command{Use: "unpin --model NAME", Short: "Let training move production again"}
	a.modelFlag(cmd)
	return a.aliasCommand(cmd, func(ctx context.Context, c pb.RegistryServiceClient, alias string) (aliasResponse, error) {
		return c.Unpin(ctx, &pb.UnpinRequest{Model: a.model, Alias: alias})
	})
}

func (a *app) unalias() *cobra.Command {
	cmd := &cobra.Command{Use: "unalias --model NAME --alias NAME", Short: "Remove an alias"}
	a.modelFlag(cmd)
	alias := cmd.Flags().String("alias", "", "the alias's `name` (required)")
	require(cmd, "alias")
	return a.calling(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		r, err := c.Registry.DeleteAlias(ctx, &pb.DeleteAliasRequest{Model: a.model, Alias: *alias})
		if err != nil {
			return err
		}
		return a.print(result{r, newSheet("model,alias").add(a.model, *alias), line("Removed the alias %s of %s.", *alias, a.model)})
	})
}

func (a *app) delete() *cobra.Command {
	cmd := &cobra.Command{Use: "delete --model NAME --version N", Short: "Delete a version that no alias names"}
	a.modelFlag(cmd)
	version := cmd.Flags().Int32("version", 0, "the version's `number` (required)")
	require(cmd, "version")
	return a.calling(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		r, err := c.Registry.DeleteVersion(ctx, &pb.DeleteVersionRequest{Model: a.model, Version: *version})
		if err != nil {
			return err
		}
		return a.print(a.deleted(r, *version))
	})
}

func (a *app) prune() *cobra.Command {
	cmd := &cobra.Command{Use: "prune --model NAME --keep N", Short: "Delete old versions that no alias names or would roll back to"}
	a.modelFlag(cmd)
	keep := cmd.Flags().Int32("keep", 0, "the `number` of newest versions to keep (required)")
	require(cmd, "keep")
	return a.calling(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		r, err := c.Registry.Prune(ctx, &pb.PruneRequest{Model: a.model, Keep: *keep})
		if err != nil {
			return err
		}
		return a.print(a.deleted(r, r.GetDeleted()...))
	})
}

func (a *app) deleted(r proto.Message, versions ...int32) result {
	s := newSheet("model,version")
	var numbers []string
	for _, version := range versions {
		s.add(a.model, version)
		numbers = append(numbers, fmt.Sprint(version))
	}
	if len(versions) == 0 {
		return result{r, s, line("There was nothing to delete.")}
	}
	return result{r, s, line("Deleted %s of %s: %s.", count(len(versions), "version"), a.model, some(numbers))}
}

func (a *app) halt() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "halt --model NAME",
		Short:   "Refuse every order that adds risk, for a model or some symbols",
		Example: `  metagate halt --model equities --symbol AAPL,MSFT --reason "bad feed"`,
	}
	a.modelFlag(cmd)
	symbols := cmd.Flags().StringSlice("symbol", nil, "halt only these `symbols`")
	reason := cmd.Flags().String("reason", "", "`why`, for the history")
	return a.calling(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		r, err := c.Halt(ctx, &pb.HaltRequest{Model: a.model, Symbols: *symbols, Reason: *reason})
		if err != nil {
			return err
		}
		if !r.GetDurable() && a.target.server == "" {
			return fmt.Errorf("nothing is halted, since the store could not be written; try --server: %s", r.GetStoreError())
		}
		s := newSheet("model,symbols,durable").add(a.model, strings.Join(*symbols, " "), r.GetDurable())
		err = a.print(result{r, s, line("Halted %s for %s. Reducing orders still pass.", a.model, scope(len(*symbols) == 0, *symbols))})
		if err == nil && !r.GetDurable() {
			return exitError{fmt.Errorf("the halt holds only on the servers that were reached, until the store can be written: %s", r.GetStoreError()), exitNotDurable}
		}
		return err
	})
}

func (a *app) resume() *cobra.Command {
	cmd := &cobra.Command{Use: "resume --model NAME", Short: "Lift the halt of a whole model, or of some symbols"}
	a.modelFlag(cmd)
	symbols := cmd.Flags().StringSlice("symbol", nil, "lift the halts of these `symbols`")
	all := cmd.Flags().Bool("all", false, "lift every halt, of the model and of its symbols")
	reason := cmd.Flags().String("reason", "", "`why`, for the history")
	return a.calling(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		if cmd.Flags().Changed("symbol") && len(*symbols) == 0 { // an unset shell variable must not resume the whole model
			return usageError("--symbol is empty")
		}
		r, err := c.Registry.Resume(ctx, &pb.ResumeRequest{Model: a.model, Symbols: *symbols, Reason: *reason, All: *all})
		if err != nil {
			return err
		}
		text, left := "Nothing was resumed.", scope(r.GetModel().GetHalted(), r.GetModel().GetHaltedSymbols())
		if lifted := r.GetResumedSymbols(); r.GetResumed() {
			text = fmt.Sprintf("Resumed %s.", a.model)
		} else if len(lifted) > 0 {
			text = fmt.Sprintf("Resumed %s for %s.", a.model, some(lifted))
		}
		err = a.print(result{r, modelSheet(r.GetModel()), line("%s Still halted: %s.", text, cmp.Or(left, "none"))})
		if idle := without(*symbols, r.GetResumedSymbols()); err == nil && len(idle) > 0 {
			return fmt.Errorf("%s had no halt of %q; check the spelling and case", a.model, idle)
		}
		if err == nil && len(*symbols) == 0 && !r.GetResumed() && left != "" {
			return fmt.Errorf("%s is halted only by symbol; name them with --symbol, or say --all", a.model)
		}
		return err
	})
}

// scope names what a halt covers.
func scope(whole bool, symbols []string) string {
	if whole {
		return "every symbol"
	}
	return some(symbols)
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
