package server

import (
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding/gzip"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/internal/fixture"
)

var encodings = []grpc.CallOption{grpc.EmptyCallOption{}, grpc.UseCompressor(gzip.Name)}

func TestAnUnknownCallerCanSendOnlyALittle(t *testing.T) {
	r := start(t, fixture.NewStore(t), Options{})
	long := &healthpb.HealthCheckRequest{Service: strings.Repeat("x", publicMessage)}
	for _, encoding := range encodings {
		wantError(t, errorOf(healthpb.NewHealthClient(r.conn).Check(t.Context(), long, encoding)), codes.ResourceExhausted, "4.0 KiB")
	}
}

func TestLargeOrdersShareABudgetThatSmallOnesDoNotNeed(t *testing.T) {
	r, order := start(t, fixture.NewStore(t, "m"), Options{}), fixture.Order("m", 1000)
	order.Categories = map[string]string{"note": strings.Repeat("x", smallMessage)}
	send := func(want codes.Code, words string) {
		t.Helper()
		for _, encoding := range encodings {
			wantError(t, errorOf(r.Filter(t.Context(), order, encoding)), want, words)
		}
		stream := r.stream()
		_ = stream.Send(streamed(order)) // Recv gives the error
		wantError(t, errorOf(stream.Recv()), want, words)
		if code, text := r.web("POST", pb.ModelService_Filter_FullMethodName, asJSON(order)); (code == 200) != (want == codes.OK) ||
			!strings.Contains(text, words) {
			t.Error(code, text)
		}
		fixture.Eventually(t, "the budget was given back", func() bool { return r.service.large.inFlight.Load()%MaxMessage == 0 })
	}
	send(codes.OK, "")

	fixture.Check(r.service.large.take(MaxMessage))
	send(codes.ResourceExhausted, "large messages")
	r.wantReason("m", approved)
	r.wantReason("m", passed, reducing)
	must(r.Halt(t.Context(), &pb.HaltRequest{Model: "m"}))
}
