package decisions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/metagate/metagate/server/internal/fixture"
)

func TestAFullDiskLeavesWholeLinesAndIsPruned(t *testing.T) {
	const size = 1 << 20
	dir, line := t.TempDir(), strings.Repeat("x", size-1)+"\n"
	old := filepath.Join(dir, prefix+"0"+suffix)
	fixture.Check(os.WriteFile(old, []byte(line), 0o600))
	log := fixture.Must(Open(Options{Dir: dir, FileSize: size, Keep: 2}))
	defer log.Close()
	fixture.Check(log.write([]byte(line)))

	var usual unix.Rlimit
	fixture.Check(unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	fixture.Check(unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size + 3, Max: usual.Max}))
	err := log.write([]byte("cut short\n"))
	fixture.Check(unix.Setrlimit(unix.RLIMIT_FSIZE, &usual))
	if err == nil || contents(dir) != line+line {
		t.Errorf("%v, with %d bytes", err, len(contents(dir)))
	}

	fixture.Check(os.MkdirAll(filepath.Join(dir, ".probe", "in the way"), 0o700))
	if log.Sync() == nil || log.Err() == nil || contents(dir) != line {
		t.Errorf("a log with no room holds %d bytes", len(contents(dir)))
	}
}
