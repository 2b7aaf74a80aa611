package server

import (
	"context"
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
	var link tlsLink
	if p, ok := peer.FromContext(ctx); ok {
		link, _ = p.AuthInfo.(tlsLink)
	}
	caller, err := s.guard.Check(token, link.State.VerifiedChains, roles)
	if errors.Is(err, access.ErrRevoked) && link.conn != nil {
		// A gRPC client would keep the connection for ever, even once it has a new certificate.
		_ = link.conn.Close()
	}
	return caller, err
}

// A tlsLink is what a call knows of its TLS connection.
type tlsLink struct {
	credentials.TLSInfo
	conn net.Conn // nil over HTTP
}

// linkedTLS is gRPC's TLS, whose calls get a tlsLink.
type linkedTLS struct {
	credentials.TransportCredentials
}

func (l linkedTLS) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secured, info, err := l.TransportCredentials.ServerHandshake(conn)
	if err != nil {
		return nil, nil, err
	}
	return secured, tlsLink{info.(credentials.TLSInfo), conn}, nil
}
