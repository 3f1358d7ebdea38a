// Package need skips a test, saying why, when a program that it runs is not
// installed. With CI=true the test fails instead, so that CI cannot pass by skipping.
package need

import (
	"os"
	"os/exec"
	"testing"

	"agenticmail/internal/testkit/clis"
)

// CLIs needs the project's copies of Codex and Claude Code.
func CLIs(t testing.TB) {
	t.Helper()
	if _, err := clis.Bin(); err != nil {
		Missing(t, err)
	}
}

// ACP needs the project's copies of Gemini CLI and OpenCode too.
func ACP(t testing.TB) {
	t.Helper()
	CLIs(t)
	if _, err := clis.ACPBin(); err != nil {
		Missing(t, err)
	}
}

// Program needs a program on PATH, and returns its path.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, err)
	}
	return path
}

// Missing ends a test that cannot run on this machine.
func Missing(t testing.TB, why error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI must run this test, but: %v", why)
	}
	// Without -v, go test prints nothing of a skip.
	_, _ = os.Stderr.WriteString("SKIPPED " + t.Name() + ": " + why.Error() + "\n")
	t.Skip(why)
}
