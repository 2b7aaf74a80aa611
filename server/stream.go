package server

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/decisions"
)

// maxSymbols is the most symbols that one stream holds bars for.
const maxSymbols = 4096

// FilterStream implements ModelService.
func (s *service) FilterStream(stream pb.ModelService_FilterStreamServer) error {
	ws := &windows{service: s, bySymbol: map[string]*window{}}
	defer ws.release()
	latency := s.metrics.latency.WithLabelValues("FilterStream")
	for {
		item, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		start, order := time.Now(), item.GetOrder()
		if order == nil {
			ws.add(item.GetBars().GetSymbol(), item.GetBars())
			continue
		}
		reply := &pb.FilterStreamResponse{}
		if reply.Decision, err = ws.judge(stream.Context(), order); err != nil {
			reply.Decision, reply.Error = &pb.FilterResponse{Model: order.GetModel(), OrderId: order.GetOrderId()}, errorMessage(err)
			s.metrics.calls.WithLabelValues("FilterStream", codes.Code(reply.Error.Code).String()).Inc()
		}
		latency.Observe(time.Since(start).Seconds())
		if err := stream.Send(reply); err != nil {
			return err
		}
	}
}

// windows are the bars that one stream holds.
type windows struct {
	service  *service
	bySymbol map[string]*window
}

type window struct {
	bars  *pb.Bars
	bytes int64 // its part of the server's StreamMemory
	lost  error // why the history was last emptied, until it is long enough again
}

// recent returns the last n bars, or as many as there are if none were lost.
func (w *window) recent(n int) (*pb.Bars, error) {
	if len(w.bars.GetTime()) >= n {
		w.lost = nil
	}
	return lastBars(w.bars, n), w.lost
}

// judge answers an order from its symbol's window.
func (ws *windows) judge(ctx context.Context, order *pb.FilterRequest) (_ *pb.FilterResponse, err error) {
	s, symbol := ws.service, symbolOf(order)
	defer s.survive(&err)
	if own := order.GetBars().GetSymbol(); own != "" && own != symbol {
		err = invalid("the order is for %.64q, but its bars are for %.64q", symbol, own)
	} else {
		ws.add(symbol, order.GetBars())
	}
	if order.GetIntent() == pb.Intent_INTENT_REDUCE {
		return s.pass(order), nil
	}
	if err != nil {
		return nil, err
	}
	w := ws.bySymbol[symbol]
	if w == nil {
		w = &window{lost: invalid("the stream has no bars for the symbol %.64q", symbol)}
		if len(ws.bySymbol) == maxSymbols {
			w.lost = exhausted("the stream is at its limit of %d symbols", maxSymbols)
		}
	}
	order.Symbol, order.Bars = symbol, w.bars
	return s.decide(ctx, order, w)
}

// add puts bars, if there are any, in a symbol's window, or else empties the window.
func (ws *windows) add(symbol string, bars *pb.Bars) {
	if len(bars.GetTime()) == 0 && len(bars.GetClose()) == 0 {
		return
	}
	w := ws.bySymbol[symbol]
	if w == nil {
		if len(ws.bySymbol) == maxSymbols || len(symbol) > decisions.MaxText {
			return // its orders will say so
		}
		w = &window{}
		ws.bySymbol[symbol] = w
	}
	bars.Symbol = symbol
	opts := &ws.service.opts
	merged, err := mergeBars(w.bars, bars, opts.StreamBars)
	if err == nil && !ws.charge(w, windowBytes(merged, opts.StreamBars)) {
		err = exhausted("the server's streams are at their limit of %d MiB of bars", opts.StreamMemory>>20)
	}
	if w.bars = merged; err != nil {
		ws.charge(w, 0)
		w.bars, w.lost = nil, status.Errorf(statusOf(err).Code(), "bars for %q were refused, so send its history again: %.500s",
			symbol, statusOf(err).Message())
	}
}

// charge sets what a window counts for, and reports whether the server has room.
func (ws *windows) charge(w *window, bytes int64) bool {
	more := bytes - w.bytes
	w.bytes = bytes
	return more == 0 || ws.service.windowBytes.Add(more) <= ws.service.opts.StreamMemory
}

func (ws *windows) release() {
	for _, w := range ws.bySymbol {
		ws.charge(w, 0)
	}
}
