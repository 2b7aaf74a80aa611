package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/metagate/metagate/server/access"
	"github.com/metagate/metagate/store"
)

const (
	maxHeader = 64 << 10
	// ballast is heap that is never touched. It spaces out the garbage collections
	// of a server with few models, and changes little for one with many.
	ballast = 64 << 20
)

// ErrExposed means that an address is open to other machines with no protection.
var ErrExposed = errors.New("an address other than loopback needs TLS, and tokens or client certificates")

// A Server serves a store over gRPC and HTTP.
type Server struct {
	service            *service
	tracing            *tracing
	grpcPort, httpPort net.Listener
}

// Listen opens a server's ports and its decision log. The caller must then call
// Serve, and close the store after that returns.
func Listen(st *store.Store, opts Options) (_ *Server, err error) {
	opts.Train.Memory = cmp.Or(opts.Train.Memory, DefaultTrainMemory)
	if opts, err = opts.resolve(); err != nil {
		return nil, err
	}
	guard, err := access.New(opts.Access)
	if err != nil {
		return nil, err
	}
	var undo []func() error
	defer func() {
		for i := 0; err != nil && i < len(undo); i++ {
			_ = undo[i]()
		}
	}()
	s := &Server{}
	if s.grpcPort, err = listen(opts.Listen, opts); err != nil {
		return nil, err
	}
	undo = append(undo, s.grpcPort.Close)
	if s.httpPort, err = listen(opts.HTTP, opts); err != nil {
		return nil, err
	}
	undo = append(undo, s.httpPort.Close)
	if s.tracing, err = startTracing(opts.Log); err != nil {
		return nil, err
	}
	undo = append(undo, func() error { return s.tracing.close(context.Background()) })
	security := insecure.NewCredentials()
	if config := guard.TLS(); config != nil {
		security, s.httpPort = credentials.NewTLS(config), tls.NewListener(s.httpPort, config)
	}
	transport := append(s.tracing.grpcOptions(), grpc.Creds(linked{security}))
	if s.service, err = newService(st, opts, guard, transport...); err != nil {
		return nil, err
	}
	return s, nil
}

// listen checks an address before it opens it.
func listen(address string, opts Options) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	protected := opts.Access.CertFile != "" && opts.Access.Authenticates()
	if !resolved.IP.IsLoopback() && !protected && !opts.Insecure {
		return nil, fmt.Errorf("%s: %w", address, ErrExposed)
	}
	return net.Listen("tcp", resolved.String())
}

// Addr returns the address of the gRPC port.
func (s *Server) Addr() string { return s.grpcPort.Addr().String() }

// HTTPAddr returns the address of the HTTP port.
func (s *Server) HTTPAddr() string { return s.httpPort.Addr().String() }

// Serve answers calls until ctx ends. Then it says that it is not ready, waits for
// Options.DrainDelay, ends the streams, and gives calls and training jobs
// Options.DrainTimeout to finish. It returns nil after such a stop.
func (s *Server) Serve(ctx context.Context) error {
	defer runtime.KeepAlive(make([]byte, ballast))
	svc := s.service
	web := &http.Server{
		Handler:     s.tracing.wrap(svc.routes(s.httpPort.Addr().(*net.TCPAddr).IP.IsLoopback())),
		ReadTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: maxHeader,
		ErrorLog: zap.NewStdLog(svc.log),
	}
	svc.log.Info("serving", zap.String("grpc", s.Addr()), zap.String("http", s.HTTPAddr()))
	ports, ctx := errgroup.WithContext(ctx)
	ports.Go(func() error { return except(svc.grpc.Serve(s.grpcPort), grpc.ErrServerStopped) })
	ports.Go(func() error { return except(web.Serve(s.httpPort), http.ErrServerClosed) })
	<-ctx.Done()

	svc.log.Info("stopping")
	svc.stopping.Store(true)
	svc.health.Shutdown()
	svc.opts.timing.sleep(svc.opts.DrainDelay)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), svc.opts.DrainTimeout)
	defer cancel()
	ports.Go(func() error {
		if web.Shutdown(ctx) != nil {
			return web.Close()
		}
		return nil
	})
	svc.drain(ctx)
	err := errors.Join(ports.Wait(), svc.close())
	if err := svc.briefly(context.WithoutCancel(ctx), s.tracing.close); err != nil {
		svc.log.Warn("the last traces were not sent", zap.Error(err))
	}
	return err
}

func except(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}
