// Package store keeps the versions of named models, with their aliases and halts, in a folder or a bucket that many
// processes share with no lock or database. It knows bytes and names, not what a model is.
//
// Read through [Store.Snapshot], keep it fresh with [Store.Sync], and write with [Store.Commit]. A store holds
//
//	files/DIGEST-ID    the bytes of one version, named by their SHA-256 and the write that made them
//	log/GROUP/NUMBER   the entries, numbered from 1 with no gap, in groups of a thousand
//	checkpoints/NUMBER the state after that entry, which only saves time on opening
//
// No object ever changes. Creating the next entry, if it is absent, is the only commit point: the loser of a race
// reads the winning entry and decides again.
//
// Bucket URLs need a driver. Import the package store/drivers for S3, Google and Azure.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Errors of this package wrap one of these, unless they come straight from the disk or the network.
var (
	// ErrNotFound means that there is no such store, model, version or alias.
	ErrNotFound = errors.New("not found")
	// ErrInvalid means that a name or other argument is not allowed in any state.
	ErrInvalid = errors.New("invalid")
	// ErrConflict means that the present state does not allow a change.
	ErrConflict = errors.New("conflict")
	// ErrDamaged means that something stored is missing or is not what was written.
	ErrDamaged = errors.New("the store is damaged")
	// ErrNewerFormat means that a later release wrote to the store.
	ErrNewerFormat = errors.New("the store needs a newer release")
	// ErrUncertain means that a write failed in such a way that it may yet take effect, whole and at most once.
	ErrUncertain = errors.New("the write may or may not have landed")
)

// auditEvery is the longest that Sync takes "no next entry" at its word. A gap in the log looks the same, and so, to
// some drivers, do a deleted bucket and revoked access.
const auditEvery = 10 * time.Second

// Options configure a Store. The zero value opens one that exists.
type Options struct {
	// Create makes the folder if it is not there. A bucket is never made.
	Create bool
	// Warn is told of faults that lose nothing, such as a damaged checkpoint. It may be called concurrently.
	Warn func(error)
}

// A Store is safe for concurrent use. It holds no lock, so no call waits behind another that has stalled.
type Store struct {
	objects  objects
	warn     func(error)
	snapshot atomic.Pointer[Snapshot]
	synced   atomic.Pointer[time.Time]
	audited  atomic.Pointer[time.Time] // nil until an audit passes, and again after one fails
	written  atomic.Uint64             // an entry that this Store wrote, and so knows to be durable
	chores   sync.WaitGroup            // checkpoints being written
}

// Open reads the store at location: the path of a folder, or a URL for [OpenBucket].
func Open(ctx context.Context, location string, opts Options) (*Store, error) {
	objects, err := openObjects(ctx, location, opts.Create)
	if err != nil {
		return nil, err
	}
	return open(ctx, objects, opts)
}

func open(ctx context.Context, objects objects, opts Options) (*Store, error) {
	s := &Store{objects: objects, warn: opts.Warn}
	if s.warn == nil {
		s.warn = func(error) {}
	}
	start, err := s.restore(ctx)
	if err == nil {
		s.snapshot.Store(start)
		err = s.Sync(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, objects.close())
	}
	return s, nil
}

// Close waits for any checkpoint being written and releases the store. Call it after every Commit has returned.
func (s *Store) Close() error {
	s.chores.Wait()
	return s.objects.close()
}

// Snapshot returns the state as of the last entry that this Store read or wrote. It does no I/O.
func (s *Store) Snapshot() *Snapshot { return s.snapshot.Load() }

// Synced returns when the last successful Sync began. Snapshot holds everything committed before then.
func (s *Store) Synced() time.Time { return *s.synced.Load() }

// Sync reads the entries that others have written. With none it costs one read, and every ten seconds a listing of
// the end of the log. After an error, Snapshot still returns the last good state.
func (s *Store) Sync(ctx context.Context) error {
	began := time.Now()
	if last := s.audited.Load(); last == nil || began.Sub(*last) >= auditEvery {
		if err := s.audit(ctx); err != nil {
			return err
		}
	}
	for {
		snap := s.Snapshot()
		e, err := readEntry(ctx, s.objects, snap.seq+1)
		if errors.Is(err, fs.ErrNotExist) {
			s.synced.Store(&began)
			return nil
		}
		if err != nil {
			return err
		}
		if snap, err = snap.after(e); err != nil {
			return err
		}
		s.publish(snap)
	}
}

// audit lists the end of the log and reads up to it, which finds a gap, or a log that is no longer the one read.
func (s *Store) audit(ctx context.Context) (err error) {
	began, snap := time.Now(), s.Snapshot()
	defer func() {
		if err != nil {
			s.audited.Store(nil)
		}
	}()
	last, err := lastEntry(ctx, s.objects)
	if err != nil {
		return err
	}
	if snap.seq > 0 {
		e, err := requireEntry(ctx, s.objects, snap.seq)
		if err != nil {
			return err
		}
		if e.sum != snap.sum {
			return damaged(entryKey(snap.seq), "has been replaced")
		}
	}
	for e, err := range readEntries(ctx, s.objects, snap.seq+1, last) {
		if err != nil {
			return err
		}
		if snap, err = snap.after(e); err != nil {
			return err
		}
		s.publish(snap)
	}
	s.audited.Store(&began)
	return nil
}

// publish makes snap the current snapshot, unless another goroutine has got further.
func (s *Store) publish(snap *Snapshot) {
	for {
		current := s.Snapshot()
		if current.seq >= snap.seq || s.snapshot.CompareAndSwap(current, snap) {
			return
		}
	}
}

// Read returns the bytes of a version, checked against its digest.
func (s *Store) Read(ctx context.Context, v *Version) ([]byte, error) {
	data, err := s.objects.read(ctx, fileKey(v.File))
	if errors.Is(err, fs.ErrNotExist) {
		// That is no damage if the version has been deleted since the caller's snapshot.
		if err := s.Sync(ctx); err != nil {
			return nil, fmt.Errorf("%s was not found, and the log cannot say why: %w", fileKey(v.File), err)
		}
		if _, err := s.Snapshot().Model(v.Model).Version(v.Number); err != nil {
			return nil, err
		}
		err = missing(fileKey(v.File))
	} else if err == nil && digest(data) != v.Digest {
		err = damaged(fileKey(v.File), "does not match its digest")
	}
	if err != nil {
		return nil, fmt.Errorf("version %d of model %q: %w", v.Number, v.Model, err)
	}
	return data, nil
}

// A Record is what one commit did to one model.
type Record struct {
	Seq    uint64 // the number of the log entry
	Time   time.Time
	Actor  string
	Events []Event // in the order of their effect
}

// History returns up to limit records of a model, newest first, at one read each. Pass 0 as from for the first page,
// and the returned next for the page after it; next is 0 at the end.
func (s *Store) History(ctx context.Context, model string, from uint64, limit int) (page []Record, next uint64, err error) {
	m := s.Snapshot().Model(model)
	if err := m.Check(); err != nil {
		return nil, 0, err
	}
	badPage := fmt.Errorf("%w page: entry %d is not in the history of model %q", ErrInvalid, from, model)
	if from > m.state.Changed {
		return nil, 0, badPage
	}
	for next = cmp.Or(from, m.state.Changed); next != 0 && len(page) < limit; {
		e, err := requireEntry(ctx, s.objects, next)
		if err != nil {
			return nil, 0, err
		}
		events := slices.DeleteFunc(e.Events, func(ev Event) bool { return ev.Model != model })
		if len(events) == 0 {
			return nil, 0, badPage
		}
		page = append(page, Record{Seq: e.Seq, Time: e.Time, Actor: e.Actor, Events: events})
		next = e.Prior[model]
	}
	return page, next, nil
}

func damaged(key string, problem string) error {
	return fmt.Errorf("%w: %s %s", ErrDamaged, key, problem)
}

func missing(key string) error { return damaged(key, "is missing") }
