package train

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
)

// A child reads an order, the spooled chunks and an empty chunk. Its input then
// stays open for as long as its parent lives, and one more byte tells it to spare
// some cores. It writes events. Orders and events are gobs, in which protobuf
// messages are bytes.

type order struct {
	Spec    []byte
	Tries   engine.Tries
	Trades  bool
	Sources engine.Sources
}

// An event is progress, unless it has a File or a Failure.
type event struct {
	Stage        string
	Fraction     float64
	File, Trades []byte
	Failure      *failure
}

// A failure is an error that has crossed between processes.
type failure struct {
	Message string
	Invalid bool
}

func (f *failure) Error() string        { return f.Message }
func (f *failure) Is(target error) bool { return f.Invalid && target == engine.ErrInvalid }

// Child is the body of the process that Options.Command starts. It lowers its own
// priority and trains one job, talking to its parent over standard input and
// output. It returns as soon as the parent has gone, and the process should then exit.
func Child() error {
	// A signal to the whole process group is for the parent, which lets jobs finish.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	if err := yield(); err != nil {
		return fmt.Errorf("lowering the trainer's priority: %w", err)
	}
	return serveParent(os.Stdin, os.Stdout)
}

func serveParent(stdin io.Reader, stdout io.Writer) error {
	in, out := bufio.NewReader(stdin), gob.NewEncoder(stdout)
	var o order
	if err := gob.NewDecoder(in).Decode(&o); err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	fail := func(err error) error {
		return out.Encode(event{Failure: &failure{err.Error(), errors.Is(err, engine.ErrInvalid)}})
	}
	data, err := readData(in)
	if err != nil {
		return fail(err)
	}
	done := make(chan error, 2)
	go func() {
		if _, err := in.ReadByte(); err == nil {
			runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)-sparedCores()))
			_, _ = io.Copy(io.Discard, in)
		}
		done <- errors.New("the server has gone")
	}()
	go func() {
		if err := o.fill(data, out); err != nil {
			done <- fail(err)
			return
		}
		done <- nil
	}()
	return <-done
}

// fill trains on data, and sends the progress and the model to out.
func (o order) fill(data *pb.Dataset, out *gob.Encoder) error {
	spec := &pb.Spec{}
	if err := proto.Unmarshal(o.Spec, spec); err != nil {
		return err
	}
	trained, err := engine.Train(context.Background(), spec, data, engine.TrainOptions{
		Tries: o.Tries, Trades: o.Trades, Sources: o.Sources,
		Progress: func(stage string, fraction float64) { _ = out.Encode(event{Stage: stage, Fraction: fraction}) },
	})
	if err != nil {
		return err
	}
	trades, err := proto.Marshal(trained.Trades)
	if err != nil {
		return err
	}
	return out.Encode(event{File: trained.File, Trades: trades})
}

func fitInChild(ctx context.Context, u *Upload, opts Options, settings engine.TrainOptions) (*engine.Trained, error) {
	var stderr firstLine
	cmd := exec.CommandContext(ctx, opts.Command[0], opts.Command[1:]...)
	cmd.Env = append(os.Environ(), fmt.Sprint("GOMAXPROCS=", runtime.GOMAXPROCS(0))) // even if it starts confined
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting the trainer: %w", err)
	}
	var talking sync.WaitGroup
	var last event
	fed, ended := make(chan struct{}), make(chan struct{})
	talking.Go(func() {
		defer close(fed)
		if u.feed(stdin, settings) != nil {
			_ = stdin.Close() // which ends the child, if it has not ended
		}
	})
	talking.Go(func() {
		select {
		case <-opts.Serving:
			_ = confine(cmd.Process.Pid, sparedCores()) // a sandbox may refuse, and training goes on
			<-fed
			// Fewer threads are what helps under a quota of processor time, or where a child cannot be confined.
			_, _ = stdin.Write([]byte{0})
		case <-ended:
		}
	})
	// The thread that Go wakes for a pipe is the one that was watching the network. Only
	// a hand-over between goroutines makes another take its place, and without one no
	// order would be read for the milliseconds that the child takes to exit.
	talking.Go(func() {
		last, err = lastEvent(stdout, settings.Progress)
		close(ended)
		_ = stdin.Close()
		_ = stdout.Close()
	})
	talking.Wait() // while the child's id is still its own
	_ = cmd.Wait() // what it wrote is what counts
	if err != nil {
		return nil, fmt.Errorf("the trainer ended with no result (%v) %.200q", cmd.ProcessState, stderr.text)
	}
	return last.trained()
}

// sparedCores is how many cores a child leaves to orders: a quarter, and at least one.
func sparedCores() int { return max(1, runtime.GOMAXPROCS(0)/4) }

// feed writes a child's input.
func (u *Upload) feed(stdin io.Writer, settings engine.TrainOptions) error {
	if err := gob.NewEncoder(stdin).Encode(order{u.encodedSpec, settings.Tries, settings.Trades, settings.Sources}); err != nil {
		return err
	}
	_, err := io.Copy(stdin, io.MultiReader(u.chunks(), strings.NewReader("\x00")))
	return err
}

func lastEvent(stdout io.Reader, progress func(string, float64)) (event, error) {
	events := gob.NewDecoder(stdout)
	for {
		var e event
		if err := events.Decode(&e); err != nil || e.File != nil || e.Failure != nil {
			return e, err
		}
		if progress != nil {
			progress(e.Stage, e.Fraction)
		}
	}
}

func (e event) trained() (*engine.Trained, error) {
	if e.Failure != nil {
		return nil, e.Failure
	}
	description, err := engine.Describe(e.File)
	if err != nil {
		return nil, err
	}
	trained := &engine.Trained{File: e.File, Profile: description.Profile, Report: description.Report}
	if len(e.Trades) > 0 {
		trained.Trades = &pb.ScoredTrades{}
		err = proto.Unmarshal(e.Trades, trained.Trades)
	}
	return trained, err
}

// firstLine keeps the first line written to it, which for a crash is the cause.
type firstLine struct{ text string }

func (f *firstLine) Write(p []byte) (int, error) {
	if f.text == "" {
		f.text, _, _ = strings.Cut(string(p), "\n")
	}
	return len(p), nil
}
