package server

import (
	"context"
	"errors"
	"math"
	"net"
	"os/user"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/metagate/metagate/server/access"
	"github.com/metagate/metagate/store"
)

// A Local is a connection to a service inside this process, which opens no port.
type Local struct {
	grpc.ClientConnInterface
	conn    *grpc.ClientConn
	service *service
}

// Connect starts a service on a store and connects to it. The caller has every
// role, under the name of the local user, and datasets have no limit on their size.
// The zero Options train in this process and log nothing; addresses and Access are
// not used. With a nil store, only Label works.
func Connect(st *store.Store, opts Options) (*Local, error) {
	opts, err := opts.resolve()
	if err != nil {
		return nil, err
	}
	guard, err := access.New(access.Options{Anonymous: LocalUser()})
	if err != nil {
		return nil, err
	}
	pipe := bufconn.Listen(1 << 20)
	conn, err := grpc.NewClient("passthrough:///local", grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	if err != nil {
		return nil, err
	}
	s, err := newService(st, opts, guard, grpc.MaxRecvMsgSize(math.MaxInt32))
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	s.chores.Go(func() { _ = s.grpc.Serve(pipe) }) // a pipe fails only by closing
	return &Local{conn, conn, s}, nil
}

// Close cancels the calls and training jobs that have not ended, and stops the
// service. It leaves the store open. It fails if a halt could not be stored.
func (l *Local) Close() error {
	err := l.conn.Close()
	now, cancel := context.WithCancel(context.Background())
	cancel()
	l.service.drain(now)
	return errors.Join(err, l.service.close())
}

// LocalUser returns the name under which this process's own changes enter a store's history.
func LocalUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "local"
}
