package loaded

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"github.com/metagate/metagate/server/catalog"
	"github.com/metagate/metagate/store"
)

const (
	loadsAtOnce = 4
	loadTimeout = time.Minute
	retryAfter  = 2 * time.Second // of a version that failed to load
)

type failure struct {
	err  error
	time time.Time
}

// Load reads and checks a version, without routing any call to it.
func (c *Cache) Load(ctx context.Context, stored *store.Version) (*Version, error) {
	select {
	case c.loading <- struct{}{}:
		defer func() { <-c.loading }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	var v *Version
	done := make(chan error, 1)
	go func() { // outlives the call only while it hangs on a disk, which no context interrupts
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("loading version %d of model %q panicked: %v", stored.Number, stored.Model, cause)
			}
		}()
		m, err := catalog.Load(ctx, c.store, stored)
		if err == nil {
			v = &Version{Model: m, Number: int32(stored.Number), stored: stored, drift: newDrift(m.Inputs())}
		}
		done <- err
	}()
	select {
	case err := <-done:
		return v, err
	case <-ctx.Done():
		return nil, fmt.Errorf("loading version %d of model %q: %w", stored.Number, stored.Model, ctx.Err())
	}
}

// obtain returns a version from memory if it can: one that is routed, or ready.
func (c *Cache) obtain(ctx context.Context, want *store.Version, ready *Version) (*Version, error) {
	for _, t := range append(slices.Collect(maps.Values(c.model(want.Model).versions())), target{Version: ready}) {
		if t.Version != nil && t.stored.File == want.File {
			return t.Version, nil
		}
	}
	if f, ok := c.failures.Load(want.File); ok {
		return nil, f.(failure).err
	}
	load := func() (any, error) {
		v, err := c.Load(c.ctx, want)
		if err != nil && c.ctx.Err() == nil {
			c.failures.Store(want.File, failure{err, time.Now()})
			c.log.Error("a version cannot be loaded", zap.String("model", want.Model), zap.Uint64("version", want.Number), zap.Error(err))
		}
		return v, err
	}
	return await(ctx, c.loads.DoChan(want.File, load))
}

// await returns a version that is on its way, which goes on if ctx ends first.
func await(ctx context.Context, flight <-chan singleflight.Result) (*Version, error) {
	select {
	case got := <-flight:
		return got.Val.(*Version), got.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *Cache) forgetOldFailures() {
	for file, f := range c.failures.Range {
		if time.Since(f.(failure).time) > retryAfter {
			c.failures.Delete(file)
		}
	}
}
