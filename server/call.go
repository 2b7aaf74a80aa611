package server

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/metagate/metagate/server/access"
	"github.com/metagate/metagate/server/train"
	"github.com/metagate/metagate/store"
)

// A method is one RPC. Unary or not, over gRPC or HTTP, it is a function of a
// stream, so that every call is checked in one place, before its body is read.
type method struct {
	rule
	grpc.StreamDesc // whose Handler is serve
	service         *service
	handle          func(grpc.ServerStream) error
	succeeded       prometheus.Counter
	latency         prometheus.Observer // nil for a stream
}

// A registrar registers services with gRPC as methods.
type registrar struct {
	*grpc.Server
	service *service
	rules   map[string]rule
}

// RegisterService implements grpc.ServiceRegistrar. A method with no rule is for admins.
func (r registrar) RegisterService(desc *grpc.ServiceDesc, handlers any) {
	guarded := &grpc.ServiceDesc{ServiceName: desc.ServiceName, HandlerType: desc.HandlerType, Metadata: desc.Metadata}
	add := func(d grpc.StreamDesc, handle func(grpc.ServerStream) error) {
		s, name := r.service, d.StreamName
		m := &method{rule: rule{roles: access.Admin}, StreamDesc: d, service: s, handle: handle}
		if rule, ok := r.rules[name]; ok {
			m.rule = rule
		}
		m.succeeded = s.metrics.calls.WithLabelValues(name, codes.OK.String())
		if !d.ServerStreams {
			m.latency = s.metrics.latency.WithLabelValues(name)
		}
		// Filter is too quick to be worth a goroutine, and holds no lane while it waits for its request.
		supervised := name != "Filter"
		if !supervised {
			m.handle = s.filterCall
		}
		if s.store == nil && name != "Label" {
			m.handle = func(grpc.ServerStream) error { return fmt.Errorf("the store: %w", store.ErrNotFound) }
		}
		d.Handler = func(_ any, stream grpc.ServerStream) error {
			return m.serve(&grpcCall{ServerStream: stream, allowance: m.allowance(), method: m}, supervised)
		}
		guarded.Streams = append(guarded.Streams, d)
		s.methods["/"+desc.ServiceName+"/"+name] = m
	}
	for _, d := range desc.Methods {
		add(grpc.StreamDesc{StreamName: d.MethodName}, func(stream grpc.ServerStream) error {
			response, err := d.Handler(handlers, stream.Context(), stream.RecvMsg, nil)
			if err != nil {
				return err
			}
			return stream.SendMsg(response)
		})
	}
	for _, d := range desc.Streams {
		add(d, func(stream grpc.ServerStream) error { return d.Handler(handlers, stream) })
	}
	r.Server.RegisterService(guarded, handlers)
}

// serve checks, runs and counts one call. Its error has a gRPC code.
func (m *method) serve(stream call, supervised bool) error {
	s, start := m.service, time.Now()
	caller, err := s.authorize(stream.Context(), m.roles)
	if err == nil {
		err = m.lane.enter()
	}
	if err == nil && supervised {
		err = m.supervise(stream, caller)
	} else if err == nil {
		err = m.run(stream)
	}
	if m.latency != nil {
		m.latency.Observe(time.Since(start).Seconds())
	}
	if err == nil {
		m.succeeded.Inc()
		return nil
	}
	failure := statusOf(err)
	code := failure.Code()
	if m.endless && code == codes.Unavailable {
		code = codes.Canceled // a restart ends every stream, and fails no order
	}
	s.metrics.calls.WithLabelValues(m.StreamName, code.String()).Inc()
	if code == codes.Internal || code == codes.Unknown {
		s.log.Error("a call failed", zap.String("method", m.StreamName), zap.Error(err))
	}
	return failure.Err()
}

// run runs the handler of a call that has entered its lane.
func (m *method) run(stream call) (err error) {
	defer stream.release()
	defer m.lane.leave()
	defer m.service.survive(&err)
	return m.handle(stream)
}

// survive, when deferred, turns a panic into an error.
func (s *service) survive(err *error) {
	if cause := recover(); cause != nil {
		s.log.Error("panic", zap.Any("cause", cause), zap.Stack("stack"))
		*err = status.Error(codes.Internal, "the server hit a bug, which is in its log")
	}
}

// supervise runs a call, and ends it if its client stalls or loses its role, or if
// it is endless and the server is stopping. Returning is the only way to end a
// call that is blocked on its stream; the handler's goroutine then fails and ends.
func (m *method) supervise(stream call, caller access.Caller) error {
	s, timing := m.service, m.service.opts.timing
	timed := &timedStream{call: stream, ctx: context.WithValue(stream.Context(), callerKey{}, caller)}
	timed.toReceive, timed.toSend = timing.message, timing.message
	var draining chan struct{}
	if m.endless {
		timed.toReceive, timed.toSend, draining = 0, timing.reply, s.draining
	}
	done := make(chan error, 1)
	go func() { done <- m.run(timed) }()
	tick := time.NewTicker(timing.period)
	defer tick.Stop()
	for {
		select {
		case err := <-done:
			return err
		case <-draining:
			return train.ErrStopped
		case <-tick.C:
			if due := timed.due.Load(); due != 0 && time.Since(epoch) > time.Duration(due) {
				if m.endless {
					// gRPC cannot end a stream before its replies are read, and would hold its buffers meanwhile.
					linkOf(stream.Context()).hangUp()
				}
				return status.Error(codes.DeadlineExceeded, "the client is too slow to send or to read")
			}
			if _, err := s.authorize(stream.Context(), m.roles); err != nil {
				return err
			}
		}
	}
}

// epoch is the zero of timedStream's monotonic clock.
var epoch = time.Now()

// A timedStream notes when the message that it is waiting on is due.
type timedStream struct {
	call
	ctx               context.Context
	toReceive, toSend time.Duration // 0 for no limit
	due               atomic.Int64  // since epoch; 0 when not waiting
}

func (t *timedStream) Context() context.Context { return t.ctx }
func (t *timedStream) RecvMsg(m any) error      { return t.within(t.toReceive, t.call.RecvMsg, m) }
func (t *timedStream) SendMsg(m any) error      { return t.within(t.toSend, t.call.SendMsg, m) }

func (t *timedStream) within(limit time.Duration, transfer func(any) error, m any) error {
	if limit > 0 {
		t.due.Store(int64(time.Since(epoch) + limit))
		defer t.due.Store(0)
	}
	return transfer(m)
}
