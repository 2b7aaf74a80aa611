//go:build !race

package learntest

const racing = false
