package train

import (
	"io"
	"math"
	"runtime"
	"time"
)

// sharePeriod is how long a child may go on using every core after orders start.
const sharePeriod = 50 * time.Millisecond

// A coreSharer keeps a child off a quarter of the cores, and at least one, while orders are coming.
type coreSharer struct {
	pid     int
	serving func() bool // or nil
	spared  int
}

// share confines or frees the child if orders have started or stopped, and reports whether they have.
func (c *coreSharer) share() bool {
	spared := 0
	if c.serving != nil && c.serving() {
		spared = min(max(1, runtime.GOMAXPROCS(0)/4), math.MaxUint8)
	}
	if spared == c.spared {
		return false
	}
	c.spared = spared
	_ = confine(c.pid, spared) // a sandbox may refuse, and training goes on
	return true
}

// follow shares until the job ends. It tells the child too, since fewer threads are
// what helps under a quota of processor time, or where a child cannot be confined.
func (c *coreSharer) follow(child io.Writer, ended <-chan struct{}) {
	tick := time.NewTicker(sharePeriod)
	defer tick.Stop()
	for changed := true; ; changed = c.share() {
		if changed {
			_, _ = child.Write([]byte{byte(c.spared)}) // a child that has gone ends the job
		}
		select {
		case <-tick.C:
		case <-ended:
			return
		}
	}
}

// spareCores is the child's side of follow. It returns once the parent has gone.
func spareCores(parent io.ByteReader) {
	cores := runtime.GOMAXPROCS(0)
	for spared, err := parent.ReadByte(); err == nil; spared, err = parent.ReadByte() {
		runtime.GOMAXPROCS(max(1, cores-int(spared)))
	}
}
