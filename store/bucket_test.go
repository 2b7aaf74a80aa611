package store

import (
	"context"
	"testing"
	"testing/synctest"

	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"
)

// A frozen bucket answers no request.
type frozen struct{ driver.Bucket }

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func (frozen) NewRangeReader(ctx context.Context, _ string, _, _ int64, _ *driver.ReaderOptions) (driver.Reader, error) {
	return nil, hang(ctx)
}

func (frozen) NewTypedWriter(ctx context.Context, _, _ string, _ *driver.WriterOptions) (driver.Writer, error) {
	return nil, hang(ctx)
}

func (frozen) ListPaged(ctx context.Context, _ *driver.ListOptions) (*driver.ListPage, error) {
	return nil, hang(ctx)
}

func (frozen) Delete(ctx context.Context, _ string, _ *driver.DeleteOptions) error { return hang(ctx) }
func (frozen) ErrorCode(error) gcerrors.ErrorCode                                  { return gcerrors.Unknown }
func (frozen) Close() error                                                        { return nil }

func TestEveryRequestToAFrozenBucketEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, b := t.Context(), &bucket{blobs: blob.NewBucket(frozen{})}
		defer b.close()
		_, readErr := b.read(ctx, "key")
		_, listErr := b.list(ctx, "dir")
		putErr := b.put(ctx, "key", nil)
		for _, err := range []error{readErr, listErr, putErr, b.remove(ctx, "key")} {
			wantError(t, err, errSilent)
		}
		wantError(t, putErr, ErrUncertain)
	})
}
