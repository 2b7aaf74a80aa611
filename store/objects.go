package store

import (
	"context"
	"errors"
	"strings"
)

// objects is all that a store needs of a folder or a bucket. Keys are separated by slashes.
type objects interface {
	// create makes an object, whole and durably, or returns fs.ErrExist if the key is taken. Any other error that
	// may have left the object there is an uncertainError.
	create(ctx context.Context, key string, data []byte) error
	// flush makes durable an object that can be read, whoever created it.
	flush(key string) error
	// read returns an object, or fs.ErrNotExist.
	read(ctx context.Context, key string) ([]byte, error)
	// list returns the names directly under dir, of which there may be none.
	list(ctx context.Context, dir string) ([]string, error)
	// remove deletes an object. It may return fs.ErrNotExist.
	remove(ctx context.Context, key string) error
	close() error
}

func openObjects(ctx context.Context, location string, create bool) (objects, error) {
	if !strings.Contains(location, "://") {
		return openFolder(osDisk{}, location, create)
	}
	b, err := OpenBucket(ctx, location)
	if err != nil {
		return nil, err
	}
	return &bucket{blobs: b}, nil
}

// An uncertainError is ErrUncertain with its cause.
type uncertainError struct{ cause error }

func (e uncertainError) Error() string   { return ErrUncertain.Error() + ": " + e.cause.Error() }
func (e uncertainError) Unwrap() []error { return []error{ErrUncertain, e.cause} }

// certain strips the doubt from the error of a write whose outcome does not matter.
func certain(err error) error {
	if doubt, ok := errors.AsType[uncertainError](err); ok {
		return doubt.cause
	}
	return err
}
