//go:build linux

package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/metagate/metagate/api/client"
	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/store"
)

// p99While returns the 99th percentile of ten seconds of calls that start at a fixed
// rate, whether or not earlier ones have ended, while the server is kept busy: busy is
// called again a tenth of a second after each return.
func p99While(ask call, perSecond int, busy func()) float64 {
	times, done := make([]float64, 10*perSecond), make(chan struct{})
	var calls, other sync.WaitGroup
	other.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
				busy()
			}
		}
	})
	start := time.Now()
	for i := range times {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(perSecond))))
		calls.Go(func() { times[i] = seconds(ask, i) })
	}
	calls.Wait()
	close(done)
	other.Wait()
	return quantile(times, 0.99)
}

func filterBusy(l *lab) func() []result {
	s, swaps := l.server(), 0
	ask, registry := s.caller(s.conn), pb.NewRegistryServiceClient(s.conn)
	batch := client.New(dial(s.conn.Target()))
	training := func(bars int) func() {
		history := sim.Slice(sim.Regimes(bars, 3), 0, bars)
		return func() {
			must(batch.Train(ctx, &pb.TrainRequest{Model: "other", Data: &pb.Dataset{Bars: []*pb.Bars{history}}}, nil))
		}
	}
	large, small := training(200_000), training(8000)
	swap := func() {
		swaps++
		must(registry.Promote(ctx, &pb.PromoteRequest{Model: "m", Version: strconv.Itoa(1 + swaps%2)}))
	}
	return func() (results []result) {
		for _, rate := range []int{200, 1000, 2500} {
			idle := timing{Peer: "p99 when idle", Seconds: p99While(ask, rate, func() {})}
			during := func(name string, busy func()) result {
				return idle.against(fmt.Sprintf("%d/s, %s", rate, name), p99While(ask, rate, busy), 0.5)
			}
			results = append(results, during("Train", large), during("small Trains", small), during("swaps", swap))
		}
		return results
	}
}

// manyModels asks each of 5,000 models in turn, under the default budget of 1 GiB.
func manyModels(l *lab) func() []result {
	const models = 5000
	from := must(store.Open(ctx, l.server().store, store.Options{}))
	version := must(from.Snapshot().Model("m").Resolve(store.Production))
	file, dir := must(from.Read(ctx, version)), must(os.MkdirTemp(l.scratch, "store"))
	to := must(store.Open(ctx, dir, store.Options{}))
	name := func(i int) string { return strings.TrimSuffix(fmt.Sprint("m-", i), "-0") }
	for i := range models {
		must(to.Apply(ctx, "bench", store.Add(name(i), file, version.Details), store.Move(name(i), store.Production, 1)))
	}
	s := l.serve(dir)
	return func() []result {
		times, order := make([]float64, models), proto.CloneOf(s.orders[0])
		for i := range times {
			order.Model = name(i)
			times[i] = seconds(func(int) { must(pb.NewModelServiceClient(s.conn).Filter(ctx, order)) }, i)
		}
		status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.pid)))
		peak := must(strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)) / (1 << 20)
		r := result{Case: "5,000 models", Ours: peak, Theirs: 1, Unit: "GiB", Peer: "budget", Goal: 1}
		return []result{r.with("a call that loads takes %.1f ms", 1e3*quantile(times, 0.5))}
	}
}
