//go:build unix

package decisions

import "golang.org/x/sys/unix"

// Space returns the bytes that this user may still write to the log's volume, and the volume's size.
func (l *Log) Space() (free, size uint64, err error) {
	var volume unix.Statfs_t
	err = unix.Statfs(l.opts.Dir, &volume)
	return volume.Bavail * uint64(volume.Bsize), volume.Blocks * uint64(volume.Bsize), err
}
