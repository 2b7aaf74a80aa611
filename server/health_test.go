package server

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/internal/fixture"
)

func TestADamagedLogGetsNoGrace(t *testing.T) {
	st := fixture.NewStore(t, "m")
	r := start(t, st, Options{})
	r.wantReason("m", approved)
	next := filepath.Join(st.Dir, "log", "000000000", "000000000002")
	fixture.Check(os.WriteFile(next, []byte("a halt, for all that anyone can tell"), 0o600))
	r.awaitMetric("ready", 0)
	r.wantReason("m", pb.Reason_REASON_REGISTRY_STALE)
	if code, text := r.web("GET", "/readyz", ""); !strings.Contains(text, "damaged") {
		t.Error(code, text)
	}
	fixture.Check(os.Remove(next))
	r.awaitMetric("ready", 1)
	r.wantReason("m", approved)
}

func TestAMissingRequiredModelSendsClientsElsewhere(t *testing.T) {
	r := start(t, fixture.NewStore(t), Options{Require: []string{"m"}})
	wantError(t, errorOf(r.ask("m")), codes.Unavailable, `model "m": not found`)
	wantError(t, errorOf(r.ask("m", func(o *pb.FilterRequest) { o.Version = "latest" })), codes.NotFound, "m")
	wantError(t, errorOf(r.ask("other")), codes.NotFound, "other")
}
