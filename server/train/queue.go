package train

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/store"
)

// rememberedJobs is how many ended jobs a queue lists.
const rememberedJobs = 100

// ErrStopped means that a queue has stopped, before or during a job.
var ErrStopped = errors.New("the server is stopping")

// A Queue runs jobs, a few at a time. It is safe for concurrent use.
type Queue struct {
	store   *store.Store
	opts    Options
	limit   int // of active jobs
	turns   chan struct{}
	ended   func(*pb.Job)
	running sync.WaitGroup

	mu      sync.Mutex // guards what follows, and the status of every job
	active  []*job
	past    []*pb.Job
	stopped bool
}

// A job is an accepted upload.
type job struct {
	queue       *Queue
	fingerprint string
	cancel      context.CancelCauseFunc
	status      *pb.Job
	stage       string
	changed     chan struct{} // closed and replaced when the job advances

	done   chan struct{} // closed once result or err is set
	result *pb.TrainResult
	err    error
}

// NewQueue returns a queue that runs up to workers jobs while up to waiting more
// wait. It calls ended for each job before those who follow the job hear of its end.
func NewQueue(st *store.Store, opts Options, workers, waiting int, ended func(*pb.Job)) *Queue {
	return &Queue{store: st, opts: opts, limit: workers + waiting, turns: make(chan struct{}, workers), ended: ended}
}

// Admit tells, before its data is sent, whether a request would be refused now.
func (q *Queue) Admit(model, requestID string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if _, stored := q.store.Snapshot().Model(model).Request(requestID); stored || q.find(model, requestID) != nil {
		return nil
	}
	return q.room()
}

func (q *Queue) room() error {
	if q.stopped {
		return ErrStopped
	}
	if len(q.active) >= q.limit {
		return fmt.Errorf("%w: %d jobs are running or waiting, which is the limit", ErrNoRoom, q.limit)
	}
	return nil
}

// find returns the active job with a request id, or nil.
func (q *Queue) find(model, requestID string) *job {
	for _, j := range q.active {
		if requestID != "" && j.status.RequestId == requestID && j.status.Model == model {
			return j
		}
	}
	return nil
}

// Train runs a complete upload as a job, tells report of its progress, and returns
// its result. It takes over the upload. The job goes on if ctx ends or report fails.
// A repeated request takes no place in the queue: it follows the first one's job,
// or returns what that stored.
func (q *Queue) Train(ctx context.Context, u *Upload, actor string, report func(*pb.Progress) error) (*pb.TrainResult, error) {
	if first, ok := q.store.Snapshot().Model(u.model).Request(u.requestID); ok {
		defer u.Close()
		return repeat(ctx, q.store, u, first)
	}
	j, started, err := q.submit(u, actor)
	if !started {
		u.Close()
	}
	if err != nil {
		return nil, err
	}
	return j.follow(ctx, report)
}

func (q *Queue) submit(u *Upload, actor string) (j *job, started bool, err error) {
	fingerprint := u.fingerprint()
	q.mu.Lock()
	defer q.mu.Unlock()
	if j := q.find(u.model, u.requestID); j != nil {
		if j.fingerprint != fingerprint {
			return nil, false, u.reused()
		}
		return j, false, nil
	}
	if err := q.room(); err != nil {
		return nil, false, err
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	j = &job{
		queue: q, fingerprint: fingerprint, cancel: cancel, stage: "waiting",
		changed: make(chan struct{}), done: make(chan struct{}),
		status: &pb.Job{
			Id: strings.ToLower(rand.Text()[:12]), Model: u.model, RequestId: u.requestID,
			State: pb.JobState_JOB_STATE_QUEUED, CreateTime: timestamppb.Now(),
		},
	}
	q.active = append(q.active, j)
	q.running.Go(func() {
		defer cancel(nil)
		j.result, j.err = j.run(ctx, u, actor)
		u.Close()
		j.end(ctx)
	})
	return j, true, nil
}

func (j *job) run(ctx context.Context, u *Upload, actor string) (result *pb.TrainResult, err error) {
	q := j.queue
	select {
	case q.turns <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() {
		<-q.turns
		if cause := recover(); cause != nil {
			err = fmt.Errorf("training panicked: %v", cause)
		}
	}()
	j.advance("starting", 0)
	return Run(ctx, q.store, u, actor, q.opts, j.advance)
}

func (j *job) advance(stage string, fraction float64) {
	j.queue.mu.Lock()
	defer j.queue.mu.Unlock()
	j.status.State, j.status.Fraction, j.stage = pb.JobState_JOB_STATE_RUNNING, fraction, stage
	close(j.changed)
	j.changed = make(chan struct{})
}

// end moves a job that has its result or error to the past.
func (j *job) end(ctx context.Context) {
	q := j.queue
	q.mu.Lock()
	switch {
	case j.err == nil:
		j.status.State, j.status.Fraction, j.status.Version = pb.JobState_JOB_STATE_SUCCEEDED, 1, j.result.Version
	case errors.Is(j.err, context.Canceled):
		j.status.State, j.err = pb.JobState_JOB_STATE_CANCELLED, context.Cause(ctx)
	default:
		j.status.State, j.status.Error = pb.JobState_JOB_STATE_FAILED, strings.ToValidUTF8(j.err.Error(), "?")
	}
	q.active = slices.DeleteFunc(q.active, func(other *job) bool { return other == j })
	q.past = append(q.past[max(0, len(q.past)+1-rememberedJobs):], j.status)
	q.mu.Unlock()
	q.ended(j.status)
	close(j.done)
}

func (j *job) follow(ctx context.Context, report func(*pb.Progress) error) (*pb.TrainResult, error) {
	for {
		j.queue.mu.Lock()
		progress, changed := &pb.Progress{Job: j.status.Id, Stage: j.stage, Fraction: j.status.Fraction}, j.changed
		j.queue.mu.Unlock()
		if err := report(progress); err != nil {
			return nil, err
		}
		select {
		case <-changed:
		case <-j.done:
			return j.result, j.err
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Jobs returns the waiting, running and recent jobs, newest first.
func (q *Queue) Jobs() []*pb.Job {
	q.mu.Lock()
	defer q.mu.Unlock()
	jobs := slices.Clone(q.past)
	for _, j := range q.active {
		jobs = append(jobs, proto.CloneOf(j.status))
	}
	slices.SortFunc(jobs, func(a, b *pb.Job) int { return b.CreateTime.AsTime().Compare(a.CreateTime.AsTime()) })
	return jobs
}

// Cancel ends a job, if it has not ended, and returns how it stands.
func (q *Queue) Cancel(ctx context.Context, id string) (*pb.Job, error) {
	q.mu.Lock()
	active, past := slices.Clone(q.active), slices.Clone(q.past)
	q.mu.Unlock()
	if i := slices.IndexFunc(past, func(j *pb.Job) bool { return j.Id == id }); i >= 0 {
		return past[i], nil
	}
	i := slices.IndexFunc(active, func(j *job) bool { return j.status.Id == id })
	if i < 0 {
		return nil, fmt.Errorf("job %.64q: %w", id, store.ErrNotFound)
	}
	active[i].cancel(fmt.Errorf("job %s: %w", id, context.Canceled))
	select {
	case <-active[i].done:
		return active[i].status, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Stop refuses new jobs, lets the others go on until ctx ends, and then cancels
// them. It returns when all have ended.
func (q *Queue) Stop(ctx context.Context) {
	q.mu.Lock()
	q.stopped = true
	active := slices.Clone(q.active)
	q.mu.Unlock()
	defer context.AfterFunc(ctx, func() {
		for _, j := range active {
			j.cancel(ErrStopped)
		}
	})()
	q.running.Wait()
}
