//go:build race

package learntest

// racing says that the race detector is on. It makes sync.Pool drop its items.
const racing = true
