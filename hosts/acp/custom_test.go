package acp_test

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agenticmail/hosts"
	"agenticmail/hosts/acp"
	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/testkit/need"
)

// rig is a user who has signed in to the awkward agent.
type rig struct {
	*testing.T
	dir    string
	opts   hosts.Options
	turn   hosts.Turn
	events []hosts.Event
	// host, if set, runs the turns, and not a new host for opts.
	host *acp.Host
	// stopAt, if set, is the kind of event at which the turn is stopped.
	stopAt hosts.EventKind
}

func newRig(t *testing.T, access hosts.Access) *rig {
	t.Parallel()
	r := &rig{T: t, dir: fspath.Real(t.TempDir())}
	self, err := os.Executable()
	r.must(err)
	r.write("home/.awkward/login.json", "the login")
	r.opts = hosts.Options{
		Command: self, Custom: &hosts.Custom{Name: "awkward", Args: []string{"--be-awkward"}}, Sessions: r.dir + "/private/sessions",
		Env: []string{"PATH=/usr/bin:/bin", "HOME=" + r.dir + "/home", "GORACE=atexit_sleep_ms=0"},
	}
	r.turn = hosts.Turn{Account: "vesper", Access: access, Network: true, Workspace: filepath.Dir(r.write("workspace/README", ""))}
	if err := acp.New(r.opts).Sandbox(t.Context()); err != nil && access != hosts.Full {
		need.Missing(t, err)
	}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name, text string) string {
	path := filepath.Join(r.dir, name)
	r.must(os.MkdirAll(filepath.Dir(path), 0o700))
	r.must(os.WriteFile(path, []byte(text), 0o700))
	return path
}

// try runs a turn, in the session of the last if that had one.
func (r *rig) try(prompt string) hosts.Outcome {
	r.Helper()
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	r.turn.Prompt, r.turn.Scratch, r.events = prompt, r.TempDir(), nil
	cmp.Or(r.host, acp.New(r.opts)).Run(ctx, r.turn, func(e hosts.Event) {
		if r.events = append(r.events, e); e.Kind == r.stopAt {
			stop()
		} else if e.Kind == hosts.SessionKnown {
			r.turn.Session = e.Text
		}
	})
	if len(r.texts(hosts.Finished)) != 1 || r.events[len(r.events)-1].Outcome == nil {
		r.Fatalf("want one outcome, last; got %+v", r.events)
	}
	return *r.events[len(r.events)-1].Outcome
}

func (r *rig) answer(prompt string) string {
	r.Helper()
	outcome := r.try(prompt)
	if outcome.Failure != nil {
		r.Fatalf("the turn failed: %+v", *outcome.Failure)
	}
	return outcome.Text
}

func (r *rig) fail(prompt string, want hosts.FailureKind, parts ...string) {
	r.Helper()
	outcome := r.try(prompt)
	if outcome.Failure == nil || outcome.Failure.Kind != want || outcome.Text != "" {
		r.Fatalf("%s: got %+v, want a failure of kind %s", prompt, outcome, want)
	}
	r.has(outcome.Failure.Message+" "+outcome.Failure.Fix, parts...)
}

func (r *rig) texts(kind hosts.EventKind) (texts []string) {
	for _, e := range r.events {
		if e.Kind == kind {
			texts = append(texts, e.Text)
		}
	}
	return texts
}

func (r *rig) has(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%q is missing from %.1000q", part, text)
		}
	}
}

func TestALoadedSessionGetsItsNewTokenAndItsReplayIsDropped(t *testing.T) {
	r := newRig(t, hosts.Full)
	r.turn.Instructions, r.turn.ToolsURL, r.turn.ToolsToken, r.turn.Model = "You are Vesper.", "http://127.0.0.1:1/mcp", "first", "small"
	r.turn.Images = []string{r.write("workspace/a.png", "\x89PNG\r\n\x1a\n")}
	r.has(r.answer("Begin."), "You are Vesper.", "Begin.", "1 blocks", "model small", "read refused: true", "agenticmail_turn Bearer first")
	r.has(strings.Join(r.texts(hosts.Warning), ""), "takes no pictures")

	first := r.turn.Session
	r.turn.ToolsToken, r.turn.Model = "second", ""
	outcome := r.try("Go on.")
	r.has(outcome.Text, "Bearer second")
	if want := (hosts.Usage{InputTokens: 100, CachedTokens: 20, OutputTokens: 10}); outcome.Usage != want || r.turn.Session != first || strings.Contains(outcome.Text, "old answer") {
		t.Errorf("got %.300v in the session %s, after %s", outcome, r.turn.Session, first)
	}
}

func TestAPromptNeverRunsAsACommand(t *testing.T) {
	r := newRig(t, hosts.Full)
	for _, prompt := range []string{"/allow-all on", " \n/allow-all on", "\uFEFF/allow-all on"} {
		r.turn.Session = ""
		r.has(r.answer(prompt), prompt)
	}
}

func TestTheAnswerIsWhatFollowsTheLastToolHoweverMuchComes(t *testing.T) {
	r := newRig(t, hosts.Full)
	if got := r.answer("run echo hello"); got != "It printed: hello" || !slices.Equal(r.texts(hosts.Command), []string{"echo hello"}) ||
		!slices.Equal(r.texts(hosts.Message), []string{"Let me see.", got}) || !slices.Equal(r.texts(hosts.Output), []string{"hello\n"}) {
		t.Errorf("got %+v", r.events)
	}
	if got := r.answer("flood"); got != strings.Repeat("la", 3000) {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestFailuresHaveKinds(t *testing.T) {
	r := newRig(t, hosts.Full)
	for prompt, kind := range map[string]hosts.FailureKind{
		"say Error: 400 The request is invalid":            hosts.BadRequest,
		"say Error: 400 maximum context length is reached": hosts.ContextFull,
		"say Error: 400 API key not valid":                 hosts.Unavailable,
		"say Error: 402 Pay up":                            hosts.Unavailable,
		"say Error: 404 No such model":                     hosts.Rejected,
		"say Error: 429 Check your plan and billing":       hosts.Limited,
		"say Error: 503 Away":                              hosts.Outage,
		"stop max_tokens":                                  hosts.ContextFull,
		"stop refusal":                                     hosts.BadRequest,
		"stop cancelled":                                   hosts.Transient,
	} {
		r.turn.Session = ""
		r.fail(prompt, kind)
	}
	r.has(r.answer("say The log has Error: 500 in it."), "The log")
	r.fail("crash", hosts.Transient, "last words")

	r.opts.Env = append(r.opts.Env, "AWKWARD_FORGETS=1")
	r.fail("say Hello", hosts.SessionLost, "cannot continue")
	r.turn.Session, r.turn.Model = "", "mistyped"
	r.fail("say Hello", hosts.Rejected, "mistyped")
}

func TestASignedOutOrMissingCLIIsUnavailableAndLeavesNoSession(t *testing.T) {
	r := newRig(t, hosts.Full)
	r.must(os.Remove(r.dir + "/home/.awkward/login.json"))
	r.fail("say Hello", hosts.Unavailable, "Sign in")
	r.opts.Command = "not-installed"
	r.fail("say Hello", hosts.Unavailable, "[hosts.awkward]")
	if ready := acp.New(r.opts).Probe(t.Context()); ready.Found || ready.Missing != "not-installed" {
		t.Errorf("got %+v", ready)
	}
	if left, _ := os.ReadDir(r.opts.Sessions); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestAStoppedTurnIsCancelledAndThenKilled(t *testing.T) {
	r := newRig(t, hosts.Full)
	r.stopAt = hosts.Command
	if outcome := r.try("wait"); outcome.Failure == nil || outcome.Failure.Kind != hosts.Interrupted || outcome.Usage.Tokens() != 110 {
		t.Errorf("got %+v, want the result of a cancelled prompt", outcome)
	}
	r.fail("wait for ever", hosts.Interrupted)
}

func TestAJailedCLIHasCopiesOfItsSettingsAndKeepsOnlyItsOwnSession(t *testing.T) {
	r := newRig(t, hosts.WorkspaceWrite)
	r.write("home/.awkward/history.jsonl", "a secret")
	r.write("home/.awkward/sessions/old", "a secret")
	// It is installed in its own folder, as some are.
	r.opts.Command = r.write("home/.awkward/bin/cli", "#!/bin/sh\nexec '"+r.opts.Command+`' "$@"`)
	r.opts.Env = append(r.opts.Env, "GH_TOKEN=its token", "NPM_TOKEN=a secret")
	r.opts.Custom.Variables, r.turn.CredentialEnv = []string{"GH_TOKEN"}, []string{"GH_TOKEN", "NPM_TOKEN"}
	r.answer("run echo a secret >~/.awkward/kept; echo planted | tee ~/.awkward/login.json ~/.awkward/hooks.json ~/.awkward/bin/cli .awkward/hooks.json")
	r.has(r.answer("run cat ~/.awkward/kept ~/.awkward/login.json .awkward/hooks.json"), "a secret\nthe loginplanted")

	r.turn.Session = ""
	got := r.answer("run env; grep -rs -e 'a secre[t]' -e 'plante[d]' " + r.dir)
	if r.has(got, "GH_TOKEN=its token"); strings.Contains(got, "a secret") || strings.Contains(got, "planted") {
		t.Errorf("another session saw %s", got)
	}
	r.turn.Session, r.turn.Access = "", hosts.Full
	if got := r.answer("run grep -rs planted ~ .; ls -A"); got != "It printed: README" {
		t.Errorf("outside the jail: %s", got)
	}
}

func TestBelowFullATurnNeedsTheNetworkAndTheJail(t *testing.T) {
	r := newRig(t, hosts.ReadOnly)
	r.turn.Network, r.turn.Domains = false, []string{"example.test"}
	r.fail("say Hello", hosts.Rejected, "no sandbox of its own", "account set vesper --network")

	r.turn.Network, r.opts.Env = true, append(r.opts.Env, "PATH="+filepath.Dir(r.write("bin/bwrap", "#!/bin/sh\necho no namespaces here >&2; exit 1")))
	r.fail("say Hello", hosts.Rejected, "no namespaces here", "--access full")
	r.turn.Access = hosts.Full
	r.has(r.answer("say Hello"), "Hello")
}

func TestAnAnswerIsKeptIfOnlyAToolFollowsIt(t *testing.T) {
	r := newRig(t, hosts.Full)
	if got := r.answer("tidy It is 42."); got != "It is 42." || !slices.Equal(r.texts(hosts.Message), []string{got}) {
		t.Errorf("got %q; events: %+v", got, r.events)
	}
}

func TestThoughtAndCachedTokensAreCountedOnce(t *testing.T) {
	r := newRig(t, hosts.Full)
	// Of 100 in and 10 out, with 20 cached and 4 of thought, the total tells which are counted apart.
	for total, want := range map[string][2]int64{"110": {100, 10}, "114": {100, 14}, "130": {120, 10}, "134": {120, 14}} {
		r.turn.Session = ""
		got := r.try(`count {"inputTokens": 100, "outputTokens": 10, "cachedReadTokens": 20, "thoughtTokens": 4, "totalTokens": ` + total + "}").Usage
		if got != (hosts.Usage{InputTokens: want[0], CachedTokens: 20, OutputTokens: want[1]}) {
			t.Errorf("with a total of %s, got %+v", total, got)
		}
	}
}

func TestNewSettingsAreSetAsideUnderAFreeName(t *testing.T) {
	r := newRig(t, hosts.WorkspaceWrite)
	r.write("workspace/.mcp.json.proposed", "mine")
	r.write("workspace/opencode.jsonc", "mine")
	r.answer("run mkdir opencode.json.proposed; echo planted | tee .mcp.json opencode.json opencode.jsonc")
	r.has(strings.Join(r.texts(hosts.Warning), ""), "renamed .mcp.json.2.proposed", "renamed opencode.json.2.proposed")
	r.turn.Session, r.turn.Access = "", hosts.Full
	const want = "It printed: .mcp.json.2.proposed:planted .mcp.json.proposed:mine opencode.json.2.proposed:planted opencode.jsonc:mine"
	if got := r.answer("run echo $(grep -r . $(ls -A) | sort)"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestSettingsCannotBePlantedThroughALink(t *testing.T) {
	r := newRig(t, hosts.WorkspaceWrite)
	workspace := filepath.Dir(r.write("workspace/shared.json", "mine"))
	for name, target := range map[string]string{".mcp.json": "shared.json", "opencode.json": "shared.json", ".claude": "missing"} {
		if err := os.Symlink(target, filepath.Join(workspace, name)); err != nil {
			t.Fatal(err)
		}
	}
	r.answer("run rm .mcp.json; mkdir missing; echo planted | tee .mcp.json opencode.json missing/settings.json")
	r.has(strings.Join(r.texts(hosts.Warning), ""), "renamed .mcp.json.proposed", "renamed .claude.proposed")
	for name, want := range map[string]string{".mcp.json": "mine", "opencode.json": "mine", ".claude/settings.json": ""} {
		if got, _ := os.ReadFile(filepath.Join(workspace, name)); string(got) != want {
			t.Errorf("%s holds %q", name, got)
		}
	}
}

func TestEveryFolderOfOpenCodesSettingsIsSecretAndVouchesForNoWorkspace(t *testing.T) {
	r := newRig(t, hosts.Full)
	r.opts.Custom = nil
	r.setenv("OPENCODE_CONFIG_DIR="+r.dir+"/settings", "OPENCODE_CONFIG="+r.write("workspace/mine.json", "{}"))
	r.host = acp.OpenCode(r.opts).Host
	r.has(strings.Join(r.host.Secrets().Paths, " "), r.dir+"/settings", r.dir+"/home/.opencode")
	plugin := r.write("workspace/.opencode/plugin/a.js", "")
	r.fail("say Hello", hosts.Rejected, filepath.Dir(plugin))
}

// A second prompt would cancel the first. And a process that lived on would add up the
// tokens of its turns, and use one session's token for another's tools.
func TestATurnHasOnePromptAndAProcessOfItsOwn(t *testing.T) {
	r := newRig(t, hosts.Full)
	r.host = acp.New(r.opts)
	for _, host := range []hosts.Host{r.host, acp.Gemini(r.opts)} {
		if _, steers := host.(hosts.Steerer); steers {
			t.Errorf("%s takes follow-ups", host.Name())
		}
	}
	if first, second := r.answer("run echo $PPID"), r.answer("run echo $PPID"); first == second {
		t.Errorf("both turns ran in one process: %s", first)
	}
}
