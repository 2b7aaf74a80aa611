package client

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"google.golang.org/grpc/balancer"
	"google.golang.org/grpc/balancer/base"
)

// inTurn names a round-robin balancer in which an order can keep a turn of its own. With
// one shared turn, other callers could bring each of its tries back to the same replica.
const inTurn = "metagate_in_turn"

func init() { balancer.Register(base.NewBalancerBuilder(inTurn, replicas{}, base.Config{})) }

type turnKey struct{}

// withOwnTurn returns a context whose calls each go to the replica after the last one's.
func withOwnTurn(ctx context.Context) context.Context {
	return context.WithValue(ctx, turnKey{}, anyTurn())
}

func anyTurn() *atomic.Uint32 {
	turn := new(atomic.Uint32)
	turn.Store(rand.Uint32())
	return turn
}

// replicas are those that are connected, by address.
type replicas struct {
	ready []balancer.SubConn
	turn  *atomic.Uint32
}

func (replicas) Build(info base.PickerBuildInfo) balancer.Picker {
	if len(info.ReadySCs) == 0 {
		return base.NewErrPicker(balancer.ErrNoSubConnAvailable)
	}
	byAddress := func(a, b balancer.SubConn) int {
		return cmp.Compare(info.ReadySCs[a].Address.Addr, info.ReadySCs[b].Address.Addr)
	}
	return replicas{slices.SortedFunc(maps.Keys(info.ReadySCs), byAddress), anyTurn()}
}

func (r replicas) Pick(call balancer.PickInfo) (balancer.PickResult, error) {
	if t, ok := call.Ctx.Value(tourKey{}).(*tour); ok {
		return t.pick(r.ready)
	}
	own, _ := call.Ctx.Value(turnKey{}).(*atomic.Uint32)
	return balancer.PickResult{SubConn: r.ready[cmp.Or(own, r.turn).Add(1)%uint32(len(r.ready))]}, nil
}
