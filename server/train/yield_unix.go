//go:build unix && !linux

package train

import "golang.org/x/sys/unix"

// yield gives this process the lowest priority.
func yield() error { return unix.Setpriority(unix.PRIO_PROCESS, 0, 19) }
