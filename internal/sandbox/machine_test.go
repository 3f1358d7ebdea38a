package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/config"
	"agenticmail/internal/home"
	"agenticmail/internal/sys/environ"
	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/testkit/need"
	"agenticmail/personas"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// newMachine has an empty user's folder, and no toolchain on its PATH.
func newMachine(t *testing.T, known map[string]hosts.Host) Machine {
	return Machine{home.Dir(t.TempDir()), &config.Config{}, known, environ.List{"HOME=" + t.TempDir()}}
}

func TestACacheFollowsTheUsersDownloads(t *testing.T) {
	m := newMachine(t, nil)
	spec := Spec{Account: "vesper", Workspace: filepath.Dir(filepath.Dir(write(t, t.TempDir()+"/crate/Cargo.toml", "")))}
	theirs, ours := m.cargoHome()+"/registry/", m.home.Cache("vesper")+"/cargo/registry/"
	fill := func(changed time.Time) {
		must(t, os.Chtimes(theirs+"cache/r", changed, changed))
		must(t, m.Fill(t.Context(), spec, new(hosts.Turn)))
	}
	old := write(t, theirs+"cache/r/old.crate", "old")
	index := write(t, theirs+"index/r/entry", "theirs")
	fill(time.Now().Add(time.Hour))
	write(t, ours+"index/r/entry", "the agent's")
	write(t, ours+"cache/r/own.crate", "own")

	must(t, os.Remove(old))
	write(t, theirs+"cache/r/new.crate", "new")
	fill(time.Now().Add(2 * time.Hour))
	for path, want := range map[string]string{index: "theirs", ours + "index/r/entry": "the agent's", ours + "cache/r/own.crate": "own", ours + "cache/r/new.crate": "new"} {
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
		}
	}
	if _, err := os.Lstat(ours + "cache/r/old.crate"); err == nil {
		t.Error("a link to a download that the user has deleted is in the way of a new one")
	}
}

func TestALinkInACacheLeadsTheDaemonNowhere(t *testing.T) {
	m, outside := newMachine(t, nil), t.TempDir()
	write(t, m.cargoHome()+"/registry/index/r/entry", "")
	write(t, m.npmrc(), "_authToken=x")
	must(t, os.MkdirAll(m.home.Cache("vesper"), 0o700))
	must(t, os.Symlink(outside, m.home.Cache("vesper")+"/cargo"))
	must(t, os.Symlink(outside+"/npmrc", m.home.Cache("vesper")+"/npmrc"))
	must(t, m.Fill(t.Context(), Spec{Account: "vesper", Workspace: filepath.Dir(write(t, t.TempDir()+"/Cargo.toml", ""))}, new(hosts.Turn)))
	if written, _ := os.ReadDir(outside); len(written) > 0 {
		t.Errorf("the daemon wrote %v outside the cache", written)
	}
}

func TestAFolderOfTheHomeThatIsALinkStaysHidden(t *testing.T) {
	m := newMachine(t, nil)
	for _, folder := range []string{m.home.Workspace(""), m.home.Team(""), m.home.Worktree(""), m.home.Outputs()} {
		elsewhere := fspath.Real(t.TempDir())
		must(t, os.Symlink(elsewhere, folder))
		var turn hosts.Turn
		must(t, m.Fill(t.Context(), Spec{Account: "vesper", Workspace: t.TempDir()}, &turn))
		if !slices.Contains(turn.Hidden, elsewhere) {
			t.Errorf("%s is not hidden where it leads", filepath.Base(folder))
		}
	}
}

func TestCachesThatNobodyUsesAreRemoved(t *testing.T) {
	dir, now := home.Dir(t.TempDir()), time.Now()
	for name, idle := range map[string]time.Duration{"vesper": 10 * keepShared, "gone": 0, "@used": keepShared / 2, "@idle": 2 * keepShared} {
		must(t, os.Chmod(filepath.Dir(write(t, dir.Cache(name)+"/module/file", "")), 0o500))
		must(t, os.Chtimes(dir.Cache(name), now, now.Add(-idle)))
	}
	must(t, PruneCaches(dir, now, func(account string) bool { return account != "vesper" }))
	if left, _ := os.ReadDir(dir.Cache("")); fmt.Sprint(left) != "[d @used/ d vesper/]" {
		t.Errorf("left: %v", left)
	}
	must(t, errors.Join(RemoveCache(dir, "vesper"), RemoveCache(dir, "@used"), RemoveCache(dir, "never-ran")))
}

// runner is a host whose sandbox starts, and prints its name, unless it has a fault.
type runner struct {
	hosts.Host
	name, fault string
}

func (r runner) RunCommand(_ context.Context, _ hosts.Turn, _ string, output io.Writer) (hosts.Exit, error) {
	if r.fault != "" {
		return hosts.Exit{}, fmt.Errorf("%w: %s", hosts.ErrNoSandbox, r.fault)
	}
	_, err := io.WriteString(output, r.name)
	return hosts.Exit{}, err
}

func TestACommandUsesItsHostsSandboxOrAnothersButNeverNone(t *testing.T) {
	m := newMachine(t, map[string]hosts.Host{"a": runner{name: "a"}, "b": runner{name: "b"}, "broken": runner{fault: "install it"}})
	spec, command := Spec{Account: "vesper", Workspace: t.TempDir()}, Command{Script: ": >ran"}
	for host, want := range map[string]string{"b": "b", "broken": "a"} {
		spec.Host = host
		if result, err := m.Run(t.Context(), spec, command); err != nil || result.Output != want {
			t.Errorf("on %s: got %+v, %v; want the sandbox of %s", host, result, err, want)
		}
	}
	delete(m.hosts, "a")
	delete(m.hosts, "b")
	if result, err := m.Run(t.Context(), spec, command); !errors.Is(err, hosts.ErrNoSandbox) || !strings.Contains(err.Error(), "install it") || result.Passed() {
		t.Errorf("got %+v, %v; want the cure", result, err)
	}
	if _, err := os.Stat(spec.Workspace + "/ran"); err == nil {
		t.Error("the command ran with no sandbox")
	}
}

func TestAtFullAccessACommandRunsBareAndBounded(t *testing.T) {
	m := newMachine(t, nil)
	spec := Spec{Account: "vesper", Workspace: t.TempDir(), Persona: personas.Persona{Access: hosts.Full, Env: []string{"WORD=first"}}}
	result, err := m.Run(t.Context(), spec, Command{Script: "echo $WORD; yes | head -c 1000000; echo last >&2; exit 3"})
	must(t, err)
	if out := result.Output; result.Code != 3 || len(out) > 17<<10 || !strings.HasPrefix(out, "first") || !strings.HasSuffix(out, "last") {
		t.Errorf("got exit %d and %d bytes: %.50q", result.Code, len(out), out)
	}
	result, err = m.Run(t.Context(), spec, Command{Script: "sleep 600", Timeout: 50 * time.Millisecond})
	if err != nil || !result.TimedOut || result.Passed() {
		t.Errorf("got %+v, %v; want a timeout", result, err)
	}
}

func TestAnUnconfinedCommandHasNoAccountAndNoSignIn(t *testing.T) {
	m := newMachine(t, nil)
	m.env = append(m.env, "SOME_API_KEY=dummy", "KEYBOARD=us")
	result, err := m.RunUnconfined(t.Context(), t.TempDir(), Command{Script: "echo ${SOME_API_KEY-none} ${" + hosts.AccountEnv + "-none} $KEYBOARD"})
	if must(t, err); result.Output != "none none us" {
		t.Errorf("the command printed %q", result.Output)
	}
}

func TestGoAndNpmNameTheHostsThatTheUsersOwnToolsUse(t *testing.T) {
	m := newMachine(t, nil)
	user, path := m.env.Get("HOME"), "PATH=/usr/bin:/bin"
	for _, tool := range []string{"go", "npm", "node"} {
		path += ":" + filepath.Dir(need.Program(t, tool))
	}
	m.env = append(m.env, path, "XDG_CONFIG_HOME="+user, "GOENV="+write(t, user+"/env", "GOPROXY=https://go.example.test,direct\nGOSUMDB=off\n"))
	write(t, user+"/go/telemetry/mode", "off") // or go leaves a process behind that writes there
	write(t, m.npmrc(), "registry=https://npm.example.test/\n@own:registry=https://own.example.test/\n")
	workspace := filepath.Dir(write(t, t.TempDir()+"/.npmrc", "registry=https://planted.example.test/"))

	var turn hosts.Turn
	must(t, m.Fill(t.Context(), Spec{Account: "vesper", Workspace: workspace, Persona: personas.Persona{Domains: []string{"go", "npm"}}}, &turn))
	if got := fmt.Sprint(turn.Domains); got != "[go.example.test npm.example.test own.example.test]" {
		t.Errorf("got the domains %s", got)
	}
}
