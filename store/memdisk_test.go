package store

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

var errDisk = errors.New("injected disk failure")

// A fault is what befalls an I/O step.
type fault int

const (
	noFault    fault = iota
	failBefore       // the step fails and has no effect, except that a write is cut short
	failAfter        // the step has its effect and reports failure
)

// A memDisk is a file system that knows what has been synced, and can fail at any step.
type memDisk struct {
	mu    sync.Mutex
	root  *node
	steps int
	fault func(step int) fault
}

// A node is a folder if it has entries, and otherwise a file.
type node struct {
	data, syncedData       []byte
	entries, syncedEntries map[string]*node
}

func newDir() *node { return &node{entries: map[string]*node{}} }

func newMemDisk() *memDisk { return &memDisk{root: newDir()} }

func (d *memDisk) open(ctx context.Context) (*Store, error) {
	f, err := openFolder(d, "/desk/store", true)
	if err != nil {
		return nil, err
	}
	return open(ctx, f, Options{})
}

// afterPowerLoss returns the disk without its unsynced data. Unsynced names go too, unless keepNames is set: a real
// disk may write those first.
func (d *memDisk) afterPowerLoss(keepNames bool) *memDisk {
	var survive func(n *node) *node
	survive = func(n *node) *node {
		if n.entries == nil {
			return &node{data: n.syncedData, syncedData: n.syncedData}
		}
		dir, entries := newDir(), n.syncedEntries
		if keepNames {
			entries = n.entries
		}
		for name, child := range entries {
			dir.entries[name] = survive(child)
		}
		dir.syncedEntries = maps.Clone(dir.entries)
		return dir
	}
	return &memDisk{root: survive(d.root)}
}

func (d *memDisk) step(do func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.steps++
	if d.fault != nil {
		switch d.fault(d.steps) {
		case failAfter:
			_ = do()
			return errDisk
		case failBefore:
			return errDisk
		}
	}
	return do()
}

// find returns the node at a path, or nil.
func (d *memDisk) find(name string) *node {
	n := d.root
	for part := range strings.FieldsFuncSeq(name[len(filepath.VolumeName(name)):], func(r rune) bool { return r == filepath.Separator }) {
		if n = n.entries[part]; n == nil {
			break
		}
	}
	return n
}

// on is a step on a node that must exist.
func (d *memDisk) on(name string, do func(*node)) error {
	return d.step(func() error {
		n := d.find(name)
		if n == nil {
			return fs.ErrNotExist
		}
		do(n)
		return nil
	})
}

func (d *memDisk) attach(name string, n *node) error {
	parent := d.find(filepath.Dir(name))
	if parent == nil {
		return fs.ErrNotExist
	}
	if d.find(name) != nil {
		return fs.ErrExist
	}
	parent.entries[filepath.Base(name)] = n
	return nil
}

func (d *memDisk) mkdir(name string) error {
	return d.step(func() error { return d.attach(name, newDir()) })
}

func (d *memDisk) create(name string) (file, error) {
	f := memFile{d, &node{}}
	return f, d.step(func() error { return d.attach(name, f.node) })
}

func (d *memDisk) link(from, to string) error {
	return d.step(func() error { return d.attach(to, d.find(from)) })
}

func (d *memDisk) remove(name string) error {
	return d.on(name, func(*node) { delete(d.find(filepath.Dir(name)).entries, filepath.Base(name)) })
}

func (d *memDisk) syncDir(name string) error {
	return d.on(name, func(n *node) { n.syncedEntries = maps.Clone(n.entries) })
}

func (d *memDisk) read(name string) (data []byte, err error) {
	err = d.on(name, func(n *node) { data = slices.Clone(n.data) })
	return data, err
}

func (d *memDisk) list(name string) (names []string, err error) {
	err = d.on(name, func(n *node) { names = slices.Collect(maps.Keys(n.entries)) })
	return names, err
}

type memFile struct {
	disk *memDisk
	node *node
}

func (f memFile) Write(p []byte) (int, error) {
	f.node.data = slices.Clone(p[:len(p)/2])
	return len(p), f.disk.step(func() error { f.node.data = slices.Clone(p); return nil })
}

func (f memFile) Sync() error {
	return f.disk.step(func() error { f.node.syncedData = f.node.data; return nil })
}

func (f memFile) Close() error { return f.disk.step(func() error { return nil }) }
