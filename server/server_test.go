package server

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/access"
	"github.com/metagate/metagate/server/internal/fixture"
)

func (r *rig) health() healthpb.HealthCheckResponse_ServingStatus {
	return must(healthpb.NewHealthClient(r.conn).Check(r.t.Context(), &healthpb.HealthCheckRequest{})).GetStatus()
}

func TestNotReadyUntilTheRequiredModelLoads(t *testing.T) {
	st := fixture.NewStore(t, "m")
	st.Damage("m", "1", func([]byte) []byte { return nil })
	r := start(t, st, Options{Require: []string{"m"}})
	wantError(t, errorOf(r.ask("m")), codes.DataLoss, "")
	if code, text := r.web("GET", "/readyz", ""); code != 503 || !strings.Contains(text, "m@production") ||
		r.health() == healthpb.HealthCheckResponse_SERVING {
		t.Error(code, text)
	}
	if code, _ := r.web("GET", "/healthz", ""); code != 200 {
		t.Error(code)
	}
	must(r.Promote(t.Context(), &pb.PromoteRequest{Model: "m", Version: "2"}))
	fixture.Eventually(t, "it was ready", func() bool { return r.health() == healthpb.HealthCheckResponse_SERVING })
}

func TestAStoppingServerSaysSoThenDrains(t *testing.T) {
	t.Parallel()
	timing, delays := patient(), make(chan time.Duration)
	timing.sleep = func(d time.Duration) { delays <- d }
	r := start(t, fixture.NewStore(t, "m"), Options{DrainDelay: time.Minute, timing: timing})
	stream := r.stream()
	stream.bars("", 0, 300)
	must(stream.order("", 300))
	watch := must(healthpb.NewHealthClient(r.conn).Watch(t.Context(), &healthpb.HealthCheckRequest{}))
	must(watch.Recv())
	job := upload(t.Context(), r, trainRequest("m", ""))
	jobOf(job)

	go func() { _ = r.stop() }()
	if state := must(watch.Recv()).GetStatus(); state != healthpb.HealthCheckResponse_NOT_SERVING {
		t.Error(state)
	}
	r.wantReason("m", approved)
	if delay := <-delays; delay != time.Minute {
		t.Error(delay)
	}
	wantError(t, errorOf(stream.Recv()), codes.Unavailable, "stopping")
	if version := must(resultOf(job)).GetVersion(); version != 3 {
		t.Error(version)
	}
	fixture.Check(r.stop())
}

func TestAnOpenAddressNeedsProtection(t *testing.T) {
	for _, files := range []access.Options{{}, {TokenFile: "tokens"}, {CertFile: "cert", KeyFile: "key"}} {
		for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
			if _, err := listen(address, Options{Access: files}); !errors.Is(err, ErrExposed) {
				t.Errorf("%s with %+v: %v", address, files, err)
			}
		}
	}
}

func TestBulkCallsAreShedAndCannotCrowdOutOrdersOrHalts(t *testing.T) {
	r, ctx := start(t, fixture.NewStore(t, "m"), Options{MaxBulk: 1, MaxOrders: 1}), t.Context()
	label := func() error { return errorOf(r.Label(ctx, &pb.LabelRequest{Data: fixture.Data(fixture.Bars)})) }
	must(r.conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, pb.ModelService_Predict_FullMethodName)) // and send nothing
	fixture.Eventually(t, "it had its place", func() bool { return r.service.methods[pb.ModelService_Label_FullMethodName].lane.inFlight.Load() == 1 })
	wantError(t, label(), codes.ResourceExhausted, "limit of 1")
	r.wantReason("m", approved)

	fixture.Check(r.service.orders.enter())
	if status.Code(errorOf(r.ask("m"))) != codes.ResourceExhausted {
		t.Error("an order was not shed")
	}
	r.wantReason("m", passed, reducing)
	must(r.Halt(ctx, &pb.HaltRequest{Model: "m"}))
}

func TestAPanicFailsOneCall(t *testing.T) {
	s := must(Connect(fixture.NewStore(t, "m").Store, Options{MaxBulk: 1}))
	defer s.Close()
	s.service.methods[pb.ModelService_Label_FullMethodName].handle = func(grpc.ServerStream) error { panic("a bug") }
	client := pb.NewModelServiceClient(s)
	wantError(t, errorOf(client.Label(t.Context(), &pb.LabelRequest{})), codes.Internal, "bug")
	must(client.Predict(t.Context(), &pb.PredictRequest{Model: "m", Data: fixture.Data(fixture.Bars)}))
}

func TestReflectionListsTheServices(t *testing.T) {
	r := start(t, fixture.NewStore(t), Options{})
	stream := must(reflectionpb.NewServerReflectionClient(r.conn).ServerReflectionInfo(t.Context()))
	fixture.Check(stream.Send(&reflectionpb.ServerReflectionRequest{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{}}))
	if list := must(stream.Recv()).String(); !strings.Contains(list, "ModelService") || !strings.Contains(list, "RegistryService") {
		t.Error(list)
	}
}

func TestCallsAreTracedWhenAnEndpointIsSet(t *testing.T) {
	var exports atomic.Int32
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { exports.Add(1) }))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	r := start(t, fixture.NewStore(t, "m"), Options{})
	r.wantReason("m", approved)
	fixture.Check(r.stop())
	if exports.Load() == 0 {
		t.Error("no span was sent")
	}
}
