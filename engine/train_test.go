package engine

import (
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
)

func TestSmoke(t *testing.T) {
	b := sim.Regimes(20000, 1)
	tr, err := Train(t.Context(), &pb.Spec{CostBps: new(5.0)}, &pb.Dataset{Bars: []*pb.Bars{b}}, TrainOptions{})
	if err != nil {
		t.Fatal(err)
	}
	g := tr.Report.GetGate()
	t.Log(len(tr.File), tr.Report.Summary, tr.Report.Notes, g.Unfiltered, g.Filtered, g.Baselines, g.Losses, g.Regimes)
	m, err := Load(tr.File)
	if err != nil {
		t.Fatal(err)
	}
	r, _, err := m.Filter(&pb.FilterRequest{Bars: sim.Slice(b, 1000, 1256), Explain: true}, sim.Start, nil)
	t.Log(protojson.MarshalOptions{}.Format(r), err)
}
