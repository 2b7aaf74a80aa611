package report

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/internal/sim"
)

func train(spec *pb.Spec, bars ...*pb.Bars) (*pb.GetVersionResponse, error) {
	return trainOn(spec, &pb.Dataset{Bars: bars})
}

func trainOn(spec *pb.Spec, data *pb.Dataset) (*pb.GetVersionResponse, error) {
	trained, err := engine.Train(context.Background(), spec, data, engine.TrainOptions{})
	if err != nil {
		return nil, err
	}
	d, err := engine.Describe(trained.File)
	if err != nil {
		return nil, err
	}
	version := &pb.Version{Model: "sample", Version: 7, CreateTime: timestamppb.New(sim.Start), Profile: d.Profile}
	return &pb.GetVersionResponse{Version: version, Spec: d.Spec, Report: d.Report}, nil
}

// hostile would end any element or attribute, run a script and make a request.
const hostile = `"'></text></svg></pre><img src=x onerror=console.error(1)>`

// trainComplete gives a version whose page has every part, and whose names are hostile.
var trainComplete = sync.OnceValues(func() (*pb.GetVersionResponse, error) {
	a, b := sim.Regimes(2000, 1), sim.Regimes(2000, 2)
	a.Symbol, b.Symbol = hostile, "plain"
	for _, bars := range []*pb.Bars{a, b} {
		bars.Columns = []*pb.Column{{Name: hostile, Numbers: bars.GetVolume()}}
	}
	v, err := train(&pb.Spec{
		Features: []string{hostile}, MetaFeatures: []string{hostile},
		Forest:     &pb.ForestSpec{Trees: proto.Int32(10)},
		Evaluation: &pb.EvaluationSpec{Windows: proto.Int32(2), ImportanceRepeats: proto.Int32(2)},
		Search:     &pb.SearchSpec{MaxDepth: []int32{2, 4}},
	}, a, b)
	if err == nil {
		v.Version.Model, v.Report.Notes = hostile, append(v.Report.Notes, hostile)
	}
	return v, err
})

// chartsInComplete counts equity, two of thresholds, three curves and a correlation
// map for each model, regimes and losses.
const chartsInComplete = 13

func complete(t *testing.T) *pb.GetVersionResponse {
	t.Helper()
	v, err := trainComplete()
	if err != nil {
		t.Fatal(err)
	}
	return proto.CloneOf(v)
}

// largest grows every list in a report to the most that training can give it. Lines
// over time are thinned, so the number of bars makes no difference.
func largest(t *testing.T) *pb.GetVersionResponse {
	t.Helper()
	const inputs, regimes, clusters, windows, trials, epochs, seriesPoints = engine.MaxColumns + 40, 8, 10, 50, 300, 1000, 1000
	v, rng := complete(t), rand.New(rand.NewPCG(1, 2))
	g := v.GetReport().GetGate()
	noise := func(n int) []float32 {
		return each(make([]float32, n), func(float32) float32 { return 2*rng.Float32() - 1 })
	}
	long := func(i int) string { return fmt.Sprintf("%s_%05d", strings.Repeat("name", 14), i) }
	slices := func(n int) (out []*pb.Slice) {
		for i := range n {
			s := proto.CloneOf(g.GetWindows()[0])
			s.Name, out = long(i), append(out, s)
		}
		return out
	}
	g.Symbols, g.Regimes, g.Windows = slices(engine.MaxSymbols), slices(regimes), slices(windows)
	v.Version.Profile.Contract.Symbols = each(g.GetSymbols(), (*pb.Slice).GetName)

	m := &pb.Importance{Correlation: noise(inputs * inputs)}
	for range clusters {
		m.Clusters = append(m.Clusters, &pb.ClusterImportance{Mdi: 1.0 / clusters, Permutation: rng.Float64()})
	}
	for i := range inputs {
		k := i * clusters / inputs
		m.Clusters[k].Features = append(m.Clusters[k].Features, long(i))
		m.Features = append(m.Features, &pb.FeatureImportance{
			Name: long(i), Cluster: int32(k), Memberships: noise(clusters),
			Mdi: rng.Float64(), Permutation: rng.Float64(), SelectionWeight: rng.Float64(),
			RegimePermutations: noise(regimes), RegimeSelectionWeights: noise(regimes),
		})
	}
	g.PrimaryImportance, g.MetaImportance = m, m
	v.Spec.Features = each(m.GetFeatures(), (*pb.FeatureImportance).GetName)
	v.Spec.MetaFeatures, v.Spec.Categorical = v.Spec.Features, v.Spec.Features

	for len(g.GetSearch()) < trials {
		g.Search = append(g.Search, g.GetSearch()[0])
	}
	g.Losses = &pb.Losses{Training: noise(epochs), Validation: noise(epochs), BestEpoch: 1}
	g.Equity = &pb.Equity{Time: g.GetRegimePath().GetTime(), Filtered: noise(seriesPoints), Unfiltered: noise(seriesPoints)}
	return v
}

func write(t *testing.T, v *pb.GetVersionResponse) string {
	t.Helper()
	var page strings.Builder
	if err := Write(&page, v); err != nil {
		t.Fatal(err)
	}
	return page.String()
}
