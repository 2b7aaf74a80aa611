package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/catalog"
	"github.com/metagate/metagate/store"
)

// A pendingHalt is in force on this server, but not yet in the store.
type pendingHalt struct {
	model, reason, actor string
	symbols              []string // none for the whole model
}

// halts are the store's halts together with the pending ones.
type halts struct {
	store   *store.Store
	writing chan struct{} // held while storing the pending halts

	mu      sync.Mutex                    // held to replace pending
	pending atomic.Pointer[[]pendingHalt] // oldest first
}

func newHalts(st *store.Store) *halts {
	h := &halts{store: st, writing: make(chan struct{}, 1)}
	h.pending.Store(new([]pendingHalt))
	return h
}

// stops reports whether a symbol of a model is halted. An order that names no
// symbol could be for any, so any halt of its model stops it.
func (h *halts) stops(model, symbol string) bool {
	// A halt is stored before it stops being pending, so this order misses none.
	for _, p := range *h.pending.Load() {
		if p.model == model && (symbol == "" || len(p.symbols) == 0 || slices.Contains(p.symbols, symbol)) {
			return true
		}
	}
	m := h.store.Snapshot().Model(model)
	return m.Halted(symbol) != nil || symbol == "" && len(m.Halts()) > 0
}

// of returns whether a model is halted as a whole, and its symbols that are halted by name.
func (h *halts) of(model string) (whole bool, symbols []string) {
	for _, p := range *h.pending.Load() {
		if p.model == model {
			whole, symbols = whole || len(p.symbols) == 0, append(symbols, p.symbols...)
		}
	}
	for _, halt := range h.store.Snapshot().Model(model).Halts() {
		if whole = whole || halt.Symbol == ""; halt.Symbol != "" {
			symbols = append(symbols, halt.Symbol)
		}
	}
	slices.Sort(symbols)
	return whole, slices.Compact(symbols)
}

func (h *halts) change(edit func([]pendingHalt) []pendingHalt) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pending.Store(new(edit(slices.Clip(*h.pending.Load()))))
}

// flush stores the pending halts, oldest first.
func (h *halts) flush(ctx context.Context) error {
	if len(*h.pending.Load()) == 0 {
		return nil
	}
	select {
	case h.writing <- struct{}{}:
		defer func() { <-h.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for _, p := range *h.pending.Load() {
		if _, err := h.store.Apply(ctx, p.actor, store.HaltTrading(p.model, p.reason, p.symbols...)); err != nil {
			return fmt.Errorf("storing the halt of model %q: %w", p.model, err)
		}
		h.change(func(pending []pendingHalt) []pendingHalt { return pending[1:] })
	}
	return nil
}

// Halt implements RegistryService. A symbol that the model does not know is halted all the
// same, but the call fails, since the symbol that was meant may still be trading.
func (s *service) Halt(ctx context.Context, req *pb.HaltRequest) (*pb.HaltResponse, error) {
	if i := slices.IndexFunc(req.GetSymbols(), func(symbol string) bool { return symbol == "" || tooLong(symbol) }); i >= 0 {
		return nil, invalid("symbols[%d] is empty or too long", i)
	}
	if s.store.Snapshot().Model(req.GetModel()).Check() != nil {
		if _, err := s.model(ctx, req.GetModel()); err != nil {
			return nil, err
		}
	}
	halt := pendingHalt{req.GetModel(), shortReason(req.GetReason()), callerOf(ctx).Name, req.GetSymbols()}
	s.halts.change(func(pending []pendingHalt) []pendingHalt { return append(pending, halt) })
	s.log.Warn("halted", zap.String("model", halt.model), zap.Strings("symbols", halt.symbols), zap.String("actor", halt.actor))

	unstored := s.briefly(ctx, s.halts.flush)
	mistyped := checkSymbols(s.store.Snapshot().Model(halt.model), halt.symbols)
	switch {
	case unstored != nil:
		return &pb.HaltResponse{StoreError: errorMessage(errors.Join(unstored, mistyped)).Message}, nil
	case mistyped != nil:
		return nil, status.Errorf(codes.FailedPrecondition, "the halt is stored and in force, but %v", mistyped)
	}
	return &pb.HaltResponse{Durable: true}, nil
}

// checkSymbols names the symbols that a model's production version, or else its latest,
// does not answer for. One that was trained on the unnamed symbol answers for any.
func checkSymbols(m store.Model, symbols []string) error {
	stored, err := m.Resolve(store.Production)
	if err != nil {
		stored, _ = m.Resolve(store.Latest)
	}
	if stored == nil || len(symbols) == 0 {
		return nil
	}
	v, err := catalog.Describe(m, stored)
	known := v.GetProfile().GetContract().GetSymbols()
	unknown := slices.DeleteFunc(slices.Clone(symbols), func(symbol string) bool { return slices.Contains(known, symbol) })
	if len(known) == 0 || len(unknown) == 0 {
		return err
	}
	return fmt.Errorf("version %d of model %q does not know the symbols %q; check their spelling and case",
		stored.Number, m.Name(), unknown[:min(len(unknown), 100)])
}

// briefly waits a short time at most for work that the server can do without, even
// if the work hangs in a way that its context cannot interrupt.
func (s *service) briefly(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, s.opts.timing.brief)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Resume implements RegistryService. Unlike a halt, it takes effect only once it is stored.
func (s *service) Resume(ctx context.Context, req *pb.ResumeRequest) (*pb.ResumeResponse, error) {
	change := store.ResumeTrading(req.GetModel(), shortReason(req.GetReason()), req.GetSymbols()...)
	if req.GetAll() {
		if len(req.GetSymbols()) > 0 {
			return nil, invalid("give symbols or all, not both")
		}
		change = store.ResumeAll(req.GetModel(), shortReason(req.GetReason()))
	}
	if err := s.halts.flush(ctx); err != nil {
		return nil, err
	}
	var before []store.Halt
	m, err := s.commit(ctx, req.GetModel(), func(m store.Model) (store.Change, *store.Version, error) {
		before = m.Halts()
		live, _ := m.Resolve(store.Production) // which must load, since no earlier version answers after a resume
		return change, live, nil
	})
	if err != nil {
		return nil, err
	}
	response := &pb.ResumeResponse{}
	for _, halt := range before {
		switch {
		case m.Halted(halt.Symbol) != nil:
		case halt.Symbol == "":
			response.Resumed = true
		default:
			response.ResumedSymbols = append(response.ResumedSymbols, halt.Symbol)
		}
	}
	response.Model, err = s.describeModel(m)
	return response, err
}

// shortReason cuts a reason to what the history takes, since its length is no cause to refuse.
func shortReason(reason string) string { return fmt.Sprintf("%.250s", reason) }
