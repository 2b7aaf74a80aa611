//go:build linux

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

var ctx = context.Background()

// A lab holds what workloads share: folders, programs, and the processes to end.
type lab struct {
	python, scratch, cache string
	metagate               func() string // builds the command, once
	stops                  []func()
	served                 *served
}

func newLab(python, cache string) *lab {
	l := &lab{python: python, scratch: must(os.MkdirTemp("", "metagate-bench"))}
	l.cache = must(filepath.Abs(cmp.Or(cache, l.scratch)))
	check(os.MkdirAll(l.cache, 0o700))
	l.metagate = sync.OnceValue(func() string {
		path := filepath.Join(l.scratch, "metagate")
		output(exec.Command("go", "build", "-o", path, "./cmd/metagate"))
		return path
	})
	return l
}

func (l *lab) close() {
	for _, stop := range slices.Backward(l.stops) {
		stop()
	}
	check(os.RemoveAll(l.scratch))
}

// command returns a run of a program in the scratch folder.
func (l *lab) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = l.scratch, append(os.Environ(), "PYTHONDONTWRITEBYTECODE=1")
	return cmd
}

func (l *lab) script(name string, args ...string) *exec.Cmd {
	return l.command(l.python, append([]string{must(filepath.Abs("bench/peers/" + name + ".py"))}, args...)...)
}

func output(cmd *exec.Cmd) []byte {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		panic(fmt.Errorf("%v: %w\n%s", cmd, err, &stderr))
	}
	return out
}

// start runs a program, with any children, until the lab closes.
func (l *lab) start(cmd *exec.Cmd) *bufio.Reader {
	out := must(cmd.StdoutPipe())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	check(cmd.Start())
	l.stops = append(l.stops, func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	return bufio.NewReader(out)
}

// listen starts a server that prints its address, and returns that.
func (l *lab) listen(cmd *exec.Cmd) string {
	return strings.TrimSpace(must(l.start(cmd).ReadString('\n')))
}

// A timing is one line of a peer script's output.
type timing struct {
	Workload, Peer string
	Seconds        float64 `json:"median_s"`
	// Native is the time of a call less Python's own.
	Native        float64 `json:"native_s"`
	AUC           float64
	LogLikelihood float64 `json:"log_likelihood_per_row"`
	Error         float64
}

// peers runs a script, and returns the fastest peer of each of its workloads.
func (l *lab) peers(script string, args ...string) map[string]timing {
	return timings(l.script(script, args...))
}

// fastestTrainer is the fastest of those peers at a script's training workload. The
// first is JAX, which often trains faster on one core, and so is tried both ways.
func (l *lab) fastestTrainer(script string, peers ...string) timing {
	free := l.peers(script, append([]string{"--peers"}, peers...)...)[script+"-train"]
	pinned := timings(l.command("taskset", append([]string{"-c", "0"}, l.script(script, "--peers", peers[0]).Args...)...))[script+"-train"]
	if pinned.Seconds < free.Seconds {
		return pinned
	}
	return free
}

func timings(cmd *exec.Cmd) map[string]timing {
	fastest := map[string]timing{}
	for line := range bytes.Lines(output(cmd)) {
		var t timing
		check(json.Unmarshal(line, &t))
		t.Seconds = cmp.Or(t.Native, t.Seconds)
		if best, ok := fastest[t.Workload]; !ok || t.Seconds < best.Seconds {
			fastest[t.Workload] = t
		}
	}
	return fastest
}

func (t timing) against(name string, ours, goal float64) result {
	return result{Case: name, Ours: ours, Theirs: t.Seconds, Peer: t.Peer, Goal: goal}
}

func (r result) with(format string, args ...any) result {
	r.Quality = fmt.Sprintf(format, args...)
	return r
}

// inputs is a folder of arrays that a peer script has written.
type inputs string

func (l *lab) inputs(script string) inputs {
	dir := filepath.Join(l.cache, script)
	if _, err := os.Stat(dir); err != nil {
		output(l.script(script, "--dump", dir+".part"))
		check(os.Rename(dir+".part", dir))
	}
	return inputs(dir)
}

// array reads a .npy file of version 1, whose elements must be of type T.
func array[T int8 | int32 | int64 | float32 | float64](in inputs, name string) []T {
	file := must(os.ReadFile(filepath.Join(string(in), name+".npy")))
	end := 10 + int(binary.LittleEndian.Uint16(file[8:]))
	size := binary.Size(T(0))
	if want := fmt.Sprintf("%c%d'", fmt.Sprintf("%T", T(0))[0], size); !bytes.Contains(file[:end], []byte(want)) {
		panic(fmt.Errorf("%s does not hold %T: %s", name, T(0), file[10:end]))
	}
	values := make([]T, (len(file)-end)/size)
	must(binary.Decode(file[end:], binary.LittleEndian, values))
	return values
}

func convert[To, From uint8 | int8 | int32 | int64 | float32 | float64](values []From) []To {
	converted := make([]To, len(values))
	for i, v := range values {
		converted[i] = To(v)
	}
	return converted
}

// columns returns the columns of a row-major table.
func columns[T any](table []T, width int) [][]T {
	all := make([][]T, width)
	for i, v := range table {
		all[i%width] = append(all[i%width], v)
	}
	return all
}
