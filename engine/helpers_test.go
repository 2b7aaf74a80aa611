package engine

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// quick returns a spec from JSON, with small models where it is silent.
func quick(text string) *pb.Spec {
	s := &pb.Spec{}
	if err := protojson.Unmarshal([]byte(text), s); err != nil {
		panic(err)
	}
	small := func(field **int32, value int32) {
		if *field == nil {
			*field = &value
		}
	}
	small(&section(&s.Forest).Trees, 10)
	small(&section(&s.Vsn).Epochs, 4)
	small(&section(&s.Evaluation).ImportanceRepeats, 0)
	small(&s.Evaluation.Windows, 1)
	return s
}

func dataOf(bars ...*pb.Bars) *pb.Dataset { return &pb.Dataset{Bars: bars} }

func named(symbol string, b *pb.Bars) *pb.Bars {
	b.Symbol = symbol
	return b
}

func closesOnly(closes ...float64) *pb.Bars {
	b := &pb.Bars{Close: closes}
	for i := range closes {
		b.Time = append(b.Time, sim.Start.Add(time.Duration(i)*time.Hour).UnixNano())
	}
	return b
}

func trainOn(t *testing.T, spec *pb.Spec, data *pb.Dataset) (*Trained, *Model) {
	t.Helper()
	trained, err := Train(t.Context(), spec, data, TrainOptions{Trades: true})
	if err != nil {
		t.Fatal(err)
	}
	model, err := Load(trained.File)
	if err != nil {
		t.Fatal(err)
	}
	return trained, model
}

func decisionsOn(t *testing.T, m *Model, data *pb.Dataset) *pb.Decisions {
	t.Helper()
	response, err := m.Predict(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	return response.GetGate().GetDecisions()[0]
}

// filterAtClose asks about an order placed as its last hourly bar closes.
func filterAtClose(m *Model, req *pb.FilterRequest) (*pb.FilterResponse, error) {
	times := append([]int64{0}, req.GetBars().GetTime()...)
	response, _, err := m.Filter(req, time.Unix(0, times[len(times)-1]).Add(time.Hour), nil)
	return response, err
}

func wantInvalid(t *testing.T, err error, text string) {
	t.Helper()
	if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want invalid input with %q", err, text)
	}
}

func wantNote(t *testing.T, r *pb.Report, text string) {
	t.Helper()
	if !strings.Contains(strings.Join(r.GetNotes(), "\n"), text) {
		t.Errorf("no note says %q: %q", text, r.GetNotes())
	}
}

// example is a gate with the default spec, trained on the first 8,000 of its bars.
var example = sync.OnceValue(func() (e struct {
	*Trained
	model *Model
	bars  *pb.Bars
},
) {
	e.bars = named("SIM", sim.Regimes(10_000, 1))
	e.Trained = must(Train(context.Background(), &pb.Spec{CostBps: new(2.0)}, dataOf(sim.Slice(e.bars, 0, 8000)), TrainOptions{Trades: true}))
	e.model = must(Load(e.File))
	return e
})
