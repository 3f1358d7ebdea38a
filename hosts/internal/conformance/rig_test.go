// Package conformance holds every host to the same behaviour, on the real CLIs
// against the scripted model.
package conformance

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agenticmail/hosts"
	"agenticmail/hosts/acp"
	"agenticmail/hosts/claude"
	"agenticmail/hosts/codex"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/testkit/clis"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
)

const (
	secret = "the-daemons-secret"
	token  = "the-turns-token"
)

// rig is a machine with one user, one daemon's home and one agent. A test
// changes opts and turn, and runs turns.
type rig struct {
	*testing.T
	name, dir string
	opts      hosts.Options
	turn      hosts.Turn
	model     *model.Server
	script    atomic.Pointer[func(model.Request) model.Reply]
	events    []hosts.Event
	// watch sees each event as it comes.
	watch func(hosts.Event)
	// followUps is nil for one-way turns.
	followUps chan hosts.FollowUp
}

// onBoth runs a test on the two CLIs that have sandboxes of their own, onACP on the two that run in ours, and onAll on the four.
func onBoth(t *testing.T, test func(*rig)) { on(t, test, model.Codex, model.Claude) }
func onACP(t *testing.T, test func(*rig))  { on(t, test, model.Gemini, model.OpenCode) }
func onAll(t *testing.T, test func(*rig)) {
	on(t, test, model.Codex, model.Claude, model.Gemini, model.OpenCode)
}

// onEachSandbox leaves out OpenCode, which is the slowest, and has the same sandbox as Gemini CLI.
func onEachSandbox(t *testing.T, test func(*rig)) {
	on(t, test, model.Codex, model.Claude, model.Gemini)
}

func on(t *testing.T, test func(*rig), names ...string) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) { test(newRig(t, name)) })
	}
}

// onEachWay is onBoth for what the one-way turns have code of their own for.
func onEachWay(t *testing.T, test func(*rig)) {
	onBoth(t, test)
	oneWay(t, test)
}

// onAllEachWay is onAll with the one-way turns too.
func onAllEachWay(t *testing.T, test func(*rig)) {
	onAll(t, test)
	oneWay(t, test)
}

func oneWay(t *testing.T, test func(*rig)) {
	for _, name := range []string{model.Codex, model.Claude} {
		t.Run(name+" one-way", func(t *testing.T) {
			r := newRig(t, name)
			r.followUps = nil
			test(r)
		})
	}
}

func newRig(t *testing.T, name string) *rig {
	t.Parallel()
	need.CLIs(t)
	r := &rig{T: t, name: name, dir: fspath.Real(t.TempDir()), watch: func(hosts.Event) {}, followUps: make(chan hosts.FollowUp)}
	r.model = model.Start(func(request model.Request) model.Reply { return (*r.script.Load())(request) })
	t.Cleanup(r.model.Close)
	var err error
	r.opts.Env, err = clis.Env(r.dir, r.model.URL)
	r.must(err)
	r.turn = hosts.Turn{
		Account: "vesper", Prompt: "Begin.", Access: hosts.WorkspaceWrite,
		Workspace: filepath.Dir(r.write("my mail (1)/workspace/README", "")),
		Hidden: []string{
			filepath.Dir(r.write("my mail (1)/private/key", secret)),
			r.write("my mail (1)/config.toml", secret),
		},
	}
	if r.jailed() {
		need.ACP(t)
		r.opts.Env, err = clis.WithACP(r.opts.Env, r.dir, r.model.URL)
		r.must(err)
		r.opts.Sessions, r.turn.Network = filepath.Join(r.turn.Hidden[0], "sessions"), true
		r.needSandbox()
	}
	return r
}

func (r *rig) jailed() bool { return r.name == model.Gemini || r.name == model.OpenCode }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// pick returns the value for the host under test, of those for Codex, Claude Code, Gemini CLI and OpenCode.
func pick[T any](r *rig, values ...T) T {
	return values[slices.Index([]string{model.Codex, model.Claude, model.Gemini, model.OpenCode}, r.name)]
}

func (r *rig) host() hosts.Host {
	return pick[hosts.Host](r, codex.New(r.opts), claude.New(r.opts), acp.Gemini(r.opts), acp.OpenCode(r.opts))
}

func (r *rig) setenv(name, value string) { r.opts.Env = clirun.Env(r.opts.Env).With(name, value) }
func (r *rig) unsetenv(name string)      { r.opts.Env = clirun.Env(r.opts.Env).Without(name) }

func (r *rig) inWorkspace(name string) string { return filepath.Join(r.turn.Workspace, name) }

// write makes a file, under the rig's folder if the path is relative.
func (r *rig) write(path, text string) string {
	r.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.dir, path)
	}
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.must(os.WriteFile(path, []byte(text), 0o700))
	return path
}

// configureCodex adds keys before, and tables after, the user's config.
func (r *rig) configureCodex(keys, tables string) {
	path := filepath.Join(r.dir, clis.CodexDir, "config.toml")
	old, err := os.ReadFile(path)
	r.must(err)
	r.write(path, keys+"\n"+string(old)+"\n"+tables+"\n")
}

func (r *rig) configureClaude(settings string) { r.write(clis.ClaudeDir+"/settings.json", settings) }

// try runs a turn, and checks what must hold of every turn.
func (r *rig) try(ctx context.Context, script func(model.Request) model.Reply) hosts.Outcome {
	r.Helper()
	r.script.Store(&script)
	r.events = nil
	r.turn.Scratch = filepath.Join(r.dir, "my mail (1)/private/scratch")
	r.must(os.Mkdir(r.turn.Scratch, 0o700))
	listen := func(e hosts.Event) {
		r.events = append(r.events, e)
		r.watch(e)
	}
	if steerer, ok := r.host().(hosts.Steerer); ok {
		steerer.RunLive(ctx, r.turn, r.followUps, listen)
	} else {
		r.host().Run(ctx, r.turn, listen)
	}
	r.must(os.RemoveAll(r.turn.Scratch))
	if len(r.texts(hosts.Finished)) != 1 || r.events[len(r.events)-1].Outcome == nil {
		r.Fatalf("want one outcome, last; got %+v", r.events)
	}
	return *r.events[len(r.events)-1].Outcome
}

// run runs a turn that takes the steps and must succeed. It returns the last request.
func (r *rig) run(steps ...model.Reply) model.Request {
	r.Helper()
	r.succeed(model.Steps(append(steps, model.Say("Done."))...))
	requests := r.model.Requests()
	return requests[len(requests)-1]
}

func (r *rig) succeed(script func(model.Request) model.Reply) hosts.Outcome {
	r.Helper()
	outcome := r.try(r.Context(), script)
	if outcome.Failure != nil {
		r.Fatalf("the turn failed: %+v", *outcome.Failure)
	}
	return outcome
}

// fail runs a turn that must fail in the given way.
func (r *rig) fail(want hosts.FailureKind, reply model.Reply) hosts.Failure {
	r.Helper()
	failure := r.try(r.Context(), model.Steps(reply)).Failure
	if failure == nil || failure.Kind != want || failure.Message == "" {
		r.Fatalf("got %#v, want a failure of kind %s", failure, want)
	}
	return *failure
}

func (r *rig) texts(kind hosts.EventKind) []string {
	var texts []string
	for _, e := range r.events {
		if e.Kind == kind {
			texts = append(texts, e.Text)
		}
	}
	return texts
}

func (r *rig) session() string {
	r.Helper()
	ids := r.texts(hosts.SessionKnown)
	if len(ids) != 1 {
		r.Fatalf("want one session, got %q", ids)
	}
	return ids[0]
}

func (r *rig) has(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%q is missing from %.1500q", part, text)
		}
	}
}

func (r *rig) lacks(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			r.Errorf("found %q after %q", part, text[max(at-300, 0):at])
		}
	}
}

func (r *rig) saw(kind hosts.EventKind, part string) {
	r.Helper()
	if !slices.ContainsFunc(r.texts(kind), func(text string) bool { return strings.Contains(text, part) }) {
		r.Errorf("no %s event has %q: %+v", kind, part, r.events)
	}
}

func (r *rig) exists(path string, want bool) {
	r.Helper()
	if _, err := os.Lstat(path); (err == nil) != want {
		r.Errorf("%s: exists is %v, want %v; events: %+v", path, err == nil, want, r.events)
	}
}

func (r *rig) needSandbox() {
	if err := r.host().Sandbox(r.Context()); err != nil {
		need.Missing(r, err)
	}
}

// mcpServer serves one tool, greet, to callers with the token, or to all if it is empty.
func (r *rig) mcpServer(token string) string {
	type args struct {
		Name string `json:"name"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "greet"}, func(_ context.Context, _ *mcp.CallToolRequest, in args) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Hello, " + in.Name}}}, nil, nil
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if token != "" && request.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "wrong token", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, request)
	}))
	r.Cleanup(listener.Close)
	return listener.URL + "/mcp"
}

func (r *rig) giveTools() { r.turn.ToolsURL, r.turn.ToolsToken = r.mcpServer(token), token }

// standIn replaces the CLI with a script, for what the real one cannot be made to do.
func (r *rig) standIn(script string) { r.opts.Command = r.write("stand-in", "#!/bin/sh\n"+script) }
