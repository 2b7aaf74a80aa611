// Package decisions writes the decision log, and replays it against a store.
//
// A log is a folder, private to its user and used by one server, of files named
// decisions-TIME.jsonl that sort by age. Each line is a JSON object whose "event"
// is "decision" or "outcome". A decision holds the order, the answer under the field
// names of FilterResponse, and the models' inputs as "features", in which a missing
// value is null. Numbers read back to the same bits. A crash can end a file with a
// line that has no newline: its answer was never approved.
package decisions

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	prefix, suffix = "decisions-", ".jsonl"
	probeBytes     = 64 << 10
	// patience is how long a Sync may take before the disk counts as hung.
	patience = 10 * time.Second

	// SyncEvery is how often the owner of a log should call Sync.
	SyncEvery = 500 * time.Millisecond
)

var errHung = errors.New("the disk does not answer")

// Options configure a Log.
type Options struct {
	// Dir is the folder, which is made if need be.
	Dir string
	// FileSize is the size in bytes after which Sync starts a new file. Default 256 MiB.
	FileSize int64
	// Keep, if above 0, is how many files to keep, counting short ones by their size,
	// so that restarts do not wipe the log. The oldest go first. The one being written
	// counts as full, so fewer than 2 are never kept.
	Keep int
}

// A Log appends lines. Each is with the operating system when its call returns.
// It is safe for concurrent use, but Sync and Close are for one goroutine.
type Log struct {
	opts   Options
	synced int64                     // bytes of file
	due    atomic.Pointer[time.Time] // by when the Sync under way should end, if there is one
	broken atomic.Pointer[error]     // why nothing can be written until there is a new file

	mu   sync.Mutex
	file *os.File
	size int64 // bytes written to file
}

// Open starts a new file in the folder.
func Open(opts Options) (*Log, error) {
	opts.FileSize = cmp.Or(opts.FileSize, 256<<20)
	l := &Log{opts: opts}
	if err := l.rotate(); err != nil {
		return nil, fmt.Errorf("opening the decision log: %w", err)
	}
	l.breakOn(l.probe())
	return l, nil
}

// Err returns why no line can be written now, or nil. It never waits for the disk.
func (l *Log) Err() error {
	if err := l.broken.Load(); err != nil {
		return *err
	}
	if due := l.due.Load(); due != nil && time.Until(*due) < 0 {
		return errHung
	}
	return nil
}

func (l *Log) breakOn(err error) {
	if err != nil {
		l.broken.Store(new(err))
	}
}

func (l *Log) write(line []byte) error {
	if err := l.Err(); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.broken.Load(); err != nil { // the write before may have left part of a line
		return *err
	}
	n, err := l.file.Write(line)
	if err == nil {
		l.size += int64(n)
	} else if info, statErr := l.file.Stat(); statErr == nil {
		_ = l.file.Truncate(info.Size() - int64(n)) // so that other programs read only whole lines
	}
	l.breakOn(err)
	return err
}

// probe tries whether the folder has room, since a server that is not ready gets no orders to try.
func (l *Log) probe() error {
	name := filepath.Join(l.opts.Dir, ".probe")
	defer os.Remove(name)
	return os.WriteFile(name, make([]byte, probeBytes), 0o600)
}

// Sync puts what has been written on disk, without holding up writers, and starts
// a new file if this one is full. Once a file cannot be written or synced, or is no
// longer under its name, writes fail until Sync has made a new one.
func (l *Log) Sync() error {
	l.due.Store(new(time.Now().Add(patience)))
	defer l.due.Store(nil)
	l.mu.Lock()
	size := l.size
	l.mu.Unlock()
	if size > l.synced {
		l.breakOn(l.file.Sync())
		l.synced = size
	}
	l.breakOn(l.checkName())
	if err := l.broken.Load(); err != nil {
		return errors.Join(*err, l.rotate())
	}
	if size >= l.opts.FileSize {
		return l.rotate()
	}
	return nil
}

func (l *Log) checkName() error {
	open, openErr := l.file.Stat()
	named, namedErr := os.Stat(l.file.Name())
	if err := cmp.Or(openErr, namedErr); err != nil || os.SameFile(open, named) {
		return err
	}
	return fmt.Errorf("%s has been replaced", l.file.Name())
}

// rotate prunes before it starts a file, since that may need the room.
func (l *Log) rotate() error { return errors.Join(l.prune(), l.startFile()) }

func (l *Log) startFile() error {
	err := os.MkdirAll(l.opts.Dir, 0o700)
	if err == nil && l.broken.Load() != nil {
		err = l.probe()
	}
	if err != nil {
		return err
	}
	name := prefix + time.Now().UTC().Format("20060102T150405.000000000Z") + suffix
	// Appending leaves no hole in a file that someone else has truncated.
	file, err := os.OpenFile(filepath.Join(l.opts.Dir, name), os.O_WRONLY|os.O_APPEND|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if dir, err := os.Open(l.opts.Dir); err == nil {
		_ = dir.Sync() // Windows cannot sync a folder, and need not
		_ = dir.Close()
	}
	return l.replace(file, nil)
}

// replace makes file the one to write to, and finishes the one before it.
func (l *Log) replace(file *os.File, broken *error) error {
	l.mu.Lock()
	old, size := l.file, l.size
	l.file, l.size, l.synced = file, 0, 0
	l.broken.Store(broken)
	l.mu.Unlock()
	if old == nil {
		return nil
	}
	err := errors.Join(old.Sync(), old.Close())
	if size == 0 {
		_ = os.Remove(old.Name())
	}
	return err
}

func (l *Log) prune() error {
	if l.opts.Keep <= 0 {
		return nil
	}
	files, _ := Files(l.opts.Dir) // startFile tells of a folder that it cannot use
	var err error
	kept := l.opts.FileSize // by the time that the new file is full
	for _, name := range slices.Backward(files) {
		info, gone := os.Stat(name)
		switch {
		case gone != nil:
		case kept/l.opts.FileSize >= int64(max(2, l.opts.Keep)):
			err = errors.Join(err, os.Remove(name))
		default:
			kept += min(info.Size(), l.opts.FileSize)
		}
	}
	return err
}

// Close syncs the log. Later writes fail.
func (l *Log) Close() error { return l.replace(nil, &os.ErrClosed) }

// Files returns the paths of the log files in a folder, oldest first.
func Files(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var files []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files, err
}
