package server

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/internal/loaded"
	"github.com/metagate/metagate/store"
)

// shadowQueue is how many orders may wait for a shadow. More are dropped.
const shadowQueue = 256

// A shadowOrder is an order with the signal that production gave it.
type shadowOrder struct {
	order  *pb.FilterRequest
	time   time.Time
	signal int32
}

// offerToShadow queues a copy of an order, which it gives as many of the bars as a
// stream would keep, since the shadow may need more than production.
func (s *service) offerToShadow(order *pb.FilterRequest, bars *pb.Bars, now time.Time, signal int32) {
	if len(s.shadows) < cap(s.shadows) {
		order.Bars = lastBars(bars, s.opts.StreamBars)
		copied := proto.CloneOf(order)
		copied.Explain = false
		select {
		case s.shadows <- shadowOrder{copied, now, signal}:
			return
		default:
		}
	}
	s.models.Stats(order.GetModel()).Compared(loaded.Dropped)
}

// scoreShadows compares the shadow's answers with production's until ctx ends.
func (s *service) scoreShadows(ctx context.Context) {
	for {
		select {
		case o := <-s.shadows:
			result := loaded.Disagreed
			if signal, err := s.shadowSignal(ctx, o); err != nil {
				result = loaded.Failed
			} else if signal == o.signal {
				result = loaded.Agreed
			}
			s.models.Stats(o.order.GetModel()).Compared(result)
		case <-ctx.Done():
			return
		}
	}
}

func (s *service) shadowSignal(ctx context.Context, o shadowOrder) (signal int32, err error) {
	defer s.survive(&err)
	v, err := s.models.Get(ctx, o.order.GetModel(), store.Shadow)
	if err != nil {
		return 0, err
	}
	answer, _, err := v.Filter(o.order, o.time, nil)
	return answer.GetSignal(), err
}
