//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/engine/bars"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/internal/table"
)

// barsFile writes simulated symbols as one CSV file, and returns its path.
func (l *lab) barsFile(symbols, rows int) string {
	path := filepath.Join(l.cache, fmt.Sprintf("bars-%dx%d.csv", symbols, rows))
	if _, err := os.Stat(path); err == nil {
		return path
	}
	file := must(os.Create(path + ".part"))
	w := table.NewWriter(file, []string{"time", "open", "high", "low", "close", "volume", "symbol"}[:min(5+symbols, 7)]...)
	for symbol := range symbols {
		b := sim.Regimes(rows, uint64(symbol+1))
		for i, t := range b.Time {
			w.Time(t)
			for _, column := range [][]float64{b.Open, b.High, b.Low, b.Close, b.Volume} {
				w.Float(float64(float32(column[i])))
			}
			if symbols > 1 {
				w.Text(fmt.Sprint("S", symbol))
			}
			w.EndRow()
		}
	}
	check(w.Flush())
	check(file.Close())
	check(os.Rename(file.Name(), path))
	return path
}

// cost runs a whole process, and returns its seconds and its peak memory in GB.
func cost(cmd *exec.Cmd) (seconds, gigabytes float64) {
	start := time.Now()
	output(cmd)
	return time.Since(start).Seconds(), float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e9
}

func (l *lab) train(file string, flags ...string) (seconds, gigabytes float64) {
	store := must(os.MkdirTemp(l.scratch, "store"))
	return cost(l.command(l.metagate(), append([]string{"train", file, "--model", "m", "--store", store}, flags...)...))
}

func train(l *lab) func() []result {
	return func() (results []result) {
		for _, rows := range []int{200_000, 8000} {
			file := l.barsFile(1, rows)
			ours, memory := l.train(file)
			theirs, _ := cost(l.script("pipeline", "train", file, "--model", "m"))
			results = append(results, timing{Peer: "the Python stack", Seconds: theirs}.against(fmt.Sprintf("%dk bars", rows/1000), ours, 10).with("%.2f GB", memory))
		}
		return results
	}
}

func scale(l *lab) func() []result {
	return func() []result {
		one, _ := l.train(l.barsFile(1, 200_000))
		bare, _ := l.train(l.barsFile(1, 200_000), "--set", "evaluation.importance_repeats=0")
		ten, _ := l.train(l.barsFile(1, 2_000_000))
		pooled, _ := l.train(l.barsFile(500, 4000))
		seconds, memory := l.train(l.barsFile(1, 10_000_000))
		budget := timing{Peer: "12 times 200k bars", Seconds: 12 * one}
		return []result{
			budget.against("2M bars", ten, 1), budget.against("500 symbols, 2M bars", pooled, 1),
			result{Case: "10M bars", Ours: memory, Theirs: 4, Unit: "GB", Peer: "budget", Goal: 1}.with("%.0f s", seconds),
			timing{Peer: "without importance", Seconds: bare}.against("200k bars", one, 1/1.3),
		}
	}
}

func read(l *lab) func() []result {
	file := l.barsFile(1, 1_000_000)
	return func() []result {
		ours := timed(5, func() {
			_, _, err := table.ReadBars([]string{file}, table.Options{})
			check(err)
		})
		return []result{l.peers("read", file)["read"].against("1M rows", ours, 2)}
	}
}

// decider returns a function that decides on the next bar of a market, with a model
// of the default spec.
func decider() func() {
	b := sim.Regimes(50_000, 1)
	trained := must(engine.Train(ctx, nil, &pb.Dataset{Bars: []*pb.Bars{sim.Slice(b, 0, 40_000)}}, engine.TrainOptions{}))
	model := must(engine.Load(trained.File))
	series := &bars.Series{Time: b.Time, High: b.High, Low: b.Low, Close: b.Close, Volume: b.Volume}
	out, order := make([]engine.Decision, 1), make([]engine.Order, 1)
	return func() {
		order[0].Bar = 40_000 + (order[0].Bar+1)%10_000
		check(model.Decide(out, series, order, nil))
	}
}

func decide(*lab) func() []result {
	next := decider()
	return func() []result {
		ours := timed(7, func() {
			for range 10_000 {
				next()
			}
		}) / 10_000
		return []result{timing{Peer: "budget", Seconds: 10e-6}.against("one order", ours, 1).with("%v allocations", testing.AllocsPerRun(1000, next))}
	}
}
