package cli

import (
	"context"
	"errors"

	"google.golang.org/grpc"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/server"
	"github.com/metagate/metagate/server/catalog"
	"github.com/metagate/metagate/store"
)

// localClient runs the server's handlers in this process. It owns the store, which
// may be nil for a command that reads no model.
func localClient(st *store.Store) (*client.Client, error) {
	conn, err := server.Connect(st, server.Options{})
	if err != nil {
		return nil, errors.Join(err, closeStore(st))
	}
	c := client.New(localConn{conn, st})
	c.Models = localModels{c.Models, st}
	return c, nil
}

type localConn struct {
	*server.Local
	store *store.Store
}

func (l localConn) Close() error { return errors.Join(l.Local.Close(), closeStore(l.store)) }

func closeStore(st *store.Store) error {
	if st == nil {
		return nil
	}
	return st.Close()
}

// localModels hands the two calls that carry a whole history straight to the
// engine, since gRPC would hold several copies of it and of the answer.
type localModels struct {
	pb.ModelServiceClient
	store *store.Store
}

func (localModels) Label(ctx context.Context, req *pb.LabelRequest, _ ...grpc.CallOption) (*pb.LabelResponse, error) {
	return engine.Label(ctx, req.GetSpec(), req.GetData())
}

func (l localModels) Predict(ctx context.Context, req *pb.PredictRequest, _ ...grpc.CallOption) (*pb.PredictResponse, error) {
	v, err := l.store.Snapshot().Model(req.GetModel()).Resolve(req.GetVersion())
	if err != nil {
		return nil, err
	}
	m, err := catalog.Load(ctx, l.store, v)
	if err != nil {
		return nil, err
	}
	r, err := m.Predict(ctx, req.GetData())
	if err != nil {
		return nil, err
	}
	r.Model, r.Version = v.Model, int32(v.Number)
	return r, nil
}
