package client

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/balancer"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/metagate/metagate/api/metagate/v1"
)

const (
	// tourWait is how long a tour waits for replicas that are still connecting.
	tourWait = time.Second
	tourPoll = 20 * time.Millisecond
)

// Halt halts a model on one replica after another, until one has stored the halt. If
// none can, the response is not durable, and the halt holds on each that was reached.
func (c *Client) Halt(ctx context.Context, req *pb.HaltRequest) (*pb.HaltResponse, error) {
	return askEach(ctx, c.Registry.Halt, req, (*pb.HaltResponse).GetDurable)
}

// CancelJob cancels a training job, on whichever replica has it.
func (c *Client) CancelJob(ctx context.Context, id string) (*pb.CancelJobResponse, error) {
	return askEach(ctx, c.Registry.CancelJob, &pb.CancelJobRequest{Id: id}, func(*pb.CancelJobResponse) bool { return true })
}

// askEach makes a call on each replica, until one gives a final response, or an error that
// any would give. Failing that, it returns a response if it got any, and else the first error.
func askEach[Request, Response any](
	ctx context.Context, call func(context.Context, Request, ...grpc.CallOption) (*Response, error), req Request, final func(*Response) bool,
) (best *Response, first error) {
	t := &tour{}
	ctx = context.WithValue(ctx, tourKey{}, t)
	for start := time.Now(); ; {
		visits := len(t.visited)
		response, err := call(ctx, req)
		switch code := status.Code(err); {
		case err == nil && final(response):
			return response, nil
		case err == nil:
			best, first = response, nil
		case code != codes.NotFound && code != codes.Unavailable:
			return nil, err
		case best == nil && first == nil:
			first = err
		}
		if len(t.visited) == visits { // there was no replica to go to
			if visits == 0 || time.Since(start) > tourWait {
				return best, first
			}
			time.Sleep(tourPoll)
		}
	}
}

type tourKey struct{}

// A tour is a series of calls, each of which goes to a replica that the others did not.
type tour struct{ visited []balancer.SubConn }

func (t *tour) pick(ready []balancer.SubConn) (balancer.PickResult, error) {
	for _, replica := range ready {
		if !slices.Contains(t.visited, replica) {
			t.visited = append(t.visited, replica)
			return balancer.PickResult{SubConn: replica}, nil
		}
	}
	return balancer.PickResult{}, status.Error(codes.Unavailable, "every replica has been asked")
}
