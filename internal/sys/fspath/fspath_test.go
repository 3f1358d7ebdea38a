package fspath

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAResolverAgreesWithReal(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.MkdirAll("dir/dir", 0o700), os.WriteFile("dir/file", nil, 0o600))
	for name, target := range map[string]string{"link": "dir", "dir/link": "../link/dir", "dir/dir/link": "/", "broken": "nowhere/at/all", "dir/broken": "broken", "file": "dir/file"} {
		err = errors.Join(err, os.Symlink(target, name))
	}
	if err != nil {
		t.Fatal(err)
	}
	names, r := []string{"", "..", "dir", "link", "broken", "file", "missing"}, Resolver{}
	for _, a := range names {
		for _, b := range names {
			for _, c := range names {
				path := filepath.Join(a, b) + "/./" + c
				if got, want := r.Real(path), Real(path); got != want {
					t.Errorf("%s: got %s, want %s", path, got, want)
				}
				if _, err := os.Stat(filepath.Clean(path)); r.Exists(path) != (err == nil) {
					t.Errorf("%s: Exists is %v, and Stat gives %v", path, r.Exists(path), err)
				}
			}
		}
	}
}
