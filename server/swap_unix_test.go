//go:build unix

package server

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/metagate/metagate/server/internal/fixture"
	"github.com/metagate/metagate/store"
)

func TestALoadThatHangsDelaysNoOtherSwapNorTheStop(t *testing.T) {
	t.Parallel()
	st := fixture.NewStore(t, "hangs", "m")
	r := start(t, st, Options{})
	r.wantVersion("hangs", 1)
	r.wantVersion("m", 1)
	pipe := filepath.Join(st.Dir, "files", must(st.Snapshot().Model("hangs").Version(2)).File)
	fixture.Check(os.Remove(pipe))
	fixture.Check(unix.Mkfifo(pipe, 0o600))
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
