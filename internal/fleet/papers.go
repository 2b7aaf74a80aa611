package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/gcerrors"

	"github.com/metagate/metagate/store"
)

// papers are the JSON objects that fleets keep beside a store's own. The package comment lists them.
type papers struct{ *blob.Bucket }

func openPapers(ctx context.Context, location string) (papers, error) {
	if locate(location).bucket != "" {
		bucket, err := store.OpenBucket(ctx, location)
		return papers{bucket}, err
	}
	dir, err := filepath.Abs(location)
	if err != nil {
		return papers{}, err
	}
	bucket, err := fileblob.OpenBucket(dir, &fileblob.Options{NoTempDir: true, DirFileMode: 0o700, Metadata: fileblob.MetadataDontWrite})
	return papers{bucket}, err
}

func (r run) planKey() string     { return fmt.Sprintf("fleets/%s/runs/%s/plan", r.Fleet, r.ID) }
func (r run) failuresKey() string { return fmt.Sprintf("fleets/%s/runs/%s/failed/", r.Fleet, r.ID) }
func (t task) failureKey() string { return fmt.Sprint(t.Run.failuresKey(), t.Index) }

// submit stores a fleet, and returns the order that starts a run of it.
func (p papers) submit(ctx context.Context, f *Fleet) (order, error) {
	text, err := json.Marshal(f)
	if err != nil {
		return order{}, err
	}
	o := order{Fleet: f.Name, Key: fmt.Sprintf("fleets/%s/files/%x", f.Name, sha256.Sum256(text)), Pace: f.Pace}
	return o, p.write(ctx, o.Key, f)
}

// write creates an object, unless it is there: the first one stands.
func (p papers) write(ctx context.Context, key string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	err = p.WriteAll(ctx, key, text, &blob.WriterOptions{IfNotExist: true, ContentType: "application/json"})
	if gcerrors.Code(err) == gcerrors.FailedPrecondition {
		return nil
	}
	return err
}

func (p papers) read(ctx context.Context, key string, value any) error {
	text, err := p.ReadAll(ctx, key)
	if gcerrors.Code(err) == gcerrors.NotFound {
		return fmt.Errorf("%s: %w; the command and all the workers need the same store", key, store.ErrNotFound)
	} else if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}
