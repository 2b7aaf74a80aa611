package server

import (
	"slices"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/internal/fixture"
)

func TestAliasesMoveAndTheHistoryTellsOfIt(t *testing.T) {
	r, ctx := start(t, fixture.NewStore(t, "m"), Options{}), t.Context()
	r.wantVersion("m", 1)
	wantError(t, errorOf(r.Rollback(ctx, &pb.RollbackRequest{Model: "m"})), codes.FailedPrecondition, "")
	if a := must(r.Promote(ctx, &pb.PromoteRequest{Model: "m", Version: "latest"})).GetAlias(); a.GetVersion() != 2 || !a.GetPinned() {
		t.Error(a)
	}
	r.wantVersion("m", 2)
	wantError(t, errorOf(r.DeleteVersion(ctx, &pb.DeleteVersionRequest{Model: "m", Version: 2})), codes.FailedPrecondition, "")
	wantError(t, errorOf(r.Rollback(ctx, &pb.RollbackRequest{Model: "m", FromVersion: 1})), codes.FailedPrecondition, "version 2, not 1")
	must(r.Rollback(ctx, &pb.RollbackRequest{Model: "m", FromVersion: 2}))
	r.wantVersion("m", 1)
	if must(r.Unpin(ctx, &pb.UnpinRequest{Model: "m"})).GetAlias().GetPinned() {
		t.Error("still pinned")
	}
	second := func(o *pb.FilterRequest) { o.Version = "2" }
	must(r.ask("m", second))
	must(r.DeleteVersion(ctx, &pb.DeleteVersionRequest{Model: "m", Version: 2}))
	wantError(t, errorOf(r.ask("m", second)), codes.NotFound, "2")
	must(r.DeleteAlias(ctx, &pb.DeleteAliasRequest{Model: "m", Alias: "production"}))
	wantError(t, errorOf(r.ask("m")), codes.NotFound, "production")
	must(r.Halt(ctx, &pb.HaltRequest{Model: "m", Reason: "news"}))

	var actions []string
	for page := (&pb.ListChangesResponse{}); len(actions) == 0 || page.NextPageToken != ""; {
		page = must(r.ListChanges(ctx, &pb.ListChangesRequest{Model: "m", PageSize: 2, PageToken: page.NextPageToken}))
		for _, change := range page.GetChanges() {
			actions = append(actions, change.GetAction())
		}
	}
	if want := []string{
		"halted the model: news", "removed the alias production", "deleted version 2", "unpinned production",
		"rolled production back to version 1", "promoted version 2 to production",
		"added version 1; added version 2; moved production to version 1",
	}; !slices.Equal(actions, want) {
		t.Errorf("got %q", actions)
	}
}

func TestListingsPageAndPruneSparesAliases(t *testing.T) {
	st := fixture.NewStore(t, "a", "b")
	st.Change(st.Add("a", fixture.Models()[0]))
	r, ctx := start(t, st, Options{}), t.Context()

	models := must(r.ListModels(ctx, &pb.ListModelsRequest{PageSize: 1}))
	rest := must(r.ListModels(ctx, &pb.ListModelsRequest{PageToken: models.GetNextPageToken()}))
	if a := models.GetModels()[0]; a.GetVersionCount() != 3 || len(a.GetAliases()) != 2 || len(rest.GetModels()) != 1 ||
		rest.GetNextPageToken() != "" {
		t.Error(models, rest)
	}
	newest := must(r.ListVersions(ctx, &pb.ListVersionsRequest{Model: "a", PageSize: 2}))
	oldest := must(r.ListVersions(ctx, &pb.ListVersionsRequest{Model: "a", PageToken: newest.GetNextPageToken()})).GetVersions()
	if !slices.Equal(newest.GetVersions()[0].GetAliases(), []string{"latest"}) || len(oldest) != 1 || oldest[0].GetVersion() != 1 {
		t.Error(newest, oldest)
	}
	wantError(t, errorOf(r.ListVersions(ctx, &pb.ListVersionsRequest{Model: "a", PageToken: "x"})), codes.InvalidArgument, "page_token")
	if v := must(r.GetVersion(ctx, &pb.GetVersionRequest{Model: "a", IncludeReport: true})); v.GetSpec().GetSeed() != 1 ||
		v.GetReport().GetSummary() == "" {
		t.Error(v)
	}
	if deleted := must(r.Prune(ctx, &pb.PruneRequest{Model: "a", Keep: 1})).GetDeleted(); !slices.Equal(deleted, []int32{2}) {
		t.Error(deleted)
	}
}
