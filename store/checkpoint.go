package store

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"slices"
	"time"
)

const (
	checkpointEvery   = 256 // entries, at least
	versionsPerEntry  = 128 // the most of a checkpoint's cost that one commit bears, on average
	checkpointsKept   = 2
	checkpointTimeout = 5 * time.Minute
)

// A checkpoint is a gob stream of this header and then each modelState.
type checkpointHeader struct {
	Seq    uint64
	Sum    string
	Models int
}

// dueCheckpoint reports whether the writer of the snapshot's last entry should save it. The interval grows with the
// store, so that the work per commit does not.
func (s *Snapshot) dueCheckpoint() bool {
	return s.seq%max(checkpointEvery, uint64(1)<<bits.Len(uint(s.versions/versionsPerEntry))) == 0
}

func (s *Snapshot) encode() ([]byte, error) {
	var body bytes.Buffer
	encoder, states := gob.NewEncoder(&body), s.states()
	err := encoder.Encode(checkpointHeader{s.seq, s.sum, len(states)})
	for _, state := range states {
		err = errors.Join(err, encoder.Encode(state))
	}
	return seal(body.Bytes()), err
}

func decodeCheckpoint(seq uint64, data []byte) (*Snapshot, error) {
	key := checkpointKey(seq)
	body, _, err := unseal(key, data)
	if err != nil {
		return nil, err
	}
	decoder := gob.NewDecoder(bytes.NewReader(body))
	var header checkpointHeader
	if err := decoder.Decode(&header); err != nil || header.Seq != seq {
		return nil, damaged(key, "has a wrong header")
	}
	snap := &Snapshot{seq: seq, sum: header.Sum}
	for range header.Models {
		state := new(modelState)
		if err := decoder.Decode(state); err != nil {
			return nil, damaged(key, "cannot be decoded: "+err.Error())
		}
		if slices.ContainsFunc(state.Versions, func(v *Version) bool { return !validFile(v.File) }) {
			return nil, damaged(key, "names an impossible file")
		}
		if err := (Model{state.Name, state}).link(); err != nil {
			return nil, damaged(key, "has an alias of no version")
		}
		snap.put(state)
	}
	return snap, nil
}

func readCheckpoint(ctx context.Context, objects objects, seq uint64) (*Snapshot, error) {
	data, err := objects.read(ctx, checkpointKey(seq))
	if err != nil {
		return nil, err
	}
	return decodeCheckpoint(seq, data)
}

// restore returns the newest sound checkpoint, or else the empty state before the first entry.
func (s *Store) restore(ctx context.Context) (*Snapshot, error) {
	seqs, err := listNumbers(ctx, s.objects, checkpointsDir)
	if err != nil {
		return nil, err
	}
	for _, seq := range slices.Backward(seqs) {
		e, err := readEntry(ctx, s.objects, seq)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, beyondLog(seq)
		} else if err != nil {
			return nil, err
		}
		snap, err := readCheckpoint(ctx, s.objects, seq)
		if err == nil && snap.sum != e.sum {
			err = damaged(checkpointKey(seq), "does not match the log")
		}
		if err == nil {
			return snap, nil
		}
		s.warn(fmt.Errorf("reading the log in place of a checkpoint: %w", err))
	}
	return &Snapshot{}, nil
}

// beyondLog is the error for a checkpoint whose entry is missing. It shows that commits, perhaps halts, are lost.
func beyondLog(seq uint64) error {
	return damaged(entryKey(seq), fmt.Sprintf("is missing, though %s was made from it; restore the log or, to go on "+
		"without the changes that it lacks, remove %s/", checkpointKey(seq), checkpointsDir))
}

// checkpoint saves snap and removes the checkpoints that it makes needless.
func (s *Store) checkpoint(ctx context.Context, snap *Snapshot) error {
	ctx, cancel := context.WithTimeout(ctx, checkpointTimeout)
	defer cancel()
	data, err := snap.encode()
	if err != nil {
		return err
	}
	if err := createOnce(ctx, s.objects, checkpointKey(snap.seq), data); err != nil {
		return err
	}
	seqs, err := listNumbers(ctx, s.objects, checkpointsDir)
	if err != nil {
		return err
	}
	for _, seq := range seqs[:max(0, len(seqs)-checkpointsKept)] {
		if err := s.objects.remove(ctx, checkpointKey(seq)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
