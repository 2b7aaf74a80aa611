package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	mathrand "math/rand/v2"
	"time"
)

const (
	writeAttempts = 4
	firstPause    = time.Millisecond
	longestPause  = 200 * time.Millisecond
	tidyTimeout   = 10 * time.Second
)

var errLostRace = errors.New("another writer made the entry first")

// Commit makes the changes that decide returns, all or none, and records them under the name of actor. It returns
// the snapshot just after them, by which time they are durable.
//
// The function decide is given the newest state. It is called again whenever another writer gets in first, so it must
// not have lasting effects of its own. If it returns an error, so does Commit; if it returns no changes, nothing is
// written. After any error but ErrUncertain, no change has been or will be made.
func (s *Store) Commit(ctx context.Context, actor string, decide func(*Snapshot) ([]Change, error)) (*Snapshot, error) {
	if err := checkText("actor", actor); err != nil {
		return nil, err
	}
	// A writer that took a gap for the end of the log would write into it.
	if err := s.audit(ctx); err != nil {
		return nil, err
	}
	c := commit{store: s, id: rand.Text(), actor: actor, spare: map[string]bool{}}
	defer c.tidy(ctx)
	for losses := 0; ; losses++ {
		snap, err := c.attempt(ctx, decide)
		if !errors.Is(err, errLostRace) {
			return snap, err
		}
		if err := pause(ctx, losses); err != nil {
			return nil, err
		}
		if err := s.Sync(ctx); err != nil {
			return nil, err
		}
	}
}

// Apply commits changes that do not depend on the state.
func (s *Store) Apply(ctx context.Context, actor string, changes ...Change) (*Snapshot, error) {
	return s.Commit(ctx, actor, func(*Snapshot) ([]Change, error) { return changes, nil })
}

// A commit is one call of Commit, over all its attempts.
//
// Its id is part of the name of each file that it writes. So no two versions share a file, even if their bytes are
// the same, and removing the file of a deleted version cannot race with an Add.
type commit struct {
	store *Store
	id    string
	actor string
	spare map[string]bool // the keys of files to which no version refers
}

// A plan is an entry that is yet to be written.
type plan struct {
	entry
	files map[string][]byte // to write first, by key
	freed []string          // the keys of the files of the versions that it deletes
}

func (c *commit) attempt(ctx context.Context, decide func(*Snapshot) ([]Change, error)) (*Snapshot, error) {
	s := c.store
	snap := s.Snapshot()
	changes, err := decide(snap)
	if err != nil {
		return nil, err
	}
	p, err := c.plan(snap, changes)
	if err != nil {
		return nil, err
	}
	// The decision rests on an entry whose writer may have died before making it durable.
	if snap.seq > s.written.Load() {
		if err := s.objects.flush(entryKey(snap.seq)); err != nil {
			return nil, err
		}
	}
	if len(p.Events) == 0 {
		return snap, nil
	}
	data, err := p.encode()
	if err != nil {
		return nil, err
	}
	// The next state comes from the bytes, as it will for every reader.
	e, err := decodeEntry(p.Seq, data)
	if err != nil {
		return nil, err
	}
	next, err := snap.after(e)
	if err != nil {
		return nil, err
	}
	if err := c.upload(ctx, p.files); err != nil {
		return nil, err
	}
	err = createOnce(ctx, s.objects, entryKey(e.Seq), data)
	if err == nil || errors.Is(err, ErrUncertain) {
		for key := range p.files {
			delete(c.spare, key)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, key := range p.freed {
		c.spare[key] = true
	}
	s.written.Store(next.seq)
	s.publish(next)
	if next.dueCheckpoint() {
		s.chores.Go(func() {
			if err := s.checkpoint(context.WithoutCancel(ctx), next); err != nil {
				s.warn(fmt.Errorf("saving a checkpoint: %w", err))
			}
		})
	}
	return next, nil
}

// plan turns changes into the entry that follows snap, trying each on a scratch copy.
func (c *commit) plan(snap *Snapshot, changes []Change) (*plan, error) {
	p := &plan{files: map[string][]byte{}, entry: entry{
		Seq: snap.seq + 1, Previous: snap.sum, ID: c.id, Time: time.Now().UTC(), Actor: c.actor, Prior: map[string]uint64{},
	}}
	scratch := *snap
	for _, change := range changes {
		m := scratch.Model(change.model)
		events, err := change.events(m)
		if err != nil {
			return nil, err
		}
		for _, ev := range events {
			ev.Model = m.name
			if ev.Kind == Added {
				ev.Added.File = fmt.Sprintf("%s-%s-%d", ev.Added.Digest, c.id, len(p.files))
				p.files[fileKey(ev.Added.File)] = change.data
			}
			if err := scratch.apply(&p.entry, ev); errors.Is(err, errNoEffect) {
				continue
			} else if err != nil {
				return nil, err
			}
			if i, ok := m.state.findVersion(ev.Version); ok && ev.Kind == Deleted {
				p.freed = append(p.freed, fileKey(m.state.Versions[i].File))
			}
			p.Events = append(p.Events, ev)
			p.Prior[m.name] = snap.Model(m.name).state.Changed
		}
	}
	return p, nil
}

// upload writes those of the files that no earlier attempt wrote.
func (c *commit) upload(ctx context.Context, files map[string][]byte) error {
	for key, data := range files {
		if c.spare[key] {
			continue
		}
		c.spare[key] = true
		if err := createOnce(ctx, c.store.objects, key, data); err != nil {
			// Whatever became of the file, the commit has not happened.
			return certain(err)
		}
	}
	return nil
}

// tidy removes the spare files, even if the caller has given up.
func (c *commit) tidy(ctx context.Context) {
	for key := range c.spare {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
		err := c.store.objects.remove(ctx, key)
		cancel()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			c.store.warn(fmt.Errorf("unused files are left behind: %w", err))
			return
		}
	}
}

// createOnce creates an object whose bytes no other writer would make, or returns errLostRace. A write can land and
// still report an error, even that the key is taken (a driver's own retry does that), so the bytes decide who won.
func createOnce(ctx context.Context, objects objects, key string, data []byte) error {
	var doubt error
	for attempt := range writeAttempts {
		err := objects.create(ctx, key, data)
		if err == nil {
			return nil
		}
		if errors.Is(err, fs.ErrExist) {
			var found []byte
			if found, err = objects.read(ctx, key); err == nil {
				if !bytes.Equal(found, data) {
					return errLostRace
				}
				if err = objects.flush(key); err == nil {
					return nil
				}
			}
			err = uncertainError{err}
		}
		if errors.Is(err, ErrUncertain) {
			doubt = err
		} else if doubt == nil {
			return err
		}
		if pause(ctx, 2*attempt) != nil {
			break
		}
	}
	return doubt
}

// pause waits for a random time, whose limit doubles with each round.
func pause(ctx context.Context, round int) error {
	select {
	case <-time.After(mathrand.N(min(firstPause<<min(round, 16), longestPause))):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
