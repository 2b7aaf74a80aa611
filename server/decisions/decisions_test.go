package decisions

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/server/internal/fixture"
)

func contents(dir string) (text string) {
	for _, name := range fixture.Must(Files(dir)) {
		text += string(fixture.Must(os.ReadFile(name)))
	}
	return text
}

func TestLinesReadBackToTheBit(t *testing.T) {
	dir := t.TempDir()
	log := fixture.Must(Open(Options{Dir: dir}))
	defer log.Close()
	rapid.Check(t, func(t *rapid.T) {
		answer := &pb.FilterResponse{OrderId: rapid.StringN(0, 20, -1).Draw(t, "id"), MetaProbability: rapid.Float64().Draw(t, "p")}
		features := append(rapid.SliceOf(rapid.Float32()).Draw(t, "features"), float32(math.NaN()), float32(math.Inf(-1)))
		before := log.size
		fixture.Check(log.Decision(time.Now(), nil, answer, features))
		text := contents(dir)[before:]
		var got line
		fixture.Check(json.Unmarshal([]byte(text), &got))
		if got.OrderID != answer.OrderId || got.MetaProbability != answer.MetaProbability ||
			fmt.Sprint(got.Features) != fmt.Sprint(features) || strings.Count(text, "\n") != 1 {
			t.Fatal(text)
		}
	})
}

func TestRotationLosesNoLineAndFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "log")
	log := fixture.Must(Open(Options{Dir: dir, FileSize: 1}))
	for range 5 {
		var writers sync.WaitGroup
		write := func() { fixture.Check(log.Outcome(time.Now(), &pb.ReportOutcomeRequest{})) }
		write()
		for range 19 {
			writers.Go(write)
		}
		fixture.Check(log.Sync())
		writers.Wait()
	}
	fixture.Check(log.Close())
	files := fixture.Must(Files(dir))
	if lines := strings.Count(contents(dir), "}\n"); lines != 100 || len(files) < 5 || log.Outcome(time.Now(), nil) == nil {
		t.Errorf("%d lines in %d files, or a write after Close", lines, len(files))
	}
	for _, name := range append(files, dir) {
		if mode := fixture.Must(os.Stat(name)).Mode(); mode&0o077 != 0 && runtime.GOOS != "windows" {
			t.Error(name, mode)
		}
	}
	defer fixture.Must(Open(Options{Dir: dir, FileSize: 1, Keep: 2})).Close()
	if kept := fixture.Must(Files(dir)); len(kept) != 2 || kept[0] != files[len(files)-1] {
		t.Error(kept)
	}
}

func TestNothingFollowsAFailedWriteInItsFile(t *testing.T) {
	dir := t.TempDir()
	log := fixture.Must(Open(Options{Dir: dir}))
	defer log.Close()
	writable, readOnly := log.file, fixture.Must(os.Open(log.file.Name()))
	defer readOnly.Close()
	if log.file = readOnly; log.write([]byte("lost\n")) == nil {
		t.Error("no failure")
	}
	fixture.Check(os.MkdirAll(filepath.Join(dir, ".probe", "in the way"), 0o700))
	if log.file = writable; log.Sync() == nil || log.write([]byte("refused\n")) == nil {
		t.Error("it has recovered in a folder that takes no writes")
	}
	fixture.Check(os.RemoveAll(filepath.Join(dir, ".probe")))
	_ = log.Sync()
	if log.write([]byte("kept\n")) != nil || log.file == writable || contents(dir) != "kept\n" {
		t.Errorf("it has not recovered in a new file, or holds %.20q", contents(dir))
	}
}

func TestRestartsDoNotWipeTheLog(t *testing.T) {
	dir := t.TempDir()
	for range 5 {
		log := fixture.Must(Open(Options{Dir: dir, Keep: 1}))
		fixture.Check(log.Outcome(time.Now(), nil))
		fixture.Check(log.Close())
	}
	if lines := strings.Count(contents(dir), "\n"); lines != 5 {
		t.Errorf("%d lines are left", lines)
	}
}

// logged returns a line as a server would write it for version 1 of the model m.
func logged(t testing.TB) string {
	dir, order := t.TempDir(), fixture.Order("m", 1000)
	log := fixture.Must(Open(Options{Dir: dir}))
	answer, features, err := fixture.Must(engine.Load(fixture.Models()[0].File)).Filter(order, time.Now(), nil)
	fixture.Check(err)
	answer.Model, answer.Version = "m", 1
	fixture.Check(log.Decision(time.Now(), order, answer, features))
	fixture.Check(log.Close())
	return contents(dir)
}

func TestReplayReportsEachDifference(t *testing.T) {
	good := logged(t)
	edit := func(from, to string) string { return strings.Replace(good, from, to, 1) }
	text := good + edit(`"approved":true`, `"approved":false`) + edit(`"version":1`, `"version":2`) +
		edit(`"version":1`, `"version":9`) + edit(`"features":[`, `"features":[1,`) + "junk\n" + good[:50]
	want := []string{2: "approved was false", "meta_probability was", "not found", "features", "invalid character"}
	tally := fixture.Must(Replay(t.Context(), fixture.NewStore(t, "m").Store, strings.NewReader(text), func(d Difference) {
		if !strings.Contains(d.What, want[d.Line]) {
			t.Error(d)
		}
	}))
	if tally != (Tally{Same: 1, Different: 5, Skipped: 1}) {
		t.Error(tally)
	}
}

func FuzzReplay(f *testing.F) {
	st := fixture.NewStore(f, "m")
	f.Add(logged(f))
	f.Fuzz(func(t *testing.T, text string) {
		tally, err := Replay(t.Context(), st.Store, strings.NewReader(text+"\n"), func(Difference) {})
		if err == nil && tally.Same+tally.Different+tally.Skipped != strings.Count(text, "\n")+1 {
			t.Error(tally)
		}
	})
}
