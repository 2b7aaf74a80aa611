package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
)

// counting reopens a store, and counts its reads and listings.
func counting(t *testing.T, s *Store) (*Store, *atomic.Int64) {
	var reads atomic.Int64
	return reopen(t, hooked{objects: s.objects, onRead: func(string) { reads.Add(1) }}), &reads
}

func TestOpeningToReadCreatesNothing(t *testing.T) {
	parent := t.TempDir()
	_, err := Open(t.Context(), filepath.Join(parent, "absent"), Options{})
	wantError(t, err, ErrNotFound)
	_, err = Verify(t.Context(), filepath.Join(parent, "absent"))
	wantError(t, err, ErrNotFound)
	check(must(Open(t.Context(), parent, Options{})).Close())
	wantEqual(t, "files made", len(must(os.ReadDir(parent))), 0)
}

func TestFolderIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no mode bits")
	}
	root := filepath.Join(t.TempDir(), "desk")
	add(t, openAt(t, filepath.Join(root, "store")), "one")
	check(filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		wantEqual(t, "others' access to "+path, info.Mode().Perm()&0o077, 0)
		return err
	}))
}

func TestBadLocationsAreRefused(t *testing.T) {
	for _, location := range []string{"", "file:///tmp/store", "other://bucket", "s3://", "s3://user:secret@bucket", "s3://user:secret@%"} {
		_, err := Open(t.Context(), location, Options{})
		wantError(t, err, ErrInvalid)
		wantEqual(t, "the secret is shown", strings.Contains(err.Error(), "secret"), false)
	}
}

// A careless bucket accepts every write, whatever its conditions.
type careless struct{ driver.Bucket }

func (careless) NewTypedWriter(context.Context, string, string, *driver.WriterOptions) (driver.Writer, error) {
	return os.OpenFile(os.DevNull, os.O_WRONLY, 0)
}

func (careless) Close() error { return nil }

func TestBucketThatOverwritesIsRefused(t *testing.T) {
	b := &bucket{blobs: blob.NewBucket(careless{})}
	defer b.close()
	if err := b.create(t.Context(), entryKey(1), nil); err == nil || !strings.Contains(err.Error(), "ignores create-if-absent") {
		t.Fatalf("got %v", err)
	}
}

func TestWatchingCostsOneRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := inMemory(t)
		add(t, s, "one", "two")
		watcher, reads := counting(t, s)
		reads.Store(0)
		time.Sleep(time.Second)
		check(watcher.Sync(t.Context()))
		wantEqual(t, "reads", reads.Load(), 1)
		wantEqual(t, "time since the sync", time.Since(watcher.Synced()), 0)
	})
}

func TestWatcherNoticesALogThatIsNotWhatItRead(t *testing.T) {
	for name, harm := range map[string]func(*testing.T, *Store){
		"a gap ahead": func(t *testing.T, s *Store) {
			add(t, s, "two", "three")
			check(s.objects.remove(t.Context(), entryKey(2)))
		},
		"emptied": func(t *testing.T, s *Store) { check(s.objects.remove(t.Context(), entryKey(1))) },
		"replaced": func(t *testing.T, s *Store) {
			check(s.objects.remove(t.Context(), entryKey(1)))
			add(t, reopen(t, s.objects), "another")
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := inMemory(t)
				add(t, s, "one")
				watcher := reopen(t, s.objects)
				harm(t, s)
				time.Sleep(auditEvery)
				wantError(t, watcher.Sync(t.Context()), ErrDamaged)
				wantError(t, watcher.Sync(t.Context()), ErrDamaged)
				wantEqual(t, "time since the last good sync", time.Since(watcher.Synced()), auditEvery)
			})
		})
	}
}

func TestOpeningStartsFromACheckpoint(t *testing.T) {
	s := inMemory(t)
	for i := range uint64(3*checkpointEvery + 2) {
		model := fmt.Sprint("m", i%7)
		apply(t, s, Add(model, nil, Details{Try: fmt.Sprint(i % 3)}), Promote(model, Production, i/7+1),
			Retain(model, 3), HaltTrading(model, "news", "X"))
	}
	check(s.Close())
	reopened, reads := counting(t, s)
	if reads.Load() > 10 || !reflect.DeepEqual(reopened.Snapshot(), s.Snapshot()) {
		t.Fatalf("opening took %d reads, or gave another state", reads.Load())
	}
	wantEqual(t, "checkpoints", wantSound(t, s.objects).Checkpoints, checkpointsKept)
}

func TestCheckpointsGrowRarerAsTheStoreGrows(t *testing.T) {
	for versions, want := range map[int]uint64{0: 256, 30_000: 256, 200_000: 2048} {
		snap := Snapshot{seq: 1, versions: versions}
		for !snap.dueCheckpoint() {
			snap.seq++
		}
		wantEqual(t, fmt.Sprint("interval with ", versions), snap.seq, want)
	}
}

func TestVerifyComparesCheckpointsWithTheLog(t *testing.T) {
	s := inMemory(t)
	add(t, s, "one")
	check(s.checkpoint(t.Context(), &Snapshot{seq: 1, sum: s.Snapshot().sum}))
	wantError(t, errors.Join(must(verify(t.Context(), s.objects)).Faults...), ErrDamaged)
}

func TestHistoryReadsOnlyItsModelsEntries(t *testing.T) {
	s := inMemory(t)
	for _, changes := range [][]Change{
		{Add("m", nil, Details{}), Add("other", nil, Details{}), Move("m", Production, 1)},
		{Add("other", nil, Details{})},
		{HaltTrading("m", "news")},
		{Add("other", nil, Details{})},
		{ResumeTrading("m", "calm")},
	} {
		apply(t, s, changes...)
	}
	s, reads := counting(t, s)
	reads.Store(0)
	first, next, err := s.History(t.Context(), "m", 0, 2)
	check(err)
	rest, end, err := s.History(t.Context(), "m", next, 2)
	check(err)
	var got []string
	for _, record := range slices.Concat(first, rest) {
		for _, ev := range record.Events {
			got = append(got, fmt.Sprint(record.Seq, " ", record.Actor, " ", ev.Kind, " ", ev.Reason, ev.Alias))
		}
	}
	wantEqual(t, "history", strings.Join(got, "; "), "5 test resumed calm; 3 test halted news; 1 test added ; 1 test moved production")
	wantEqual(t, "first page, end and reads", fmt.Sprint(len(first), end, reads.Load()), "2 0 3")

	for _, from := range []uint64{2, 99} {
		_, _, err = s.History(t.Context(), "m", from, 1)
		wantError(t, err, ErrInvalid)
	}
	_, _, err = s.History(t.Context(), "absent", 0, 1)
	wantError(t, err, ErrNotFound)
}

// spoiled returns data with a byte added, cut short at each byte, and changed at each byte.
func spoiled(data []byte) [][]byte {
	all := [][]byte{append(slices.Clone(data), '\n')}
	for i := range data {
		changed := slices.Clone(data)
		changed[i] ^= 1 << (i % 8)
		all = append(all, data[:i], changed)
	}
	return all
}

func TestAnythingCutShortOrChangedIsRefused(t *testing.T) {
	ctx, s := t.Context(), inMemory(t)
	add(t, s, "the weights of a model")
	check(s.checkpoint(ctx, s.Snapshot()))
	v := must(s.Snapshot().Model("m").Version(1))
	for key, read := range map[string]func() error{
		fileKey(v.File):  func() error { _, err := s.Read(ctx, v); return err },
		entryKey(1):      func() error { _, err := readEntry(ctx, s.objects, 1); return err },
		checkpointKey(1): func() error { _, err := readCheckpoint(ctx, s.objects, 1); return err },
	} {
		check(read())
		for _, data := range spoiled(must(s.objects.read(ctx, key))) {
			overwrite(t, s.objects, key, data)
			wantError(t, read(), ErrDamaged)
		}
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	location := t.TempDir()
	behind := openAt(t, location)
	add(t, behind, "one")
	const rest = "metagate 2\nanything"
	check(behind.objects.create(t.Context(), entryKey(2), []byte(digest([]byte(rest))+"\n"+rest)))
	wantRefused(t, location, behind, ErrNewerFormat)
}

// The store in testdata holds every kind of event. It must open in every later release, so never write it again.
func TestFormat1StillOpens(t *testing.T) {
	s := must(Open(t.Context(), "testdata/format1", Options{Warn: func(err error) { t.Error(err) }}))
	defer s.Close()
	wantEqual(t, "state", describe(s.Snapshot()), "1 2 production=1 !AAPL")
	v := must(s.Snapshot().Model("m").Version(1))
	wantEqual(t, "details", fmt.Sprintf("%s", v.Details), "{request fingerprint try summary}")
	wantEqual(t, "checkpoints that agree with the log", wantSound(t, s.objects).Checkpoints, 1)
}

func TestACheckpointBeyondTheLogIsNamed(t *testing.T) {
	ctx, s := t.Context(), inMemory(t)
	add(t, s, "one", "two")
	check(s.checkpoint(ctx, s.Snapshot()))
	check(s.objects.remove(ctx, entryKey(2)))
	_, err := open(ctx, s.objects, Options{})
	wantError(t, err, ErrDamaged)
	wantEqual(t, err.Error(), strings.Contains(err.Error(), checkpointKey(2)), true)
	wantEqual(t, "faults", fmt.Sprint(must(verify(ctx, s.objects)).Faults), fmt.Sprint([]error{err}))
}
