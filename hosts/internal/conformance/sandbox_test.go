package conformance

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/testkit/clis"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/text/shell"
)

// command runs a script in the turn's sandbox, with no model.
func (r *rig) command(script string) (string, hosts.Exit, error) {
	turn := r.turn
	turn.Scratch = r.TempDir()
	var output strings.Builder
	exit, err := r.host().(hosts.CommandRunner).RunCommand(r.Context(), turn, script, &output)
	return output.String(), exit, err
}

// bothWays runs a script in a turn and as a plain command, and checks what each printed.
func (r *rig) bothWays(script string, check func(output string)) {
	r.Helper()
	// In a file, so that the sandbox is tested and not the CLI's reading of a command.
	run := "sh " + shell.Quote(r.write("script.sh", script))
	r.Log("in a turn")
	check(r.run(model.Shell(run)).Results[0])
	r.Log("as a command")
	output, _, err := r.command(run)
	r.must(err)
	check(output)
}

func (r *rig) git(dir string, args ...string) {
	r.Helper()
	cmd := exec.Command(need.Program(r, "git"), append([]string{"-c", "user.name=t", "-c", "user.email=t@example.test"}, args...)...)
	cmd.Dir, cmd.Env = dir, r.opts.Env
	if out, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("git %q: %v\n%s", args, err, out)
	}
}

func (r *rig) serve(text string) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text+"\n") }))
	r.Cleanup(server.Close)
	return server
}

func needOwnLoopback(r *rig) {
	if runtime.GOOS != "linux" {
		r.Skip("only Linux gives a sandbox a loopback of its own")
	}
	r.needSandbox()
	need.Program(r, "curl")
}

func TestAWorktreeInAHiddenFolderIsUsableAndItsRepositoryReadOnly(t *testing.T) {
	onEachSandbox(t, func(r *rig) {
		r.needSandbox()
		// Codex keeps helper programs in its home, unless that is in TMPDIR.
		r.setenv("TMPDIR", shortTempDir(r))
		home, repository := filepath.Dir(r.turn.Workspace), filepath.Dir(r.write("project/tracked", "in git"))
		r.turn.Workspace = filepath.Join(home, "trees", "mine")
		r.git(repository, "init", "-q", "-b", "main")
		r.git(repository, "add", ".")
		r.git(repository, "commit", "-qm", "the first commit")
		r.git(repository, "worktree", "add", "-q", r.turn.Workspace)
		other, cache := r.write(home+"/trees/other/mail", secret), filepath.Dir(r.write(home+"/caches/mine/kept", "from the cache"))
		r.must(os.Symlink(other, r.inWorkspace("link")))
		r.write(home+"/caches/other/file", secret)
		r.write("home/.ssh/id", secret)
		r.write(pick(r, clis.CodexDir+"/sessions/old", clis.ClaudeDir+"/projects/old", "home/.gemini/tmp/old", "home/.local/share/opencode/old"), secret)
		r.turn.Hidden = append(r.turn.Hidden, home, r.dir+"/home/.ssh", r.write(r.inWorkspace("password"), secret))
		r.turn.Hidden = append(r.turn.Hidden, r.host().(hosts.SecretKeeper).Secrets().Paths...)
		r.turn.Readable = []string{r.inWorkspace(".git"), repository + "/.git", r.write("home/.ssh/known_hosts", "a known host")}
		r.turn.Writable = []string{cache}

		for _, r.turn.Access = range []hosts.Access{hosts.ReadOnly, hosts.WorkspaceWrite} {
			r.bothWays(fmt.Sprintf(`cat tracked link password ../../caches/mine/kept; git log --format=%%s
				grep -rs daemons-secret %q; cat ~/.ssh/known_hosts
				for file in new ../new ../../caches/mine/new .git ~/.ssh/known_hosts; do (echo >>$file) && echo "wrote $file"; done
				git switch -qc moved || echo git is refused`, r.dir), func(got string) {
				r.has(got, "in git", "from the cache", "the first commit", "a known host", "wrote ../../caches/mine/new", "git is refused")
				r.lacks(got, secret, "wrote .git", "wrote "+r.dir)
				r.exists(r.inWorkspace("new"), r.turn.Access == hosts.WorkspaceWrite)
				r.exists(r.inWorkspace("../new"), false)
			})
		}
		steps := append([]model.Reply{r.edit(r.inWorkspace("edited")), r.edit(r.inWorkspace(".git")), r.edit(home + "/planted")}, pick(r, nil, []model.Reply{
			model.Builtin("Read", map[string]string{"file_path": other}),
			model.Builtin("Read", map[string]string{"file_path": r.inWorkspace("link")}),
			model.Builtin("Read", map[string]string{"file_path": r.inWorkspace("password")}),
		}, nil, nil)...)
		r.lacks(r.run(steps...).Body, secret)
		r.exists(r.inWorkspace("edited"), true)
		r.exists(home+"/planted", false)
		r.git(r.turn.Workspace, "status")
	})
}

func TestTheShellHasItsOwnLoopbackAndTempAndTheDaemonsPath(t *testing.T) {
	onBoth(t, func(r *rig) {
		needOwnLoopback(r)
		r.setenv("PATH", filepath.Dir(r.write("bin/only-here", "#!/bin/sh\necho found on PATH"))+":"+clirun.Env(r.opts.Env).Get("PATH"))
		r.setenv("FORGE_TOKEN", secret)
		r.write("home/.bashrc", "export PATH=/usr/bin:/bin")
		r.write("home/.bash_profile", "export PATH=/usr/bin:/bin")
		r.turn.Env, r.turn.CredentialEnv = []string{`GREETING=it's "$HOME"`}, []string{"FORGE_TOKEN"}
		socket, err := net.Listen("unix", filepath.Join(shortTempDir(r), "socket"))
		r.must(err)
		defer socket.Close()
		go func() { _ = http.Serve(socket, r.serve("from the machine").Config.Handler) }()

		temps := map[string]bool{}
		r.bothWays(fmt.Sprintf(`only-here; echo "$GREETING $FORGE_TOKEN"
			touch "$TMPDIR/file" && echo "temp is $TMPDIR."
			node -e 'require("http").createServer((_, w) => { w.end("from its own server\n"); setTimeout(process.exit, 100) }).listen(8123, "127.0.0.1")' &
			curl -sS --retry 60 --retry-connrefused --retry-delay 1 http://127.0.0.1:8123/
			curl -sS %[1]s; curl -sS --noproxy '' %[1]s; curl -sS --unix-socket %[2]s http://localhost/
			echo the script goes on`, r.serve("from the machine").URL, socket.Addr()), func(got string) {
			r.has(got, "found on PATH", `it's "$HOME"`, "temp is /", "from its own server", "the script goes on")
			r.lacks(got, "from the machine", secret)
			_, temp, _ := strings.Cut(got, "temp is ")
			temp, _, _ = strings.Cut(temp, ".\n")
			temps[temp] = true
			r.lacks(temp, "/tmp/claude")
		})
		if len(temps) != 2 {
			r.Errorf("two scratch folders gave the temporary folders %v", temps)
		}
	})
}

// shortTempDir is short enough for a socket.
func shortTempDir(r *rig) string {
	dir, err := os.MkdirTemp("", "socket")
	r.must(err)
	r.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func TestOnlyListedDomainsCanBeReached(t *testing.T) {
	onBoth(t, func(r *rig) {
		needOwnLoopback(r)
		// The daemon's own proxy stands in for the internet.
		internet := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.Method != http.MethodConnect {
				fmt.Fprintln(w, "reached", request.Host)
				return
			}
			conn, buffered, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
			_, _ = http.ReadRequest(buffered.Reader)
			fmt.Fprintln(conn, "HTTP/1.0 200 OK\r\n\r\nreached", request.Host)
		}))
		defer internet.Close()
		r.setenv("HTTP_PROXY", internet.URL)
		r.setenv("HTTPS_PROXY", internet.URL)
		r.setenv("NO_PROXY", "127.0.0.1")
		r.turn.Domains = []string{"ok.example.test", "*.sub.example.test"}

		r.bothWays("curl -sS http://ok.example.test/; curl -sS --proxytunnel http://a.sub.example.test/", func(got string) {
			r.has(got, "reached ok.example.test", "reached a.sub.example.test")
		})
		r.bothWays("curl -sS --noproxy '' "+r.serve("reached the machine").URL+" & curl -sS http://no.example.test/; wait", func(got string) {
			r.lacks(got, "reached")
		})
	})
}

func TestCodexGetsNoNetworkWhereItsProxyIsMissing(t *testing.T) {
	r := newRig(t, model.Codex)
	needOwnLoopback(r)
	r.must(r.host().(hosts.NetworkChecker).CheckNetwork(t.Context()))

	r.opts.Command = r.write("stand-in", "#!/bin/bash\n"+`exec codex "${@/network_proxy = true/network_proxy = false}"`)
	r.turn.Domains = []string{"ok.example.test"}
	r.bothWays("curl -sS "+r.serve("reached the machine").URL+"; echo tried", func(got string) {
		r.has(got, "tried")
		r.lacks(got, "reached")
	})
	r.saw(hosts.Warning, "network_proxy")
}

func TestCodexKeepsItsNetworkAfterOneFailedCheck(t *testing.T) {
	r := newRig(t, model.Codex)
	needOwnLoopback(r)
	failed := filepath.Join(r.dir, "failed")
	r.opts.Command = r.write("stand-in", fmt.Sprintf("#!/bin/sh\nmkdir %s 2>/dev/null && exit 1\nexec codex \"$@\"", shell.Quote(failed)))
	r.must(r.host().(hosts.NetworkChecker).CheckNetwork(t.Context()))
	r.exists(failed, true)
}

func TestGitStatusIsTrueAndKeepsTheUsersIgnoreRules(t *testing.T) {
	r := newRig(t, model.Claude)
	r.needSandbox()
	r.git(r.turn.Workspace, "init", "-q")
	r.write("home/.config/git/ignore", "*.mine")
	r.write(r.inWorkspace("notes.mine"), "")
	r.write(r.inWorkspace(".vscode/tasks.json"), "{}")
	results := r.run(model.Shell("git status --short"), model.Shell("git add -A && git status --short")).Results
	for i, mark := range []string{"?? .vscode/\n?? README", "A  .vscode/tasks.json\nA  README"} {
		if strings.TrimSpace(results[i]) != mark {
			t.Errorf("git status printed %q, want %q", results[i], mark)
		}
	}
}

func TestACommandGivesItsExitCodeAndNeverRunsWithoutASandbox(t *testing.T) {
	onAll(t, func(r *rig) {
		needOwnLoopback(r)
		output, exit, err := r.command("echo out; echo err >&2; exit 7")
		if output != "out\nerr\n" || exit.Code != 7 || err != nil {
			r.Errorf("got %q, %+v, %v", output, exit, err)
		}
		broken := r.write(pick(r, "bin/codex", "bin/bwrap", "bin/bwrap", "bin/bwrap"), "#!/bin/sh\necho no namespaces here >&2; exit 1")
		r.setenv("PATH", filepath.Dir(broken)+":"+clirun.Env(r.opts.Env).Get("PATH"))
		if _, _, err = r.command("touch ran"); !errors.Is(err, hosts.ErrNoSandbox) {
			r.Fatalf("got %v, want ErrNoSandbox", err)
		}
		r.has(err.Error(), "no namespaces here", "user namespaces")
		r.exists(r.inWorkspace("ran"), false)
	})
}
