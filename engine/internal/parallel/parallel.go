// Package parallel spreads independent pieces of work over the processors.
//
// The pieces are fixed by the caller and never by the number of threads, so
// results that are combined in piece order are the same on any machine.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls do(0) to do(n-1), several at a time, and waits for them. It starts
// no new piece after a failure or once ctx ends, and returns the error of the
// lowest piece that failed. A panic in do is raised again in the caller.
func Each(ctx context.Context, n int, do func(i int) error) error {
	var (
		next     atomic.Int64
		mu       sync.Mutex
		failedAt = n
		failure  error
		panicked any
	)
	work := func() {
		defer func() {
			if p := recover(); p != nil {
				next.Store(int64(n))
				mu.Lock()
				defer mu.Unlock()
				panicked = p
			}
		}()
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			err := ctx.Err()
			if err == nil {
				err = do(i)
			}
			if err != nil {
				next.Store(int64(n))
				mu.Lock()
				if i < failedAt {
					failedAt, failure = i, err
				}
				mu.Unlock()
			}
		}
	}
	var helpers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	if panicked != nil {
		panic(panicked)
	}
	return failure
}

// Ranges cuts [0, n) into consecutive ranges of at most size, and calls do on
// them, several at a time.
func Ranges(n, size int, do func(lo, hi int)) {
	// Nothing can fail: do returns no error and the context never ends.
	_ = Each(context.Background(), (n+size-1)/size, func(i int) error {
		do(i*size, min(n, (i+1)*size))
		return nil
	})
}
