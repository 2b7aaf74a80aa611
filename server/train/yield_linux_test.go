package train

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/metagate/metagate/server/internal/fixture"
)

func TestEveryThreadOfAChildHasTheLowestPriority(t *testing.T) {
	cmd := exec.Command(os.Args[0], "child")
	fixture.Must(cmd.StdinPipe()) // on which it waits
	fixture.Check(cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	fixture.Eventually(t, "no thread was above the lowest priority", func() bool {
		for _, thread := range fixture.Must(os.ReadDir(fmt.Sprintf("/proc/%d/task", cmd.Process.Pid))) {
			// The system call gives 20 less the nice value.
			if priority, _ := unix.Getpriority(unix.PRIO_PROCESS, fixture.Must(strconv.Atoi(thread.Name()))); priority != 1 {
				return false
			}
		}
		return true
	})
}

func TestEveryThreadOfAChildKeepsOffACoreOnceOrdersCome(t *testing.T) {
	if runtime.NumCPU() == 1 {
		t.Skip("there is no core to spare")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	c := watchChild(t)
	eachHas := func(want int) bool {
		for _, thread := range fixture.Must(os.ReadDir(fmt.Sprintf("/proc/%d/task", c.pid.Load()))) {
			var cores unix.CPUSet
			if unix.SchedGetaffinity(fixture.Must(strconv.Atoi(thread.Name())), &cores) == nil && cores.Count() != want {
				return false
			}
		}
		return true
	}
	if !eachHas(runtime.NumCPU()) {
		t.Error("it was confined before any order")
	}
	close(c.serving)
	fixture.Eventually(t, "each thread spared a core", func() bool { return eachHas(runtime.NumCPU() - 1) })
}
