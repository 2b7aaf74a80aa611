package store

import (
	"errors"
	"strings"
	"testing"
)

func TestChanges(t *testing.T) {
	move := func(version uint64) Change { return Move("m", Production, version) }
	back, addOne := Rollback("m", Production), Add("m", nil, Details{})
	for _, test := range []struct {
		name    string
		changes []Change // made one by one on four versions
		want    string
		wantErr error // of the last
	}{
		{"a move does not pin", []Change{move(2)}, "1 2 3 4 production=2", nil},
		{"a move keeps a pin", []Change{Promote("m", Production, 1), move(2)}, "1 2 3 4 production=2*", nil},
		{"unpin", []Change{Promote("m", Shadow, 1), Unpin("m", Shadow)}, "1 2 3 4 shadow=1", nil},
		{"rollbacks go ever further back", []Change{move(1), move(2), move(3), back, back}, "1 2 3 4 production=1*", nil},
		{"a rollback skips what is deleted", []Change{move(1), move(2), move(3), Delete("m", 2), back}, "1 3 4 production=1*", nil},
		{"a rollback never returns to what it left", []Change{move(1), move(2), back, move(3), back, back}, "1 2 3 4 production=1*", ErrConflict},
		{"a rollback needs an alias", []Change{back}, "1 2 3 4", ErrNotFound},
		{"an alias needs a version", []Change{move(5)}, "1 2 3 4", ErrNotFound},
		{"there is no version 0", []Change{move(0)}, "1 2 3 4", ErrNotFound},
		{"latest is reserved", []Change{Promote("m", Latest, 1)}, "1 2 3 4", ErrInvalid},
		{"an alias cannot look like a number", []Change{Promote("m", "2", 1)}, "1 2 3 4", ErrInvalid},
		{"an aliased version stays", []Change{move(2), Delete("m", 2)}, "1 2 3 4 production=2", ErrConflict},
		{"removing the alias frees it", []Change{move(2), RemoveAlias("m", Production), Delete("m", 2)}, "1 3 4", nil},
		{"a version is deleted once", []Change{Delete("m", 2), Delete("m", 2)}, "1 3 4", ErrNotFound},
		{"numbers are not reused", []Change{Delete("m", 4), addOne}, "1 2 3 5", nil},
		{"retention spares aliases", []Change{Move("m", Shadow, 1), Retain("m", 2)}, "1 3 4 shadow=1", nil},
		{"retention leaves a way back", []Change{Move("m", Shadow, 1), Move("m", Shadow, 2), Move("m", Shadow, 4), Retain("m", 1)}, "2 4 shadow=4", nil},
		{"retention of more than there are", []Change{Retain("m", 9)}, "1 2 3 4", nil},
		{"retention keeps something", []Change{Retain("m", 0)}, "1 2 3 4", ErrInvalid},
		{"resume some symbols", []Change{HaltTrading("m", "", "B", "A", "B"), ResumeTrading("m", "", "A")}, "1 2 3 4 !B", nil},
		{"resume the whole", []Change{HaltTrading("m", "", "A"), HaltTrading("m", ""), ResumeTrading("m", "")}, "1 2 3 4 !A", nil},
		{"resume all", []Change{HaltTrading("m", "", "A"), HaltTrading("m", ""), ResumeAll("m", "")}, "1 2 3 4", nil},
		{"a symbol cannot leave a whole halt", []Change{HaltTrading("m", ""), ResumeTrading("m", "", "A")}, "1 2 3 4 !", ErrConflict},
		{"a misspelt halt is refused", []Change{HaltTrading("n", "")}, "1 2 3 4", ErrNotFound},
		{"an empty symbol is refused", []Change{HaltTrading("m", "", "")}, "1 2 3 4", ErrInvalid},
		{"text that JSON would alter is refused", []Change{HaltTrading("m", "", "\xff")}, "1 2 3 4", ErrInvalid},
		{"a large summary is refused", []Change{Add("m", nil, Details{Summary: make([]byte, maxSummary+1)})}, "1 2 3 4", ErrInvalid},
		{"a request adds one version", []Change{Add("m", nil, Details{RequestID: "r"}), Add("m", nil, Details{RequestID: "r"})}, "1 2 3 4 5", ErrConflict},
	} {
		t.Run(test.name, func(t *testing.T) {
			s, last := inMemory(t), len(test.changes)-1
			add(t, s, "one", "two", "three", "four")
			for _, change := range test.changes[:last] {
				apply(t, s, change)
			}
			before := s.Snapshot()
			bytesBefore := string(must(before.encode()))
			_, err := s.Apply(t.Context(), "test", test.changes[last])
			wantError(t, err, test.wantErr)
			wantEqual(t, "state", describe(s.Snapshot()), test.want)
			wantEqual(t, "state from the log", describe(reopen(t, s.objects).Snapshot()), test.want)
			wantEqual(t, "the old snapshot is unchanged", string(must(before.encode())) == bytesBefore, true)
			wantEqual(t, "unused files", len(wantSound(t, s.objects).Unused), 0)
		})
	}
}

func TestBadModelNamesAreRefused(t *testing.T) {
	s := inMemory(t)
	for _, name := range []string{"", "../x", "..", "a/b", `a\b`, "-x", "a b", "a\n", "a\x00", "é", strings.Repeat("x", maxName+1)} {
		_, err := s.Apply(t.Context(), "test", Add(name, nil, Details{}))
		wantError(t, err, ErrInvalid)
		_, err = s.Snapshot().Model(name).Resolve(Latest)
		wantError(t, err, ErrInvalid)
	}
	apply(t, s, Add("EUR-usd_1.h", nil, Details{}), Add(strings.Repeat("x", maxName), nil, Details{}))
}

func TestCommitIsAllOrNothing(t *testing.T) {
	s := inMemory(t)
	_, err := s.Apply(t.Context(), "test", Add("m", nil, Details{}), Move("m", Production, 2))
	wantError(t, err, ErrNotFound)
	refusal := errors.New("no edge")
	_, err = s.Commit(t.Context(), "test", func(*Snapshot) ([]Change, error) { return []Change{Add("m", nil, Details{})}, refusal })
	wantError(t, err, refusal)
	report := wantSound(t, s.objects)
	wantEqual(t, "objects written", report.Entries+len(report.Unused), 0)
}

func TestChangesThatAlterNothingLeaveNoEntry(t *testing.T) {
	s := inMemory(t)
	check(release(t.Context(), s, "r"))
	snap := apply(t, s, Move("m", Production, 1), Unpin("m", Production), Retain("m", 1), ResumeAll("m", ""))
	wantEqual(t, "entries", snap.Seq(), 1)
}

func TestTriesSurviveDeletes(t *testing.T) {
	s := inMemory(t)
	for _, try := range []string{"b", "a", "b", ""} {
		apply(t, s, Add("m", nil, Details{Try: try}))
	}
	snap := apply(t, s, Retain("m", 1), Delete("m", 4), Add("other", nil, Details{Try: "c"}))
	m := snap.Model("m")
	wantEqual(t, "tries", m.Tries(), 2)
	wantEqual(t, "next version", m.Next(), 5)
	wantEqual(t, "models with a version", len(snap.Models()), 1)
}

func TestResolve(t *testing.T) {
	s := inMemory(t)
	add(t, s, "one", "two", "three", "four")
	snap := apply(t, s, Move("m", Production, 2), Delete("m", 4))
	for ref, want := range map[string]uint64{Production: 2, Latest: 3, "1": 1} {
		wantEqual(t, ref, must(snap.Model("m").Resolve(ref)).Number, want)
	}
	for _, ref := range []string{Shadow, "4", "0", "-1", ""} {
		_, err := snap.Model("m").Resolve(ref)
		wantError(t, err, ErrNotFound)
	}
	wantError(t, snap.Model("other").Check(), ErrNotFound)
}

func TestHalted(t *testing.T) {
	s := inMemory(t)
	add(t, s, "one")
	m := apply(t, s, HaltTrading("m", "earnings", "B", "D")).Model("m")
	for symbol, want := range map[string]bool{"": false, "A": false, "B": true, "C": false, "D": true} {
		wantEqual(t, symbol, m.Halted(symbol) != nil, want)
	}
	wantEqual(t, "the halt", m.Halted("B").Reason+" by "+m.Halted("B").Actor, "earnings by test")
	m = apply(t, s, HaltTrading("m", "outage")).Model("m")
	wantEqual(t, "the whole halt", m.Halted("A").Reason, "outage")
}

func TestLookupDoesNotAllocate(t *testing.T) {
	s := inMemory(t)
	check(release(t.Context(), s, "r"))
	apply(t, s, HaltTrading("m", "", "X"))
	wantEqual(t, "may trade", lookUp(s, "m"), true)
	wantEqual(t, "allocations", testing.AllocsPerRun(100, func() { lookUp(s, "m") }), 0)
}

// lookUp does what a server does for each order.
func lookUp(s *Store, model string) bool {
	m := s.Snapshot().Model(model)
	_, err := m.Resolve(Production)
	return err == nil && m.Halted("AAPL") == nil
}
