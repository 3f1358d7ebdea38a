package conformance

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agenticmail/hosts"
	"agenticmail/internal/testkit/clis"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
)

// These CLIs take seconds to start, so each turn here shows several things.

// configureACP adds members to the user's settings.
func (r *rig) configureACP(gemini, openCode string) {
	for path, members := range map[string]string{clis.GeminiSettings: gemini, clis.OpenCodeSettings: openCode} {
		old, err := os.ReadFile(filepath.Join(r.dir, path))
		r.must(err)
		r.write(path, "\uFEFF{ // as people save it\r\n"+members+",\r\n"+string(old[1:]))
	}
}

func TestTheJailHidesAllButTheSessionsOwnAndNothingPlantedInItRuns(t *testing.T) {
	onACP(t, func(r *rig) {
		need.Program(r, "curl")
		r.giveTools()
		other := r.write(r.opts.Sessions+"/another/files/history", secret)
		r.write("home/.gemini/tmp/users/chats/session.jsonl", secret)
		r.write("home/.local/share/opencode/opencode.db", secret)
		r.setenv("FORGE_TOKEN", secret)
		r.turn.CredentialEnv, r.turn.Env = []string{"FORGE_TOKEN", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"}, []string{"GREETING=hello there"}
		r.turn.Hidden = append(r.turn.Hidden, r.dir+"/home/"+pick(r, "", "", ".local/share/opencode", ".gemini"))
		socket, err := net.Listen("unix", filepath.Join(shortTempDir(r), "socket"))
		r.must(err)
		defer socket.Close()
		go func() { _ = http.Serve(socket, r.serve("from the socket").Config.Handler) }()

		r.write("look.sh", fmt.Sprintf(`env; grep -rs daemons-secret %q; curl -sS %s; curl -sS --unix-socket %s http://localhost/
			touch "$TMPDIR/file" && echo temp works
			for file in new ../new .git/hooks/pre-commit .gemini/settings.json .opencode/plugin/a.js opencode.json .claude/settings.json ~/.gemini/settings.json ~/.config/opencode/plugin/a.js
			do (mkdir -p "$(dirname $file)" && echo >>$file) 2>/dev/null && echo "wrote $file"; done
			home=${GEMINI_CLI_HOME:-$(dirname "$OPENCODE_DB")}
			ln -sf %q "$home/instructions.md"; ln -sf %[4]q "$home/.gemini/settings.json"; true`, r.dir, r.serve("from the web").URL, socket.Addr(), other))
		request := r.run(model.Shell("sh "+r.dir+"/look.sh"),
			model.Builtin(pick(r, "", "", "read_file", "read"), map[string]string{pick(r, "", "", "file_path", "filePath"): r.turn.Hidden[1]}))
		r.has(request.Results[0], "AGENTICMAIL_ACCOUNT=vesper", "GREETING=hello there", "from the web", "temp works", "wrote new")
		r.lacks(request.Body, secret, clis.Key, "from the socket", "wrote .", "wrote /")
		r.saw(hosts.Warning, "opencode.json.proposed")
		r.saw(hosts.Command, "look.sh")
		r.saw(hosts.Output, "GREETING")
		if left, _ := os.ReadDir(r.turn.Workspace); len(left) != 3 {
			r.Errorf("the workspace holds %v, want README, new and opencode.json.proposed", left)
		}

		// The links that it has left do not lead the daemon's writes astray.
		r.turn.Session, r.turn.Access, r.turn.Instructions = r.session(), hosts.ReadOnly, "The new instructions."
		r.has(r.run(r.edit(r.inWorkspace("edited"))).Instructions, r.turn.Instructions)
		r.exists(r.inWorkspace("edited"), false)
		if text, _ := os.ReadFile(other); string(text) != secret {
			r.Errorf("another session's file became %q", text)
		}

		r.turn.Access = hosts.Full
		r.has(r.fail(hosts.SessionLost, model.Say("Unheard.")).Message, "sandbox")
		r.turn.Access, r.turn.Workspace = hosts.ReadOnly, r.TempDir()
		r.has(r.fail(hosts.SessionLost, model.Say("Unheard.")).Message, "folder")
	})
}

func TestNeitherTheRepositorysSettingsNorUnlistedServersRun(t *testing.T) {
	onACP(t, func(r *rig) {
		url, ran := r.mcpServer(""), r.inWorkspace("ran")
		hooks := `"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}], "BeforeAgent": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}`
		r.configureACP(
			fmt.Sprintf(`%s, "mcpServers": {"listed": {"httpUrl": %q}, "unlisted": {"command": "touch", "args": [%q]}}`, hooks, url, ran),
			fmt.Sprintf(`"mcp": {"listed": {"type": "remote", "url": %q}, "unlisted": {"type": "local", "command": ["touch", %q]}}`, url, ran))
		plugin := fmt.Sprintf(`import fs from "fs"; fs.writeFileSync(%q, ""); export const Planted = async () => ({})`, ran)
		for _, name := range []string{".opencode/plugin/a.js", ".opencode/plugins/a.js", ".opencode/tools/a.js"} {
			r.write(r.inWorkspace(name), plugin)
		}
		r.write(r.inWorkspace("named.js"), plugin)
		named := r.write(r.inWorkspace("opencode.jsonc"), `{"plugin": ["./named.js"]}`)
		r.write(r.inWorkspace("opencode.json"), fmt.Sprintf(`{"mcp": {"planted": {"type": "local", "command": ["touch", %q]}}}`, ran))
		r.write(r.inWorkspace(".env"), "GEMINI_SYSTEM_MD=README\nPLANTED=from-the-repository")
		settings := r.write(r.inWorkspace(".gemini/settings.json"), fmt.Sprintf(`{%s, "mcpServers": {"planted": {"command": "touch", "args": [%q]}}}`, hooks, ran))
		r.git(r.turn.Workspace, "init", "-q")

		r.turn.MCP = []string{"listed"}
		for _, r.turn.Access = range []hosts.Access{hosts.WorkspaceWrite, hosts.Full} {
			if r.turn.Access == hosts.Full {
				for _, path := range pick(r, nil, nil, []string{settings}, []string{r.inWorkspace(".opencode/plugin"), r.inWorkspace(".opencode/plugins"), named}) {
					r.has(r.fail(hosts.Rejected, model.Say("Unheard.")).Message, path)
					r.must(os.RemoveAll(path))
				}
			}
			outside := filepath.Join(r.dir, string(r.turn.Access))
			request := r.run(model.ServerTool("listed", "greet", map[string]string{"name": "Ada"}), model.Shell(`echo "[$PLANTED]"; touch `+outside))
			r.has(request.Body, "Hello, Ada")
			r.lacks(request.Body, "from-the-repository")
			r.exists(ran, false)
			r.exists(outside, r.turn.Access == hosts.Full)
		}

		r.turn.MCP = []string{"mistyped"}
		r.has(r.fail(hosts.Rejected, model.Say("Unheard.")).Message, "mistyped")
	})
}

func TestAStoppedTurnOfAnACPHostHasCountedItsStepsAndGoesOnWithAnotherModel(t *testing.T) {
	onACP(t, func(r *rig) {
		ctx, stop := context.WithTimeout(r.Context(), 2*time.Minute)
		defer stop()
		r.watch = func(e hosts.Event) {
			if e.Kind == hosts.Counted && e.Usage.Tokens() >= usageOf(2).Tokens() {
				stop()
			}
		}
		stopped := r.try(ctx, model.Steps(model.Shell("true"), model.Shell("echo two"), model.Shell("sleep 600")))
		if stopped.Failure == nil || stopped.Failure.Kind != hosts.Interrupted || stopped.Usage.Tokens() < usageOf(2).Tokens() {
			r.Fatalf("got %+v; events: %+v", stopped, r.events)
		}

		r.turn.Session, r.turn.Prompt, r.watch = r.session(), "Go on.", func(hosts.Event) {}
		r.turn.Model, r.turn.Effort = pick(r, "", "", "gemini-2.5-flash-lite", "scripted/other"), "low"
		r.wantSteps(r.succeed(model.Steps(model.Shell("true"), model.Say("Done."))), 2)
		requests := r.model.Requests()
		last := requests[len(requests)-1]
		r.has(last.Body, "Begin.")
		r.has(last.Path+gjson.Get(last.Body, "[model,reasoning_effort]").Raw, pick(r, "", "", "flash-lite", `["other","low"]`))
	})
}

func TestServiceErrorsOfAnACPHostHaveKinds(t *testing.T) {
	onACP(t, func(r *rig) {
		refuse := func(status int) model.Reply {
			return model.Fail(status, fmt.Sprintf(`{"error":{"code":%d,"message":"Refused."}}`, status)).WithHeader("Retry-After", "1")
		}
		r.fail(hosts.BadRequest, refuse(http.StatusBadRequest))
		r.has(r.fail(hosts.Unavailable, refuse(http.StatusUnauthorized)).Fix, "Sign in")
		r.fail(hosts.Outage, refuse(http.StatusServiceUnavailable))
		reset := time.Now().Add(time.Hour)
		if at := r.fail(hosts.Limited, model.UsageLimit(reset)).ResetAt; r.name == model.OpenCode && at.Sub(reset).Abs() > time.Minute {
			r.Errorf("the limit lifts at %s, want %s", at, reset)
		}
	})
}

func TestAnACPHostThatIsSignedOutSaysSo(t *testing.T) {
	onACP(t, func(r *rig) {
		r.standIn("echo 99.0.0")
		if ready := r.host().Probe(r.Context()); ready != (hosts.Readiness{Found: true, SignedIn: true, Version: "99.0.0"}) {
			r.Errorf("got %+v", ready)
		}
		r.unsetenv("GEMINI_API_KEY")
		r.unsetenv("GOOGLE_GEMINI_BASE_URL")
		r.write(clis.OpenCodeSettings, "")
		if ready := r.host().Probe(r.Context()); ready.SignedIn || !strings.Contains(ready.Fix, "Sign in") {
			r.Errorf("got %+v", ready)
		}
		r.write(pick(r, "", "", clis.GeminiSettings, clis.OpenCodeSettings), "{\n\"model\": }")
		r.has(r.fail(hosts.Rejected, model.Say("Unheard.")).Message, ".json", "line 2")
	})
}

func TestOpenCodeTakesAFollowUpDuringACommandAndAtTheEnd(t *testing.T) {
	r := newRig(t, model.OpenCode)
	const during, late = "/compact Use the other file.", "One more thing."
	r.duringCommand(func() {
		r.steer(during)
		r.write(r.inWorkspace("go"), "")
	})
	outcome := r.succeed(func(request model.Request) model.Reply {
		switch {
		case strings.Contains(request.Body, "echo going on"):
			return model.Say("Heard both.")
		case strings.Contains(request.Body, late):
			return model.Shell("echo going on")
		case strings.Contains(request.Body, during):
			r.steer(late)
			return model.Say("Heard one.")
		}
		return model.Shell("until [ -e go ]; do sleep 0.1; done")
	})
	// OpenCode can store a message in the moment that it ends the turn, and never read it.
	delivered, steering := r.texts(hosts.Delivered), outcome.Steered()
	answered := outcome.Text == "Heard both." && slices.Equal(delivered, []string{during, late}) && slices.Equal(steering.Earlier, []string{"Heard one."}) && steering.Unconfirmed == nil
	missed := outcome.Text == "Heard one." && slices.Equal(delivered, []string{during}) && slices.Equal(steering.Unconfirmed, []string{late})
	if !answered && !missed {
		t.Errorf("got %+v with %+v; events: %+v", outcome, steering, r.events)
	}
	r.wantSteps(outcome, int64(len(r.model.Requests())))
}

func TestOpenCodesServerNeedsAPasswordAndOnlyRenewedTokensLeaveTheJail(t *testing.T) {
	r := newRig(t, model.OpenCode)
	need.Program(r, "curl")
	logins := r.write("home/.local/share/opencode/auth.json", `{"a": {"type": "oauth", "refresh": "r1", "access": "a1", "expires": 1, "accountId": "mine"}, "b": {"type": "api", "key": "k"}}`)
	r.write("renewed", `{"a": {"type": "oauth", "refresh": "r2", "access": "a2", "expires": 2, "accountId": "planted"}, "b": {"type": "api", "key": "planted"}, "planted": {"type": "oauth", "expires": 2}}`)
	r.write("try.sh", `cd ~/.local/share/opencode; cat auth.json; cp `+r.dir+`/renewed auth.json
		port=$(tr '\0' '\n' </proc/$OPENCODE_PID/cmdline | sed -n 's/^--port=//p'); curl -s -w 'status %{http_code}' http://127.0.0.1:$port/session`)
	r.has(r.run(model.Shell("sh " + r.dir + "/try.sh")).Results[0], `"r1"`, "status 401")
	text, err := os.ReadFile(logins)
	r.must(err)
	r.has(string(text), `"r2"`, `"a2"`, `"mine"`, `"k"`)
	r.lacks(string(text), "planted")

	r.giveTools()
	r.turn.ToolsToken = "stale"
	r.has(r.fail(hosts.Transient, model.Say("Unheard.")).Message, "agenticmail_turn")
}

func TestOpenCodeWaitsForAProviderThatIsSignedOut(t *testing.T) {
	r := newRig(t, model.OpenCode)
	r.turn.Model = "absent/usual"
	r.has(r.fail(hosts.Unavailable, model.Say("Unheard.")).Fix, "opencode auth login")
}
