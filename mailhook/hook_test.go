package mailhook

import (
	"io"
	"strings"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/home"
)

type panicking struct{}

func (panicking) Read([]byte) (int, error)  { panic("on reading") }
func (panicking) Write([]byte) (int, error) { panic("on writing") }

func TestAPanicIsASilentSuccess(t *testing.T) {
	t.Setenv(home.Env, t.TempDir())
	t.Setenv(timeoutEnv, "10")
	var out strings.Builder
	if code := run([]string{"--host", "any"}, panicking{}, &out, &out); code != 0 || out.Len() > 0 {
		t.Errorf("a panic while reading: exit %d, output %q", code, out.String())
	}
	if code := run([]string{"--help"}, strings.NewReader(""), panicking{}, io.Discard); code != 0 {
		t.Errorf("a panic while writing: exit %d", code)
	}
}

func TestTheHookKnowsATurnByTheVariableThatHostsSet(t *testing.T) {
	if turnEnv != hosts.AccountEnv {
		t.Errorf("the hook reads %s, and turns get %s", turnEnv, hosts.AccountEnv)
	}
}
