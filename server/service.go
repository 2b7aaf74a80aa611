package server

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/access"
	"github.com/metagate/metagate/server/decisions"
	"github.com/metagate/metagate/server/internal/loaded"
	"github.com/metagate/metagate/server/train"
	"github.com/metagate/metagate/store"
)

// A service is the handlers with their state and their chores, on any listener.
type service struct {
	pb.UnsafeModelServiceServer
	pb.UnsafeRegistryServiceServer

	opts      Options
	log       *zap.Logger
	store     *store.Store
	guard     *access.Guard
	decisions *decisions.Log // or nil
	models    *loaded.Cache
	halts     *halts
	jobs      *train.Queue
	metrics   *metrics
	health    *health.Server
	grpc      *grpc.Server
	methods   map[string]*method // by full name

	orders, reducing *lane
	large            *lane // see allowance
	shadows          chan shadowOrder
	windowBytes      atomic.Int64
	expectOrders     func()       // makes trainers spare some cores from now on
	lastOrder        atomic.Int64 // in Unix seconds
	lastNotLogged    atomic.Int64 // in Unix seconds

	reloadFails atomic.Bool
	storeBroken atomic.Bool // it is known to hold what this server cannot follow
	stopping    atomic.Bool
	draining    chan struct{} // closed to end the streams that would never end
	chores      sync.WaitGroup
	stopChores  context.CancelFunc
}

// newService starts a service, with resolved options. The caller must stop it.
func newService(st *store.Store, opts Options, guard *access.Guard, transport ...grpc.ServerOption) (*service, error) {
	s := &service{
		opts: opts, log: opts.Log, store: st, guard: guard, halts: newHalts(st), health: health.NewServer(),
		orders: newLane("Filter calls", opts.MaxOrders), reducing: newLane("reducing orders", opts.MaxOrders),
		large:   newLane("bytes of large messages", MaxMessage),
		shadows: make(chan shadowOrder, shadowQueue), draining: make(chan struct{}), methods: map[string]*method{},
	}
	if opts.Decisions.Dir != "" {
		var err error
		if s.decisions, err = decisions.Open(opts.Decisions); err != nil {
			return nil, err
		}
	}
	var ctx context.Context
	ctx, s.stopChores = context.WithCancel(context.Background())
	s.models = loaded.New(ctx, st, s.log, opts.ModelMemory, opts.Require)
	serving := make(chan struct{})
	opts.Train.Serving, s.expectOrders = serving, sync.OnceFunc(func() { close(serving) })
	if len(opts.Require) > 0 {
		s.expectOrders()
	}
	s.jobs = train.NewQueue(st, opts.Train, opts.TrainWorkers, opts.TrainQueue, func(job *pb.Job) { s.jobEnded(ctx, job) })
	s.metrics = newMetrics(s)
	s.grpc = grpc.NewServer(append([]grpc.ServerOption{
		grpc.MaxRecvMsgSize(MaxMessage), grpc.MaxHeaderListSize(maxHeader), grpc.ForceServerCodecV2(wireCodec),
		grpc.MaxConcurrentStreams(4096), grpc.NumStreamWorkers(32), grpc.ConnectionTimeout(10 * time.Second),
		grpc.StaticStreamWindowSize(1 << 20), grpc.StaticConnWindowSize(16 << 20), grpc.ReadBufferSize(64 << 10),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: 15 * time.Second, Timeout: 10 * time.Second}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
	}, transport...)...)
	r := registrar{s.grpc, s, s.rules()}
	pb.RegisterModelServiceServer(r, s)
	pb.RegisterRegistryServiceServer(r, s)
	healthpb.RegisterHealthServer(r, s.health)
	reflection.Register(r)
	if st != nil {
		s.startChores(ctx)
	}
	return s, nil
}

// startChores gives each chore a goroutine, so that one that hangs delays no other.
func (s *service) startChores(ctx context.Context) {
	period := s.opts.timing.period
	s.publishHealth()
	s.every(ctx, period, "reading the store", func() error { return s.syncStore(ctx) })
	s.every(ctx, period, "storing halts", func() error { return s.halts.flush(ctx) })
	s.every(ctx, period, "loading the required models", func() error {
		s.models.RefreshAll()
		s.publishHealth()
		return s.models.Ready()
	})
	s.every(ctx, period, "publishing health", func() error {
		s.publishHealth()
		return nil
	})
	s.every(ctx, period, "reloading tokens and certificates", func() error {
		err := s.guard.Reload()
		s.reloadFails.Store(err != nil)
		return err
	})
	if s.decisions != nil {
		s.every(ctx, decisions.SyncEvery, "syncing the decision log", s.decisions.Sync)
	}
	s.chores.Go(func() { s.scoreShadows(ctx) })
}

// every runs a chore now and then once a period, and logs when it starts and stops failing.
func (s *service) every(ctx context.Context, period time.Duration, name string, chore func() error) {
	s.chores.Go(func() {
		tick, failing := time.NewTicker(period), false
		defer tick.Stop()
		for {
			err := chore()
			switch {
			case ctx.Err() != nil:
				return
			case err != nil && !failing:
				s.log.Error(name+" fails", zap.Error(err))
			case err == nil && failing:
				s.log.Info(name + " works again")
			}
			failing = err != nil
			select {
			case <-tick.C:
			case <-ctx.Done():
				return
			}
		}
	})
}

// lastWords is how long the callers of cancelled jobs have to hear of it, before their connections close.
const lastWords = 200 * time.Millisecond

// drain refuses new calls and jobs, and lets the others go on until ctx ends.
func (s *service) drain(ctx context.Context) {
	var stops sync.WaitGroup
	stops.Go(func() { s.jobs.Stop(ctx) })
	stopped := make(chan struct{})
	go func() { // outlives the drain only while a handler hangs on a disk
		s.grpc.GracefulStop()
		close(stopped)
	}()
	close(s.draining)
	select {
	case <-stopped:
	case <-ctx.Done():
		stops.Wait()
		select {
		case <-stopped:
		case <-time.After(lastWords):
			s.grpc.Stop()
		}
	}
	stops.Wait()
}

// close ends the chores of a drained service. It fails if a halt or a decision may be lost.
func (s *service) close() error {
	s.stopChores()
	s.chores.Wait()
	err := s.briefly(context.Background(), s.halts.flush)
	if s.decisions != nil {
		err = errors.Join(err, s.decisions.Close())
	}
	return err
}
