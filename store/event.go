package store

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Kind says what an Event did. The values are part of the log format.
type Kind string

// The kinds of Event, each from the Change of like name.
const (
	Added        Kind = "added"
	Deleted      Kind = "deleted"
	Moved        Kind = "moved"
	Promoted     Kind = "promoted"
	RolledBack   Kind = "rolled_back"
	Unpinned     Kind = "unpinned"
	AliasRemoved Kind = "alias_removed"
	Halted       Kind = "halted"
	Resumed      Kind = "resumed"
)

// An Event is one fact in the log. Fields that its Kind has no use for are zero.
type Event struct {
	Kind    Kind     `json:"kind"`
	Model   string   `json:"model"`
	Version uint64   `json:"version,omitempty"`
	Alias   string   `json:"alias,omitempty"`
	Symbols []string `json:"symbols,omitempty"` // none means the whole model
	Reason  string   `json:"reason,omitempty"`
	Added   *Version `json:"added,omitempty"` // without its model, number and time, which the log holds once
}

// Limits, in bytes.
const (
	maxName    = 128
	maxText    = 1024
	maxSummary = 1 << 20
)

var (
	modelPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	aliasPattern = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)

	errNoEffect = errors.New("the event changes nothing")
)

// CheckName returns ErrInvalid unless name is 1 to 128 ASCII letters, digits, dots, hyphens and underscores, starting
// with a letter or digit.
func CheckName(name string) error {
	if len(name) > maxName || !modelPattern.MatchString(name) {
		return fmt.Errorf("%w model name %.*q: use 1 to %[2]d letters, digits, '.', '-' and '_', starting with a letter or digit",
			ErrInvalid, maxName, name)
	}
	return nil
}

func checkAlias(name string) error {
	if name == Latest {
		return fmt.Errorf("%w alias %q: it always names the newest version", ErrInvalid, name)
	}
	if len(name) > maxName || !aliasPattern.MatchString(name) {
		return fmt.Errorf("%w alias %.*q: use 1 to %[2]d lower-case letters, digits, '-' and '_', starting with a letter",
			ErrInvalid, maxName, name)
	}
	return nil
}

func checkText(what, text string) error {
	if len(text) > maxText || !utf8.ValidString(text) {
		return fmt.Errorf("%w %s: it must be UTF-8 of at most %d bytes", ErrInvalid, what, maxText)
	}
	return nil
}

// validFile reports whether a file's name is sure to stay within its folder.
func validFile(name string) bool {
	return name != "" && !strings.ContainsAny(name, `./\:`)
}

func (v *Version) check() error {
	if v == nil || !validFile(v.File) {
		return fmt.Errorf("%w version: it names no file", ErrInvalid)
	}
	if len(v.Summary) > maxSummary {
		return fmt.Errorf("%w summary: it has %d bytes, and the limit is %d", ErrInvalid, len(v.Summary), maxSummary)
	}
	return cmp.Or(checkText("request id", v.RequestID), checkText("fingerprint", v.Fingerprint), checkText("try", v.Try))
}

// after returns the snapshot that follows s by a stored entry.
func (s *Snapshot) after(e *entry) (*Snapshot, error) {
	if e.Previous != s.sum {
		return nil, damaged(entryKey(e.Seq), "does not follow from the entry before it")
	}
	next := *s
	next.seq, next.sum = e.Seq, e.sum
	for _, ev := range e.Events {
		if err := next.apply(e, ev); err != nil {
			return nil, damaged(entryKey(e.Seq), "cannot be applied: "+err.Error())
		}
	}
	return &next, nil
}

// apply adds an event of entry e to a snapshot that is still being built. Writers and readers both come through here,
// so it holds every rule.
func (s *Snapshot) apply(e *entry, ev Event) error {
	m := s.Model(ev.Model)
	if err := m.Check(); err != nil && (ev.Kind != Added || !errors.Is(err, ErrNotFound)) {
		return err
	}
	state := *m.state
	state.Name, state.Changed = m.name, e.Seq
	m.state = &state
	var err error
	switch ev.Kind {
	case Added:
		err = m.add(e, ev)
	case Deleted:
		err = m.delete(ev.Version)
	case Moved, Promoted, RolledBack, Unpinned, AliasRemoved:
		err = m.changeAlias(ev)
	case Halted, Resumed:
		err = m.changeHalts(e, ev)
	default:
		err = fmt.Errorf("%w kind of event %q", ErrInvalid, ev.Kind)
	}
	if err == nil {
		s.put(&state)
	}
	return err
}

func (m Model) add(e *entry, ev Event) error {
	if err := ev.Added.check(); err != nil {
		return err
	}
	if ev.Version != m.Next() {
		return fmt.Errorf("%w: the next version of model %q is %d, not %d", ErrConflict, m.name, m.Next(), ev.Version)
	}
	if first, ok := m.Request(ev.Added.RequestID); ok {
		return fmt.Errorf("%w: request %q already made version %d of model %q", ErrConflict, first.RequestID, first.Number, m.name)
	}
	v := *ev.Added
	v.Model, v.Number, v.Created = m.name, ev.Version, e.Time
	m.state.Last = v.Number
	m.state.Versions = append(slices.Clip(m.state.Versions), &v)
	if i, known := slices.BinarySearch(m.state.Tries, v.Try); !known && v.Try != "" {
		m.state.Tries = slices.Insert(slices.Clip(m.state.Tries), i, v.Try)
	}
	return nil
}

func (m Model) delete(number uint64) error {
	v, err := m.Version(number)
	if err != nil {
		return err
	}
	if names := m.AliasesOf(number); len(names) > 0 {
		return fmt.Errorf("%w: version %d of model %q has the alias %q", ErrConflict, number, m.name, names[0])
	}
	m.state.Versions = without(m.state.Versions, v)
	m.state.Aliases = slices.Clone(m.state.Aliases)
	for i, alias := range m.state.Aliases {
		m.state.Aliases[i].Earlier = without(alias.Earlier, number)
	}
	return nil
}

func (m Model) changeAlias(ev Event) error {
	if err := checkAlias(ev.Alias); err != nil {
		return err
	}
	old, exists := m.Alias(ev.Alias)
	if !exists && ev.Kind != Moved && ev.Kind != Promoted {
		return m.noAlias(ev.Alias)
	}
	m.state.Aliases = slices.DeleteFunc(slices.Clone(m.state.Aliases), func(a Alias) bool { return a.Name == ev.Alias })
	alias := Alias{Name: ev.Alias, Version: ev.Version, Pinned: old.Pinned || ev.Kind != Moved, Earlier: without(old.Earlier, ev.Version)}
	switch ev.Kind {
	case AliasRemoved:
		return nil
	case Unpinned:
		alias = old
		alias.Pinned = false
	case RolledBack:
		if !slices.Contains(old.Earlier, ev.Version) {
			return fmt.Errorf("%w: alias %q of model %q has no earlier version to roll back to", ErrConflict, ev.Alias, m.name)
		}
	default:
		if exists && old.Version != ev.Version {
			alias.Earlier = append(alias.Earlier, old.Version)
		}
	}
	if exists && alias.Version == old.Version && alias.Pinned == old.Pinned {
		return errNoEffect
	}
	m.state.Aliases = append(m.state.Aliases, alias)
	slices.SortFunc(m.state.Aliases, func(a, b Alias) int { return cmp.Compare(a.Name, b.Name) })
	return m.link()
}

func (m Model) changeHalts(e *entry, ev Event) error {
	if err := checkText("reason", ev.Reason); err != nil {
		return err
	}
	named := map[string]bool{}
	for _, symbol := range ev.Symbols {
		if symbol == "" {
			return fmt.Errorf("%w symbol: it is empty", ErrInvalid)
		}
		if err := checkText("symbol", symbol); err != nil {
			return err
		}
		named[symbol] = true
	}
	whole := len(named) == 0
	if whole {
		named[""] = true
	}
	halts := slices.DeleteFunc(slices.Clone(m.state.Halts), func(h Halt) bool { return named[h.Symbol] })
	switch {
	case ev.Kind == Halted:
		for symbol := range named {
			halts = append(halts, Halt{symbol, ev.Reason, e.Actor, e.Time})
		}
		slices.SortFunc(halts, func(a, b Halt) int { return cmp.Compare(a.Symbol, b.Symbol) })
	case !whole && m.Halted("") != nil:
		return fmt.Errorf("%w: model %q is halted as a whole, so resume it as a whole first", ErrConflict, m.name)
	case len(halts) == len(m.state.Halts):
		return errNoEffect
	default:
		m.state.Resumes++
	}
	m.state.Halts = halts
	return nil
}

// without returns a copy of s that lacks x.
func without[T comparable](s []T, x T) []T {
	return slices.DeleteFunc(slices.Clone(s), func(y T) bool { return y == x })
}
