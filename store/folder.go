package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"sync"
)

// tempDir holds objects while they are being written.
const tempDir = "tmp"

// A folder keeps objects as files. It creates one by writing and syncing a temporary file, then linking it to its
// name, which unlike a rename fails if the name is taken.
type folder struct {
	disk   disk
	root   string
	rooted sync.Map // the folders whose own names are known to be durable
}

func openFolder(disk disk, root string, create bool) (*folder, error) {
	if root == "" {
		return nil, fmt.Errorf("%w store location: it is empty", ErrInvalid)
	}
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	f := &folder{disk: disk, root: root}
	if _, err = disk.list(root); errors.Is(err, fs.ErrNotExist) {
		if !create {
			return nil, fmt.Errorf("store %s: %w", root, ErrNotFound)
		}
		err = f.makeDir(root)
	} else if create {
		// Its maker may have died before this step. The parent may also be closed to us, which is no fault.
		_ = disk.syncDir(filepath.Dir(root))
	}
	return f, err
}

func (f *folder) path(key string) string { return filepath.Join(f.root, filepath.FromSlash(key)) }

// makeDir makes dir and its parents, if they are not there.
func (f *folder) makeDir(dir string) error {
	parent := filepath.Dir(dir)
	err := f.disk.mkdir(dir)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = f.makeDir(parent); err == nil {
			err = f.disk.mkdir(dir)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.disk.syncDir(parent)
}

func (f *folder) create(ctx context.Context, key string, data []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, dir := range []string{tempDir, path.Dir(key)} {
		if err := f.makeDir(f.path(dir)); err != nil {
			return err
		}
	}
	temp := f.path(tempDir + "/" + rand.Text())
	file, err := f.disk.create(temp)
	if err != nil {
		return err
	}
	defer func() { _ = f.disk.remove(temp) }() // One that is left behind does no harm.
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err = f.disk.link(temp, f.path(key)); err == nil {
		err = f.flush(key)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return uncertainError{err}
	}
	return err
}

// flush syncs each folder on the way to key, since the process that made one may have died before syncing it.
func (f *folder) flush(key string) error {
	dir := path.Dir(key)
	if err := f.disk.syncDir(f.path(dir)); err != nil {
		return err
	}
	if _, known := f.rooted.Load(dir); known || dir == "." {
		return nil
	}
	if err := f.flush(dir); err != nil {
		return err
	}
	f.rooted.Store(dir, true)
	return nil
}

func (f *folder) read(ctx context.Context, key string) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return f.disk.read(f.path(key))
}

func (f *folder) list(_ context.Context, dir string) ([]string, error) {
	names, err := f.disk.list(f.path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		_, err = f.disk.list(f.root) // The store itself must still be there.
		return nil, err
	}
	return names, err
}

func (f *folder) remove(_ context.Context, key string) error { return f.disk.remove(f.path(key)) }

func (f *folder) close() error { return nil }

// disk is the file system, one I/O step at a time.
type disk interface {
	mkdir(name string) error
	create(name string) (file, error)
	link(from, to string) error
	remove(name string) error
	syncDir(name string) error
	read(name string) ([]byte, error)
	list(name string) ([]string, error)
}

type file interface {
	io.WriteCloser
	Sync() error
}

type osDisk struct{}

func (osDisk) mkdir(name string) error          { return os.Mkdir(name, 0o700) }
func (osDisk) link(from, to string) error       { return os.Link(from, to) }
func (osDisk) remove(name string) error         { return os.Remove(name) }
func (osDisk) read(name string) ([]byte, error) { return os.ReadFile(name) }

func (osDisk) create(name string) (file, error) {
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (osDisk) syncDir(name string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a folder that is open for reading.
	}
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (osDisk) list(name string) ([]string, error) {
	dir, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	names, err := dir.Readdirnames(0)
	return names, errors.Join(err, dir.Close())
}
