//go:build !linux

package train

// confine does nothing here: a child spares cores only by running fewer threads.
func confine(int, int) error { return nil }
