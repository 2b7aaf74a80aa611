package server

import (
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/server/internal/fixture"
)

type orderStream struct {
	pb.ModelService_FilterStreamClient
}

func (r *rig) stream() orderStream { return orderStream{must(r.FilterStream(r.t.Context()))} }

func (s orderStream) bars(symbol string, lo, hi int, edits ...func(*pb.Bars)) {
	b := proto.CloneOf(sim.Slice(fixture.Bars, lo, hi))
	b.Symbol = symbol
	for _, edit := range edits {
		edit(b)
	}
	fixture.Check(s.Send(&pb.FilterStreamRequest{Item: &pb.FilterStreamRequest_Bars{Bars: b}}))
}

func streamed(order *pb.FilterRequest) *pb.FilterStreamRequest {
	return &pb.FilterStreamRequest{Item: &pb.FilterStreamRequest_Order{Order: order}}
}

// order asks about the close of the bar before end, and sends no bars.
func (s orderStream) order(symbol string, end int) (*pb.FilterResponse, error) {
	order := fixture.Order("m", end)
	order.Symbol, order.Bars = symbol, nil
	fixture.Check(s.Send(streamed(order)))
	reply := must(s.Recv())
	return reply.GetDecision(), status.Error(codes.Code(reply.GetError().GetCode()), reply.GetError().GetMessage())
}

func TestAStreamOf500SymbolsAnswersAsFilterDoes(t *testing.T) {
	r := start(t, fixture.NewStore(t, "m"), Options{})
	s := r.stream()
	for i := range fixture.Many(500) {
		s.bars(fmt.Sprint(i), i, i+300)
	}
	for i := range fixture.Many(500) {
		s.bars(fmt.Sprint(i), i+300, i+301, func(b *pb.Bars) { b.Close[0] *= 1.001 })
		s.bars(fmt.Sprint(i), i+300, i+301)
		if got, want := must(s.order(fmt.Sprint(i), i+301)), must(r.Filter(t.Context(), fixture.Order("m", i+301))); !proto.Equal(got, want) {
			t.Fatalf("symbol %d: got %v, want %v", i, got, want)
		}
	}
	must(r.Promote(t.Context(), &pb.PromoteRequest{Model: "m", Version: "2"}))
	must(r.Halt(t.Context(), &pb.HaltRequest{Model: "m", Symbols: []string{"1"}}))
	if a, b := must(s.order("0", 301)), must(s.order("1", 302)); a.GetVersion() != 2 || b.GetReason() != halted {
		t.Error(a, b)
	}
	fixture.Check(s.CloseSend())
	r.awaitMetric("stream_bytes", 0)
}

func TestRefusedBarsFailASymbolsOrdersUntilItHasAHistory(t *testing.T) {
	s := start(t, fixture.NewStore(t, "m"), Options{StreamMemory: 100 << 10}).stream()
	wantError(t, errorOf(s.order("A", 300)), codes.InvalidArgument, "no bars")
	for words, edit := range map[string]func(*pb.Bars){
		"close":        func(b *pb.Bars) { b.Close[0] = math.NaN() },
		"same columns": func(b *pb.Bars) { b.Volume = nil },
	} {
		s.bars("A", 0, 300)
		must(s.order("A", 300))
		s.bars("A", 300, 301, edit)
		s.bars("A", 301, 302)
		wantError(t, errorOf(s.order("A", 302)), codes.InvalidArgument, words)
	}
	s.bars("B", 0, 300)
	wantError(t, errorOf(s.order("B", 300)), codes.ResourceExhausted, "limit")
}

func TestAReaderThatStallsIsDropped(t *testing.T) {
	t.Parallel()
	timing := patient()
	timing.reply = timing.period
	r := start(t, fixture.NewStore(t, "m"), Options{timing: timing})
	s := orderStream{must(pb.NewModelServiceClient(r.dial(grpc.WithStaticStreamWindowSize(64 << 10))).FilterStream(t.Context()))}
	s.bars("", 700, 1000)
	order := fixture.Order("m", 1000)
	order.Bars, order.Explain = nil, true
	for s.Send(streamed(order)) == nil { // which would block for ever on a connection that was left open
		runtime.Gosched()
	}
	r.awaitMetric(`calls_total{code="DeadlineExceeded",method="FilterStream"}`, 1)
	r.awaitMetric("stream_bytes", 0)
}

func TestAWindowHoldsTheNewestValueOfTheLastTimes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const keep = 8
		var held *pb.Bars
		want := map[int64]float64{}
		for step := range 20 {
			fresh := &pb.Bars{Columns: []*pb.Column{{Name: "x"}}}
			first := rapid.Int64Range(1, 30).Draw(t, "first")
			for i := range rapid.Int64Range(1, 10).Draw(t, "count") {
				fresh.Time, fresh.Close = append(fresh.Time, first+i), append(fresh.Close, float64(step))
				want[first+i] = float64(step)
			}
			fresh.Columns[0].Numbers = slices.Clone(fresh.Close)
			held = must(mergeBars(held, fresh, keep))
			if times := last(slices.Sorted(maps.Keys(want)), keep); !slices.Equal(held.Time, times) {
				t.Fatalf("got the times %v, want %v", held.Time, times)
			}
			for i, at := range held.Time {
				if held.Close[i] != want[at] || held.Columns[0].Numbers[i] != want[at] {
					t.Fatalf("time %d is wrong in %v", at, held)
				}
			}
		}
	})
}
