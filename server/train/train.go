// Package train runs training jobs: it spools an upload, trains on it, and stores
// the result as one new version.
//
// Run is the whole job. A Queue runs jobs in turn, apart from whoever asked for
// them. Either can train in a child process, which calls Child.
package train

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/server/catalog"
	"github.com/metagate/metagate/store"
)

// ErrNoRoom means that a job needs too much memory, or that the queue is full.
var ErrNoRoom = errors.New("no room for the job")

const commitTimeout = 5 * time.Minute

// Options say how jobs run. The zero value trains in this process, with no limit.
type Options struct {
	// Command is a program, with its arguments, that calls Child. If it is set,
	// each job trains in such a process, at the lowest priority.
	Command []string
	// Serving, if set, is closed once there are orders to answer. From then on a child
	// keeps off some cores: even at the lowest priority, using all delays some orders.
	Serving <-chan struct{}
	// Memory is the most bytes that one job may be expected to need; 0 is no limit.
	Memory int64
	// SpoolDir holds uploads. Default: the system's temporary folder.
	SpoolDir string
	// Keep, if above 0, deletes all but so many of a model's newest versions with
	// each new one, as store.Retain does.
	Keep int
}

// Run trains on a complete upload and stores the version under the name of actor,
// moving production to it in the same commit if the promotion rule says so.
//
// An upload with a request id makes one version at most, however many processes
// run it and however often: the others return the first result, without trades,
// or store.ErrConflict if their spec or data differ. Bad data gives an error that
// wraps engine.ErrInvalid. After any error but store.ErrUncertain, nothing is stored.
func Run(
	ctx context.Context, st *store.Store, u *Upload, actor string, opts Options, progress func(stage string, fraction float64),
) (*pb.TrainResult, error) {
	if err := st.Sync(ctx); err != nil {
		return nil, err
	}
	m := st.Snapshot().Model(u.model)
	if first, ok := m.Request(u.requestID); ok {
		return repeat(ctx, st, u, first)
	}
	settings := engine.TrainOptions{Trades: u.trades, Progress: progress}
	var err error
	if settings.Tries, err = tries(m); err != nil {
		return nil, err
	}
	if settings.Sources.Volatility, err = source(ctx, st, u.spec.GetSources().GetVolatility()); err != nil {
		return nil, fmt.Errorf("sources.volatility: %w", err)
	}
	if settings.Sources.Sentiment, err = source(ctx, st, u.spec.GetSources().GetSentiment()); err != nil {
		return nil, fmt.Errorf("sources.sentiment: %w", err)
	}
	if err := u.checkRoom("the data with its source models", u.size.Memory(u.spec, settings.Sources)); err != nil {
		return nil, err
	}
	trained, err := fit(ctx, u, opts, settings)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, err
	}
	// A commit that is cancelled midway could land unreported.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	return commit(ctx, st, u, trained, actor, opts.Keep)
}

// tries returns what has been tried under a model's name.
func tries(m store.Model) (engine.Tries, error) {
	t, seen := engine.Tries{Count: m.Tries()}, map[string]bool{}
	for _, v := range slices.Backward(m.Versions()) {
		if seen[v.Try] {
			continue
		}
		seen[v.Try] = true
		d, err := catalog.Describe(m, v)
		if err != nil {
			return t, err
		}
		if attempt := d.GetProfile().GetAttempt(); attempt != nil {
			t.Latest = append(t.Latest, attempt)
		}
	}
	return t, nil
}

// source returns the file of "NAME" or "NAME@VERSION", or nothing for no name.
func source(ctx context.Context, st *store.Store, ref string) ([]byte, error) {
	if ref == "" {
		return nil, nil
	}
	name, version, _ := strings.Cut(ref, "@")
	v, err := st.Snapshot().Model(name).Resolve(cmp.Or(version, store.Production))
	if err != nil {
		return nil, fmt.Errorf("%w: %s", engine.ErrInvalid, err.Error())
	}
	return st.Read(ctx, v)
}

func fit(ctx context.Context, u *Upload, opts Options, settings engine.TrainOptions) (*engine.Trained, error) {
	if len(opts.Command) > 0 {
		return fitInChild(ctx, u, opts, settings)
	}
	data, err := readData(bufio.NewReader(u.chunks()))
	if err != nil {
		return nil, err
	}
	return engine.Train(ctx, u.spec, data, settings)
}

func commit(ctx context.Context, st *store.Store, u *Upload, trained *engine.Trained, actor string, keep int) (*pb.TrainResult, error) {
	details := store.Details{RequestID: u.requestID, Try: trained.Profile.GetAttempt().GetId()}
	if u.requestID != "" {
		details.Fingerprint = u.fingerprint()
	}
	var first *store.Version // of a rival with the same request id
	version := &pb.Version{Model: u.model, Profile: trained.Profile}
	_, err := st.Commit(ctx, actor, func(s *store.Snapshot) (changes []store.Change, err error) {
		m := s.Model(u.model)
		if first, _ = m.Request(u.requestID); first != nil {
			return nil, nil
		}
		version.Version = int32(m.Next())
		if version.Promotion, err = promotion(m, u.spec.GetPromote(), trained.Profile); err != nil {
			return nil, err
		}
		if details.Summary, err = catalog.Summary(version.Profile, version.Promotion); err != nil {
			return nil, err
		}
		changes = append(changes, store.Add(u.model, trained.File, details))
		if version.Promotion.Promoted {
			changes = append(changes, store.Move(u.model, store.Production, m.Next()))
		}
		if keep > 0 {
			changes = append(changes, store.Retain(u.model, keep))
		}
		return changes, nil
	})
	if err != nil {
		return nil, err
	}
	if first != nil {
		return repeat(ctx, st, u, first)
	}
	return result(version, trained.Report, trained.Trades), nil
}

// promotion decides whether the next version of m becomes its production.
func promotion(m store.Model, mode pb.Promote, candidate *pb.Profile) (*pb.Promotion, error) {
	var live *pb.Version
	if v, err := m.Resolve(store.Production); err == nil {
		if live, err = catalog.Describe(m, v); err != nil {
			return nil, err
		}
	}
	alias, _ := m.Alias(store.Production)
	p := &pb.Promotion{Production: live.GetVersion()}
	if p.Promoted, p.Reason = engine.ShouldPromote(mode, candidate, live.GetProfile(), alias.Pinned); p.Promoted {
		p.Production = int32(m.Next())
	}
	return p, nil
}

// repeat returns the result of the request that made v, if u is that request.
func repeat(ctx context.Context, st *store.Store, u *Upload, v *store.Version) (*pb.TrainResult, error) {
	if v.Fingerprint != u.fingerprint() {
		return nil, u.reused()
	}
	version, err := catalog.Describe(st.Snapshot().Model(u.model), v)
	if err != nil {
		return nil, err
	}
	description, err := catalog.Read(ctx, st, v)
	if err != nil {
		return nil, err
	}
	return result(version, description.Report, nil), nil
}

func (u *Upload) reused() error {
	return fmt.Errorf("%w: request_id %q of model %q was used with another spec or other data", store.ErrConflict, u.requestID, u.model)
}

func result(v *pb.Version, report *pb.Report, trades *pb.ScoredTrades) *pb.TrainResult {
	return &pb.TrainResult{
		Model: v.GetModel(), Version: v.GetVersion(), Verdict: v.GetProfile().GetVerdict(), Promotion: v.GetPromotion(),
		Contract: v.GetProfile().GetContract(), Report: report, Trades: trades,
	}
}
