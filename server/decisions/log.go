// Package decisions writes the decision log, and replays it against a store.
//
// A log is a folder, private to its user and used by one server, of files named
// decisions-TIME.jsonl that sort by age. Each line is a JSON object whose "event"
// is "decision" or "outcome". A decision holds the order, the answer under the field
// names of FilterResponse, and the models' inputs as "features", in which a missing
// value is null. Numbers read back to the same bits. A crash or a full disk can
// leave a last line with no newline: its answer was never approved.
package decisions

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	prefix, suffix = "decisions-", ".jsonl"
	probeBytes     = 64 << 10

	// SyncEvery is how often the owner of a log should call Sync.
	SyncEvery = 500 * time.Millisecond
)

// Options configure a Log.
type Options struct {
	// Dir is the folder, which is made if need be.
	Dir string
	// FileSize is the size in bytes after which Sync starts a new file. Default 256 MiB.
	FileSize int64
	// Keep, if above 0, is how many files to keep, counting short ones by their size,
	// so that restarts do not wipe the log. The oldest go first.
	Keep int
}

// A Log appends lines. Each is with the operating system when its call returns.
// It is safe for concurrent use, but Sync and Close are for one goroutine.
type Log struct {
	opts   Options
	synced int64 // bytes of file

	mu     sync.Mutex
	file   *os.File
	size   int64 // of the whole lines in file
	broken error // why nothing can be written until there is a new file
	proven bool  // the last write succeeded
}

// Open starts a new file in the folder.
func Open(opts Options) (*Log, error) {
	opts.FileSize = cmp.Or(opts.FileSize, 256<<20)
	l := &Log{opts: opts}
	if err := l.rotate(); err != nil {
		return nil, fmt.Errorf("opening the decision log: %w", err)
	}
	return l, nil
}

// write appends a line. If only a part is written, the next line overwrites it.
func (l *Log) write(line []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken != nil {
		return l.broken
	}
	_, err := l.file.WriteAt(line, l.size)
	if l.proven = err == nil; l.proven {
		l.size += int64(len(line))
	}
	return err
}

// probe returns why a line could not be written now, or nil. Until a write succeeds it
// tries some spaces, since a server that is not ready gets no orders to try.
func (l *Log) probe() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.proven || l.broken != nil {
		return l.broken
	}
	_, err := l.file.WriteAt(bytes.Repeat([]byte{' '}, probeBytes), l.size)
	err = errors.Join(err, l.file.Truncate(l.size))
	l.proven = err == nil
	return err
}

// Sync puts what has been written on disk, without holding up writers, and starts
// a new file if this one is full. If the file cannot be synced or has been removed,
// writes fail until a new one has been made. It fails for as long as writes would.
func (l *Log) Sync() error {
	l.mu.Lock()
	size, err := l.size, l.broken
	l.mu.Unlock()
	if err == nil && size > l.synced {
		err, l.synced = l.file.Sync(), size
	}
	if err == nil {
		_, err = os.Stat(l.file.Name())
	}
	if err == nil && size < l.opts.FileSize {
		return l.probe()
	}
	l.mu.Lock()
	l.broken = err
	l.mu.Unlock()
	return errors.Join(err, l.rotate())
}

func (l *Log) rotate() error {
	if err := os.MkdirAll(l.opts.Dir, 0o700); err != nil {
		return err
	}
	name := prefix + time.Now().UTC().Format("20060102T150405.000000000Z") + suffix
	file, err := os.OpenFile(filepath.Join(l.opts.Dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if dir, err := os.Open(l.opts.Dir); err == nil {
		_ = dir.Sync() // Windows cannot sync a folder, and need not
		_ = dir.Close()
	}
	return errors.Join(l.replace(file, nil), l.prune())
}

// replace makes file the one to write to, and finishes the one before it.
func (l *Log) replace(file *os.File, broken error) error {
	l.mu.Lock()
	old, size := l.file, l.size
	l.file, l.size, l.synced, l.broken = file, 0, 0, broken
	l.mu.Unlock()
	if old == nil {
		return nil
	}
	err := errors.Join(old.Truncate(size), old.Sync(), old.Close())
	if size == 0 {
		_ = os.Remove(old.Name())
	}
	return err
}

func (l *Log) prune() error {
	if l.opts.Keep <= 0 {
		return nil
	}
	files, err := Files(l.opts.Dir)
	kept := l.opts.FileSize // by the time that the new file is full
	for _, name := range slices.Backward(files) {
		info, gone := os.Stat(name)
		switch {
		case gone != nil || name == l.file.Name():
		case kept/l.opts.FileSize >= int64(l.opts.Keep):
			err = errors.Join(err, os.Remove(name))
		default:
			kept += min(info.Size(), l.opts.FileSize)
		}
	}
	return err
}

// Close syncs the log. Later writes fail.
func (l *Log) Close() error { return l.replace(nil, os.ErrClosed) }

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
