package server

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/decisions"
	"github.com/metagate/metagate/server/internal/loaded"
	"github.com/metagate/metagate/store"
)

var featureVectors = sync.Pool{New: func() any { return new([]float32) }}

// filterCall is Filter as a method, with a request whose memory is used again.
func (s *service) filterCall(stream grpc.ServerStream) error {
	order := reusedOrders.Get().(*reusedOrder)
	defer order.release()
	if err := stream.RecvMsg(order); err != nil {
		return err
	}
	answer, err := s.Filter(stream.Context(), &order.FilterRequest)
	if err != nil {
		return err
	}
	return stream.SendMsg(answer)
}

// Filter implements ModelService. It keeps no reference to the order's bars.
func (s *service) Filter(ctx context.Context, order *pb.FilterRequest) (*pb.FilterResponse, error) {
	if order.GetIntent() == pb.Intent_INTENT_REDUCE {
		return s.pass(order), nil
	}
	if err := s.orders.enter(); err != nil && s.unlogged() {
		return nil, errUnlogged // the lane is full of orders that wait for a hung disk
	} else if err != nil {
		return nil, err
	}
	defer s.orders.leave()
	return s.decide(ctx, order, nil)
}

// pass approves a reducing order. It logs the answer if it can, but neither a
// failed nor a hung disk may trap a position.
func (s *service) pass(order *pb.FilterRequest) *pb.FilterResponse {
	answer := &pb.FilterResponse{
		Approved: true, Reason: pb.Reason_REASON_REDUCES_POSITION, Signal: order.GetSide(), Size: 1,
		Model: order.GetModel(), OrderId: order.GetOrderId(),
	}
	s.models.Stats(answer.Model).Decided(answer)
	if s.decisions == nil {
		return answer
	}
	if err := s.reducing.enter(); err != nil {
		s.notLogged(err)
		return answer
	}
	logged := make(chan struct{})
	brief := &pb.FilterRequest{Symbol: symbolOf(order), Side: order.GetSide(), Time: order.GetTime()}
	go func() {
		defer close(logged)
		defer s.reducing.leave()
		if err := s.decisions.Decision(time.Now(), brief, answer, nil); err != nil {
			s.notLogged(err)
		}
	}()
	select {
	case <-logged:
	case <-time.After(s.opts.timing.log):
	}
	return answer
}

// decide judges, logs and counts an order that adds risk. On a stream, w is the
// window that the order's bars are from.
func (s *service) decide(ctx context.Context, order *pb.FilterRequest, w *window) (*pb.FilterResponse, error) {
	if tooLong(order.GetOrderId()) || tooLong(symbolOf(order)) {
		return nil, invalid("order_id and symbol are limited to %d bytes", decisions.MaxText)
	}
	features := featureVectors.Get().(*[]float32)
	defer featureVectors.Put(features)
	*features = (*features)[:0]

	now := time.Now()
	if s.lastOrder.Load() != now.Unix() { // so that processors seldom write to it
		s.lastOrder.Store(now.Unix())
		s.expectOrders()
	}
	answer := s.veto(order, now)
	if answer == nil {
		v, err := s.models.Get(ctx, order.GetModel(), order.GetVersion())
		if errors.Is(err, store.ErrNotFound) && s.models.Requires(order.GetModel(), order.GetVersion()) {
			// That is this server's fault, such as a wrong store, and clients should try another.
			return nil, status.Errorf(codes.Unavailable, "the server lacks a model that it requires: %v", err)
		} else if err != nil {
			return nil, err
		}
		now = time.Now() // since bars age during a load
		if answer, err = s.score(v, order, w, now, features); err != nil {
			return nil, err
		}
	}
	s.record(now, order, answer, *features)
	// A halt may have come during a load or a slow write. The log then has two answers, of which the later is sent.
	if answer.Approved {
		now = time.Now()
		if refusal := s.veto(order, now); refusal != nil {
			answer = refusal
			s.record(now, order, answer, nil)
		}
	}
	s.models.Stats(answer.Model).Decided(answer)
	return answer, nil
}

// record completes an answer and logs it, or else turns it into a refusal.
func (s *service) record(now time.Time, order *pb.FilterRequest, answer *pb.FilterResponse, features []float32) {
	answer.Model, answer.OrderId = order.GetModel(), order.GetOrderId()
	if s.decisions == nil {
		return
	}
	if err := s.decisions.Decision(now, order, answer, features); err != nil {
		s.notLogged(err)
		// Clients take NOT_LOGGED to another replica, which may not know of a halt.
		if answer.Reason != pb.Reason_REASON_HALTED {
			answer.Approved, answer.Reason, answer.Signal, answer.Size = false, pb.Reason_REASON_NOT_LOGGED, 0, 0
		}
	}
}

// veto returns the refusal of an order that no version may approve, or nil.
func (s *service) veto(order *pb.FilterRequest, now time.Time) *pb.FilterResponse {
	switch {
	case s.halts.stops(order.GetModel(), symbolOf(order)):
		return &pb.FilterResponse{Reason: pb.Reason_REASON_HALTED}
	case s.stale(now):
		return &pb.FilterResponse{Reason: pb.Reason_REASON_REGISTRY_STALE}
	}
	return nil
}

// score asks a version about an order. Orders for production also count towards
// drift, and go to the shadow if the model has one.
func (s *service) score(
	v *loaded.Version, order *pb.FilterRequest, w *window, now time.Time, features *[]float32,
) (answer *pb.FilterResponse, err error) {
	all := order.GetBars()
	if w != nil {
		if order.Bars, err = w.recent(int(v.Profile().GetContract().GetLookback())); err != nil {
			return nil, err
		}
	}
	if answer, *features, err = v.Filter(order, now, *features); err != nil {
		return nil, err
	}
	answer.Version = v.Number
	if cmp.Or(order.GetVersion(), store.Production) == store.Production {
		v.Observe(*features)
		if _, ok := s.store.Snapshot().Model(order.GetModel()).Alias(store.Shadow); ok {
			s.offerToShadow(order, all, now, answer.GetSignal())
		}
	}
	return answer, nil
}

func symbolOf(order *pb.FilterRequest) string {
	return cmp.Or(order.GetSymbol(), order.GetBars().GetSymbol())
}

// notLogged counts a line that the decision log lacks, and tells of one a second.
func (s *service) notLogged(err error) {
	s.metrics.notLogged.Inc()
	if now := time.Now().Unix(); s.lastNotLogged.Swap(now) != now {
		s.log.Error(errUnlogged.Error(), zap.Error(err))
	}
}

// ReportOutcome implements ModelService.
func (s *service) ReportOutcome(_ context.Context, outcome *pb.ReportOutcomeRequest) (*pb.ReportOutcomeResponse, error) {
	m := s.store.Snapshot().Model(outcome.GetModel())
	if err := m.Check(); err != nil {
		return nil, err
	}
	p, net := outcome.GetMetaProbability(), outcome.GetNetReturn()
	switch {
	case outcome.GetVersion() < 1 || uint64(outcome.GetVersion()) >= m.Next():
		return nil, invalid("version: model %q never had a version %d", m.Name(), outcome.GetVersion())
	case !(p > 0 && p <= 1):
		return nil, invalid("meta_probability is %v; give the decision's, which is above 0 and at most 1", p)
	case math.IsNaN(net) || math.IsInf(net, 0):
		return nil, invalid("net_return is %v", net)
	case len(outcome.GetOrderId()) > decisions.MaxText:
		return nil, invalid("order_id is limited to %d bytes", decisions.MaxText)
	}
	if s.decisions != nil {
		if err := s.decisions.Outcome(time.Now(), outcome); err != nil {
			s.notLogged(err)
			return nil, status.Errorf(codes.Unavailable, "the outcome could not be logged: %v", err)
		}
	}
	s.models.Stats(m.Name()).Outcome(p, net > 0)
	return &pb.ReportOutcomeResponse{}, nil
}
