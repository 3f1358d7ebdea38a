package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"agenticmail/internal/testkit/clis"
)

// binaries builds the shipped programs and the stand-in host once for each
// process. The folder is shared, so that what is up to date is not linked again.
var binaries = sync.OnceValues(func() (string, error) {
	root, err := clis.Root()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "bin", flavour)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	build := exec.Command("go", "build", fmt.Sprint("-race=", raceDetector), "-o", dir+"/", "./cmd/...", "./internal/testkit/cmd/standin")
	build.Dir = root
	if !raceDetector {
		build.Env = append(os.Environ(), "CGO_ENABLED=0") // as they are shipped
	}
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	return dir, nil
})

// Binary gives the path of one of the project's programs, built from this tree.
// Under the race detector it has that too.
func Binary(t T, name string) string {
	t.Helper()
	dir, err := binaries()
	if err != nil {
		t.Fatalf("%v", err)
	}
	return filepath.Join(dir, name)
}
