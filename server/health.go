package server

import (
	"context"
	"errors"
	"time"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/train"
	"github.com/metagate/metagate/store"
)

var errUnlogged = errors.New("the decision log cannot be written")

// syncStore reads the store. One that does not answer may be back soon, and gets a minute's
// grace. One whose log is damaged or replaced gets none, since it will hide any halt.
func (s *service) syncStore(ctx context.Context) error {
	err := s.store.Sync(ctx)
	if err == nil || errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrNewerFormat) {
		s.storeBroken.Store(err != nil)
	}
	return err
}

// stale reports whether the server could be missing a halt.
func (s *service) stale(now time.Time) bool {
	return s.storeBroken.Load() || now.Sub(s.store.Synced()) > s.opts.timing.stale
}

// unlogged reports whether the decision log refuses every line.
func (s *service) unlogged() bool { return s.decisions != nil && s.decisions.Err() != nil }

// ready returns why the service should not be sent orders, or nil. Anyone may read the reason.
func (s *service) ready() error {
	switch {
	case s.stopping.Load():
		return train.ErrStopped
	case s.storeBroken.Load():
		return errors.New("the store's log is damaged, replaced or of a newer format")
	case s.stale(time.Now()):
		return errors.New("the store has not been read for a minute")
	case s.unlogged():
		return errUnlogged
	}
	return s.models.Ready()
}

// publishHealth brings the gRPC health service up to date.
func (s *service) publishHealth() {
	state := healthpb.HealthCheckResponse_SERVING
	if s.ready() != nil {
		state = healthpb.HealthCheckResponse_NOT_SERVING
	}
	for _, name := range []string{"", pb.ModelService_ServiceDesc.ServiceName, pb.RegistryService_ServiceDesc.ServiceName} {
		s.health.SetServingStatus(name, state)
	}
}
