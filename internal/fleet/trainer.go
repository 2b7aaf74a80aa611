package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"gocloud.dev/gcerrors"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/server/train"
	"github.com/metagate/metagate/store"
)

// A Trainer trains the models of fleets into a store. Call Run or Work on it, once.
type Trainer struct {
	Store *store.Store
	// Slots is how many models train at once: at least 1.
	Slots int
	// Options say how each job runs.
	Options train.Options
	// Read reads a model's files, which are on this machine by then. Any error of its is the data's fault.
	Read func(spec *pb.Spec, options []string, files map[string][]string) (*pb.Dataset, error)

	buckets buckets
}

// A run is one training of a fleet. Its fields are exported for Temporal to encode.
type run struct{ Fleet, ID string }

func (r run) requestID() string { return "fleet-" + r.ID }

// A fault is an error that would come again if the work were tried again.
type fault struct{ error }

func isFault(err error) bool {
	return errors.As(err, new(fault)) || gcerrors.Code(err) == gcerrors.NotFound ||
		errors.Is(err, engine.ErrInvalid) || errors.Is(err, store.ErrInvalid) || errors.Is(err, train.ErrNoRoom)
}

// Run trains a fleet on this machine, trying each model once. It calls progress, one call
// at a time, at the start and after each model. If ctx ends, the run is Cancelled.
func (t *Trainer) Run(ctx context.Context, f *Fleet, progress func(*Report)) (*Report, error) {
	defer t.buckets.close()
	models, err := t.plan(ctx, f)
	if err != nil {
		return nil, err
	}
	r := run{f.Name, strings.ToLower(rand.Text())}
	report := &Report{Fleet: r.Fleet, Run: r.ID, Started: time.Now().UTC(), State: Running}
	report.expect(models)
	progress(report)
	var (
		slots errgroup.Group
		mu    sync.Mutex
	)
	slots.SetLimit(t.Slots)
	for i := 0; i < len(models) && ctx.Err() == nil; i++ {
		outcome, m := &report.Models[i], models[i]
		slots.Go(func() error {
			err := t.train(ctx, r, m)
			mu.Lock()
			defer mu.Unlock()
			defer progress(report)
			if err != nil && ctx.Err() == nil {
				outcome.Result, outcome.Reason = Failed, err.Error()
			}
			return outcome.find(t.Store.Snapshot(), r)
		})
	}
	err = slots.Wait()
	if report.State = Finished; report.Count(Unfinished) > 0 {
		report.State = Cancelled
	}
	return report, err
}

// train gives a model its version of a run, unless it has it.
func (t *Trainer) train(ctx context.Context, r run, m Model) error {
	if m.Fault != "" {
		return fault{errors.New(m.Fault)}
	}
	// The files may have changed since an attempt that stored the version but could not say so.
	if err := t.Store.Sync(ctx); err != nil || t.stored(r, m) {
		return err
	}
	upload, err := t.upload(ctx, r, m)
	if err != nil {
		return err
	}
	defer upload.Close()
	if _, err = train.Run(ctx, t.Store, upload, "fleet "+r.Fleet, t.Options, nil); t.stored(r, m) {
		return nil
	}
	return err
}

func (t *Trainer) stored(r run, m Model) bool {
	_, ok := t.Store.Snapshot().Model(m.Name).Request(r.requestID())
	return ok
}

// upload fetches and reads a model's files.
func (t *Trainer) upload(ctx context.Context, r run, m Model) (*train.Upload, error) {
	req := &pb.TrainRequest{Model: m.Name, RequestId: r.requestID(), Spec: &pb.Spec{}}
	if err := proto.Unmarshal(m.Spec, req.Spec); err != nil {
		return nil, fault{err}
	}
	dir, err := os.MkdirTemp(t.Options.SpoolDir, "metagate-fleet-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	files := map[string][]string{}
	var origins []string // in pairs: a path, and what the user calls it
	for table, patterns := range m.Files {
		for _, pattern := range patterns {
			matches, err := t.buckets.match(ctx, locate(pattern))
			if err != nil {
				return nil, err
			}
			for _, file := range matches {
				path, err := t.buckets.fetch(ctx, file.place, dir)
				if err != nil {
					return nil, err
				}
				files[table], origins = append(files[table], path), append(origins, path, file.String())
			}
		}
	}
	if req.Data, err = t.Read(req.Spec, m.Reader, files); err != nil {
		return nil, fault{errors.New(strings.NewReplacer(origins...).Replace(err.Error()))}
	}
	return train.NewUpload(req, t.Options)
}
