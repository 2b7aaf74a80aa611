package client

import (
	"context"
	"math"
	"net"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/testserver"
	"github.com/metagate/metagate/server"
)

// agree checks that a stream that has the bars up to end decides as a call does.
func agree(t *testing.T, c *Client, s *Stream, end int) {
	t.Helper()
	want := must(c.Filter(t.Context(), orderAt(end, lookback)))
	if got, err := s.Filter(t.Context(), orderAt(end, 0)); !proto.Equal(got, want) || want.GetMetaProbability() == 0 {
		t.Fatalf("at bar %d: %v, %v; want %v", end, got, err, want)
	}
}

func TestAStreamOutlivesItsServer(t *testing.T) {
	folder := withModel(t)
	address, stop := serve(t, folder, server.Options{Listen: testserver.FreeAddress(t)})
	c := dial(t, address, Options{})
	s := c.Stream(lookback)
	defer s.Close()
	check(s.Add(Slice(market, 0, 1000)))
	for end := 1001; end < 1020; end++ {
		check(s.Add(Slice(market, end-1, end)))
		agree(t, c, s, end)
	}
	stop()
	if d, err := s.Filter(t.Context(), orderAt(1020, 1)); err == nil || d.GetApproved() {
		t.Fatal(d, err)
	}
	serve(t, folder, server.Options{Listen: address})
	for _, err := c.Filter(t.Context(), orderAt(1020, lookback)); err != nil; _, err = c.Filter(t.Context(), orderAt(1020, lookback)) {
		time.Sleep(10 * time.Millisecond)
	}
	agree(t, c, s, 1020)
}

func TestAStreamRecoversFromBadBarsAndMissedDeadlines(t *testing.T) {
	address, _ := serve(t, withModel(t), server.Options{})
	c := dial(t, address, Options{})
	s := c.Stream(lookback)
	defer s.Close()
	check(s.Add(Slice(market, 0, 1000)))
	agree(t, c, s, 1000)

	// The server refuses a bar, which is then corrected.
	bad := proto.CloneOf(Slice(market, 995, 996))
	bad.Close[0] = math.NaN()
	check(s.Add(bad))
	if d, err := s.Filter(t.Context(), orderAt(1000, 0)); err == nil || d.GetApproved() {
		t.Fatal(d, err)
	}
	check(s.Add(Slice(market, 995, 996)))
	agree(t, c, s, 1000)

	// No reply that came too late is taken for a later order's.
	for i := range 50 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*10*time.Microsecond)
		if d, err := s.Filter(ctx, orderAt(1001+2*i, 1)); err != nil && d.GetReason() != pb.Reason_REASON_CALL_FAILED {
			t.Fatal(d, err)
		}
		cancel()
		check(s.Add(Slice(market, 1001+2*i, 1002+2*i)))
		agree(t, c, s, 1002+2*i)
	}
}

func TestDroppingASymbolRidsBothEndsOfABarFromTheFuture(t *testing.T) {
	address, _ := serve(t, withModel(t), server.Options{})
	c := dial(t, address, Options{})
	s := c.Stream(lookback)
	defer s.Close()
	check(s.Add(Slice(market, 0, 1000)))
	check(s.Add(Slice(market, 1500, 1501)))
	if d, err := s.Filter(t.Context(), orderAt(1000, 0)); d.GetReason() != pb.Reason_REASON_BAR_NOT_CLOSED {
		t.Fatal(d, err)
	}
	s.Drop(market.GetSymbol())
	check(s.Add(Slice(market, 0, 1000)))
	agree(t, c, s, 1000)
}

func TestAHungOrderHoldsUpNoOther(t *testing.T) {
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	s := dial(t, silent.Addr().String(), Options{}).Stream(lookback)
	defer s.Close()
	var hung sync.WaitGroup
	defer hung.Wait()
	forever, release := context.WithTimeout(t.Context(), time.Hour)
	defer release()
	hung.Go(func() {
		if _, err := s.Filter(forever, orderAt(1000, lookback)); status.Code(err) != codes.Canceled {
			t.Errorf("it ended before the others did, with %v", err)
		}
	})
	for len(s.turn) == 0 {
		runtime.Gosched()
	}

	exit := orderAt(1001, 1)
	exit.Intent = pb.Intent_INTENT_REDUCE
	if d, err := s.Filter(t.Context(), exit); !d.GetApproved() {
		t.Error(d, err)
	}
	brief, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if d, err := s.Filter(brief, orderAt(1002, 1)); status.Code(err) != codes.DeadlineExceeded {
		t.Error(d, err)
	}
}

func TestALongerLookbackNeverReadsAHistoryWithAHole(t *testing.T) {
	address, _ := serve(t, withModel(t), server.Options{})
	c := dial(t, address, Options{})
	needed := int(must(c.Registry.GetVersion(t.Context(), &pb.GetVersionRequest{Model: "m"})).GetVersion().GetProfile().GetContract().GetLookback())
	s := c.Stream(needed - 1)
	defer s.Close()
	must(c.Registry.Halt(t.Context(), &pb.HaltRequest{Model: "m"})) // so that the server takes bars with no error
	must(s.Filter(t.Context(), orderAt(1000, 500)))
	must(c.Registry.Resume(t.Context(), &pb.ResumeRequest{Model: "m"}))
	for _, end := range []int{1500, 2000} {
		if d, err := s.Filter(t.Context(), orderAt(end, 500)); status.Code(err) != codes.InvalidArgument {
			t.Error(end, d, err)
		}
	}
}

func TestRefusedBarsLeaveNoHistoryToJudgeFrom(t *testing.T) {
	address, _ := serve(t, withModel(t), server.Options{})
	c := dial(t, address, Options{})
	s := c.Stream(lookback)
	defer s.Close()
	next := market.Time[1000]
	for want, bad := range map[string]*pb.Bars{
		"same columns": {Time: []int64{next}, Close: []float64{1}},
		"a close":      {Time: []int64{next}},
		"increase":     {Time: []int64{next, next}, Close: []float64{1, 1}},
	} {
		check(s.Add(Slice(market, 0, 1000)))
		agree(t, c, s, 1000)
		if err := s.Add(bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
		if d, err := s.Filter(t.Context(), orderAt(1000, 0)); err == nil || d.GetApproved() {
			t.Error(want, d, err)
		}
	}
}

func TestAWindowSendsOnlyWhatChanged(t *testing.T) {
	bars := func(times []int64, closes []float64, texts ...string) *pb.Bars {
		return &pb.Bars{Time: times, Close: closes, Columns: []*pb.Column{{Name: "c", Texts: texts}}}
	}
	w := &window{bars: &pb.Bars{}}
	for i, step := range []struct{ fresh, sent *pb.Bars }{
		{bars([]int64{1, 2, 3, 4}, []float64{1, 2, 3, 4}, "a", "b", "c", "d"), bars([]int64{2, 3, 4}, []float64{2, 3, 4}, "b", "c", "d")},
		{bars([]int64{5}, []float64{5}, "e"), bars([]int64{5}, []float64{5}, "e")},
		{bars([]int64{4}, []float64{9}, "x"), bars([]int64{4, 5}, []float64{9, 5}, "x", "e")},
	} {
		check(w.add(step.fresh, 3))
		clear(step.fresh.Close) // the caller may use its memory again
		if got := w.take(); !proto.Equal(got, step.sent) {
			t.Errorf("step %d: sent %v, want %v", i, got, step.sent)
		}
	}
}

func TestTakenBarsDoNotChangeWithTheWindow(t *testing.T) {
	w := &window{bars: &pb.Bars{}}
	check(w.add(&pb.Bars{Time: []int64{1, 2}, Close: []float64{10, 20}}, 2))
	taken := w.take()
	check(w.add(&pb.Bars{Time: []int64{2}, Close: []float64{21}}, 2))
	if taken.Close[1] != 20 || w.bars.Close[1] != 21 {
		t.Errorf("{%v} was taken from {%v}", taken, w.bars)
	}
}
