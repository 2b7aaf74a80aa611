package server

import (
	"bytes"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/internal/sim"
	"github.com/metagate/metagate/server/internal/fixture"
)

func fuzzService(f *testing.F) *service {
	local := must(Connect(fixture.NewStore(f, "m").Store, Options{}))
	f.Cleanup(func() { _ = local.Close() })
	return local.service
}

func FuzzReusedOrderDecodesAsProtobufDoes(f *testing.F) {
	order := &pb.FilterRequest{Model: "m", Bars: sim.Slice(fixture.Bars, 0, 2), Features: map[string]float64{"x": 1}}
	order.Bars.Symbol, order.Bars.Side, order.Bars.Columns = "A", []int32{1, -1}, []*pb.Column{{Name: "c", Numbers: []float64{1, 2}}}
	wire := must(proto.Marshal(order))
	for _, seed := range [][]byte{wire, slices.Concat(wire, wire), wire[:40], {0x22, 0}, {0x22, 9, 0x31, 1, 2, 3, 4, 5, 6, 7, 8}, nil} {
		f.Add(seed)
	}
	got := &reusedOrder{}
	f.Fuzz(func(t *testing.T, wire []byte) {
		want := &pb.FilterRequest{}
		err, wantErr := got.unmarshal(wire), proto.Unmarshal(wire, want)
		if (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(got, want) {
			t.Errorf("got %v, %v; want %v, %v", got, err, want, wantErr)
		}
	})
}

func FuzzOrders(f *testing.F) {
	s := fuzzService(f)
	f.Add(must(proto.Marshal(fixture.Order("m", 300))))
	f.Add(must(proto.Marshal(&pb.FilterRequest{Model: "m", Explain: true, Bars: sim.Slice(fixture.Bars, 299, 301)})))
	f.Fuzz(func(t *testing.T, wire []byte) {
		order := &pb.FilterRequest{}
		if proto.Unmarshal(wire, order) != nil {
			return
		}
		ws := &windows{service: s, bySymbol: map[string]*window{}}
		defer ws.release()
		ws.add("", sim.Slice(fixture.Bars, 0, 300))
		for _, err := range []error{errorOf(s.Filter(t.Context(), order)), errorOf(ws.judge(t.Context(), order))} {
			if code := statusOf(err).Code(); code != codes.OK && code != codes.InvalidArgument && code != codes.NotFound {
				t.Error(err)
			}
		}
	})
}

func FuzzJSON(f *testing.F) {
	s := fuzzService(f)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.methods)), func(name string) bool { return !strings.HasPrefix(name, "/metagate.") })
	for i := range names {
		f.Add(uint8(i), []byte(`{"model":"m"}`))
		f.Add(uint8(i), []byte(`{"data":{"bars":[{"time":[1,2,3],"close":[1,"NaN",3]}]}}`))
	}
	f.Fuzz(func(t *testing.T, method uint8, body []byte) {
		name := names[int(method)%len(names)]
		request, response := httptest.NewRequest("POST", name, bytes.NewReader(body)), httptest.NewRecorder()
		request.Header.Set("Content-Type", "application/json")
		if s.methods[name].ServeHTTP(response, request); response.Code >= 500 {
			t.Error(name, response.Body)
		}
	})
}
