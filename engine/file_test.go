package engine

import (
	"bytes"
	"errors"
	"runtime"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine/archive"
	"github.com/metagate/metagate/internal/sim"
)

func TestAFileDescribesItself(t *testing.T) {
	e := example()
	d := must(Describe(e.File))
	if !proto.Equal(d.Report, e.Report) || !proto.Equal(d.Profile, e.Profile) || d.Spec.GetPrimary() != pb.Primary_PRIMARY_FOREST || d.Spec.GetForest().GetTrees() != 100 {
		t.Errorf("spec %v, profile %v", d.Spec, d.Profile)
	}
}

func TestAModelHoldsNoMoreThanItSays(t *testing.T) {
	file := example().File
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, models := heap(), make([]*Model, 20)
	for i := range models {
		models[i] = must(Load(file))
	}
	if held := (heap() - before) / 20; held > models[19].Bytes() {
		t.Errorf("a model holds %d bytes, and says %d", held, models[0].Bytes())
	}
	runtime.KeepAlive(models)
}

func TestAModelThatWouldComputeOtherwiseIsRefused(t *testing.T) {
	a, manifest, _ := archive.Decode(example().File)
	for want, edit := range map[string][2]string{
		"is not what it was in training": {"rsi(14)", "rsi(19)"},
		`there is no feature "rsj(14)"`:  {"rsi(14)", "rsj(14)"},
		"its format is 2":                {`"format":1`, `"format":2`},
		"does not fit the inputs":        {`"rsi(7)","rsi(14)",`, `"rsi(7)",`},
	} {
		_, err := Load(a.Encode(strings.ReplaceAll(manifest, edit[0], edit[1])))
		if !errors.Is(err, archive.ErrDamaged) || errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// FuzzLoad changes a few bytes of a small file: whatever still loads must answer.
func FuzzLoad(f *testing.F) {
	b := sim.Regimes(500, 1)
	file := must(Train(f.Context(), quick(`{"forest": {"trees": 2}, "vsn": {"width": 2}}`), dataOf(b), TrainOptions{})).File
	for at := 0; at < len(file); at += len(file) / 100 {
		f.Add(uint32(at), []byte("7"))
	}
	f.Fuzz(func(t *testing.T, at uint32, patch []byte) {
		changed := bytes.Clone(file)
		copy(changed[int(at)%len(file):], patch)
		_, _ = Describe(changed)
		m, err := Load(changed)
		if err != nil {
			if !errors.Is(err, archive.ErrDamaged) {
				t.Fatal(err)
			}
			return
		}
		if _, err := filterAtClose(m, &pb.FilterRequest{Bars: b, Explain: true}); err != nil && !errors.Is(err, ErrInvalid) {
			t.Fatal(err)
		}
	})
}
