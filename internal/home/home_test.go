package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	t.Setenv("HOME", "/users/ann")
	t.Chdir("/")
	for value, want := range map[string]Dir{
		"":        "/users/ann/.agenticmail",
		"~/mail":  "/users/ann/mail",
		"mail/":   "/mail",
		"/a/../b": "/b",
	} {
		t.Setenv(Env, value)
		if got, err := Find(); got != want || err != nil {
			t.Errorf("%s=%q gives %q, %v", Env, value, got, err)
		}
	}
}

func TestSocketWorksInAHomeOfAnyLength(t *testing.T) {
	base, err := os.MkdirTemp("/tmp", "home")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(base) })
	for _, name := range []string{"short", strings.Repeat("long", 50)} {
		dir := Dir(filepath.Join(base, name))
		if err := errors.Join(dir.Make(), os.WriteFile(dir.Socket(), []byte("stale"), 0o600)); err != nil {
			t.Fatal(err)
		}
		listener, err := dir.Listen()
		if name != "short" && runtime.GOOS != "linux" {
			if err == nil || !strings.Contains(err.Error(), Env) {
				t.Errorf("want the cure, got %v", err)
			}
			continue
		}
		if err != nil {
			t.Fatal(err)
		}
		conn, err := dir.Dial(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(conn.Close(), listener.Close()); err != nil {
			t.Fatal(err)
		}
		if _, err := dir.Dial(t.Context()); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("after Close, Dial gives %v", err)
		}
	}
}

func TestMakeClosesAnOpenPrivateFolder(t *testing.T) {
	dir := Dir(t.TempDir())
	if err := errors.Join(os.Mkdir(dir.Private(), 0o755), dir.Make()); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(dir.Private()); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("got %v, %v", info, err)
	}
}
