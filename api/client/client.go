// Package client calls a Metagate server from Go.
//
// It fails closed: [Client.Filter] and [Stream.Filter] always return a decision,
// and after any error or missed deadline that decision is "not approved". An
// order that reduces a position passes without a call, so an outage never traps
// a position.
package client

import (
	"cmp"
	"context"
	"errors"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

// DefaultTimeout is how long a decision may take when nothing else says.
const DefaultTimeout = time.Second

// attempts is how many replicas an order may try.
const attempts = 4

// A Conn is a connection to a server, such as a *grpc.ClientConn.
type Conn interface {
	grpc.ClientConnInterface
	Close() error
}

// A Client is safe for concurrent use.
type Client struct {
	// Models and Registry make the calls that need nothing from this package.
	Models   pb.ModelServiceClient
	Registry pb.RegistryServiceClient

	conn    Conn
	timeout time.Duration
}

// New returns a client that owns a connection made elsewhere. Most callers want [Dial].
func New(conn Conn) *Client {
	return &Client{
		Models: pb.NewModelServiceClient(conn), Registry: pb.NewRegistryServiceClient(conn),
		conn: conn, timeout: DefaultTimeout,
	}
}

// Close ends every call and closes the connection.
func (c *Client) Close() error { return c.conn.Close() }

// Filter decides whether an order should go out. The decision is never nil: with
// an error, it is a refusal for REASON_CALL_FAILED.
func (c *Client) Filter(ctx context.Context, order *pb.FilterRequest) (*pb.FilterResponse, error) {
	return c.decide(ctx, order, func(ctx context.Context) (*pb.FilterResponse, error) {
		return c.Models.Filter(ctx, order)
	})
}

// decide applies the package's rules to one way of asking about an order.
func (c *Client) decide(
	ctx context.Context, order *pb.FilterRequest, ask func(context.Context) (*pb.FilterResponse, error),
) (*pb.FilterResponse, error) {
	own := func(reason pb.Reason) *pb.FilterResponse {
		return &pb.FilterResponse{Reason: reason, Model: order.GetModel(), OrderId: order.GetOrderId()}
	}
	if order.GetIntent() == pb.Intent_INTENT_REDUCE {
		pass := own(pb.Reason_REASON_REDUCES_POSITION)
		pass.Approved, pass.Signal, pass.Size = true, order.GetSide(), 1
		return pass, nil
	}
	if order == nil {
		return own(pb.Reason_REASON_CALL_FAILED), errors.New("there is no order")
	}
	if _, limited := ctx.Deadline(); !limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.timeout)
		defer cancel()
	}
	ctx = withOwnTurn(ctx)
	decision, err := ask(ctx)
	for tried := 1; tried < attempts && replicaFailed(decision, err); tried++ {
		decision, err = ask(ctx)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return own(pb.Reason_REASON_CALL_FAILED), err
	}
	return decision, nil
}

// replicaFailed reports whether an answer tells of its server and not of the order, so that another may do better.
func replicaFailed(decision *pb.FilterResponse, err error) bool {
	reason := decision.GetReason()
	return status.Code(err) == codes.Unavailable || reason == pb.Reason_REASON_REGISTRY_STALE || reason == pb.Reason_REASON_NOT_LOGGED
}
