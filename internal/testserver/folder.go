package testserver

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// Breakable makes a folder, if need be, and leaves a link to it in its place. Call it before a server uses the
// folder. It returns functions that point the link at a plain file, and back at the folder. Each is one atomic step,
// since a server makes a folder anew as soon as it finds it missing.
func Breakable(t testing.TB, folder string) (damage, mend func()) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(folder, 0o700), os.Rename(folder, folder+".sound"), os.WriteFile(folder+".broken", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	pointAt := func(suffix string) func() {
		return func() {
			if err := errors.Join(os.Symlink(filepath.Base(folder)+suffix, folder+".next"), os.Rename(folder+".next", folder)); err != nil {
				t.Fatal(err)
			}
		}
	}
	damage, mend = pointAt(".broken"), pointAt(".sound")
	mend()
	return damage, mend
}
