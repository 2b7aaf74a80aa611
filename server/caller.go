package server

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"strings"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"

	"github.com/metagate/metagate/server/access"
)

type callerKey struct{}

// callerOf returns who made a supervised call.
func callerOf(ctx context.Context) access.Caller {
	caller, _ := ctx.Value(callerKey{}).(access.Caller)
	return caller
}

func (s *service) authorize(ctx context.Context, roles access.Roles) (access.Caller, error) {
	var token string
	if values := metadata.ValueFromIncomingContext(ctx, "authorization"); len(values) == 1 {
		if scheme, rest, _ := strings.Cut(values[0], " "); strings.EqualFold(scheme, "bearer") {
			token = rest
		}
	}
	caller, err := s.guard.Check(token, linkOf(ctx).chains, roles)
	if errors.Is(err, access.ErrRevoked) {
		// A gRPC client would keep the connection for ever, even once it has a new certificate.
		linkOf(ctx).hangUp()
	}
	return caller, err
}

// A link is what a call knows of its connection.
type link struct {
	credentials.AuthInfo
	chains [][]*x509.Certificate // verified, of the caller's certificate
	conn   net.Conn              // or nil over HTTP
}

func linkOf(ctx context.Context) (l link) {
	if p, ok := peer.FromContext(ctx); ok {
		l, _ = p.AuthInfo.(link)
	}
	return l
}

func (l link) hangUp() {
	if l.conn != nil {
		_ = l.conn.Close()
	}
}

// linked are gRPC credentials whose calls get a link.
type linked struct {
	credentials.TransportCredentials
}

func (l linked) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secured, info, err := l.TransportCredentials.ServerHandshake(conn)
	secure, _ := info.(credentials.TLSInfo)
	return secured, link{info, secure.State.VerifiedChains, conn}, err
}
