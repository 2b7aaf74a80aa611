package server

import (
	"context"
	"fmt"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/metagate/metagate/server/access"
)

// routes returns everything on the HTTP port.
func (s *service) routes(loopback bool) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := s.ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	for name, m := range s.methods {
		if strings.HasPrefix(name, "/metagate.") {
			mux.Handle("POST "+name, m)
		}
	}

	// Pages, which all need the role research.
	mux.Handle("GET /metrics", s.page(promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{
		MaxRequestsInFlight: 4, ErrorHandling: promhttp.ContinueOnError, ErrorLog: zap.NewStdLog(s.log),
	})))
	s.mountReports(mux)

	return keepBrowsersOut(mux, loopback && s.opts.Access.TokenFile == "" && s.opts.Access.CertFile == "")
}

// page lets only the role research reach h, which can use callerOf.
func (s *service) page(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.authorize(callContext(r), access.Research)
		if err != nil {
			w.Header().Set("WWW-Authenticate", `Basic realm="metagate"`) // so that a browser asks for the token
			writeError(w, err)
			return
		}
		h.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
	})
}

// keepBrowsersOut refuses what a web page could make its reader's browser send: a
// call from another origin and, with checkHost, any request under a name that the
// page's owner has pointed at loopback.
func keepBrowsersOut(h http.Handler, checkHost bool) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		host := (&url.URL{Host: r.Host}).Hostname()
		if checkHost && !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
			writeError(w, status.Error(codes.PermissionDenied, "without tokens or TLS, the Host must be localhost or a loopback address"))
		} else if err := origins.Check(r); err != nil {
			writeError(w, status.Error(codes.PermissionDenied, err.Error()))
		} else {
			h.ServeHTTP(w, r)
		}
	})
}

// callContext presents a request's credentials as gRPC does. The token may also
// be the password of basic authentication.
func callContext(r *http.Request) context.Context {
	authorization := r.Header.Get("Authorization")
	if _, password, ok := r.BasicAuth(); ok {
		authorization = "Bearer " + password
	}
	ctx := metadata.NewIncomingContext(r.Context(), metadata.Pairs("authorization", authorization))
	if r.TLS != nil {
		ctx = peer.NewContext(ctx, &peer.Peer{AuthInfo: link{chains: r.TLS.VerifiedChains}})
	}
	return ctx
}

// ServeHTTP serves a method as JSON.
func (m *method) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// No form can send this type, and no script can across origins.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		writeError(w, invalid("the Content-Type must be application/json"))
		return
	}
	stream := newJSONStream(callContext(r), w, r, m)
	stream.finish(m.serve(stream, true))
}
