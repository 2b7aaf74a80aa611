package nn

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// crews counts the crews at work in this process.
var crews atomic.Int32

// A crew runs the shards of one step after another. A step can take less time
// than waking a thread does, so its helpers outlive the steps, and poll for a
// moment before they sleep.
type crew struct {
	do         func(t *Tape, shard int)
	tape       Tape // the caller's; each helper has its own
	processors int
	todo, done chan int
	helpers    sync.WaitGroup
}

// newCrew starts the helpers for steps of about that many shards. Call close to
// end them.
func newCrew(shards int, do func(t *Tape, shard int)) *crew {
	crews.Add(1)
	c := &crew{do: do, processors: runtime.GOMAXPROCS(0), todo: make(chan int, maxShards), done: make(chan int, maxShards)}
	for range min(shards, c.processors) - 1 {
		c.helpers.Go(func() {
			var tape Tape
			for shard, open := await(c.todo); open; shard, open = await(c.todo) {
				do(&tape, shard)
				c.done <- shard
			}
		})
	}
	return c
}

func (c *crew) close() {
	close(c.todo)
	c.helpers.Wait()
	crews.Add(-1)
}

// run does shards 0 to n-1. It leaves the helpers asleep while there are enough
// crews to fill the processors, and never waits for a helper to wake.
func (c *crew) run(n int) {
	own := 1
	if int(crews.Load()) >= c.processors {
		own = n
	}
	for shard := own; shard < n; shard++ {
		c.todo <- shard
	}
	for shard := range own {
		c.do(&c.tape, shard)
	}
	for range n - own {
		select {
		case shard := <-c.todo:
			c.do(&c.tape, shard)
		default:
			await(c.done)
		}
	}
}

// await receives from c. While it polls, it yields to any goroutine that has work.
func await(c <-chan int) (shard int, open bool) {
	const patience = 150 * time.Microsecond
	for start := time.Now(); len(c) == 0 && time.Since(start) < patience; {
		runtime.Gosched()
	}
	shard, open = <-c
	return shard, open
}
