package train

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/engine"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/server/internal/fixture"
	"github.com/metagate/metagate/store"
)

// TestMain lets this program stand in for the trainer. Tests that wait for a model
// keep its priority, since on a busy machine it would otherwise get no time.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "child":
		fixture.Check(Child())
	case "eager-child":
		fixture.Check(serveParent(os.Stdin, os.Stdout))
	case "counting-child":
		go func() { // its progress is its id and its number of threads
			for out := gob.NewEncoder(os.Stdout); ; time.Sleep(time.Millisecond) {
				_ = out.Encode(event{Stage: strconv.Itoa(os.Getpid()), Fraction: float64(runtime.GOMAXPROCS(0))})
			}
		}()
		_, stalled := io.Pipe()
		_ = serveParent(os.Stdin, stalled)
	case "doomed-child":
		_ = serveParent(os.Stdin, killOnWrite{})
	default:
		m.Run()
	}
}

// killOnWrite kills its own process, as the system does one that is out of memory.
type killOnWrite struct{}

func (killOnWrite) Write([]byte) (int, error) {
	fixture.Check(fixture.Must(os.FindProcess(os.Getpid())).Kill())
	select {}
}

func child(name string) Options { return Options{Command: []string{os.Args[0], name}} }

func newUpload(t *testing.T, spec *pb.Spec, chunks ...*pb.Dataset) *Upload {
	u := fixture.Must(NewUpload(&pb.TrainRequest{Model: "m", Spec: spec, RequestId: t.Name(), IncludeTrades: true}, Options{SpoolDir: t.TempDir()}))
	t.Cleanup(u.Close)
	for _, chunk := range chunks {
		fixture.Check(u.Add(chunk))
	}
	return u
}

func TestAChildTrainsWhatThisProcessDoes(t *testing.T) {
	st, stages := fixture.NewStore(t), 0
	u := newUpload(t, fixture.Spec(1), fixture.Data(sim.Slice(fixture.Bars, 0, 900)), nil, fixture.Data(sim.Slice(fixture.Bars, 900, 2000)))
	result := fixture.Must(Run(t.Context(), st.Store, u, "test", child("eager-child"), func(string, float64) { stages++ }))
	file := fixture.Must(st.Read(t.Context(), fixture.Must(st.Snapshot().Model("m").Resolve(store.Production))))
	if !bytes.Equal(file, fixture.Models()[0].File) || stages == 0 || len(result.GetTrades().GetTime()) == 0 {
		t.Errorf("another file, or %d stages, or %d trades", stages, len(result.GetTrades().GetTime()))
	}
}

func TestOtherSidesAreOtherTriesAndALongerHistoryIsNot(t *testing.T) {
	st, opts := fixture.NewStore(t), child("eager-child")
	opts.Keep = 2
	for i, c := range []struct{ side, tries int32 }{{1, 1}, {1, 1}, {-1, 2}, {1, 2}, {1, 2}, {1, 2}} {
		b := sim.Slice(fixture.Bars, 0, 1000+100*i)
		b.Side = slices.Repeat([]int32{c.side}, len(b.Time))
		u := newUpload(t, fixture.Spec(1), fixture.Data(b))
		u.requestID = ""
		if got := fixture.Must(Run(t.Context(), st.Store, u, "test", opts, nil)).GetReport().GetGate().GetEdge().GetTries(); got != c.tries {
			t.Errorf("training %d: %d tries, want %d", i+1, got, c.tries)
		}
	}
}

// A watchedChild trains until its test ends.
type watchedChild struct {
	serving      chan struct{}
	pid, threads atomic.Int64
}

func watchChild(t *testing.T) *watchedChild {
	c, opts := &watchedChild{serving: make(chan struct{})}, child("counting-child")
	opts.Serving = c.serving
	u := newUpload(t, fixture.Spec(1), fixture.Data(fixture.Bars))
	var job sync.WaitGroup
	job.Go(func() {
		_, _ = fit(t.Context(), u, opts, engine.TrainOptions{Progress: func(pid string, threads float64) {
			c.pid.Store(int64(fixture.Must(strconv.Atoi(pid))))
			c.threads.Store(int64(threads))
		}})
	})
	t.Cleanup(job.Wait)
	fixture.Eventually(t, "the child started", func() bool { return c.threads.Load() > 0 })
	return c
}

func TestAChildRunsFewerThreadsOnceOrdersCome(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	c := watchChild(t)
	if threads := c.threads.Load(); threads != 8 {
		t.Error(threads)
	}
	close(c.serving)
	fixture.Eventually(t, "the child ran 6 threads", func() bool { return c.threads.Load() == 6 })
}

func TestAChildTellsOfBadData(t *testing.T) {
	short := fixture.Data(sim.Slice(fixture.Bars, 0, 10))
	ragged := fixture.Data(&pb.Bars{Time: []int64{1}})
	for _, chunks := range [][]*pb.Dataset{{short}, {short, ragged, fixture.Data(fixture.Bars)}} {
		u := newUpload(t, nil, chunks...)
		if _, err := Run(t.Context(), fixture.NewStore(t).Store, u, "test", child("eager-child"), nil); !errors.Is(err, engine.ErrInvalid) {
			t.Error(err)
		}
	}
}

func TestSourcesCountTowardsAJobsMemory(t *testing.T) {
	st, spec := fixture.NewStore(t), fixture.Spec(1)
	st.Change(store.Add("news", make([]byte, 4<<20), store.Details{}))
	spec.Sources = &pb.SourceSpec{Sentiment: "news@1"}
	opts := Options{Memory: 100 << 20, SpoolDir: t.TempDir()}
	u := fixture.Must(NewUpload(&pb.TrainRequest{Model: "m", Spec: spec, Data: fixture.Data(fixture.Bars)}, opts))
	defer u.Close()
	if _, err := Run(t.Context(), st.Store, u, "test", opts, nil); !errors.Is(err, ErrNoRoom) {
		t.Error(err)
	}
}

func TestAKilledChildFailsItsJobAlone(t *testing.T) {
	st := fixture.NewStore(t)
	q := NewQueue(st.Store, child("doomed-child"), 1, 0, func(*pb.Job) {})
	defer q.Stop(t.Context())
	train := func() error {
		_, err := q.Train(t.Context(), newUpload(t, fixture.Spec(1), fixture.Data(fixture.Bars)), "test", func(*pb.Progress) error { return nil })
		return err
	}
	if err := train(); !strings.Contains(fmt.Sprint(err), "trainer ended") ||
		q.Jobs()[0].GetState() != pb.JobState_JOB_STATE_FAILED || st.Snapshot().Seq() != 0 {
		t.Error(err, q.Jobs())
	}
	q.opts = Options{}
	if err := train(); err != nil || q.Jobs()[0].GetVersion() != 1 {
		t.Error(err, q.Jobs())
	}
}

func TestAChildEndsWithItsParent(t *testing.T) {
	u := newUpload(t, fixture.Spec(1), fixture.Data(fixture.Bars))
	var input bytes.Buffer
	fixture.Check(u.feed(&input, engine.TrainOptions{}))
	unread, output := io.Pipe() // which holds the training up
	defer unread.Close()
	if err := serveParent(&input, output); !strings.Contains(fmt.Sprint(err), "gone") {
		t.Error(err)
	}
}

func TestAPinHoldsBackAVersionThatDoesNotForceIt(t *testing.T) {
	st := fixture.NewStore(t, "m")
	st.Change(store.Promote("m", store.Production, 1))
	deserving := proto.CloneOf(fixture.Models()[0].Profile)
	deserving.Objection = ""
	if p := fixture.Must(promotion(st.Snapshot().Model("m"), pb.Promote_PROMOTE_EARNED, deserving)); p.Promoted || p.Production != 1 {
		t.Error(p)
	}
	st.Change(store.Unpin("m", store.Production))
	if p := fixture.Must(promotion(st.Snapshot().Model("m"), pb.Promote_PROMOTE_EARNED, deserving)); !p.Promoted || p.Production != 3 {
		t.Error(p)
	}
}

func TestFingerprintsIgnoreChunkingAndNothingElse(t *testing.T) {
	part := func(symbol string, texts ...string) *pb.Dataset {
		return fixture.Data(&pb.Bars{Symbol: symbol, Close: make([]float64, len(texts)), Columns: []*pb.Column{{Name: "c", Texts: texts}}})
	}
	want := newUpload(t, nil, part("A", "x", "y"), part("B", "z")).fingerprint()
	if newUpload(t, nil, part("A", "x"), part("B", "z"), part("A", "y")).fingerprint() != want {
		t.Error("chunking counts")
	}
	for i, other := range []*Upload{
		newUpload(t, nil, part("A", "xy", ""), part("B", "z")),
		newUpload(t, nil, part("A", "x", "y"), part("C", "z")),
		newUpload(t, &pb.Spec{Seed: 1}, part("A", "x", "y"), part("B", "z")),
	} {
		if other.fingerprint() == want {
			t.Errorf("difference %d does not count", i)
		}
	}
}

func FuzzUpload(f *testing.F) {
	f.Add(fixture.Must(proto.Marshal(fixture.Data(sim.Slice(fixture.Bars, 0, 3)))))
	f.Add([]byte{0x08, 1, 0x0a, 2, 0x10, 1})
	f.Fuzz(func(t *testing.T, wire []byte) {
		chunk := &pb.Dataset{}
		if proto.Unmarshal(wire, chunk) != nil {
			return
		}
		u := newUpload(t, nil)
		err := errors.Join(u.Add(chunk), u.Add(chunk))
		if err == nil {
			_, err = fit(t.Context(), u, Options{}, engine.TrainOptions{})
		}
		if err != nil && !errors.Is(err, engine.ErrInvalid) {
			t.Error(err)
		}
	})
}
