package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

const (
	// probeKey names the object that shows whether a bucket honours create-if-absent.
	probeKey = "probe"
	// A request may take patience, and perByte for each byte that it moves.
	patience = 15 * time.Second
	perByte  = 10 * time.Microsecond
)

var errSilent = fmt.Errorf("the bucket does not answer: %w", os.ErrDeadlineExceeded)

// OpenBucket opens a URL such as s3://bucket/prefix?region=eu-west-1, gs://bucket/prefix or azblob://container/prefix.
// Keys are relative to the prefix. The query holds the driver's options; credentials come from the environment.
func OpenBucket(ctx context.Context, location string) (*blob.Bucket, error) {
	u, err := url.Parse(location)
	if err != nil || u.Host == "" || u.User != nil {
		// The location is not repeated, since it may hold a password.
		return nil, fmt.Errorf("%w bucket URL: use SCHEME://BUCKET/PREFIX, with no credentials in it", ErrInvalid)
	}
	if mux := blob.DefaultURLMux(); !mux.ValidBucketScheme(u.Scheme) {
		return nil, fmt.Errorf("%w bucket URL: the scheme %q is not one of %q", ErrInvalid, u.Scheme, mux.BucketSchemes())
	}
	prefix := strings.Trim(u.Path, "/")
	u.Path, u.RawPath = "", ""
	b, err := blob.OpenBucket(ctx, u.String())
	if err != nil || prefix == "" {
		return b, err
	}
	return blob.PrefixedBucket(b, prefix+"/"), nil
}

// A bucket keeps objects in a cloud store, which makes each durable before it can be read.
type bucket struct {
	blobs   *blob.Bucket
	trusted atomic.Bool // it has been seen to refuse a key that was taken
}

func (b *bucket) create(ctx context.Context, key string, data []byte) error {
	if err := b.probe(ctx); err != nil {
		return err
	}
	return b.put(ctx, key, data)
}

// probe refuses a bucket that lets an object be created twice, as some copies of S3 do.
func (b *bucket) probe(ctx context.Context) error {
	if b.trusted.Load() {
		return nil
	}
	var err error
	for range writeAttempts { // A race for the probe itself can fail a write.
		if err = b.put(ctx, probeKey, []byte("metagate\n")); errors.Is(err, fs.ErrExist) {
			b.trusted.Store(true)
			return nil
		}
	}
	if err != nil {
		return certain(err)
	}
	return errors.New("the bucket ignores create-if-absent (If-None-Match), so writers would overwrite each other")
}

func (b *bucket) put(ctx context.Context, key string, data []byte) error {
	err := watched(ctx, func(ctx context.Context, expect func(int64)) error {
		expect(int64(len(data)))
		return b.blobs.WriteAll(ctx, key, data, &blob.WriterOptions{IfNotExist: true, ContentType: "application/octet-stream"})
	})
	switch gcerrors.Code(err) {
	case gcerrors.OK, gcerrors.PermissionDenied:
		return err
	case gcerrors.FailedPrecondition:
		return fmt.Errorf("%s: %w", key, fs.ErrExist)
	default: // This includes S3's 409 for a race that is still open, which a retry settles.
		return uncertainError{err}
	}
}

func (b *bucket) flush(string) error { return nil }

func (b *bucket) read(ctx context.Context, key string) (data []byte, err error) {
	err = watched(ctx, func(ctx context.Context, expect func(int64)) error {
		r, err := b.blobs.NewReader(ctx, key, nil)
		if err != nil {
			return err
		}
		defer r.Close()
		expect(r.Size())
		data, err = io.ReadAll(r)
		return err
	})
	return data, asNotExist(err)
}

func (b *bucket) list(ctx context.Context, dir string) (names []string, err error) {
	err = watched(ctx, func(ctx context.Context, expect func(int64)) error {
		for objects := b.blobs.List(&blob.ListOptions{Prefix: dir + "/", Delimiter: "/"}); ; expect(0) {
			object, err := objects.Next(ctx)
			if err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection, not the end.
				return nil
			}
			if err != nil {
				return err
			}
			names = append(names, path.Base(object.Key))
		}
	})
	return names, err
}

func (b *bucket) remove(ctx context.Context, key string) error {
	return asNotExist(watched(ctx, func(ctx context.Context, _ func(int64)) error { return b.blobs.Delete(ctx, key) }))
}

func (b *bucket) close() error { return b.blobs.Close() }

// watched ends a request that gets no answer, for which a driver would wait for ever. The request calls expect to
// restart the clock, with the bytes that it has yet to move.
func watched(ctx context.Context, request func(ctx context.Context, expect func(bytes int64)) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	clock := time.AfterFunc(patience, func() { cancel(errSilent) })
	defer clock.Stop()
	err := request(ctx, func(bytes int64) { clock.Reset(patience + time.Duration(bytes)*perByte) })
	if err != nil && errors.Is(context.Cause(ctx), errSilent) {
		return errSilent
	}
	return err
}

func asNotExist(err error) error {
	if gcerrors.Code(err) == gcerrors.NotFound {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}
