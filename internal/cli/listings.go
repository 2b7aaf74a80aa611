package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/store"
)

// A page is a part of a listing.
type page interface {
	proto.Message
	GetNextPageToken() string
}

// allPages returns a whole listing as one page.
func allPages[P page](get func(token string) (P, error)) (P, error) {
	all, err := get("")
	for err == nil && all.GetNextPageToken() != "" {
		var next P
		if next, err = get(all.GetNextPageToken()); err == nil {
			m := all.ProtoReflect()
			m.Clear(m.Descriptor().Fields().ByName("next_page_token"))
			proto.Merge(all, next)
		}
	}
	return all, err
}

// stamp returns a time as a cell, to the second.
func stamp(t *timestamppb.Timestamp) any {
	return only(t != nil, instant(t.AsTime().Truncate(time.Second).UnixNano()))
}

func (a *app) models() *cobra.Command {
	cmd := &cobra.Command{Use: "models", Short: "List the models"}
	return a.calling(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		r, err := listModels(ctx, c)
		if err != nil {
			return err
		}
		return a.print(result{message: r, sheet: modelSheet(r.GetModels()...)})
	})
}

func listModels(ctx context.Context, c *client.Client) (*pb.ListModelsResponse, error) {
	return allPages(func(token string) (*pb.ListModelsResponse, error) {
		return c.Registry.ListModels(ctx, &pb.ListModelsRequest{PageToken: token})
	})
}

func modelSheet(models ...*pb.Model) *sheet {
	s := newSheet("model,versions,latest,production,verdict,pinned,halted,halted_symbols")
	for _, m := range models {
		aliases := map[string]*pb.Alias{}
		for _, alias := range m.GetAliases() {
			aliases[alias.GetName()] = alias
		}
		live := aliases[store.Production]
		s.add(m.GetName(), m.GetVersionCount(), aliases[store.Latest].GetVersion(), only(live != nil, live.GetVersion()), live.GetVerdict(),
			only(live != nil, live.GetPinned()), m.GetHalted(), strings.Join(m.GetHaltedSymbols(), " "))
	}
	return s
}

func (a *app) versions() *cobra.Command {
	cmd := &cobra.Command{Use: "versions --model NAME", Short: "List a model's versions, newest first"}
	a.modelFlag(cmd)
	return a.calling(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		r, err := allPages(func(token string) (*pb.ListVersionsResponse, error) {
			return c.Registry.ListVersions(ctx, &pb.ListVersionsRequest{Model: a.model, PageToken: token})
		})
		if err != nil {
			return err
		}
		return a.print(result{message: r, sheet: versionSheet(r.GetVersions()...)})
	})
}

func versionSheet(versions ...*pb.Version) *sheet {
	s := newSheet("version,verdict,aliases,kind,trained,rows,data_end")
	for _, v := range versions {
		p := v.GetProfile()
		s.add(v.GetVersion(), p.GetVerdict(), strings.Join(v.GetAliases(), " "), p.GetKind(), stamp(v.GetCreateTime()),
			p.GetData().GetRows(), stamp(p.GetData().GetEndTime()))
	}
	return s
}

func (a *app) history() *cobra.Command {
	cmd := &cobra.Command{Use: "history --model NAME", Short: "List who changed what in a model, newest first"}
	a.modelFlag(cmd)
	return a.calling(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		r, err := allPages(func(token string) (*pb.ListChangesResponse, error) {
			return c.Registry.ListChanges(ctx, &pb.ListChangesRequest{Model: a.model, PageToken: token})
		})
		if err != nil {
			return err
		}
		s := newSheet("time,actor,action")
		for _, change := range r.GetChanges() {
			s.add(stamp(change.GetTime()), change.GetActor(), change.GetAction())
		}
		return a.print(result{message: r, sheet: s})
	})
}

func (a *app) describe() *cobra.Command {
	cmd := &cobra.Command{Use: "describe --model NAME", Short: "Show a version: what callers must send, its results and its spec"}
	a.versionFlags(cmd)
	specOnly := cmd.Flags().Bool("spec-only", false, "print just the spec, as YAML for train --spec")
	return a.calling(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		r, err := a.version(ctx, c, true)
		if err != nil {
			return err
		}
		text, err := yaml.Dump(specYAML(r.GetSpec().ProtoReflect()), yaml.WithLineWidth(-1))
		if err != nil {
			return err
		}
		spec := strings.Split(strings.TrimSpace(string(text)), "\n")
		if *specOnly {
			return writeLines(a.stdout, spec...)
		}
		lines := append(slices.Concat(versionLines(r.GetVersion()), []string{""}, reportLines(r.GetReport(), r.GetSpec())), "", "Spec:")
		for _, line := range spec {
			lines = append(lines, wrap("  ", line)...)
		}
		return a.print(result{r, versionSheet(r.GetVersion()), lines})
	})
}

func versionLines(v *pb.Version) []string {
	lines := []string{fmt.Sprintf("%s version %d (%s)", v.GetModel(), v.GetVersion(), words(v.GetProfile().GetKind()))}
	addIf := func(holds bool, name, format string, args ...any) {
		if holds {
			lines = append(lines, field(name, format, args...))
		}
	}
	data, c := v.GetProfile().GetData(), v.GetProfile().GetContract()
	addIf(len(v.GetAliases()) > 0, "Aliases", "%s", some(v.GetAliases()))
	addIf(true, "Trained", "%s UTC, on %s", v.GetCreateTime().AsTime().Format(time.DateTime), count(int(data.GetRows()), "row"))
	addIf(data.GetEndTime() != nil, "Data", "%s to %s", when(data.GetStartTime().AsTime()), when(data.GetEndTime().AsTime()))
	addIf(c.GetLookback() > 0, "Lookback", "%s of %s", count(int(c.GetLookback()), "bar"), duration(c.GetInterval()))
	addIf(c.GetMaxBarAge() != nil, "Stale after", "%s", duration(c.GetMaxBarAge()))
	addIf(len(c.GetColumns()) > 0, "Needs", "%s", strings.Join(c.GetColumns(), ", "))
	addIf(c.GetOwnSide(), "Side", "the caller's")
	addIf(len(c.GetSymbols()) > 0, "Symbols", "%s", some(c.GetSymbols()))
	return lines
}
