package engine

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
)

var addStored = flag.Bool("add-stored", false, "write the samples of the current format that testdata lacks")

// What users have stored must load in every later release. Loading replays a file's
// probes, so these samples also show that the answers have not changed. They are
// never rewritten: a new format adds its own.
func TestStoredVersionsKeepOpening(t *testing.T) {
	if *addStored {
		writeSamples(t)
	}
	files := must(filepath.Glob("testdata/format*/*.safetensors"))
	if len(files) < 4 {
		t.Fatalf("only %q", files)
	}
	for _, name := range files {
		file := must(os.ReadFile(name))
		if _, err := Load(file); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if d, err := Describe(file); err != nil || d.Report.GetSummary() == "" {
			t.Errorf("%s has no report: %v", name, err)
		}
	}
}

func writeSamples(t *testing.T) {
	dir := fmt.Sprint("testdata/format", format)
	write := func(name string, spec *pb.Spec, data *pb.Dataset, sources Sources) []byte {
		path := filepath.Join(dir, name+".safetensors")
		if file, err := os.ReadFile(path); err == nil {
			return file
		}
		file := must(Train(t.Context(), spec, data, TrainOptions{Sources: sources})).File
		if err := os.MkdirAll(dir, 0o755); err != nil || os.WriteFile(path, file, 0o644) != nil {
			t.Fatalf("cannot write %s", path)
		}
		return file
	}
	b := sim.Regimes(900, 1)
	tiny := &pb.VolatilitySpec{Lookback: new(int32(20)), Width: new(int32(2)), Epochs: new(int32(1))}
	forecaster := write("volatility", &pb.Spec{Kind: pb.Kind_KIND_VOLATILITY, Volatility: tiny}, dataOf(sim.Slice(b, 0, 600)), Sources{})
	write("gate", quick(`{"forest": {"trees": 3}}`), dataOf(b), Sources{})
	write("transformer", quick(`{"primary": "PRIMARY_TRANSFORMER", "meta": "META_LOGISTIC", "transformer": {"bars": 2, "width": 4}}`), dataOf(b), Sources{})
	write("factor", &pb.Spec{Kind: pb.Kind_KIND_FACTOR, Target: "close", Features: []string{"open"}},
		&pb.Dataset{Rows: &pb.Rows{Columns: []*pb.Column{{Name: "close", Numbers: b.Close}, {Name: "open", Numbers: b.Open}}}}, Sources{})

	data := dataOf(sim.Crossover(b))
	data.Headlines = &pb.Headlines{Time: b.Time, Text: slices.Repeat(tidings[1], 300)}
	spec := quick(`{"meta": "META_FOREST", "forest": {"trees": 2}, "sources": {"volatility": "v", "sentiment": "s"}}`)
	write("sources", spec, data, Sources{forecaster, reader()})
}
