package conformance

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"agenticmail/hosts"
	"agenticmail/internal/testkit/clis"
	"agenticmail/internal/testkit/model"
)

func TestServiceErrorsHaveKinds(t *testing.T) {
	refuse := func(status int, kind string) model.Reply {
		return model.Fail(status, fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":"Refused."}}`, kind))
	}
	onBoth(t, func(r *rig) {
		r.fail(hosts.Outage, refuse(http.StatusInternalServerError, "api_error"))
		r.fail(hosts.Outage, refuse(529, "overloaded_error"))
		r.fail(hosts.Outage, model.Fail(http.StatusServiceUnavailable, `{"error":{"code":"server_is_overloaded","message":"At capacity."}}`))
		r.fail(hosts.SessionLost, model.Fail(http.StatusBadRequest, pick(r,
			`{"error":{"type":"invalid_request_error","code":"invalid_encrypted_content","message":"It could not be verified."}}`,
			`{"type":"error","error":{"type":"invalid_request_error","message":"messages.1: `+"`tool_use` ids were found without `tool_result`"+` blocks immediately after"}}`)))
		r.fail(hosts.Limited, refuse(http.StatusTooManyRequests, "rate_limit_error"))
		r.fail(hosts.BadRequest, refuse(http.StatusBadRequest, "invalid_request_error"))
		r.fail(hosts.Rejected, refuse(http.StatusNotFound, "not_found_error"))
		r.fail(hosts.ContextFull, model.TooLong())
		r.has(r.fail(hosts.Unavailable, model.NoCredit()).Fix, "credit")
		r.has(r.fail(hosts.Unavailable, refuse(http.StatusUnauthorized, "authentication_error")).Fix, "login")
		r.model.Close()
		r.fail(hosts.Outage, model.Say("Unheard."))
	})
}

func TestARetryOfTheServiceSaysItsCause(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.setenv("CLAUDE_CODE_MAX_RETRIES", "1")
		config := filepath.Join(clis.CodexDir, "config.toml")
		old, err := os.ReadFile(filepath.Join(r.dir, config))
		r.must(err)
		r.write(config, strings.ReplaceAll(string(old), "stream_max_retries = 0", "stream_max_retries = 2"))
		r.fail(hosts.Outage, model.Fail(http.StatusBadGateway, "Bad gateway"))
		if i := slices.IndexFunc(r.events, func(e hosts.Event) bool { return e.Kind == hosts.Trouble }); i < 0 || r.events[i].Cause != hosts.Outage {
			r.Errorf("the retry has no cause: %+v", r.events)
		}
		r.saw(hosts.Trouble, pick(r, "Reconnecting", "retry 1"))
	})
}

func TestExitWithoutSuccessFails(t *testing.T) {
	onBoth(t, func(r *rig) {
		said := pick(r,
			`{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}`,
			`{"type":"assistant","message":{"content":[{"type":"text","text":"Done."}]}}`)
		for _, ending := range []string{"exit 0", "exit 1", "kill -9 $$"} {
			r.standIn("echo '" + said + "'; echo last words >&2; " + ending)
			r.has(r.fail(hosts.Transient, model.Say("Unheard.")).Message, "last words")
		}
	})
}

func TestUsageLimitSaysWhenItLifts(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.setenv("TZ", "Asia/Kolkata")
		r.unsetenv("ANTHROPIC_API_KEY")
		r.setenv("CLAUDE_CODE_OAUTH_TOKEN", "a-subscription")
		for _, wait := range []time.Duration{10 * time.Minute, 72 * time.Hour} {
			reset := time.Now().Add(wait).Truncate(time.Second)
			if late := r.fail(hosts.Limited, model.UsageLimit(reset)).ResetAt.Sub(reset); late < 0 || late > time.Minute {
				r.Errorf("a reset in %s was read %s late", wait, late)
			}
		}
	})
}

func TestStoppedTurnCanBeResumed(t *testing.T) {
	onEachWay(t, func(r *rig) {
		ctx, stop := context.WithCancel(r.Context())
		defer stop()
		outcome := r.try(ctx, func(request model.Request) model.Reply {
			stop()
			<-request.Context().Done()
			return model.Say("Too late.")
		})
		if outcome.Failure == nil || outcome.Failure.Kind != hosts.Interrupted {
			r.Fatalf("got %+v, want an interruption", outcome)
		}
		r.turn.Session, r.turn.Prompt = r.session(), "Go on."
		if got := r.run().Prompt; got != "Go on." {
			r.Errorf("the prompt was %q", got)
		}
	})
}

func TestMissingSessionIsLost(t *testing.T) {
	onAll(t, func(r *rig) {
		for _, r.turn.Session = range []string{uuid.NewString(), "--last", "a title"} {
			r.fail(hosts.SessionLost, model.Say("Unheard."))
		}
		if len(r.model.Requests()) > 0 || len(r.texts(hosts.SessionKnown)) > 0 {
			r.Error("a new session began in silence")
		}
	})
}

func TestCodexMayNotSwapTheSession(t *testing.T) {
	r := newRig(t, model.Codex)
	r.standIn(`[ "$1" = exec ] || exit; echo '{"type":"thread.started","thread_id":"` + uuid.NewString() + `"}'; exec sleep 600`)
	r.turn.Session = uuid.NewString()
	r.fail(hosts.SessionLost, model.Say("Unheard."))
	if ids := r.texts(hosts.SessionKnown); len(ids) > 0 {
		t.Errorf("the wrong session was reported: %q", ids)
	}
}

func TestASessionThatIsOpenElsewhereIsBusy(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.run()
		r.turn.Session = r.session()
		second := r.turn
		second.Scratch = r.TempDir()
		failures := make(chan *hosts.Failure, 1)
		r.succeed(func(model.Request) model.Reply {
			if len(r.model.Requests()) == 2 {
				r.host().(hosts.Steerer).RunLive(r.Context(), second, r.followUps, func(e hosts.Event) {
					if e.Outcome != nil {
						failures <- e.Outcome.Failure
					}
				})
			}
			return model.Say("Done.")
		})
		if failure := <-failures; failure == nil || failure.Kind != hosts.SessionBusy {
			r.Errorf("got %#v, want a busy session", failure)
		}
	})
}

func TestBadSettingsAreNamed(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.configureCodex("\nmodel = ", "")
		r.configureClaude("{\n\"model\": }")
		r.has(r.fail(hosts.Rejected, model.Say("Unheard.")).Message, pick(r, "config.toml", "settings.json"), "line 2")

		r.turn.Workspace = filepath.Join(r.dir, "gone")
		r.has(r.fail(hosts.Rejected, model.Say("Unheard.")).Message, r.turn.Workspace)

		r.turn.Access = "everything"
		r.has(r.fail(hosts.Rejected, model.Say("Unheard.")).Fix, "workspace-write")
	})
}

func TestMissingOrOldCLI(t *testing.T) {
	onAll(t, func(r *rig) {
		r.opts.Command = "not-installed"
		r.has(r.fail(hosts.Unavailable, model.Say("Unheard.")).Fix, "npm install")
		if ready := r.host().Probe(r.Context()); ready.Found || ready.SignedIn || ready.Missing != "not-installed" || !strings.Contains(ready.Fix, ready.Missing) {
			r.Errorf("a missing CLI is %+v", ready)
		}

		r.standIn("echo 0.9.0")
		if ready := r.host().Probe(r.Context()); !ready.Found || !ready.Outdated || ready.Version != "0.9.0" || ready.Fix == "" {
			r.Errorf("an old CLI is %+v", ready)
		}
	})
}

func TestSignedOut(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.unsetenv("ANTHROPIC_API_KEY")
		r.requireCodexLogin()
		command := pick(r, "codex login", "claude auth login")
		r.has(r.fail(hosts.Unavailable, model.Say("Unheard.")).Fix, command)
		ready := r.host().Probe(r.Context())
		r.has(ready.Fix, command)
		if !ready.Found || ready.SignedIn {
			r.Errorf("got %+v", ready)
		}
	})
}

// requireCodexLogin extends the provider's table, which ends the config.
func (r *rig) requireCodexLogin() { r.configureCodex("", "requires_openai_auth = true") }

func TestEveryWayToSignIn(t *testing.T) {
	t.Parallel()
	const key = "sk-the-users"
	for name, way := range map[string]struct {
		host, sent string
		arrange    func(*rig)
	}{
		"provider with no login": {model.Codex, "", func(*rig) {}},
		"provider with a key": {model.Codex, key, func(r *rig) {
			r.configureCodex("", `env_key = "GATEWAY_KEY"`)
			r.setenv("GATEWAY_KEY", key)
		}},
		"codex login": {model.Codex, key, func(r *rig) {
			r.requireCodexLogin()
			r.write(clis.CodexDir+"/auth.json", `{"OPENAI_API_KEY": "`+key+`"}`)
		}},
		"codex key": {model.Codex, key, func(r *rig) {
			r.requireCodexLogin()
			r.setenv("CODEX_API_KEY", key)
			r.Cleanup(func() { r.exists(filepath.Join(r.dir, clis.CodexDir, "auth.json"), false) })
		}},
		"claude key":   {model.Claude, key, func(r *rig) { r.setenv("ANTHROPIC_API_KEY", key) }},
		"apiKeyHelper": {model.Claude, key, func(r *rig) { r.configureClaude(`{"apiKeyHelper": "echo ` + key + `"}`) }},
		"env block": {model.Claude, key, func(r *rig) {
			r.configureClaude(`{"env": {"ANTHROPIC_AUTH_TOKEN": "` + key + `", "API_TIMEOUT_MS": 90000}}`)
		}},
		"subscription": {model.Claude, key, func(r *rig) {
			r.write(clis.ClaudeDir+"/.credentials.json", fmt.Sprintf(
				`{"claudeAiOauth": {"accessToken": %q, "expiresAt": %d, "scopes": ["user:inference"], "subscriptionType": "max"}}`,
				key, time.Now().AddDate(1, 0, 0).UnixMilli()))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, way.host)
			r.unsetenv("ANTHROPIC_API_KEY")
			way.arrange(r)
			header := r.run().Header
			r.has(header.Get("Authorization")+header.Get("X-Api-Key"), way.sent)
			if ready := r.host().Probe(t.Context()); ready != (hosts.Readiness{Found: true, SignedIn: true, Version: ready.Version}) || ready.Version == "" {
				t.Errorf("got %+v", ready)
			}
		})
	}
}
