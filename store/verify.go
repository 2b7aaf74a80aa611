package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
)

// maxLogFaults ends the check of a log in which a stray name, such as 999999999999, has opened an endless gap.
const maxLogFaults = 10 * groupSize

// A Report is the result of Verify.
type Report struct {
	Entries, Checkpoints, Files int // how many were checked
	// Faults has an error for each object that is missing, damaged or unreadable.
	Faults []error
	// Unused has the keys of files that no version refers to: writes in progress, or left by a crash. They are no
	// fault, and can be removed while nothing is writing.
	Unused []string
}

// Verify checks every entry, checkpoint and file of the store at location, even one that Open refuses. It writes
// nothing, and others may write meanwhile. The error is for a check that could not be made.
func Verify(ctx context.Context, location string) (*Report, error) {
	objects, err := openObjects(ctx, location, false)
	if err != nil {
		return nil, err
	}
	report, err := verify(ctx, objects)
	return report, errors.Join(err, objects.close())
}

func verify(ctx context.Context, objects objects) (*Report, error) {
	// Files and checkpoints are listed before the log, so that it reaches all that they had seen.
	files, err := objects.list(ctx, filesDir)
	if err != nil {
		return nil, err
	}
	temps, err := objects.list(ctx, tempDir)
	if err != nil {
		return nil, err
	}
	checkpoints, err := listNumbers(ctx, objects, checkpointsDir)
	if err != nil {
		return nil, err
	}
	last, err := lastEntry(ctx, objects)
	if err != nil {
		return nil, err
	}
	v := verifier{objects: objects, live: map[versionID]*Version{}}
	snap := v.checkLog(ctx, last, checkpoints)
	if newest := slices.Max(append(checkpoints, 0)); newest > last {
		v.note(beyondLog(newest))
		snap = nil
	}
	v.checkFiles(ctx, snap)
	if snap != nil { // With a broken log, nobody can say that a file is unused.
		used := map[string]bool{}
		for _, version := range v.live {
			used[version.File] = true
		}
		for _, name := range files {
			if !used[name] {
				v.Unused = append(v.Unused, fileKey(name))
			}
		}
	}
	for _, name := range temps {
		v.Unused = append(v.Unused, tempDir+"/"+name)
	}
	slices.Sort(v.Unused)
	return &v.Report, ctx.Err()
}

type verifier struct {
	Report
	objects objects
	live    map[versionID]*Version // by the entries that could be read
}

type versionID struct {
	model  string
	number uint64
}

func (v *verifier) note(err error) {
	if err != nil {
		v.Faults = append(v.Faults, err)
	}
}

// checkLog returns the state after the last entry, or nil if a fault makes it unknown.
func (v *verifier) checkLog(ctx context.Context, last uint64, checkpoints []uint64) *Snapshot {
	snap := &Snapshot{}
	for e, err := range readEntries(ctx, v.objects, 1, last) {
		if ctx.Err() != nil || len(v.Faults) >= maxLogFaults {
			return nil
		}
		v.Entries++
		if err != nil {
			snap = nil
		} else {
			v.track(e)
		}
		if snap != nil {
			snap, err = snap.after(e)
		}
		v.note(err)
		if seq := uint64(v.Entries); slices.Contains(checkpoints, seq) {
			v.note(v.checkCheckpoint(ctx, seq, snap))
		}
	}
	return snap
}

// track follows which versions exist, in a way that outlasts a damaged entry.
func (v *verifier) track(e *entry) {
	for _, ev := range e.Events {
		if id := (versionID{ev.Model, ev.Version}); ev.Kind == Deleted {
			delete(v.live, id)
		} else if ev.Kind == Added && ev.Added.check() == nil {
			v.live[id] = ev.Added
			ev.Added.Model, ev.Added.Number = ev.Model, ev.Version
		}
	}
}

// checkCheckpoint compares a checkpoint with the state that the log gives, if that is known.
func (v *verifier) checkCheckpoint(ctx context.Context, seq uint64, want *Snapshot) error {
	got, err := readCheckpoint(ctx, v.objects, seq)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // A newer one has just replaced it.
	}
	v.Checkpoints++
	if err != nil || want == nil {
		return err
	}
	gotBytes, gotErr := got.encode()
	wantBytes, wantErr := want.encode()
	if !bytes.Equal(gotBytes, wantBytes) {
		return damaged(checkpointKey(seq), "does not match the log")
	}
	return errors.Join(gotErr, wantErr)
}

func (v *verifier) checkFiles(ctx context.Context, snap *Snapshot) {
	// Read follows the log from snap to see whether a missing file's version has just been deleted.
	s := &Store{objects: v.objects}
	s.snapshot.Store(cmp.Or(snap, &Snapshot{}))
	byFile := func(a, b *Version) int { return cmp.Compare(a.File, b.File) }
	for _, version := range slices.SortedFunc(maps.Values(v.live), byFile) {
		if _, err := s.Read(ctx, version); !errors.Is(err, ErrNotFound) {
			v.Files++
			v.note(err)
		}
	}
}
