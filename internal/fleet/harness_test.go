//go:build integration

package fleet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.temporal.io/api/history/v1"
	"go.uber.org/zap"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob"

	"github.com/metagate/metagate/internal/testserver"
	"github.com/metagate/metagate/store"
)

const patience = 3 * time.Minute

var buildDir string

func TestMain(m *testing.M) {
	buildDir = must(os.MkdirTemp("", "metagate-"))
	defer os.RemoveAll(buildDir)
	m.Run()
}

var binary = sync.OnceValue(func() string { return must(testserver.Metagate(buildDir)) })

// A site is a Temporal server, and a bucket that holds both the data and the store.
type site struct {
	testing.TB
	*Client
	minio   testserver.MinIO
	data    *blob.Bucket
	address string // Temporal's
}

func newSite(t testing.TB) *site {
	s := &site{TB: t, minio: testserver.StartMinIO(t), address: testserver.StartTemporal(t)}
	st := must(store.Open(t.Context(), s.minio.URL("store"), store.Options{}))
	s.data = must(store.OpenBucket(t.Context(), s.minio.URL("data")))
	s.Client = must(Dial(t.Context(), Temporal{Address: s.address, TaskQueue: "metagate"}, st, s.minio.URL("store"), zap.NewNop()))
	t.Cleanup(func() { check(cmp.Or(s.Close(), s.data.Close(), st.Close())) })
	return s
}

func (s *site) put(key string, text []byte) { check(s.data.WriteAll(s.Context(), key, text, nil)) }

// file writes the fleet "desk", which has a model for each file of the data, and returns its path.
func (s *site) file(spec, more string) string {
	path := filepath.Join(s.TempDir(), "desk.yaml")
	text := fmt.Sprintf("defaults: {spec: {%s}}\nmodels:\n  - name: <each>\n    data: %s\n%s", spec, s.minio.URL("data/<each>.csv"), more)
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// A process is a run of the command, which ends with its test at the latest.
type process struct {
	*exec.Cmd
	stdout bytes.Buffer
	log    string // the path of its standard error
}

// start runs the command on the site, unless the arguments name another store or Temporal.
func (s *site) start(args ...string) *process {
	p := &process{Cmd: exec.CommandContext(s.Context(), binary(), args...), log: filepath.Join(s.TempDir(), "log")}
	stderr := must(os.Create(p.log))
	defer stderr.Close()
	p.Env = append(os.Environ(), "METAGATE_STORE="+s.minio.URL("store"), "METAGATE_TEMPORAL="+s.address, "METAGATE_SPOOL="+s.TempDir())
	p.Stdout, p.Stderr = &p.stdout, stderr
	check(p.Start())
	s.Cleanup(func() { _ = p.Wait() })
	return p
}

func (p *process) stderr() string { return string(must(os.ReadFile(p.log))) }

// exits waits for a process, which must exit with a code and print some words.
func (s *site) exits(code int, p *process, words ...string) *process {
	s.Helper()
	defer time.AfterFunc(patience, func() { _ = p.Process.Kill() }).Stop()
	_ = p.Wait()
	all := p.stdout.String() + p.stderr()
	if p.ProcessState.ExitCode() != code {
		s.Fatalf("%v: %v, want exit code %d\n%.3000s", p.Args[1:], p.ProcessState, code, all)
	}
	for _, want := range words {
		if !strings.Contains(all, want) {
			s.Errorf("%v: no %q in\n%.3000s", p.Args[1:], want, all)
		}
	}
	return p
}

func (p *process) report() (r Report) {
	check(json.Unmarshal(p.stdout.Bytes(), &r))
	return r
}

func (s *site) await(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("still waiting for %s", what)
		}
	}
}

func (s *site) snapshot() *store.Snapshot {
	check(s.store.Sync(s.Context()))
	return s.store.Snapshot()
}

// history returns the first history of a run.
func (s *site) history(fleet, run string) (events []*history.HistoryEvent) {
	for it := s.temporal.GetWorkflowHistory(s.Context(), temporalID(fleet), run, false, 0); it.HasNext(); {
		events = append(events, must(it.Next()))
	}
	return events
}
