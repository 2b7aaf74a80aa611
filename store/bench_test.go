package store

import (
	"fmt"
	"testing"
	"time"
)

// fleet returns a store in a folder whose checkpoint holds 10,000 models of 20 versions each, and their names.
func fleet(b *testing.B) (location string, names []string) {
	location = b.TempDir()
	s := openAt(b, location)
	add(b, s, "one")
	snap, e := *s.Snapshot(), &entry{Seq: 1, Time: time.Now().UTC()}
	for i := range 10_000 {
		name := fmt.Sprintf("equities-%05d", i)
		names = append(names, name)
		for number := uint64(1); number <= 20; number++ {
			sum := digest(fmt.Append(nil, name, number))
			v := &Version{File: sum + "-ID", Digest: sum, Details: Details{Try: digest(nil), Summary: make([]byte, 200)}}
			check(snap.apply(e, Event{Kind: Added, Model: name, Version: number, Added: v}))
			check(snap.apply(e, Event{Kind: Moved, Model: name, Version: number, Alias: Production}))
		}
	}
	check(s.checkpoint(b.Context(), &snap))
	return location, names
}

func BenchmarkFleet(b *testing.B) {
	location, names := fleet(b)
	s := openAt(b, location)
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			check(must(Open(b.Context(), location, Options{})).Close())
		}
	})
	for _, models := range []int{1, len(names)} {
		b.Run(fmt.Sprint("lookup among ", models), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				lookUp(s, names[i%models])
			}
		})
	}
	b.Run("commit", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			apply(b, s, Add(names[i%len(names)], []byte("weights"), Details{}))
		}
	})
}
