package decisions

import "golang.org/x/sys/windows"

// Space returns the bytes that this user may still write to the log's volume, and the volume's size.
func (l *Log) Space() (free, size uint64, err error) {
	dir, err := windows.UTF16PtrFromString(l.opts.Dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(dir, &free, &size, nil)
	}
	return free, size, err
}
