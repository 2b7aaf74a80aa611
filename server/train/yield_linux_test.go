package train

import (
	"fmt"
	"os"
	"os/exec"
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
