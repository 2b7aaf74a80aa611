package server

import (
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/internal/fixture"
)

func TestLocalTrainsAndAnswersAsPredictDoes(t *testing.T) {
	local, ctx := must(Connect(fixture.NewStore(t).Store, Options{})), t.Context()
	models := pb.NewModelServiceClient(local)
	if result := must(resultOf(upload(ctx, models, trainRequest("m", "")))); result.GetVersion() != 1 ||
		!result.GetPromotion().GetPromoted() {
		t.Fatal(result.GetVersion(), result.GetPromotion())
	}
	order := fixture.Order("m", 1000)
	answer := must(models.Filter(ctx, order))
	all := must(models.Predict(ctx, &pb.PredictRequest{Model: "m", Data: fixture.Data(order.Bars)})).GetGate().GetDecisions()[0]
	if p := all.GetMetaProbability(); !answer.GetApproved() || answer.GetMetaProbability() != p[len(p)-1] {
		t.Errorf("Filter gave %v, and Predict %v", answer, p[len(p)-1])
	}
	change := must(pb.NewRegistryServiceClient(local).ListChanges(ctx, &pb.ListChangesRequest{Model: "m"})).GetChanges()[0]
	if change.GetActor() != LocalUser() || change.GetAction() != "added version 1; moved production to version 1" {
		t.Error(change)
	}
	fixture.Check(local.Close())
}

func TestLocalLabelsWithNoStore(t *testing.T) {
	local := must(Connect(nil, Options{}))
	defer local.Close()
	models := pb.NewModelServiceClient(local)
	labels := must(models.Label(t.Context(), &pb.LabelRequest{Data: fixture.Data(fixture.Bars)})).GetLabels()
	if len(labels[0].GetTrend()) != len(fixture.Bars.Time) {
		t.Error("not a label for each bar")
	}
	wantError(t, errorOf(models.Filter(t.Context(), fixture.Order("m", 1000))), codes.NotFound, "store")
}
