package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/access"
	"github.com/metagate/metagate/server/catalog"
	"github.com/metagate/metagate/store"
)

// snapshot returns the store's newest state or, if it cannot be read, the last one
// known: listings are most needed in an outage.
func (s *service) snapshot(ctx context.Context) *store.Snapshot {
	// The chore that reads the store reports its faults. While that is stuck, so would this be.
	if time.Since(s.store.Synced()) < 2*s.opts.timing.brief {
		_ = s.briefly(ctx, s.store.Sync)
	}
	return s.store.Snapshot()
}

func (s *service) model(ctx context.Context, name string) (store.Model, error) {
	m := s.snapshot(ctx).Model(name)
	return m, m.Check()
}

type pageRequest interface {
	GetPageSize() int32
	GetPageToken() string
}

func pageSize(req pageRequest) (int, error) {
	if req.GetPageSize() < 0 {
		return 0, invalid("page_size is negative")
	}
	return min(cmp.Or(int(req.GetPageSize()), 100), 1000), nil
}

// numberedPage reads a request whose token is the number to start from, or empty for 0.
func numberedPage(req pageRequest) (from uint64, size int, err error) {
	if from, err = strconv.ParseUint(cmp.Or(req.GetPageToken(), "0"), 10, 64); err != nil {
		return 0, 0, invalid("page_token is not one that this method gave")
	}
	size, err = pageSize(req)
	return from, size, err
}

// ListModels implements RegistryService.
func (s *service) ListModels(ctx context.Context, req *pb.ListModelsRequest) (*pb.ListModelsResponse, error) {
	size, err := pageSize(req)
	if err != nil {
		return nil, err
	}
	page := &pb.ListModelsResponse{}
	for _, m := range s.snapshot(ctx).Models() {
		if m.Name() < req.GetPageToken() {
			continue
		}
		if len(page.Models) == size {
			page.NextPageToken = m.Name()
			break
		}
		model, err := s.describeModel(m)
		if err != nil {
			return nil, err
		}
		page.Models = append(page.Models, model)
	}
	return page, nil
}

func (s *service) describeModel(m store.Model) (*pb.Model, error) {
	model := &pb.Model{Name: m.Name(), VersionCount: int32(len(m.Versions()))}
	model.Halted, model.HaltedSymbols = s.halts.of(m.Name())
	if model.VersionCount == 0 {
		return model, nil
	}
	for _, a := range append(slices.Clip(m.Aliases()), store.Alias{Name: store.Latest}) {
		alias, err := describeAlias(m, a.Name)
		if err != nil {
			return nil, err
		}
		model.Aliases = append(model.Aliases, alias)
	}
	return model, nil
}

func describeAlias(m store.Model, name string) (*pb.Alias, error) {
	stored, err := m.Resolve(name)
	if err != nil {
		return nil, err
	}
	v, err := catalog.Describe(m, stored)
	alias, _ := m.Alias(name)
	return &pb.Alias{Name: name, Version: v.GetVersion(), Pinned: alias.Pinned, Verdict: v.GetProfile().GetVerdict()}, err
}

// ListVersions implements RegistryService.
func (s *service) ListVersions(ctx context.Context, req *pb.ListVersionsRequest) (*pb.ListVersionsResponse, error) {
	from, size, err := numberedPage(req)
	if err != nil {
		return nil, err
	}
	m, err := s.model(ctx, req.GetModel())
	if err != nil {
		return nil, err
	}
	page := &pb.ListVersionsResponse{}
	for _, stored := range slices.Backward(m.Versions()) {
		if from > 0 && stored.Number > from {
			continue
		}
		if len(page.Versions) == size {
			page.NextPageToken = fmt.Sprint(stored.Number)
			break
		}
		v, err := catalog.Describe(m, stored)
		if err != nil {
			return nil, err
		}
		page.Versions = append(page.Versions, v)
	}
	return page, nil
}

// GetVersion implements RegistryService.
func (s *service) GetVersion(ctx context.Context, req *pb.GetVersionRequest) (*pb.GetVersionResponse, error) {
	if err := callerOf(ctx).May(access.Research | access.Train); err != nil && req.GetIncludeReport() {
		return nil, fmt.Errorf("include_report: %w", err)
	}
	m := s.snapshot(ctx).Model(req.GetModel())
	stored, err := m.Resolve(cmp.Or(req.GetVersion(), store.Production))
	if err != nil {
		return nil, err
	}
	v, err := catalog.Describe(m, stored)
	if err != nil || !req.GetIncludeReport() {
		return &pb.GetVersionResponse{Version: v}, err
	}
	description, err := catalog.Read(ctx, s.store, stored)
	if err != nil {
		return nil, err
	}
	return &pb.GetVersionResponse{Version: v, Spec: description.Spec, Report: description.Report}, nil
}

// ListChanges implements RegistryService.
func (s *service) ListChanges(ctx context.Context, req *pb.ListChangesRequest) (*pb.ListChangesResponse, error) {
	from, size, err := numberedPage(req)
	if err != nil {
		return nil, err
	}
	if _, err := s.model(ctx, req.GetModel()); err != nil {
		return nil, err
	}
	records, next, err := s.store.History(ctx, req.GetModel(), from, size)
	if err != nil {
		return nil, err
	}
	page := &pb.ListChangesResponse{}
	if next > 0 {
		page.NextPageToken = fmt.Sprint(next)
	}
	for _, r := range records {
		actions := make([]string, len(r.Events))
		for i, event := range r.Events {
			actions[i] = inWords(event)
		}
		page.Changes = append(page.Changes, &pb.Change{Time: timestamppb.New(r.Time), Actor: r.Actor, Action: strings.Join(actions, "; ")})
	}
	return page, nil
}

func inWords(e store.Event) string {
	switch e.Kind {
	case store.Added, store.Deleted:
		return fmt.Sprintf("%s version %d", e.Kind, e.Version)
	case store.Moved:
		return fmt.Sprintf("moved %s to version %d", e.Alias, e.Version)
	case store.Promoted:
		return fmt.Sprintf("promoted version %d to %s", e.Version, e.Alias)
	case store.RolledBack:
		return fmt.Sprintf("rolled %s back to version %d", e.Alias, e.Version)
	case store.Unpinned:
		return "unpinned " + e.Alias
	case store.AliasRemoved:
		return "removed the alias " + e.Alias
	}
	words := fmt.Sprintf("%s %s", e.Kind, cmp.Or(strings.Join(e.Symbols, ", "), "the model"))
	if e.Reason != "" {
		words += ": " + e.Reason
	}
	return words
}
