package train

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// yield makes this process the last to get a core and the first to be killed for
// memory. Priority belongs to each thread, and new threads inherit it, so yield
// goes over the threads until it finds no new one.
func yield() error {
	// Sandboxes may refuse this, or the idle policy below. The nice value must hold.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	lowered := map[int]bool{}
	for before := -1; len(lowered) > before; {
		before = len(lowered)
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return err
		}
		for _, thread := range threads {
			id, err := strconv.Atoi(thread.Name())
			if err == nil {
				err = unix.Setpriority(unix.PRIO_PROCESS, id, 19)
			}
			if err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
			_ = unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_IDLE, Nice: 19}, 0)
			lowered[id] = true
		}
	}
	return nil
}
