package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
)

// A write is something to do to a store, with the state before and after as describe gives them.
type write struct {
	name          string
	disk          func(*testing.T) *memDisk
	changes       []Change
	before, after string
}

func emptyDisk(*testing.T) *memDisk { return newMemDisk() }

// stockedDisk returns a maker of disks that hold three versions, an alias and a halt, in so many entries.
func stockedDisk(entries uint64) func(*testing.T) *memDisk {
	return func(t *testing.T) *memDisk {
		d := newMemDisk()
		s := must(d.open(t.Context()))
		add(t, s, "one", "two", "three")
		snap := apply(t, s, Move("m", Production, 2), Promote("m", Production, 3))
		for snap.seq < entries {
			snap = apply(t, s, HaltTrading("m", "news", "X"))
			if entries-snap.seq < checkpointsKept { // Spare each of many openings a long replay.
				check(s.checkpoint(t.Context(), snap))
			}
		}
		check(s.Close())
		return d
	}
}

// failures are the ways in which a disk can go wrong at step k.
var failures = map[string]func(step, k int) fault{
	"one step fails":             func(step, k int) fault { return when(step == k, failBefore) },
	"one step lands and fails":   func(step, k int) fault { return when(step == k, failAfter) },
	"every step from then fails": func(step, k int) fault { return when(step >= k, failBefore) },
}

func when(condition bool, f fault) fault {
	if condition {
		return f
	}
	return noFault
}

func TestFailureAndPowerLossAtEveryStep(t *testing.T) {
	const stock = "1 2 3 production=3* !X"
	small := stockedDisk(6)
	addAndMove := func(number uint64) []Change {
		return []Change{Add("m", []byte("new"), Details{}), Move("m", Production, number)}
	}
	for _, w := range []write{
		{"first version", emptyDisk, addAndMove(1), "", "1 production=1"},
		{"add and move", small, addAndMove(4), stock, "1 2 3 4 production=4* !X"},
		{"promote", small, []Change{Promote("m", Shadow, 1)}, stock, "1 2 3 production=3* shadow=1* !X"},
		{"rollback", small, []Change{Rollback("m", Production)}, stock, "1 2 3 production=2* !X"},
		{"unpin", small, []Change{Unpin("m", Production)}, stock, "1 2 3 production=3 !X"},
		{"remove alias", small, []Change{RemoveAlias("m", Production)}, stock, "1 2 3 !X"},
		{"delete", small, []Change{Delete("m", 2)}, stock, "1 3 production=3* !X"},
		{"retain", small, []Change{RemoveAlias("m", Production), Retain("m", 1)}, stock, "3 !X"},
		{"halt", small, []Change{HaltTrading("m", "", "Y", "Z")}, stock, stock + " !Y !Z"},
		{"resume", small, []Change{ResumeAll("m", "")}, stock, "1 2 3 production=3*"},
	} {
		t.Run(w.name, func(t *testing.T) { synctest.Test(t, w.failEachStep) })
	}
}

func TestFailureAndPowerLossAtTheLogsMilestones(t *testing.T) {
	const stock = "1 2 3 production=3* !X"
	for name, entry := range map[string]uint64{"checkpoint replaced": checkpointEvery, "new group": groupSize} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, write{name, stockedDisk(entry - 1), []Change{Delete("m", 1)}, stock, stock[2:]}.failEachStep)
		})
	}
}

func (w write) failEachStep(t *testing.T) {
	start := w.disk(t)
	for name, failure := range failures {
		for k, reached := 1, true; reached; k++ {
			d := start.afterPowerLoss(false)
			err := w.run(t.Context(), d, func(step int) fault { return failure(step, k) })
			reached, d.fault = d.steps >= k, nil
			allowed := []string{w.before}
			if err == nil {
				allowed = []string{w.after}
			} else if errors.Is(err, ErrUncertain) {
				allowed = append(allowed, w.after)
			} else if !reached || !errors.Is(err, errDisk) {
				t.Fatalf("%s at %d: %v", name, k, err)
			}
			what := fmt.Sprintf("%s at %d, with the result %v", name, k, err)
			wantState(t, what, d.afterPowerLoss(false), allowed...)
			wantState(t, what, d.afterPowerLoss(true), allowed...)

			// If the power stays on, what the next process is told is there must outlast a later power loss.
			seen := describe(apply(t, wantState(t, what, d, allowed...)))
			wantState(t, what+" and a successor", d.afterPowerLoss(false), seen)
		}
	}
}

// run opens the store and makes the write. Faults begin once a store that exists is open, since that only reads.
func (w write) run(ctx context.Context, d *memDisk, fault func(int) fault) error {
	if w.before == "" {
		d.fault = fault
	}
	s, err := d.open(ctx)
	if err != nil {
		return err
	}
	if d.fault == nil {
		d.steps, d.fault = 0, fault
	}
	_, err = s.Apply(ctx, "test", w.changes...)
	return errors.Join(err, s.Close())
}

// wantState opens a disk, which must hold one of the allowed states, with every file and no damaged checkpoint.
func wantState(t *testing.T, what string, d *memDisk, allowed ...string) *Store {
	t.Helper()
	warn := func(err error) { t.Errorf("%s: %v", what, err) }
	s, err := open(t.Context(), must(openFolder(d, "/desk/store", true)), Options{Warn: warn})
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	if got := describe(s.Snapshot()); !slices.Contains(allowed, got) {
		t.Fatalf("%s: the state is %q, want one of %q", what, got, allowed)
	}
	for _, v := range s.Snapshot().Model("m").Versions() {
		if _, err := s.Read(t.Context(), v); err != nil {
			t.Fatalf("%s: %v", what, err)
		}
	}
	return s
}

// countedDisk counts the folders that are synced, which is most of what a commit waits for.
type countedDisk struct {
	*memDisk
	syncs int
}

func (d *countedDisk) syncDir(name string) error {
	d.syncs++
	return d.memDisk.syncDir(name)
}

func TestAWriterThatGoesOnSyncsOneFolderForEachDurableCommit(t *testing.T) {
	d := &countedDisk{memDisk: newMemDisk()}
	s := must(open(t.Context(), must(openFolder(d, "/desk/store", true)), Options{}))
	add(t, s, "one", "two")
	for _, number := range []uint64{1, 2} {
		d.syncs = 0
		state := describe(apply(t, s, Promote("m", Production, number)))
		wantEqual(t, "syncs", d.syncs, 1)
		wantState(t, "a power loss", d.afterPowerLoss(false), state)
	}
}
