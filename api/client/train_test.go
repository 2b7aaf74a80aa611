package client

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/server"
)

func TestTwoHundredThousandBars(t *testing.T) {
	const rows = 200_000
	address, _ := serve(t, t.TempDir(), server.Options{})
	c, bars := dial(t, address, Options{}), sim.Regimes(rows, 1)
	bars.Side = make([]int32, rows) // few trades, to train quickly
	for i := 0; i < rows; i += 50 {
		bars.Side[i] = 1
	}
	spec, data := proto.CloneOf(quick), &pb.Dataset{Bars: []*pb.Bars{bars}}
	spec.Primary = pb.Primary_PRIMARY_OWN
	var last *pb.Progress
	trained := must(c.Train(t.Context(), &pb.TrainRequest{Model: "m", Spec: spec, Data: data}, func(p *pb.Progress) { last = p }))
	if last.GetJob() == "" || last.GetFraction() == 0 {
		t.Errorf("the last progress was %v", last)
	}
	version := must(c.Registry.GetVersion(t.Context(), &pb.GetVersionRequest{Model: "m"})).GetVersion()
	if got := version.GetProfile().GetData().GetRows(); got != rows {
		t.Errorf("trained on %d bars", got)
	}
	decisions := must(c.Models.Predict(t.Context(), &pb.PredictRequest{Model: "m", Data: data})).GetGate().GetDecisions()[0]
	if got := len(decisions.GetTime()); got != rows+1-int(trained.GetContract().GetLookback()) {
		t.Errorf("%d decisions", got)
	}

	// A refusal in mid-upload comes with its reason.
	if _, err := c.Train(t.Context(), &pb.TrainRequest{Model: "../x", Data: data}, nil); status.Code(err) != codes.InvalidArgument {
		t.Error(err)
	}
}

func TestChunksAreSmallAndMakeTheWhole(t *testing.T) {
	const rows = 70_000
	bars := sim.Crossover(sim.Noise(rows, 1))
	words := make([]string, rows)
	for i := range words {
		words[i] = fmt.Sprint(i)
	}
	skewed := slices.Clone(words)
	copy(skewed, slices.Repeat([]string{strings.Repeat("long ", 10_000)}, 50))
	columns := []*pb.Column{{Name: "x", Numbers: bars.Close}, {Name: "y", Texts: words}}
	bars.Columns = columns
	data := &pb.Dataset{
		Bars:      []*pb.Bars{bars, {Symbol: "b", Time: []int64{1}, Close: []float64{1}}},
		Trades:    &pb.Trades{Id: words, Time: bars.Time, Side: bars.Side, Columns: columns},
		Rows:      &pb.Rows{Columns: columns},
		Factors:   &pb.Rows{Time: bars.Time, Columns: columns},
		Headlines: &pb.Headlines{Time: bars.Time, DateOnly: make([]bool, rows), Text: skewed},
		Vectors:   &pb.WordVectors{Words: words, Dimensions: 4, Values: slices.Repeat([]float32{1, 2, 3, 4, 5, 6, 7}, rows*4/7)},
	}
	whole := &pb.Dataset{}
	for _, chunk := range chunks(data) {
		if size := proto.Size(chunk); size > chunkBytes {
			t.Errorf("a chunk has %d bytes", size)
		}
		check(engine.Merge(whole, proto.CloneOf(chunk)))
	}
	if !proto.Equal(whole, data) {
		t.Error("the chunks make other data")
	}
}
