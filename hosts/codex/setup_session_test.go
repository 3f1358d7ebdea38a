package codex

import (
	"os"
	"path/filepath"
	"testing"

	"agenticmail/hosts"
)

func TestASessionIsHeldWhileItsLockFileExists(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "thread-writer-locks"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "thread-writer-locks", "open.lock"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	here, elsewhere := New(hosts.Options{Env: []string{"CODEX_HOME=" + dir}}), New(hosts.Options{Env: []string{"CODEX_HOME=" + t.TempDir()}})
	transcript := filepath.Join(dir, "sessions", "2026", "01", "02", "rollout.jsonl")
	if !here.Holds("open", "") || !elsewhere.Holds("open", transcript) {
		t.Error("a session with a lock file counts as closed")
	}
	if here.Holds("closed", transcript) {
		t.Error("a session with no lock file counts as open")
	}
}
