package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// A Stream judges orders without sending a whole lookback with each. It keeps each
// symbol's latest bars, and an order carries only those that the server lacks. If
// the server goes away, the next order opens a new call, on any replica, and carries
// them all again.
//
// It is safe for concurrent use, and judges one order at a time.
type Stream struct {
	client *Client
	keep   int

	turn   chan struct{}                      // held to use the call
	call   pb.ModelService_FilterStreamClient // or nil
	cancel context.CancelFunc

	mu      sync.Mutex // never held across a call, so that neither bars nor a reducing order wait for one
	windows map[string]*window
	dropped bool // a window has gone, of which the server may have a copy
}

// Stream returns a stream that keeps so many bars for each symbol: at least the
// lookback in the contract of any version that it will ask.
func (c *Client) Stream(lookback int) *Stream {
	return &Stream{client: c, keep: max(1, lookback), turn: make(chan struct{}, 1), cancel: func() {}, windows: map[string]*window{}}
}

// Add copies bars into their symbol's window, in place of any in their span of time.
// It makes no call. After an error the symbol has no bars, so that no order is
// judged on a history with a hole in it.
func (s *Stream) Add(bars *pb.Bars) error { return s.add(bars.GetSymbol(), bars) }

func (s *Stream) add(symbol string, bars *pb.Bars) error {
	if bars == nil || length(bars) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.windows[symbol]
	if w == nil {
		w = &window{bars: &pb.Bars{}, unsent: math.MinInt64}
		s.windows[symbol] = w
	}
	if err := w.add(bars, s.keep); err != nil {
		s.drop(symbol)
		return fmt.Errorf("bars of %q: %w", symbol, err)
	}
	return nil
}

// Drop forgets a symbol's bars: to make room for others, or to be rid of one with a wrong time.
func (s *Stream) Drop(symbol string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(symbol)
}

func (s *Stream) drop(symbol string) {
	delete(s.windows, symbol)
	s.dropped = true
}

// Filter is [Client.Filter] on the window of the order's symbol, to which any bars in
// the order are added first.
func (s *Stream) Filter(ctx context.Context, order *pb.FilterRequest) (*pb.FilterResponse, error) {
	own := order.GetBars().GetSymbol()
	symbol := cmp.Or(order.GetSymbol(), own)
	refusal := s.add(cmp.Or(own, symbol), order.GetBars())
	if own != "" && own != symbol {
		refusal = fmt.Errorf("the order is for %q, but its bars are of %q", symbol, own)
	}
	return s.client.decide(ctx, order, func(ctx context.Context) (*pb.FilterResponse, error) {
		if refusal != nil {
			return nil, refusal
		}
		select {
		case s.turn <- struct{}{}:
			defer func() { <-s.turn }()
		case <-ctx.Done():
			return nil, status.FromContextError(ctx.Err()).Err()
		}
		decision, err := s.ask(ctx, symbol, order)
		if ctx.Err() != nil {
			return nil, status.FromContextError(ctx.Err()).Err()
		}
		return decision, err
	})
}

// ask sends an order with its unsent bars.
func (s *Stream) ask(ctx context.Context, symbol string, order *pb.FilterRequest) (*pb.FilterResponse, error) {
	order = slice(order, 0, 0) // a shallow copy, since an order has no columns
	order.Symbol, order.Bars = symbol, nil
	s.mu.Lock()
	w := s.windows[symbol]
	if s.dropped || w != nil && w.skips() {
		s.hangUp()
	}
	if w != nil {
		order.Bars = w.take()
	}
	s.mu.Unlock()
	reply, err := s.exchange(ctx, order)
	if fault := reply.GetError(); err == nil && fault != nil {
		err = status.Error(cmp.Or(codes.Code(fault.GetCode()), codes.Unknown), fault.GetMessage())
	}
	// After an error, nobody knows what bars the server has.
	if err != nil || replicaFailed(reply.GetDecision(), nil) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.hangUp()
	}
	return reply.GetDecision(), err
}

// exchange sends an order and waits for its reply. If ctx ends first, so does the
// call, for a late reply must not be taken for the next order's.
func (s *Stream) exchange(ctx context.Context, order *pb.FilterRequest) (reply *pb.FilterStreamResponse, err error) {
	var life context.Context
	if s.call == nil {
		life, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	}
	stop := context.AfterFunc(ctx, s.cancel)
	defer func() {
		if !stop() {
			err = ctx.Err()
		} else if errors.Is(err, io.EOF) {
			err = status.Error(codes.Unavailable, "the server ended the stream")
		}
	}()
	if s.call == nil {
		if s.call, err = s.client.Models.FilterStream(life); err != nil {
			return nil, err
		}
	}
	// EOF means that the call has ended, and Recv says why.
	if err := s.call.Send(&pb.FilterStreamRequest{Item: &pb.FilterStreamRequest_Order{Order: order}}); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return s.call.Recv()
}

// hangUp ends the call, and with it the server's copy of every window. The caller
// holds turn and mu.
func (s *Stream) hangUp() {
	s.cancel()
	s.call, s.dropped = nil, false
	for _, w := range s.windows {
		w.forget()
	}
}

// Close ends the call and drops the bars.
func (s *Stream) Close() {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hangUp()
	clear(s.windows)
}
