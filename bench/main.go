//go:build linux

// Bench times Metagate beside the fastest peers, on the same data and in turns.
//
//	go run ./bench [--json] [--python PATH] [--rounds N] [WORKLOAD...]
//
// Run it from the repository's root, on an idle machine. The peers are the Python
// scripts in bench/peers, whose environment.yml lists what they need.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// A workload prepares its inputs once, and returns a function that runs one round.
type workload struct {
	name    string
	prepare func(*lab) func() []result
}

var workloads = []workload{
	{"filter", filterLatency}, {"filter-load", filterLoad}, {"filter-busy", filterBusy}, {"models", manyModels},
	{"decide", decide}, {"train", train}, {"scale", scale}, {"read", read},
	{"forest-fit", forestFit}, {"forest-predict", forestPredict}, {"permutation", permutation},
	{"vsn-train", vsnTrain}, {"vsn-predict", vsnPredict}, {"hmm", baumWelch}, {"trend", trend}, {"barrier", barrier},
	{"ridge", ridge}, {"lasso", lasso}, {"hmm-discrete", discreteBaumWelch}, {"lstm", lstm},
	{"tft-train", tftTrain}, {"tft-forecast", tftForecast},
	{"transformer-train", transformerTrain}, {"transformer-plan", transformerPlan}, {"filter-transformer", filterTransformer},
}

// A result compares two costs of one case, in seconds unless it has a unit. Where
// no tool does the same job, the peer is a budget.
type result struct {
	Workload string  `json:"workload"`
	Case     string  `json:"case,omitempty"`
	Ours     float64 `json:"ours"`
	Theirs   float64 `json:"theirs"`
	Unit     string  `json:"unit,omitempty"`
	Peer     string  `json:"peer"`
	// Ratio is theirs over ours, and meets the goal when it is at least that.
	Ratio   float64 `json:"ratio"`
	Goal    float64 `json:"goal"`
	Quality string  `json:"quality,omitempty"`
}

func main() {
	asJSON := flag.Bool("json", false, "print a JSON object for each result")
	python := flag.String("python", "python", "the `interpreter` that runs the peers")
	rounds := flag.Int("rounds", 3, "the turns that each side takes; the medians are compared")
	cache := flag.String("cache", "", "a `folder` that keeps the peers' inputs between runs")
	if os.Getenv(emptyServerVariable) != "" {
		serveNothing()
	}
	flag.Parse()
	chosen, err := choose(flag.Args())
	if err == nil {
		err = run(chosen, *python, *cache, max(*rounds, 1), *asJSON)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func choose(names []string) ([]workload, error) {
	var known []string
	for _, w := range workloads {
		known = append(known, w.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no workload %q; there are %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return len(names) > 0 && !slices.Contains(names, w.name) }), nil
}

func run(chosen []workload, python, cache string, rounds int, asJSON bool) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	l := newLab(python, cache)
	defer l.close()
	for _, w := range chosen {
		round := w.prepare(l)
		var all [][]result
		for range rounds {
			all = append(all, round())
		}
		for _, r := range medians(all) {
			if r.Workload = w.name; asJSON {
				check(json.NewEncoder(os.Stdout).Encode(r))
			} else {
				fmt.Println(r)
			}
		}
	}
	return nil
}

// medians joins the rounds' results, case by case.
func medians(rounds [][]result) []result {
	joined := slices.Clone(rounds[0])
	for i := range joined {
		var ours, theirs []float64
		for _, round := range rounds {
			ours, theirs = append(ours, round[i].Ours), append(theirs, round[i].Theirs)
		}
		r := &joined[i]
		r.Ours, r.Theirs = quantile(ours, 0.5), quantile(theirs, 0.5)
		r.Ratio = r.Theirs / r.Ours
	}
	return joined
}

func (r result) String() string {
	cost := func(v float64) string {
		switch {
		case r.Unit != "":
			return fmt.Sprintf("%.3g %s", v, r.Unit)
		case v < 1e-3:
			return fmt.Sprintf("%.3g µs", v*1e6)
		case v < 1:
			return fmt.Sprintf("%.3g ms", v*1e3)
		}
		return fmt.Sprintf("%.3g s", v)
	}
	verdict := "met"
	if r.Ratio < r.Goal {
		verdict = "MISSED"
	}
	return fmt.Sprintf("%-18s %-22s %9s  %9s %-28s %6.2fx  goal %.3gx %s  %s",
		r.Workload, r.Case, cost(r.Ours), cost(r.Theirs), r.Peer, r.Ratio, r.Goal, verdict, r.Quality)
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

// timed returns the median seconds that work takes in so many runs, after one to warm up.
func timed(runs int, work func()) float64 {
	work()
	seconds := make([]float64, runs)
	for i := range seconds {
		start := time.Now()
		work()
		seconds[i] = time.Since(start).Seconds()
	}
	return quantile(seconds, 0.5)
}

// check ends the run if there is an error.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
