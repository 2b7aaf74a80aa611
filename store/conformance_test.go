package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"sync"
	"testing"
)

func TestFolderConforms(t *testing.T) {
	conform(t, func(t *testing.T) string { return t.TempDir() })
}

// conform runs the tests that every kind of store must pass, each at a new and empty location.
func conform(t *testing.T, newLocation func(*testing.T) string) {
	for name, test := range map[string]func(*testing.T, string){
		"an object is created once":                  createIfAbsent,
		"another process sees the same state":        sameStateElsewhere,
		"racing writers each land once":              racingWriters,
		"the loser of a race decides again":          loserDecidesAgain,
		"a delete spares an add of the same bytes":   deleteRacesAdd,
		"an ambiguous write is applied once":         ambiguousWrite,
		"a stalled write holds up nothing else":      stalledWrite,
		"a gap is neither skipped nor filled":        gapInLog,
		"a damaged entry is not skipped or replaced": damagedEntry,
		"a damaged checkpoint falls back to the log": damagedCheckpoint,
		"verify reports each fault":                  verifyReportsEachFault,
	} {
		t.Run(name, func(t *testing.T) { test(t, newLocation(t)) })
	}
}

func createIfAbsent(t *testing.T, location string) {
	ctx, objects := t.Context(), openAt(t, location).objects
	_, err := objects.read(ctx, "a/b/c")
	wantError(t, err, fs.ErrNotExist)
	wantEqual(t, "names at first", len(must(objects.list(ctx, "a"))), 0)
	check(objects.create(ctx, "a/b/c", []byte("first")))
	wantError(t, objects.create(ctx, "a/b/c", []byte("second")), fs.ErrExist)
	wantEqual(t, "content", string(must(objects.read(ctx, "a/b/c"))), "first")
	wantEqual(t, "names", fmt.Sprint(must(objects.list(ctx, "a")), must(objects.list(ctx, "a/b"))), "[b] [c]")
	check(objects.remove(ctx, "a/b/c"))
	_, err = objects.read(ctx, "a/b/c")
	wantError(t, err, fs.ErrNotExist)
}

func sameStateElsewhere(t *testing.T, location string) {
	writer, watcher := openAt(t, location), openAt(t, location)
	details := Details{RequestID: "r", Fingerprint: "f", Try: "s", Summary: []byte{0, 255}}
	add(t, writer, "")
	want := apply(t, writer, Add("m", []byte("weights"), details), Promote("m", Production, 2), HaltTrading("m", "news", "X"))
	wantEqual(t, "before a sync", describe(watcher.Snapshot()), "")
	check(watcher.Sync(t.Context()))
	for _, s := range []*Store{watcher, openAt(t, location)} {
		v := must(s.Snapshot().Model("m").Resolve(Production))
		if !reflect.DeepEqual(s.Snapshot(), want) || !reflect.DeepEqual(v.Details, details) || v.Created.IsZero() {
			t.Fatalf("got %q with %+v", describe(s.Snapshot()), v)
		}
		wantEqual(t, "content", string(must(s.Read(t.Context(), v))), "weights")
		wantEqual(t, "size", v.Size, 7)
	}
}

func racingWriters(t *testing.T, location string) {
	const requests = 8
	stores := []*Store{openAt(t, location), openAt(t, location)}
	var writers sync.WaitGroup
	for i := range 2 * requests { // Each request is sent to both stores.
		writers.Go(func() { check(release(t.Context(), stores[i%2], fmt.Sprint(i/2))) })
	}
	writers.Wait()
	s := openAt(t, location)
	wantEqual(t, "state", describe(s.Snapshot()), "1 2 3 4 5 6 7 8 production=8")
	wantEqual(t, "unused files", len(wantSound(t, s.objects).Unused), 0)
}

func loserDecidesAgain(t *testing.T, location string) {
	trainer, person := openAt(t, location), openAt(t, location)
	check(release(t.Context(), trainer, "first"))
	decisions := 0
	snap := must(trainer.Commit(t.Context(), "trainer", func(snap *Snapshot) ([]Change, error) {
		if decisions++; decisions == 1 {
			apply(t, person, Promote("m", Production, 1))
		}
		m, changes := snap.Model("m"), []Change{Add("m", []byte("second"), Details{})}
		if live, _ := m.Alias(Production); !live.Pinned {
			changes = append(changes, Move("m", Production, m.Next()))
		}
		return changes, nil
	}))
	wantEqual(t, "decisions", decisions, 2)
	wantEqual(t, "state", describe(snap), "1 2 production=1*")
}

func deleteRacesAdd(t *testing.T, location string) {
	deleter := openAt(t, location)
	add(t, deleter, "same")
	old := must(deleter.Snapshot().Model("m").Version(1))
	var once sync.Once
	adder := reopen(t, hooked{objects: deleter.objects, onCreate: func(key string, create func() error) error {
		if strings.HasPrefix(key, logDir) { // The file is written, and its entry not yet.
			once.Do(func() { apply(t, deleter, Delete("m", 1)) })
		}
		return create()
	}})
	add(t, adder, "same")
	wantEqual(t, "content", string(must(adder.Read(t.Context(), must(adder.Snapshot().Model("m").Version(2))))), "same")
	wantEqual(t, "files", len(must(adder.objects.list(t.Context(), filesDir))), 1)
	_, err := deleter.Read(t.Context(), old)
	wantError(t, err, ErrNotFound)
}

func ambiguousWrite(t *testing.T, location string) {
	objects := openAt(t, location).objects
	for _, lie := range []error{uncertainError{errors.New("the answer was lost")}, fs.ErrExist} {
		add(t, reopen(t, hooked{objects: objects, onCreate: func(_ string, create func() error) error {
			if err := create(); err != nil {
				return err
			}
			return lie
		}}), "weights")
	}
	wantEqual(t, "state", describe(reopen(t, objects).Snapshot()), "1 2")
	wantSound(t, objects)
}

func stalledWrite(t *testing.T, location string) {
	other := openAt(t, location)
	add(t, other, "one")
	stalled, resume := make(chan struct{}), make(chan struct{})
	stall := sync.OnceFunc(func() { close(stalled); <-resume })
	s := reopen(t, hooked{objects: other.objects, onCreate: func(key string, create func() error) error {
		if strings.HasPrefix(key, filesDir) {
			stall()
		}
		return create()
	}})
	var writer sync.WaitGroup
	writer.Go(func() { check(release(t.Context(), s, "slow")) })
	<-stalled
	apply(t, other, HaltTrading("m", "", "X"))
	check(s.Sync(t.Context()))
	wantEqual(t, "after a sync", describe(s.Snapshot()), "1 !X")
	wantEqual(t, "after a halt", describe(apply(t, s, HaltTrading("m", "", "Y"))), "1 !X !Y")
	close(resume)
	writer.Wait()
	wantEqual(t, "at the end", describe(s.Snapshot()), "1 2 production=2 !X !Y")
}

// wantRefused checks that nobody gets past a bad entry 2, and that a process that has read entry 1 keeps its state.
func wantRefused(t *testing.T, location string, behind *Store, want error) {
	t.Helper()
	_, err := Open(t.Context(), location, Options{})
	wantError(t, err, want)
	wantError(t, release(t.Context(), behind, "late"), want)
	wantError(t, behind.Sync(t.Context()), want)
	wantEqual(t, "state", describe(behind.Snapshot()), "1")
}

func gapInLog(t *testing.T, location string) {
	behind := openAt(t, location)
	add(t, behind, "one")
	add(t, openAt(t, location), "two", "three", "four")
	check(behind.objects.remove(t.Context(), entryKey(2)))
	check(behind.objects.remove(t.Context(), entryKey(3)))
	wantRefused(t, location, behind, ErrDamaged)
	_, err := behind.objects.read(t.Context(), entryKey(2))
	wantError(t, err, fs.ErrNotExist)
}

func damagedEntry(t *testing.T, location string) {
	behind := openAt(t, location)
	add(t, behind, "one")
	check(behind.objects.create(t.Context(), entryKey(2), []byte("rubbish")))
	wantRefused(t, location, behind, ErrDamaged)
	wantEqual(t, "the entry", string(must(behind.objects.read(t.Context(), entryKey(2)))), "rubbish")
}

func damagedCheckpoint(t *testing.T, location string) {
	s := openAt(t, location)
	add(t, s, "one", "two")
	check(s.checkpoint(t.Context(), s.Snapshot()))
	add(t, s, "three")
	overwrite(t, s.objects, checkpointKey(2), []byte("rubbish"))
	var warning error
	reopened := must(Open(t.Context(), location, Options{Warn: func(err error) { warning = err }}))
	defer reopened.Close()
	wantError(t, warning, ErrDamaged)
	wantEqual(t, "state", describe(reopened.Snapshot()), "1 2 3")
}

func verifyReportsEachFault(t *testing.T, location string) {
	ctx, s := t.Context(), openAt(t, location)
	add(t, s, "one", "two", "three", "four", "five")
	check(s.checkpoint(ctx, s.Snapshot()))
	check(s.objects.create(ctx, fileKey("stray"), nil))
	want := &Report{Entries: 5, Checkpoints: 1, Files: 5, Unused: []string{"files/stray"}}
	if got := must(Verify(ctx, location)); !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}

	versions := s.Snapshot().Model("m").Versions()
	removed := []string{entryKey(2), fileKey(versions[0].File)}
	changed := []string{entryKey(4), fileKey(versions[4].File), checkpointKey(5)}
	for _, key := range removed {
		check(s.objects.remove(ctx, key))
	}
	for _, key := range changed {
		overwrite(t, s.objects, key, []byte("rubbish"))
	}
	faults := must(Verify(ctx, location)).Faults
	wantEqual(t, "faults", len(faults), 5)
	for _, key := range append(removed, changed...) {
		if all := errors.Join(faults...).Error(); !strings.Contains(all, key) {
			t.Errorf("%s is not named in:\n%s", key, all)
		}
	}

	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	_, err := Verify(cancelled, location)
	wantError(t, err, context.Canceled)
}
