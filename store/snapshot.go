package store

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"time"
)

// Aliases with a meaning of their own. Latest is always the newest version, and cannot be set.
const (
	Latest     = "latest"
	Production = "production"
	Shadow     = "shadow"
)

// A Snapshot is the state of a store after one entry. It never changes, and callers must not change anything that
// they reach through it.
type Snapshot struct {
	seq      uint64
	sum      string // the checksum of entry seq
	versions int    // in all models
	// Models are spread over many small maps, so that the next snapshot shares all but one of them.
	shards [shardCount]map[string]*modelState
}

const shardCount = 256

var shardSeed = maphash.MakeSeed()

func shardOf(name string) uint64 { return maphash.String(shardSeed, name) % shardCount }

// modelState is all that is kept of a model. Its slices are shared between snapshots, so they are copied, never
// edited. The field names are part of the checkpoint format.
type modelState struct {
	Name     string
	Changed  uint64     // the last entry that touched the model
	Last     uint64     // the highest version number ever given
	Tries    []string   // sorted
	Versions []*Version // by number
	Aliases  []Alias    // by name
	Halts    []Halt     // by symbol
	Resumes  uint64     // the times that a halt was lifted
}

var unknownModel modelState

// A Version describes one immutable file of a model.
type Version struct {
	Model   string    `json:"-"`
	Number  uint64    `json:"-"`
	Created time.Time `json:"-"`
	File    string    `json:"file"`   // its name under files/
	Digest  string    `json:"digest"` // its SHA-256, in hex
	Size    int64     `json:"size"`
	Details
}

// Details are what the writer of a version says of it. The store reads no meaning into them.
type Details struct {
	// RequestID, if set, is unique among the versions that the model has. See [Model.Request].
	RequestID string `json:"request_id,omitempty"`
	// Fingerprint tells a retry of that request from another request with the same id.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Try is shared by the versions that test one idea. See [Model.Tries].
	Try string `json:"try,omitempty"`
	// Summary is what a listing needs without the file. It stays in memory, so keep it small: 1 MiB at most.
	Summary []byte `json:"summary,omitempty"`
}

// An Alias is a movable name for a version.
type Alias struct {
	Name    string
	Version uint64
	Pinned  bool     // by a promotion or a rollback
	Earlier []uint64 // the versions that remain to roll back to, the most recent last

	target *Version // spares Resolve a search
}

// A Halt stops a symbol of a model, or the whole model if Symbol is empty.
type Halt struct {
	Symbol string
	Reason string
	Actor  string
	Time   time.Time
}

// Seq returns the number of the last entry in the snapshot. It grows with every commit.
func (s *Snapshot) Seq() uint64 { return s.seq }

// Model returns the named model. One that is unknown is empty: see [Model.Check].
func (s *Snapshot) Model(name string) Model {
	if state, ok := s.shards[shardOf(name)][name]; ok {
		return Model{name, state}
	}
	return Model{name, &unknownModel}
}

// Models returns the models that have a version, by name.
func (s *Snapshot) Models() []Model {
	var models []Model
	for _, state := range s.states() {
		if len(state.Versions) > 0 {
			models = append(models, Model{state.Name, state})
		}
	}
	return models
}

// states returns every model that ever had a version, by name.
func (s *Snapshot) states() []*modelState {
	var states []*modelState
	for _, shard := range &s.shards {
		states = slices.AppendSeq(states, maps.Values(shard))
	}
	slices.SortFunc(states, func(a, b *modelState) int { return cmp.Compare(a.Name, b.Name) })
	return states
}

// put replaces a model in a snapshot that is still being built.
func (s *Snapshot) put(state *modelState) {
	s.versions += len(state.Versions) - len(s.Model(state.Name).Versions())
	i := shardOf(state.Name)
	shard := maps.Clone(s.shards[i])
	if shard == nil {
		shard = map[string]*modelState{}
	}
	shard[state.Name] = state
	s.shards[i] = shard
}

// A Model is one name's part of a Snapshot.
type Model struct {
	name  string
	state *modelState
}

// Name returns the model's name.
func (m Model) Name() string { return m.name }

// Check returns nil if the model has ever had a version, and otherwise ErrInvalid or ErrNotFound.
func (m Model) Check() error {
	if m.state.Last > 0 {
		return nil
	}
	return cmp.Or(CheckName(m.name), fmt.Errorf("model %q: %w", m.name, ErrNotFound))
}

// Versions returns the versions that have not been deleted, oldest first.
func (m Model) Versions() []*Version { return m.state.Versions }

// Next returns the number that the next version will get. Numbers start at 1 and are never reused.
func (m Model) Next() uint64 { return m.state.Last + 1 }

// Tries counts the distinct tries among the model's versions, deleted or not.
func (m Model) Tries() int { return len(m.state.Tries) }

// Version returns the version with the given number.
func (m Model) Version(number uint64) (*Version, error) {
	if i, ok := m.state.findVersion(number); ok {
		return m.state.Versions[i], nil
	}
	return nil, cmp.Or(m.Check(), fmt.Errorf("version %d of model %q: %w", number, m.name, ErrNotFound))
}

// Resolve returns the version that ref names: an alias, Latest, or a number in decimal.
func (m Model) Resolve(ref string) (*Version, error) {
	if alias := m.state.findAlias(ref); alias != nil {
		return alias.target, nil
	}
	if versions := m.state.Versions; ref == Latest && len(versions) > 0 {
		return versions[len(versions)-1], nil
	}
	if number, err := strconv.ParseUint(ref, 10, 64); err == nil {
		return m.Version(number)
	}
	return nil, m.noAlias(ref)
}

func (m Model) noAlias(name string) error {
	return cmp.Or(m.Check(), fmt.Errorf("alias %.*q of model %q: %w", maxName, name, m.name, ErrNotFound))
}

// Request returns the version that was added with the given request id, unless it has been deleted.
func (m Model) Request(id string) (*Version, bool) {
	for _, v := range m.state.Versions {
		if id != "" && v.RequestID == id {
			return v, true
		}
	}
	return nil, false
}

// Aliases returns the aliases that have been set, by name. Latest is not among them.
func (m Model) Aliases() []Alias { return m.state.Aliases }

// Alias returns the named alias, if it has been set.
func (m Model) Alias(name string) (Alias, bool) {
	if alias := m.state.findAlias(name); alias != nil {
		return *alias, true
	}
	return Alias{}, false
}

// AliasesOf returns the names of the aliases that have been set to a version.
func (m Model) AliasesOf(number uint64) []string {
	var names []string
	for _, alias := range m.state.Aliases {
		if alias.Version == number {
			names = append(names, alias.Name)
		}
	}
	return names
}

// Halts returns the halts in force, by symbol.
func (m Model) Halts() []Halt { return m.state.Halts }

// Resumes counts the times that a halt of the model was lifted.
func (m Model) Resumes() uint64 { return m.state.Resumes }

// Halted returns the halt that stops a symbol, its own or the whole model's, or nil if there is none.
func (m Model) Halted(symbol string) *Halt {
	halts := m.state.Halts
	if len(halts) == 0 {
		return nil
	}
	if halts[0].Symbol == "" {
		return &halts[0]
	}
	if i, ok := slices.BinarySearchFunc(halts, symbol, func(h Halt, s string) int { return cmp.Compare(h.Symbol, s) }); ok {
		return &halts[i]
	}
	return nil
}

func (s *modelState) findAlias(name string) *Alias {
	for i := range s.Aliases {
		if s.Aliases[i].Name == name {
			return &s.Aliases[i]
		}
	}
	return nil
}

// link finds the target of each alias, in a state that is not yet shared.
func (m Model) link() (err error) {
	for i, alias := range m.state.Aliases {
		if m.state.Aliases[i].target, err = m.Version(alias.Version); err != nil {
			return err
		}
	}
	return nil
}

func (s *modelState) findVersion(number uint64) (int, bool) {
	return slices.BinarySearchFunc(s.Versions, number, func(v *Version, n uint64) int { return cmp.Compare(v.Number, n) })
}
