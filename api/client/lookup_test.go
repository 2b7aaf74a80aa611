package client

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
)

// counts notes how many addresses each update has.
type counts struct {
	resolver.ClientConn
	seen []int
}

func (c *counts) UpdateState(state resolver.State) error {
	c.seen = append(c.seen, len(state.Addresses))
	return nil
}

func TestNewReplicasAreFoundAndALapseOfDNSDropsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dns, conn, answers := manual.NewBuilderWithScheme("dns"), &counts{}, []int{0, 2, 0, 3}
		dns.ResolveNowCallback = func(resolver.ResolveNowOptions) {
			dns.UpdateState(resolver.State{Addresses: make([]resolver.Address, answers[0])})
			answers = answers[1:]
		}
		r := must(repeating{dns}.Build(resolver.Target{}, conn, resolver.BuildOptions{}))
		time.Sleep(4 * lookUpEvery)
		synctest.Wait()
		r.Close()
		time.Sleep(lookUpEvery)
		if want := []int{0, 2, 3}; !slices.Equal(conn.seen, want) {
			t.Errorf("the connection was told of %v addresses, want %v", conn.seen, want)
		}
	})
}
