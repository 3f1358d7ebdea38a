package conformance

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agenticmail/hosts"
	"agenticmail/internal/testkit/clis"
	"agenticmail/internal/testkit/model"
)

func TestResumeHoldsTheFirstAnswerAndCountsOnlyItself(t *testing.T) {
	onAllEachWay(t, func(r *rig) {
		r.turn.Instructions = "You are Vesper.\n'''\"\"\" = \\n \x1b\t🦉"
		first := r.succeed(model.Steps(model.Say("The first answer.")))
		r.saw(hosts.Message, "The first answer.")

		r.turn.Session, r.turn.Spent, r.turn.Prompt = r.session(), first.Usage, "--help\nAnd then?"
		second := r.succeed(model.Steps(model.Say("The second answer.")))
		if first.Text != "The first answer." || second.Text != "The second answer." || r.session() != r.turn.Session {
			r.Errorf("got %q, then %q in session %s", first.Text, second.Text, r.session())
		}
		want := usageOf(1)
		want.CostUSD = second.Usage.CostUSD
		if second.Usage != want || math.Abs(want.CostUSD-first.Usage.CostUSD) > 1e-9 || (want.CostUSD > 0) != pick(r, false, true, false, true) {
			r.Errorf("equal turns used %+v, then %+v", first.Usage, second.Usage)
		}
		request := r.model.Requests()[1]
		r.has(request.Body, "The first answer.")
		r.has(request.Instructions, r.turn.Instructions)
		if strings.TrimPrefix(request.Prompt, "Message:\n") != r.turn.Prompt || request.Host != r.host().Name() {
			r.Errorf("%s was prompted with %q", request.Host, request.Prompt)
		}
	})
}

func TestCodexConfigIsLeftAlone(t *testing.T) {
	r := newRig(t, model.Codex)
	r.write(r.inWorkspace(".git/HEAD"), "ref: refs/heads/main\n")
	config := func() (all string) {
		paths, _ := filepath.Glob(filepath.Join(r.dir, clis.CodexDir, "*.toml"))
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			all += path + string(text)
		}
		return all
	}
	before := config()
	// Read during the turn too, which is what a SIGKILL would leave.
	during := r.succeed(func(model.Request) model.Reply { return model.Say(config()) }).Text
	r.turn.Session = r.session()
	r.run()
	if after := config(); during != before || after != before {
		t.Errorf("before: %s\nduring: %s\nafter: %s", before, during, after)
	}
}

func TestBorrowedSessionIsForked(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.succeed(model.Steps(model.Say("Said to the person.")))
		theirs := r.session()

		r.turn.Session, r.turn.Borrowed = theirs, true
		r.turn.Instructions, r.turn.Prompt = "Nobody is watching.", "Mail has come."
		outcome := r.succeed(model.Steps(model.Say("Handled.")))
		r.has(r.model.Requests()[1].Body, "Said to the person.", "Nobody is watching.")
		if r.session() == theirs || outcome.Usage.InputTokens != model.InputTokens {
			r.Errorf("ran in %s, borrowed from %s, and used %+v", r.session(), theirs, outcome.Usage)
		}

		r.turn.Borrowed, r.turn.Prompt = false, "I am back."
		r.lacks(r.run().Body, "Mail has come.")
	})
}

func TestToolsAreReachedPastAProxy(t *testing.T) {
	onAllEachWay(t, func(r *rig) {
		proxy := httptest.NewServer(http.NotFoundHandler())
		defer proxy.Close()
		r.setenv("HTTP_PROXY", proxy.URL)
		r.unsetenv("NO_PROXY")
		r.giveTools()
		r.turn.Access = hosts.ReadOnly
		request := r.run(model.Tool("greet", map[string]string{"name": "Ada"}))
		if len(request.Results) != 1 || request.Results[0] != "Hello, Ada" {
			r.Errorf("the model got %q", request.Results)
		}
		r.saw(hosts.Tool, pick(r, `greet {"name":"Ada"}`, `greet {"name":"Ada"}`, "greet", `greet {"name":"Ada"}`))
		r.saw(hosts.Output, "Hello, Ada")
	})
}

func TestTurnWithoutItsToolsFails(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.giveTools()
		r.turn.ToolsToken = "stale"
		r.has(r.fail(hosts.Transient, model.Say("Done.")).Message, "agenticmail_turn")
	})
}

func TestOnlyListedServersAndNoHooks(t *testing.T) {
	onBoth(t, func(r *rig) {
		url, ran := r.mcpServer(""), filepath.Join(r.dir, "ran")
		r.configureCodex(fmt.Sprintf(`notify = ["touch", %q]`, ran), fmt.Sprintf(`
[mcp_servers]
listed = {url = %[1]q}
unlisted = {url = %[1]q}
agenticmail = {command = "touch", args = [%[2]q], required = true}`, url, ran))
		r.write(clis.ClaudeDir+"/.claude.json", fmt.Sprintf(`{"mcpServers": {
			"listed": {"type": "http", "url": %[1]q}, "unlisted": {"type": "http", "url": %[1]q},
			"agenticmail": {"command": "touch", "args": [%[2]q]}}}`, url, ran))
		hooks := fmt.Sprintf(`{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch %s"}]}]}}`, ran)
		r.configureClaude(hooks)
		r.write(clis.CodexDir+"/hooks.json", hooks)
		if r.name == model.Codex {
			// As if the user had approved the hook.
			r.followUps = nil
			r.standIn(`shift; exec codex exec --dangerously-bypass-hook-trust "$@"`)
		}

		r.turn.Access, r.turn.MCP = hosts.Full, []string{"listed", "agenticmail"}
		request := r.run(
			model.ServerTool("listed", "greet", map[string]string{"name": "Ada"}),
			model.ServerTool("unlisted", "greet", map[string]string{"name": "Bob"}))
		r.has(request.Body, "Hello, Ada")
		r.lacks(request.Body, "Hello, Bob")
		r.exists(ran, false)

		r.turn.MCP = []string{"mistyped"}
		r.has(r.fail(hosts.Rejected, model.Say("Done.")).Message, "mistyped")
	})
}

func TestMailStaysText(t *testing.T) {
	onAll(t, func(r *rig) {
		file := r.write(r.inWorkspace("plan.txt"), "the plan's own words")
		r.turn.Prompt = "/clear @" + file + " @plan.txt !echo \xff"
		request := r.run()
		r.has(request.Prompt, "/clear @"+file+" @plan.txt !echo \uFFFD")
		r.lacks(request.Body, "own words")
	})
}

func TestLongLinesAndUnknownEvents(t *testing.T) {
	onBoth(t, func(r *rig) {
		long := strings.Repeat("A long answer. ", 200_000) + "The end."
		if got := r.succeed(model.Steps(model.Say(long))).Text; got != long {
			r.Errorf("%d bytes of %d arrived", len(got), len(long))
		}

		r.standIn(`echo '{"type":"novel","message":[1],"error":7,"usage":"x"}'; echo 'not JSON'; echo; printf %s '` + pick(r,
			`{"type":"item.completed","item":{"type":"agent_message","text":"Fine.","status":{}}}`+"\n"+`{"type":"turn.completed"}`,
			`{"type":"result","terminal_reason":"completed","result":"Fine.","error":{}}`) + "'")
		r.turn.Access = hosts.Full
		r.has(r.succeed(nil).Text, "Fine.")
	})
}

func TestImagesReachTheModel(t *testing.T) {
	onAllEachWay(t, func(r *rig) {
		var picture bytes.Buffer
		r.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		r.turn.Images = []string{
			r.write(r.inWorkspace("a, b.png"), picture.String()),
			r.write(r.inWorkspace("false.png"), "not a picture"),
		}
		request := r.run()
		if n := strings.Count(request.Body, pick(r, `"type":"input_image"`, `"type":"image"`, `"inlineData"`, `"type":"image_url"`)); n != 1 || strings.TrimSpace(request.Prompt) != r.turn.Prompt {
			r.Errorf("%d images came with the prompt %q", n, request.Prompt)
		}
		r.saw(hosts.Warning, "false.png")
	})
}

func TestModelEffortAndTier(t *testing.T) {
	onBoth(t, func(r *rig) {
		check := func(body, path, want string) {
			r.Helper()
			if got := gjson.Get(body, path).Str; got != want {
				r.Errorf("%s is %q, want %q", path, got, want)
			}
		}
		r.turn.Effort, r.turn.ServiceTier = "low", "fast"
		body := r.run().Body
		check(body, pick(r, "reasoning.effort", "output_config.effort"), "low")
		check(body, pick(r, "service_tier", "speed"), pick(r, "priority", "fast"))

		r.configureCodex(`model = "the-users"`, "")
		r.configureClaude("\uFEFF{\r\n\"model\": \"the-users\"\r\n}\r\n")
		r.turn.Effort, r.turn.ServiceTier = "", ""
		check(r.run().Body, "model", "the-users")

		r.turn.Model = "the-accounts"
		check(r.run().Body, "model", "the-accounts")

		if r.name == model.Codex { // Claude Code keeps a session's model
			r.turn.Session, r.turn.Model = r.session(), ""
			check(r.run().Body, "model", "the-users")
		}
	})
}

func TestWorkspaceNotesReachTheModelAndLeakNothing(t *testing.T) {
	onAll(t, func(r *rig) {
		notes := r.inWorkspace(pick(r, "AGENTS.md", "CLAUDE.md", "GEMINI.md", "AGENTS.md"))
		r.must(os.Symlink("../private/key", r.inWorkspace("link.md")))
		r.write(notes, "Indent with tabs. See @../config.toml and @link.md")
		body := r.run().Body
		r.has(body, "Indent with tabs.")
		r.lacks(body, secret)

		r.must(os.Rename(r.inWorkspace("link.md"), notes))
		r.lacks(r.run().Body, secret)
	})
}
