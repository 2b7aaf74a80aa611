package decisions

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/internal/fixture"
)

func TestLinesReachTheFolderWhateverBecameOfTheFile(t *testing.T) {
	for name, harm := range map[string]func(file string) error{
		"truncated": func(file string) error { return os.Truncate(file, 0) },
		"removed":   func(file string) error { return os.RemoveAll(filepath.Dir(file)) },
		"replaced":  func(file string) error { return errors.Join(os.Remove(file), os.WriteFile(file, nil, 0o600)) },
	} {
		dir := t.TempDir()
		log := fixture.Must(Open(Options{Dir: dir}))
		fixture.Check(log.Outcome(time.Now(), &pb.ReportOutcomeRequest{OrderId: "before"}))
		fixture.Check(harm(log.file.Name()))
		if err := log.Sync(); (err == nil) != (name == "truncated") {
			t.Error(name, err)
		}
		fixture.Check(log.Outcome(time.Now(), &pb.ReportOutcomeRequest{OrderId: "after"}))
		fixture.Check(log.Close())
		if text := contents(dir); !strings.HasPrefix(text, "{") || strings.Count(text, "\n") != 1 || !strings.Contains(text, "after") {
			t.Errorf("%s: %q", name, text)
		}
	}
}

func TestNoLineWaitsForADiskThatHasHung(t *testing.T) {
	log := fixture.Must(Open(Options{Dir: t.TempDir()}))
	defer log.Close()
	log.mu.Lock() // as a write would that never returns
	synced := make(chan error)
	go func() { synced <- log.Sync() }()
	fixture.Eventually(t, "Sync began", func() bool { return log.due.Load() != nil })
	log.due.Store(new(time.Now().Add(-patience)))
	if err := log.Outcome(time.Now(), nil); !errors.Is(err, errHung) || log.Err() == nil {
		t.Error(err)
	}
	log.mu.Unlock()
	fixture.Check(errors.Join(<-synced, log.Outcome(time.Now(), nil)))
}

func TestReplayRefusesANewerFormat(t *testing.T) {
	text := strings.Replace(logged(t), `{"format":1,`, `{"format":2,`, 1)
	_, err := Replay(t.Context(), fixture.NewStore(t, "m").Store, strings.NewReader(text), func(d Difference) { t.Error(d) })
	if err == nil || !strings.Contains(err.Error(), "line 1 has format 2") {
		t.Error(err)
	}
}
