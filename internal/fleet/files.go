package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/metagate/metagate/store"
)

// A place is a file or a pattern: BUCKET/KEY?QUERY, or a path, which is a key with no bucket.
type place struct{ bucket, key, query string }

var bucketURL = regexp.MustCompile(`(?s)^(\w+://[^/?]*/?)([^?]*)(.*)$`)

func locate(s string) place {
	if m := bucketURL.FindStringSubmatch(s); m != nil {
		return place{m[1], m[2], m[3]}
	}
	return place{key: filepath.ToSlash(s)}
}

// String leaves out the query, which is of no use in a message.
func (p place) String() string { return p.bucket + p.key }

// A match is a file that fits a pattern.
type match struct {
	place
	each string // what stands for Each
}

// buckets keeps open each bucket that data has come from.
type buckets struct{ open sync.Map }

func (b *buckets) of(ctx context.Context, p place) (*blob.Bucket, error) {
	url := p.bucket + p.query
	if bucket, ok := b.open.Load(url); ok {
		return bucket.(*blob.Bucket), nil
	}
	opened, err := store.OpenBucket(context.WithoutCancel(ctx), url)
	if err != nil {
		return nil, err
	}
	bucket, beaten := b.open.LoadOrStore(url, opened)
	if beaten {
		err = opened.Close()
	}
	return bucket.(*blob.Bucket), err
}

func (b *buckets) close() {
	for _, bucket := range b.open.Range {
		_ = bucket.(*blob.Bucket).Close() // It was only read.
	}
}

// match returns the files that fit a pattern, in order. To find none is a fault.
func (b *buckets) match(ctx context.Context, pattern place) (matches []match, err error) {
	wild := strings.ReplaceAll(pattern.key, Each, "*")
	if !strings.Contains(wild, "*") {
		return []match{{place: pattern}}, nil
	}
	keys, err := b.candidates(ctx, place{pattern.bucket, wild, pattern.query})
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", pattern, err)
	}
	shape, err := regexp.Compile("^" + strings.NewReplacer(`\*`, "[^/]*", Each, "([^/]+)").Replace(regexp.QuoteMeta(pattern.key)) + "$")
	if err != nil {
		return nil, fault{err}
	}
	for _, key := range keys {
		if each, ok := fit(shape, key); ok && !hidden(pattern.key, key) {
			matches = append(matches, match{place{pattern.bucket, key, pattern.query}, each})
		}
	}
	if len(matches) == 0 {
		return nil, fault{fmt.Errorf("no file matches %s", pattern)}
	}
	return matches, nil
}

// fit returns the one text that all of a shape's groups find in a key. The empty
// names that stand for folders fit nothing.
func fit(shape *regexp.Regexp, key string) (each string, ok bool) {
	groups := shape.FindStringSubmatch(key)
	if groups == nil || strings.HasSuffix(key, "/") {
		return "", false
	}
	for _, each = range groups[1:] {
		if each != groups[1] {
			return "", false
		}
	}
	return each, true
}

// hidden reports whether a key that fits a pattern has a hidden file or folder where the pattern
// has a wildcard. Such a folder tends to hold old or half-written copies.
func hidden(pattern, key string) bool {
	named := strings.Split(pattern, "/")
	for i, name := range strings.Split(key, "/") {
		if strings.HasPrefix(name, ".") && !strings.HasPrefix(named[i], ".") {
			return true
		}
	}
	return false
}

// candidates returns at least the keys that fit a pattern of stars.
func (b *buckets) candidates(ctx context.Context, pattern place) (keys []string, err error) {
	if pattern.bucket == "" {
		keys, err = filepath.Glob(strings.NewReplacer("[", "[[]", `\`, "?").Replace(pattern.key))
		for i := range keys {
			keys[i] = filepath.ToSlash(keys[i])
		}
		return keys, err
	}
	bucket, err := b.of(ctx, pattern)
	if err != nil {
		return nil, err
	}
	prefix, _, _ := strings.Cut(pattern.key, "*")
	return list(ctx, bucket, prefix)
}

func list(ctx context.Context, bucket *blob.Bucket, prefix string) (keys []string, err error) {
	for objects := bucket.List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := objects.Next(ctx)
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection, not the end.
			return keys, nil
		} else if err != nil {
			return nil, err
		}
		keys = append(keys, object.Key)
	}
}

// fetch returns the path of a file, which it copies into dir if it is in a bucket.
func (b *buckets) fetch(ctx context.Context, p place, dir string) (string, error) {
	if p.bucket == "" {
		return filepath.FromSlash(p.key), nil
	}
	bucket, err := b.of(ctx, p)
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, "*.data")
	if err != nil {
		return "", err
	}
	err = errors.Join(bucket.Download(ctx, p.key, file, nil), file.Close())
	if gcerrors.Code(err) == gcerrors.NotFound {
		return "", fault{fmt.Errorf("%s does not exist", p)}
	}
	return file.Name(), err
}
