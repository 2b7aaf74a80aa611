package decisions

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/server/catalog"
	"github.com/metagate/metagate/store"
)

const (
	maxLine      = 1 << 20
	replayMemory = 1 << 30 // for the versions that Replay holds
)

// A Tally counts the lines of a replay.
type Tally struct {
	// Same decisions came out again to the bit.
	Same int
	// Different lines were reported: they came out otherwise, or could not be replayed.
	Different int
	// Skipped lines hold nothing that a model computed: outcomes, reducing orders,
	// halts and the like, and a last line that was cut short.
	Skipped int
}

// A Difference is a line that did not come out again.
type Difference struct {
	Line           int // from 1
	OrderID, Model string
	Version        int32
	// What differs, or why the line could not be replayed.
	What string
}

// A line is the part of an entry that Replay reads.
type line struct {
	Format             int       `json:"format"`
	OrderID            string    `json:"order_id"`
	Model              string    `json:"model"`
	Version            int32     `json:"version"`
	Approved           bool      `json:"approved"`
	Reason             string    `json:"reason"`
	Signal             int32     `json:"signal"`
	PrimarySignal      int32     `json:"primary_signal"`
	PrimaryProbability float64   `json:"primary_probability"`
	MetaProbability    float64   `json:"meta_probability"`
	Threshold          float64   `json:"threshold"`
	Size               float64   `json:"size"`
	Features           []feature `json:"features"`
}

type feature float32

func (f *feature) UnmarshalJSON(text []byte) error {
	x, err := strconv.ParseFloat(strings.Replace(string(text), "null", "NaN", 1), 32)
	if *f = feature(x); math.IsInf(x, 0) {
		return nil
	}
	return err
}

// Replay computes each decision in a log file again, from its features and the
// stored version that made it, and reports each one that differs. The last bits of
// a probability can differ on another type of processor.
func Replay(ctx context.Context, st *store.Store, log io.Reader, report func(Difference)) (Tally, error) {
	var tally Tally
	r := replayer{store: st, models: map[*store.Version]loadedModel{}}
	lines := bufio.NewReaderSize(log, maxLine)
	for number := 1; ctx.Err() == nil; number++ {
		text, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			tally.Skipped += min(len(text), 1)
			return tally, nil
		} else if err != nil {
			return tally, fmt.Errorf("line %d: %w", number, err)
		}
		var l line
		if err = json.Unmarshal(text, &l); l.Format > format {
			return tally, fmt.Errorf("line %d has format %d, and this release reads up to %d", number, l.Format, format)
		} else if err == nil && len(l.Features) == 0 {
			tally.Skipped++
			continue
		} else if err == nil {
			err = r.check(ctx, &l)
		}
		if err == nil {
			tally.Same++
			continue
		}
		tally.Different++
		report(Difference{number, l.OrderID, l.Model, l.Version, err.Error()})
	}
	return tally, ctx.Err()
}

type loadedModel struct {
	*engine.Model
	err error
}

type replayer struct {
	store  *store.Store
	models map[*store.Version]loadedModel
	bytes  int64
}

func (r *replayer) model(ctx context.Context, name string, number int32) (*engine.Model, error) {
	v, err := r.store.Snapshot().Model(name).Version(uint64(number))
	if err != nil {
		return nil, err
	}
	m, ok := r.models[v]
	if !ok {
		if r.bytes += v.Size; r.bytes > replayMemory {
			clear(r.models)
			r.bytes = v.Size
		}
		m.Model, m.err = catalog.Load(ctx, r.store, v)
		r.models[v] = m
	}
	return m.Model, m.err
}

// check returns an error that names each field of l that does not come out again.
func (r *replayer) check(ctx context.Context, l *line) error {
	m, err := r.model(ctx, l.Model, l.Version)
	if err != nil {
		return err
	}
	features := make([]float32, len(l.Features))
	for i, f := range l.Features {
		features[i] = float32(f)
	}
	again, err := m.Replay(features, l.Threshold)
	if err != nil {
		return err
	}
	// The features say nothing of the time, so a refusal for it stands.
	if reason := pb.Reason(pb.Reason_value[l.Reason]); reason == pb.Reason_REASON_STALE_BARS || reason == pb.Reason_REASON_BAR_NOT_CLOSED {
		again.Approved, again.Reason, again.Signal, again.Size = false, reason, 0, 0
	}
	return l.compare(again)
}

func (l *line) compare(again *pb.FilterResponse) error {
	var differences []string
	for _, field := range []struct {
		name          string
		logged, again any
	}{
		{"approved", l.Approved, again.GetApproved()},
		{"reason", l.Reason, again.GetReason().String()},
		{"signal", l.Signal, again.GetSignal()},
		{"primary_signal", l.PrimarySignal, again.GetPrimarySignal()},
		{"primary_probability", l.PrimaryProbability, again.GetPrimaryProbability()},
		{"meta_probability", l.MetaProbability, again.GetMetaProbability()},
		{"size", l.Size, again.GetSize()},
	} {
		if field.logged != field.again {
			differences = append(differences, fmt.Sprintf("%s was %v and is now %v", field.name, field.logged, field.again))
		}
	}
	if differences == nil {
		return nil
	}
	return errors.New(strings.Join(differences, "; "))
}
