package server

import (
	"testing"

	"github.com/metagate/metagate/server/decisions"
	"github.com/metagate/metagate/server/internal/fixture"
)

func TestTheDecisionLogsVolumeIsMeasured(t *testing.T) {
	st := fixture.NewStore(t)
	r := start(t, st, Options{Decisions: decisions.Options{Dir: t.TempDir()}})
	if free, size := r.metric("decision_log_free_bytes"), r.metric("decision_log_volume_bytes"); free <= 0 || free > size {
		t.Errorf("%v of %v bytes are free", free, size)
	}
	if free := start(t, st, Options{}).metric("decision_log_free_bytes"); free != -1 {
		t.Errorf("with no log, %v bytes are free", free)
	}
}
