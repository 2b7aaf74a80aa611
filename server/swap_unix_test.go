//go:build unix

package server

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	pb "github.com/metagate/metagate/api/metagate/v1"
	"github.com/metagate/metagate/server/decisions"
	"github.com/metagate/metagate/server/internal/fixture"
	"github.com/metagate/metagate/store"
)

// pipeFor puts a named pipe in the place of a version's file, so that its load waits for the test.
func pipeFor(st fixture.Store, model string, version uint64) string {
	pipe := filepath.Join(st.Dir, "files", must(st.Snapshot().Model(model).Version(version)).File)
	fixture.Check(os.Remove(pipe))
	fixture.Check(unix.Mkfifo(pipe, 0o600))
	return pipe
}

func TestAHaltOvertakesAnOrderThatIsUnderWay(t *testing.T) {
	st, dir := fixture.NewStore(t, "m"), t.TempDir()
	pipe, r := pipeFor(st, "m", 1), start(t, st, Options{Decisions: decisions.Options{Dir: dir}})
	var order sync.WaitGroup
	order.Go(func() { r.wantReason("m", halted) })
	writer := must(os.OpenFile(pipe, os.O_WRONLY, 0))
	must(r.Halt(t.Context(), &pb.HaltRequest{Model: "m"}))
	must(writer.Write(fixture.Models()[0].File))
	fixture.Check(writer.Close())
	order.Wait()
	lines := slices.Collect(strings.Lines(string(must(os.ReadFile(must(decisions.Files(dir))[0])))))
	if !strings.Contains(lines[len(lines)-1], halted.String()) {
		t.Error(lines)
	}
}

func TestALoadThatHangsDelaysNoOtherSwapNorTheStop(t *testing.T) {
	t.Parallel()
	st := fixture.NewStore(t, "hangs", "m")
	r := start(t, st, Options{})
	r.wantVersion("hangs", 1)
	r.wantVersion("m", 1)
	pipe := pipeFor(st, "hangs", 2)
	st.Change(store.Promote("hangs", store.Production, 2))
	writer := must(os.OpenFile(pipe, os.O_WRONLY, 0)) // which returns once the server is reading
	defer writer.Close()

	st.Change(store.Promote("m", store.Production, 2))
	fixture.Eventually(t, "version 2 answered", func() bool { return must(r.ask("m")).GetVersion() == 2 })
	r.wantVersion("hangs", 1)

	st.Change(store.HaltTrading("hangs", ""), store.Rollback("hangs", store.Production), store.ResumeTrading("hangs", ""))
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second) // sooner than the load would be given up
	defer cancel()
	if answer, err := r.Filter(ctx, fixture.Order("hangs", 1000)); answer.GetVersion() != 1 {
		t.Error(answer, err)
	}
	fixture.Check(r.stop())
}
