//go:build linux

package main

import (
	"math/rand/v2"
	"slices"
	"testing"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/engine/hmm"
	"github.com/metagate/metagate/engine/label"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/internal/sim"
)

// These benchmarks are our side of the workloads, for profiling. They need no
// Python, since they make inputs of the same shapes themselves.

func BenchmarkDecide(b *testing.B) {
	next := decider()
	b.ReportAllocs()
	for b.Loop() {
		next()
	}
}

func BenchmarkTrain(b *testing.B) {
	data := &pb.Dataset{Bars: []*pb.Bars{sim.Regimes(200_000, 1)}}
	for b.Loop() {
		must(engine.Train(ctx, nil, data, engine.TrainOptions{}))
	}
}

func BenchmarkTrend(b *testing.B) {
	prices := sim.Noise(1_000_000, 1).Close
	for b.Loop() {
		scan.Forward(prices)
	}
}

func BenchmarkBarrier(b *testing.B) {
	prices, sigma := label.Prices{Close: sim.Noise(1_000_000, 1).Close}, slices.Repeat([]float64{0.002}, 1_000_000)
	for b.Loop() {
		triple.Trades(prices, sigma, nil)
	}
}

func BenchmarkHMM(b *testing.B) {
	x := []hmm.Sequence{columns(noisyRows(200_000, 2).X, 2)}
	for b.Loop() {
		must(hmm.Fit(ctx, x, regimes))
	}
}

func BenchmarkForest(b *testing.B) { benchmarkLearner(b, trees, noisyRows(200_000, 32)) }
func BenchmarkVSN(b *testing.B)    { benchmarkLearner(b, network, noisyRows(51_200, 18)) }

func benchmarkLearner(b *testing.B, learner learn.Learner, d learn.Data) {
	model, p, row := fit(learner, d), make([]float32, 1), 0
	for name, work := range map[string]func(){
		"fit":   func() { fit(learner, d) },
		"batch": func() { predictAll(model, d) },
		"row":   func() { row++; model.Predict(p, d.Row(row%len(d.Y))) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				work()
			}
		})
	}
}

func noisyRows(rows, width int) learn.Data {
	rng, d := rand.New(rand.NewPCG(1, 1)), learn.Data{Levels: make([]int, width), Y: make([]uint8, rows)}
	for i := range rows {
		for range width {
			d.X = append(d.X, float32(rng.NormFloat64()))
		}
		if x := d.Row(i); float64(x[0]+x[0]*x[1]) > 2*rng.NormFloat64() {
			d.Y[i] = 1
		}
	}
	return d
}

func TestRatiosAreOfMedians(t *testing.T) {
	got := medians([][]result{{{Ours: 1, Theirs: 90}}, {{Ours: 50, Theirs: 6}}, {{Ours: 2, Theirs: 5}}})
	if got[0].Ours != 2 || got[0].Theirs != 6 || got[0].Ratio != 3 {
		t.Errorf("%+v", got[0])
	}
}
