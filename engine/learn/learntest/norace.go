//go:build !race

package learntest

// Racing says that the race detector is on.
const Racing = false
