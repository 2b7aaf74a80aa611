//go:build linux

package main

import (
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"github.com/metagate/metagate/engine/forest"
	"github.com/metagate/metagate/engine/hmm"
	"github.com/metagate/metagate/engine/importance"
	"github.com/metagate/metagate/engine/label"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/nn"
	"github.com/metagate/metagate/engine/score"
	"github.com/metagate/metagate/engine/vsn"
)

// The settings of the peers' scripts.
var (
	scan    = label.Trend{MinHorizon: 5, MaxHorizon: 50}
	triple  = label.Barrier{Profit: 5, Stop: 5, MaxHolding: 50}
	trees   = forest.Options{Trees: 100, MaxDepth: 12, MinLeaf: 50, MinSplit: 2, SplitFeatures: 5, SampleShare: 1, Bins: 64}
	network = vsn.Options{Width: 16, Options: nn.Options{Epochs: 6, BatchSize: 256, LearningRate: 0.001}}
	regimes = hmm.Options{States: 3, Iterations: 20}
)

func trend(l *lab) func() []result {
	in := l.inputs("trend")
	prices, want := array[float64](in, "trend_prices"), array[int32](in, "trend_expected_h")
	return func() []result {
		var horizons []int32
		ours := timed(15, func() { _, horizons = scan.Forward(prices) })
		peer := l.peers("trend", "--peers", "numba-running-sums", "numba-running-sums-simd")["trend"]
		return []result{peer.against("1M bars", ours, 2).with("same horizons: %v", slices.Equal(horizons, want))}
	}
}

func barrier(l *lab) func() []result {
	in := l.inputs("barrier")
	prices, want := label.Prices{Close: array[float64](in, "barrier_prices")}, array[int32](in, "barrier_expected_held")
	sigma := append(array[float64](in, "barrier_sigma"), make([]float64, triple.MaxHolding)...)
	side := append(convert[int32](array[int8](in, "barrier_side")), make([]int32, triple.MaxHolding)...)
	return func() []result {
		var trades label.Trades
		ours := timed(51, func() { trades = triple.Trades(prices, sigma, side) })
		return []result{l.peers("barrier")["barrier"].against("1M events", ours, 2).with("same exits: %v", slices.Equal(trades.Held[:len(want)], want))}
	}
}

func baumWelch(l *lab) func() []result {
	in, o := l.inputs("hmm"), regimes
	x := columns(convert[float32](array[float64](in, "hmm_x")), 2)
	o.Start = &hmm.Params{
		Chain: hmm.Chain{Initial: array[float64](in, "hmm_start_startprob"), Transition: array[float64](in, "hmm_start_transmat")},
		Means: array[float64](in, "hmm_start_means"), Covariances: array[float64](in, "hmm_start_covars"),
	}
	return func() []result {
		var model *hmm.Gaussian
		ours := timed(5, func() { model = must(hmm.Fit(ctx, []hmm.Sequence{x}, o)) })
		peer := l.peers("hmm", "--peers", "hmmlearn-scaling")["hmm"]
		return []result{peer.against("200k rows", ours, 10).with("log-likelihood %.5f, peer %.5f", model.LogLikelihood(x)/float64(len(x[0])), peer.LogLikelihood)}
	}
}

func fit(learner learn.Learner, d learn.Data) learn.Model {
	return must(must(learner.Prepare(d))(ctx, learn.Span(0, len(d.Y)), nil, 0))
}

func head(d learn.Data, rows int) learn.Data {
	return learn.Data{X: d.X[:rows*len(d.Levels)], Y: d.Y[:rows], Levels: d.Levels}
}

// predictAll asks about every row, on all processors.
func predictAll(model learn.Model, d learn.Data) []float32 {
	p, parts := make([]float32, len(d.Y)), runtime.GOMAXPROCS(0)
	var all sync.WaitGroup
	for i := range parts {
		lo, hi := i*len(p)/parts, (i+1)*len(p)/parts
		all.Go(func() { model.Predict(p[lo:hi], d.X[lo*len(d.Levels):hi*len(d.Levels)]) })
	}
	all.Wait()
	return p
}

// perRow returns the seconds that it takes to ask about one row, a different one each time.
func perRow(model learn.Model, d learn.Data) float64 {
	const rows = 10_000
	p := make([]float32, 1)
	return timed(7, func() {
		for i := range rows {
			model.Predict(p, d.Row(i))
		}
	}) / rows
}

func auc(model learn.Model, d learn.Data) float64 { return score.Rank(predictAll(model, d), d.Y).AUC() }

func forestData(l *lab) (train, test learn.Data) {
	in := l.inputs("forest_fit")
	part := func(name string) learn.Data {
		return learn.Data{X: array[float32](in, name+"_x"), Y: convert[uint8](array[int32](in, name+"_y")), Levels: make([]int, 32)}
	}
	return part("forest_train"), part("forest_test")
}

func forestFit(l *lab) func() []result {
	train, test := forestData(l)
	return func() (results []result) {
		peers := l.peers("forest_fit", "--peers", "intelex-subsample-32bins")
		for _, size := range []struct {
			name       string
			rows, runs int
		}{{"200k", 200_000, 3}, {"5k", 5000, 15}} {
			var model learn.Model
			ours, peer := timed(size.runs, func() { model = fit(trees, head(train, size.rows)) }), peers["forest-fit-"+size.name]
			results = append(results, peer.against(size.name+" rows", ours, 2).with("AUC %.4f, peer %.4f", auc(model, test), peer.AUC))
		}
		return results
	}
}

// peerForest is where the peers keep the scikit-learn forest that they all score with.
func (l *lab) peerForest() string { return filepath.Join(l.cache, "forest.pickle") }

func forestPredict(l *lab) func() []result {
	train, test := forestData(l)
	model := fit(trees, train)
	return func() []result {
		peers := l.peers("forest_predict", "--peers", "daal4py", "onnxruntime", "--cache", l.peerForest())
		batch := peers["forest-predict-100k"]
		return []result{
			peers["forest-predict-row"].against("one row", perRow(model, test), 2),
			batch.against("100k rows", timed(9, func() { predictAll(model, test) }), 2).with("AUC %.4f, peer %.4f", auc(model, test), batch.AUC),
		}
	}
}

func permutation(l *lab) func() []result {
	train, test := forestData(l)
	o := trees
	o.MaxDepth = 8
	windows := []importance.Window{{Model: fit(o, head(train, 20_000)), Data: test, Rows: learn.Span(0, 4096)}}
	return func() []result {
		ours := timed(3, func() { must(importance.Permute(ctx, windows, importance.Singles(32), importance.Options{Repeats: 5})) })
		return []result{l.peers("permutation")["permutation"].against("32 columns, 5 times", ours, 10)}
	}
}

func vsnData(l *lab) (train, test learn.Data) {
	in := l.inputs("vsn")
	part := func(name string) learn.Data {
		d := learn.Data{Y: convert[uint8](array[float32](in, name+"_y")), Levels: append(make([]int, 16), 4, 6)}
		numeric, codes := array[float32](in, name+"_numeric"), array[int64](in, name+"_codes")
		for i := range d.Y {
			d.X = append(append(d.X, numeric[16*i:][:16]...), float32(codes[2*i]+1), float32(codes[2*i+1]+1))
		}
		return d
	}
	return part("vsn_train"), part("vsn_test")
}

func vsnTrain(l *lab) func() []result {
	train, test := vsnData(l)
	return func() []result {
		var model learn.Model
		ours := timed(3, func() { model = fit(network, train) }) / float64(network.Epochs)
		peer := l.fastestTrainer("vsn", "jax-train")
		return []result{peer.against("51,200 rows", ours, 2).with("AUC %.4f, peer %.4f", auc(model, test), peer.AUC)}
	}
}

func vsnPredict(l *lab) func() []result {
	train, test := vsnData(l)
	model := fit(network, train)
	return func() []result {
		peers := l.peers("vsn", "--peers", "jax-predict", "onnxruntime")
		return []result{
			peers["vsn-predict-row"].against("one row", perRow(model, test), 4),
			peers["vsn-predict-batch"].against("102,400 rows", timed(7, func() { predictAll(model, test) }), 2),
		}
	}
}
