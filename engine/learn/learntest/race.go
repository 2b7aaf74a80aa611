//go:build race

package learntest

// Racing says that the race detector is on. It makes sync.Pool drop its items.
const Racing = true
