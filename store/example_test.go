package store_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/metagate/metagate/store"
)

func Example() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "store")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)
	s, err := store.Open(ctx, folder, store.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer s.Close()

	// Add a version and, unless a person has pinned the live one, make it live in the same entry.
	snap, err := s.Commit(ctx, "nightly", func(snap *store.Snapshot) ([]store.Change, error) {
		m := snap.Model("eurusd")
		changes := []store.Change{store.Add("eurusd", []byte("weights"), store.Details{})}
		if live, _ := m.Alias(store.Production); !live.Pinned {
			changes = append(changes, store.Move("eurusd", store.Production, m.Next()))
		}
		return changes, nil
	})
	if err != nil {
		log.Fatal(err)
	}

	version, err := snap.Model("eurusd").Resolve(store.Production)
	if err != nil {
		log.Fatal(err)
	}
	data, err := s.Read(ctx, version)
	fmt.Println(version.Number, string(data), err)
	// Output: 1 weights <nil>
}
