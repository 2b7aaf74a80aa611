//go:build !race

package learntest

const Racing = false
