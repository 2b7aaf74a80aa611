package client

import (
	"context"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/resolver"
)

// lookUpEvery is as often as gRPC's DNS resolver will ask.
const lookUpEvery = 30 * time.Second

// repeating builds resolvers that keep looking their name up. gRPC's do so only
// when a connection breaks, and so never find a replica that was added.
type repeating struct{ resolver.Builder }

func (b repeating) Build(target resolver.Target, conn resolver.ClientConn, opts resolver.BuildOptions) (resolver.Resolver, error) {
	r, err := b.Builder.Build(target, &keepingLast{ClientConn: conn}, opts)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for {
			select {
			case <-time.After(lookUpEvery):
				r.ResolveNow(resolver.ResolveNowOptions{})
			case <-ctx.Done():
				return
			}
		}
	}()
	return repeater{r, stop}, nil
}

type repeater struct {
	resolver.Resolver
	stop context.CancelFunc
}

func (r repeater) Close() {
	r.stop()
	r.Resolver.Close()
}

// keepingLast ignores an answer with no address once there has been one with some,
// so that a lapse of DNS closes no working connection.
type keepingLast struct {
	resolver.ClientConn
	found atomic.Bool
}

func (c *keepingLast) UpdateState(state resolver.State) error {
	if len(state.Addresses) > 0 {
		c.found.Store(true)
	} else if c.found.Load() {
		return nil
	}
	return c.ClientConn.UpdateState(state)
}
