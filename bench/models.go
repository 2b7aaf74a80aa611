//go:build linux

package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/metagate/metagate/engine/hmm"
	"github.com/metagate/metagate/engine/learn"
	"github.com/metagate/metagate/engine/linear"
	"github.com/metagate/metagate/engine/nn"
	"github.com/metagate/metagate/engine/sentiment"
	"github.com/metagate/metagate/engine/tft"
	"github.com/metagate/metagate/engine/transformer"
)

// The settings of the peers' scripts.
var (
	oneEpoch   = nn.Options{Epochs: 1, BatchSize: 64, LearningRate: 0.003}
	forecaster = tft.Shape{Static: []int{32, 0}, Past: []int{8, 0, 0, 0}, Future: []int{8, 0, 0, 0}, Lookback: 252, Horizon: 5, Width: 8, Heads: 1}
	planner    = transformer.Shape{Bars: 20, Features: 21, Steps: 5, Width: 16, Heads: 2, Layers: 1}
)

// singleWindows is how many windows are asked about, one at a time.
const singleWindows = 200

func ridge(l *lab) func() []result {
	return penaltyPath(l, "ridge", linear.Options{Method: linear.Ridge})
}

func lasso(l *lab) func() []result {
	return penaltyPath(l, "lasso", linear.Options{Method: linear.Lasso, Folds: 5})
}

// penaltyPath fits at every penalty, and chooses one by validation.
func penaltyPath(l *lab, name string, o linear.Options) func() []result {
	in := l.inputs("linear")
	d := linear.Data{X: columns(array[float64](in, "linear_x"), 50), Y: array[float64](in, "linear_y")}
	o.Penalties = array[float64](in, "linear_"+name+"s")
	return func() []result {
		var fitted *linear.Result
		ours, peer := timed(15, func() { fitted = must(linear.Fit(ctx, d, o)) }), l.peers("linear", "--peers", "sklearn-"+name)[name]
		return []result{peer.against("100 penalties", ours, 2).with("least error %.5f, peer %.5f", slices.Min(fitted.Errors), peer.Error)}
	}
}

func discreteBaumWelch(l *lab) func() []result {
	in := l.inputs("hmm_discrete")
	start := func(name string) []float64 { return array[float64](in, "hmm_discrete_start_"+name) }
	symbols := array[int32](in, "hmm_discrete_x")
	x := slices.Collect(slices.Chunk(symbols, 100))
	o := hmm.DiscreteOptions{States: 4, Symbols: 1000, Iterations: 20, Smoothing: 1, Start: &hmm.DiscreteParams{
		Chain: hmm.Chain{Initial: start("startprob"), Transition: start("transmat")}, Emissions: start("emissionprob"),
	}}
	return func() []result {
		var model *hmm.Discrete
		ours := timed(5, func() { model = must(hmm.FitDiscrete(ctx, x, o)) })
		peer, perSymbol := l.peers("hmm_discrete", "--peers", "hmmlearn-scaling")["hmm-discrete"], 0.0
		for _, sequence := range x {
			perSymbol += model.LogLikelihood(sequence) / float64(len(symbols))
		}
		return []result{peer.against("200k symbols", ours, 2).with("log-likelihood %.5f, peer %.5f", perSymbol, peer.LogLikelihood)}
	}
}

// lstm times the whole of a sentiment fit, with the default width and epochs. The peer
// runs as many epochs in both of its stages, but is given words that are already split
// and numbered. Each run has a seed of its own, since the loss varies much with it.
func lstm(l *lab) func() []result {
	in := l.inputs("lstm")
	o := sentiment.Options{Classifier: sentiment.LSTM, States: 1, Smoothing: 1, Width: 32, Epochs: 20}
	o.Vectors = sentiment.Vectors{Dimensions: 25, Values: array[float32](in, "lstm_vectors")}
	for id := range len(o.Vectors.Values) / o.Vectors.Dimensions {
		o.Vectors.Words = append(o.Vectors.Words, fmt.Sprintf("q%c%c%c", 'a'+id/26/26, 'a'+id/26%26, 'a'+id%26))
	}
	var texts []string
	var classes []int
	words := array[int64](in, "lstm_words")
	for i, class := range array[int64](in, "lstm_classes") {
		var text []string
		for _, id := range words[24*i:][:24] {
			text = append(text, o.Vectors.Words[id])
		}
		texts, classes = append(texts, strings.Join(text, " ")), append(classes, int(class))
	}
	return func() []result {
		var losses []float64
		var epochs []string
		ours := timed(5, func() {
			o.Seed = uint64(len(losses))
			_, e, err := sentiment.Fit(ctx, texts, classes, o)
			check(err)
			losses = append(losses, slices.Min(e.Losses.Validation))
			epochs = append(epochs, "--epochs", fmt.Sprint(len(e.Losses.Train)), fmt.Sprint(e.Losses.Best+1))
		})
		peer := l.peers("lstm", epochs...)["lstm"]
		return []result{peer.against("2,048 texts", ours, 2).with("mean held-out log loss %.3f, peer %.3f", stat.Mean(losses, nil), peer.Error)}
	}
}

// perWindow returns the seconds that it takes to ask about one window, a different one each time.
func perWindow(ask func(window int)) float64 {
	return timed(7, func() {
		for i := range singleWindows {
			ask(i)
		}
	}) / singleWindows
}

// tftFitter returns the peers' windows, and a function that trains on them for an epoch.
func tftFitter(l *lab) (tft.Source, func() *tft.Model) {
	in := l.inputs("tft")
	static, past, future := array[float32](in, "tft_static"), array[float32](in, "tft_past"), array[float32](in, "tft_future")
	target := array[float32](in, "tft_target")
	source := func(id int32, w tft.Window) {
		fill := func(part, all []float32) { copy(part, all[int(id)*len(part):]) }
		fill(w.Static, static)
		fill(w.Past, past)
		fill(w.Future, future)
		fill(w.Target, target)
		clear(w.Base)
	}
	return source, func() *tft.Model {
		model, _, err := tft.Fit(ctx, tft.Options{Shape: forecaster, Options: oneEpoch}, source, learn.Span(0, len(target)/forecaster.Horizon), nil, 0)
		return must(model, err)
	}
}

func tftTrain(l *lab) func() []result {
	_, train := tftFitter(l)
	return func() []result {
		ours := timed(3, func() { train() })
		return []result{l.fastestTrainer("tft", "jax", "torch").against("2,048 windows", ours, 2)}
	}
}

func tftForecast(l *lab) func() []result {
	source, train := tftFitter(l)
	model, windows, quantiles := train(), learn.Span(0, singleWindows), make([]float32, forecaster.Horizon*len(tft.Quantiles))
	return func() []result {
		ours := perWindow(func(i int) { model.Forecast(quantiles, source, windows[i:i+1]) })
		return []result{l.peers("tft")["tft-forecast"].against("one window", ours, 3)}
	}
}

// transformerFitter returns the peers' windows, and a function that trains on them for an epoch.
func transformerFitter(l *lab) (learn.Data, func() *transformer.Model) {
	in := l.inputs("transformer")
	d := learn.Data{X: array[float32](in, "transformer_x"), Levels: make([]int, planner.Bars*planner.Features)}
	var plans []transformer.Position
	for i, class := range array[int64](in, "transformer_classes") {
		if plans = append(plans, transformer.Position(class)+transformer.Short); i%planner.Steps == 0 {
			d.Y = append(d.Y, uint8(class/2))
		}
	}
	return d, func() *transformer.Model {
		fitter := must(transformer.Options{Shape: planner, Options: oneEpoch}.Prepare(d, plans))
		return must(fitter(ctx, learn.Span(0, len(d.Y)), nil, 0)).(*transformer.Model)
	}
}

func transformerTrain(l *lab) func() []result {
	_, train := transformerFitter(l)
	return func() []result {
		ours := timed(7, func() { train() })
		return []result{l.fastestTrainer("transformer", "jax", "torch").against("4,096 windows", ours, 2)}
	}
}

func transformerPlan(l *lab) func() []result {
	d, train := transformerFitter(l)
	model, plan := train(), make([]transformer.Step, planner.Steps)
	return func() []result {
		ours := perWindow(func(i int) { model.Plan(plan, d.Row(i), nil) })
		return []result{l.peers("transformer")["transformer-plan"].against("one window", ours, 3)}
	}
}

// filterTransformer times Filter over gRPC, for a gate whose primary is the default Transformer.
func filterTransformer(l *lab) func() []result {
	debug.SetGCPercent(800) // The client shares the cores with the server.
	store := must(os.MkdirTemp(l.scratch, "store"))
	output(l.command(l.metagate(), "train", l.barsFile(1, 8000), "--model", "m", "--store", store, "--set", "promote=always",
		"--set", "primary=transformer", "--set", "evaluation.windows=1", "--set", "evaluation.importance_repeats=0"))
	s := l.serve(store)
	return func() []result {
		p50, p99 := latency(s.caller(s.conn))
		return []result{timing{Peer: "budget", Seconds: 500e-6}.against("p50", p50, 1).with("p99 %.0f µs", 1e6*p99)}
	}
}
