package store

import (
	"errors"
	"os"
	"testing"
)

// The targets seal their input, or it would never get past the checksum.

func sampleBody(key string) []byte {
	body, _, err := unseal(key, must(os.ReadFile("testdata/format1/"+key)))
	return must(body, err)
}

func FuzzEntry(f *testing.F) {
	f.Add(sampleBody(entryKey(2)))
	first := must(decodeEntry(1, seal(sampleBody(entryKey(1)))))
	start := must(new(Snapshot).after(first))
	f.Fuzz(func(t *testing.T, body []byte) {
		e, err := decodeEntry(2, seal(body))
		var snap *Snapshot
		if err == nil {
			snap, err = start.after(e)
		}
		if err != nil {
			wantError(t, err, ErrDamaged)
			return
		}
		for _, m := range snap.Models() {
			for _, alias := range m.Aliases() {
				must(m.Resolve(alias.Name))
			}
		}
	})
}

func FuzzCheckpoint(f *testing.F) {
	f.Add(sampleBody(checkpointKey(2)))
	f.Fuzz(func(t *testing.T, body []byte) {
		snap, err := decodeCheckpoint(2, seal(body))
		if err != nil {
			wantError(t, err, ErrDamaged)
			return
		}
		// Whatever is accepted can be used.
		for _, m := range snap.Models() {
			m.Halted("X")
			must(m.Resolve(Latest))
			changes := []Change{Add(m.name, nil, Details{}), Rollback(m.name, Production), Retain(m.name, 1)}
			_, err := new(commit).plan(snap, changes)
			if err != nil && !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrConflict) {
				wantError(t, err, ErrInvalid)
			}
		}
	})
}
