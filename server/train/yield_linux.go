package train

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// yield makes this process the last to get a core and the first to be killed for memory.
//
// It does not ask for SCHED_IDLE. Linux takes a core that runs such a thread for a
// free one, and would wake the server's threads there instead of on a spared core.
func yield() error {
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // a sandbox may refuse
	return eachThread(os.Getpid(), func(id int) error { return unix.Setpriority(unix.PRIO_PROCESS, id, 19) })
}

// confine lets a child run on this process's cores, less the first few.
//
// Priority is not enough. The lowest thread still gets its turn over one that has
// just run, and the turn can last until the next tick, some milliseconds later.
func confine(pid, spared int) error {
	var cores unix.CPUSet
	if err := unix.SchedGetaffinity(os.Getpid(), &cores); err != nil {
		return err
	}
	for core, keep := 0, max(1, cores.Count()-spared); cores.Count() > keep; core++ {
		cores.Clear(core)
	}
	return eachThread(pid, func(id int) error { return unix.SchedSetaffinity(id, &cores) })
}

// eachThread applies a setting that belongs to each thread. New threads inherit it,
// so eachThread goes over the threads until it finds no new one.
func eachThread(pid int, set func(id int) error) error {
	seen := map[int]bool{}
	for before := -1; len(seen) > before; {
		before = len(seen)
		threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		if err != nil {
			return err
		}
		for _, thread := range threads {
			id, err := strconv.Atoi(thread.Name())
			if err == nil {
				err = set(id)
			}
			if err != nil && !errors.Is(err, unix.ESRCH) {
				return err
			}
			seen[id] = true
		}
	}
	return nil
}
