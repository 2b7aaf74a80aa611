package server

import (
	"cmp"
	"context"
	"fmt"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/internal/loaded"
	"github.com/metagate/metagate/store"
)

// commit makes the change to a model that decide returns, and makes this server's
// next call see it. It is refused if decide names a target that does not load.
func (s *service) commit(
	ctx context.Context, name string, decide func(store.Model) (change store.Change, target *store.Version, err error),
) (store.Model, error) {
	if err := s.store.Sync(ctx); err != nil {
		return store.Model{}, err
	}
	var ready *loaded.Version
	after, err := s.store.Commit(ctx, callerOf(ctx).Name, func(snapshot *store.Snapshot) ([]store.Change, error) {
		change, target, err := decide(snapshot.Model(name))
		if target != nil {
			ready, err = s.models.Load(ctx, target)
		}
		return []store.Change{change}, err
	})
	if err != nil {
		return store.Model{}, err
	}
	s.models.Refresh(ctx, name, ready)
	return after.Model(name), nil
}

// apply commits a change that does not depend on the state.
func (s *service) apply(ctx context.Context, name string, change store.Change) (store.Model, error) {
	return s.commit(ctx, name, func(store.Model) (store.Change, *store.Version, error) { return change, nil, nil })
}

// Promote implements RegistryService.
func (s *service) Promote(ctx context.Context, req *pb.PromoteRequest) (*pb.PromoteResponse, error) {
	if req.GetVersion() == "" {
		return nil, invalid("version is required")
	}
	name := cmp.Or(req.GetAlias(), store.Production)
	m, err := s.commit(ctx, req.GetModel(), func(m store.Model) (store.Change, *store.Version, error) {
		target, err := m.Resolve(req.GetVersion())
		if err != nil {
			return store.Change{}, nil, err
		}
		return store.Promote(m.Name(), name, target.Number), target, nil
	})
	if err != nil {
		return nil, err
	}
	alias, err := describeAlias(m, name)
	return &pb.PromoteResponse{Alias: alias}, err
}

// Rollback implements RegistryService.
func (s *service) Rollback(ctx context.Context, req *pb.RollbackRequest) (*pb.RollbackResponse, error) {
	name := cmp.Or(req.GetAlias(), store.Production)
	m, err := s.commit(ctx, req.GetModel(), func(m store.Model) (_ store.Change, target *store.Version, err error) {
		alias, exists := m.Alias(name)
		if from := req.GetFromVersion(); exists && from != 0 && int64(from) != int64(alias.Version) {
			err = fmt.Errorf("%w: alias %q of model %q names version %d, not %d", store.ErrConflict, name, m.Name(), alias.Version, from)
		} else if len(alias.Earlier) > 0 {
			target, err = m.Version(alias.Earlier[len(alias.Earlier)-1])
		}
		return store.Rollback(m.Name(), name), target, err
	})
	if err != nil {
		return nil, err
	}
	alias, err := describeAlias(m, name)
	return &pb.RollbackResponse{Alias: alias}, err
}

// Unpin implements RegistryService.
func (s *service) Unpin(ctx context.Context, req *pb.UnpinRequest) (*pb.UnpinResponse, error) {
	name := cmp.Or(req.GetAlias(), store.Production)
	m, err := s.apply(ctx, req.GetModel(), store.Unpin(req.GetModel(), name))
	if err != nil {
		return nil, err
	}
	alias, err := describeAlias(m, name)
	return &pb.UnpinResponse{Alias: alias}, err
}

// DeleteAlias implements RegistryService.
func (s *service) DeleteAlias(ctx context.Context, req *pb.DeleteAliasRequest) (*pb.DeleteAliasResponse, error) {
	if req.GetAlias() == "" {
		return nil, invalid("alias is required")
	}
	_, err := s.apply(ctx, req.GetModel(), store.RemoveAlias(req.GetModel(), req.GetAlias()))
	return &pb.DeleteAliasResponse{}, err
}

// DeleteVersion implements RegistryService.
func (s *service) DeleteVersion(ctx context.Context, req *pb.DeleteVersionRequest) (*pb.DeleteVersionResponse, error) {
	if req.GetVersion() < 1 {
		return nil, invalid("version is required, and starts at 1")
	}
	_, err := s.apply(ctx, req.GetModel(), store.Delete(req.GetModel(), uint64(req.GetVersion())))
	return &pb.DeleteVersionResponse{}, err
}

// Prune implements RegistryService.
func (s *service) Prune(ctx context.Context, req *pb.PruneRequest) (*pb.PruneResponse, error) {
	var before []*store.Version
	m, err := s.commit(ctx, req.GetModel(), func(m store.Model) (store.Change, *store.Version, error) {
		before = m.Versions()
		return store.Retain(m.Name(), int(req.GetKeep())), nil, nil
	})
	if err != nil {
		return nil, err
	}
	response := &pb.PruneResponse{}
	for _, v := range before {
		if _, err := m.Version(v.Number); err != nil {
			response.Deleted = append(response.Deleted, int32(v.Number))
		}
	}
	return response, nil
}
