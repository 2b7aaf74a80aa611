package store

import (
	"fmt"
	"slices"
)

// A Change is one step of a commit. Each sees the effect of those before it, and one that would alter nothing leaves
// no record.
type Change struct {
	model  string
	data   []byte // the file of an Add
	events func(Model) ([]Event, error)
}

// Add stores data as version [Model.Next] of a model, which need not exist yet.
func Add(model string, data []byte, details Details) Change {
	return Change{model, data, func(m Model) ([]Event, error) {
		added := &Version{Digest: digest(data), Size: int64(len(data)), Details: details}
		return []Event{{Kind: Added, Version: m.Next(), Added: added}}, nil
	}}
}

// Move points an alias at a version and leaves its pin as it is. It is for programs, which look at the pin first.
func Move(model, alias string, version uint64) Change {
	return change(model, Event{Kind: Moved, Alias: alias, Version: version})
}

// Promote points an alias at a version and pins it. It is for people.
func Promote(model, alias string, version uint64) Change {
	return change(model, Event{Kind: Promoted, Alias: alias, Version: version})
}

// Rollback returns an alias to the last version that it named before and that still exists, and pins it. Each
// further rollback goes further back.
func Rollback(model, alias string) Change {
	return Change{model: model, events: func(m Model) ([]Event, error) {
		ev := Event{Kind: RolledBack, Alias: alias}
		if a, _ := m.Alias(alias); len(a.Earlier) > 0 {
			ev.Version = a.Earlier[len(a.Earlier)-1]
		}
		return []Event{ev}, nil
	}}
}

// Unpin clears the pin of an alias.
func Unpin(model, alias string) Change { return change(model, Event{Kind: Unpinned, Alias: alias}) }

// RemoveAlias removes an alias, with its pin and what it could roll back to.
func RemoveAlias(model, alias string) Change {
	return change(model, Event{Kind: AliasRemoved, Alias: alias})
}

// Delete removes a version and its file. It is a conflict if an alias has been set to the version.
func Delete(model string, version uint64) Change {
	return change(model, Event{Kind: Deleted, Version: version})
}

// Retain deletes all but the newest keep versions of a model, sparing those that an alias names, or would
// name after one rollback.
func Retain(model string, keep int) Change {
	return Change{model: model, events: func(m Model) ([]Event, error) {
		if keep < 1 {
			return nil, fmt.Errorf("%w retention of %d versions: keep at least 1", ErrInvalid, keep)
		}
		var events []Event
		for _, v := range m.Versions()[:max(0, len(m.Versions())-keep)] {
			needs := func(a Alias) bool {
				return a.Version == v.Number || len(a.Earlier) > 0 && a.Earlier[len(a.Earlier)-1] == v.Number
			}
			if !slices.ContainsFunc(m.Aliases(), needs) {
				events = append(events, Event{Kind: Deleted, Version: v.Number})
			}
		}
		return events, m.Check()
	}}
}

// HaltTrading halts the given symbols of a model, or with none the whole model.
func HaltTrading(model, reason string, symbols ...string) Change {
	return change(model, Event{Kind: Halted, Reason: reason, Symbols: slices.Clone(symbols)})
}

// ResumeTrading lifts the halts of the given symbols or, with none, the halt of the whole model, which leaves those
// of its symbols in force. Resuming symbols of a model that is halted as a whole is a conflict.
func ResumeTrading(model, reason string, symbols ...string) Change {
	return change(model, Event{Kind: Resumed, Reason: reason, Symbols: slices.Clone(symbols)})
}

// ResumeAll lifts every halt of a model.
func ResumeAll(model, reason string) Change {
	return Change{model: model, events: func(m Model) ([]Event, error) {
		byName := Event{Kind: Resumed, Reason: reason}
		for _, halt := range m.Halts() {
			if halt.Symbol != "" {
				byName.Symbols = append(byName.Symbols, halt.Symbol)
			}
		}
		return []Event{{Kind: Resumed, Reason: reason}, byName}, nil
	}}
}

func change(model string, ev Event) Change {
	return Change{model: model, events: func(Model) ([]Event, error) { return []Event{ev}, nil }}
}
