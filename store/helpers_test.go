package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func openAt(t testing.TB, location string) *Store {
	t.Helper()
	s := must(Open(t.Context(), location, Options{Create: true, Warn: func(err error) { t.Error(err) }}))
	t.Cleanup(func() { check(s.Close()) })
	return s
}

func apply(t testing.TB, s *Store, changes ...Change) *Snapshot {
	t.Helper()
	snap, err := s.Apply(t.Context(), "test", changes...)
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

// add adds versions to the model "m", each holding the given text.
func add(t testing.TB, s *Store, contents ...string) {
	t.Helper()
	for _, content := range contents {
		apply(t, s, Add("m", []byte(content), Details{}))
	}
}

// release does what a trainer does: once for each id, it adds a version that holds the id and makes it live.
func release(ctx context.Context, s *Store, id string) error {
	_, err := s.Commit(ctx, "test", func(snap *Snapshot) ([]Change, error) {
		m := snap.Model("m")
		if _, done := m.Request(id); done {
			return nil, nil
		}
		return []Change{Add("m", []byte(id), Details{RequestID: id}), Move("m", Production, m.Next())}, nil
	})
	return err
}

// describe gives the model "m" as its versions, its aliases (a star is a pin) and its halts: "1 2 shadow=1* !AAPL".
func describe(snap *Snapshot) string {
	m := snap.Model("m")
	var words []string
	for _, v := range m.Versions() {
		words = append(words, fmt.Sprint(v.Number))
	}
	for _, a := range m.Aliases() {
		words = append(words, fmt.Sprint(a.Name, "=", a.Version, map[bool]string{true: "*"}[a.Pinned]))
	}
	for _, h := range m.Halts() {
		words = append(words, "!"+h.Symbol)
	}
	return strings.Join(words, " ")
}

// wantSound fails unless Verify finds no fault.
func wantSound(t *testing.T, objects objects) *Report {
	t.Helper()
	report := must(verify(t.Context(), objects))
	if len(report.Faults) > 0 {
		t.Fatal(errors.Join(report.Faults...))
	}
	return report
}

// overwrite does what a store never does.
func overwrite(t *testing.T, objects objects, key string, data []byte) {
	check(objects.remove(t.Context(), key))
	check(objects.create(t.Context(), key, data))
}

// hooked lets a test come between a Store and its objects.
type hooked struct {
	objects
	onCreate func(key string, create func() error) error
	onRead   func(key string) // and on listing
}

func (h hooked) create(ctx context.Context, key string, data []byte) error {
	create := func() error { return h.objects.create(ctx, key, data) }
	if h.onCreate == nil {
		return create()
	}
	return h.onCreate(key, create)
}

func (h hooked) read(ctx context.Context, key string) ([]byte, error) {
	if h.onRead != nil {
		h.onRead(key)
	}
	return h.objects.read(ctx, key)
}

func (h hooked) list(ctx context.Context, dir string) ([]string, error) {
	if h.onRead != nil {
		h.onRead(dir)
	}
	return h.objects.list(ctx, dir)
}

// inMemory returns an empty store on a simulated disk.
func inMemory(t testing.TB) *Store { return must(newMemDisk().open(t.Context())) }

// reopen returns another Store on the same objects, as another process would have.
func reopen(t testing.TB, objects objects) *Store { return must(open(t.Context(), objects, Options{})) }
