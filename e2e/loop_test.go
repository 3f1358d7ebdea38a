package e2e

import (
	"fmt"
	"strings"
	"testing"

	"agenticmail/internal/admin"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
)

// start runs a daemon for one parallel test.
func start(t *testing.T, opts rig.Options) *rig.Rig {
	t.Helper()
	t.Parallel()
	need.CLIs(t)
	return rig.Start(t, opts)
}

// onEachHost runs a test once for each real CLI.
func onEachHost(t *testing.T, test func(t *testing.T, host string)) {
	t.Parallel()
	for _, host := range rig.Hosts {
		t.Run(host, func(t *testing.T) { test(t, host) })
	}
}

// asks reports whether a request to the model is from an agent's turn.
func asks(r model.Request, agent string) bool {
	return strings.Contains(r.Instructions, "You are "+agent+" (")
}

func wantContains(t *testing.T, what, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%s lacks %q:\n%.3000s", what, part, got)
		}
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// states gives turns' states, such as "failed done".
func states(turns []admin.Turn) string {
	var all []string
	for _, turn := range turns {
		all = append(all, string(turn.State))
	}
	return strings.Join(all, " ")
}

func TestMailIsAnsweredAndTheSessionResumesAfterAKill(t *testing.T) {
	onEachHost(t, func(t *testing.T, host string) {
		r := start(t, rig.Options{Script: func(r model.Request) model.Reply {
			if strings.Contains(r.Prompt, "And then?") {
				return model.Say("Then the moon rose.")
			}
			return model.Say("The sun set.")
		}})
		r.Run("account", "add", "vesper", "--host", host)
		r.Submit("operator", []string{"vesper"}, "What happened?", "Subject: Evening", "Message-ID: <one@client>")
		first := r.Answer("operator", "one@client")
		wantEqual(t, "the answer", fmt.Sprint(first.From, "|", first.Subject, "|", first.Text), "vesper@localhost|Re: Evening|The sun set.")
		wantEqual(t, "the answer's thread", first.Thread, r.Inbox("vesper")[0].Thread)
		r.Settle()

		r.Kill()
		r.Serve()
		wantEqual(t, "the second answer", r.Run("send", "vesper", "And then?", "--reply", fmt.Sprint(first.UID), "--wait"), "Then the moon rose.\n")

		requests := r.Model.Requests()
		wantEqual(t, "requests to the model", len(requests), 2)
		wantContains(t, "the second request", requests[1].Body, "The sun set.")
		if strings.Contains(requests[1].Prompt, "The sun set.") {
			t.Errorf("the prompt repeats what the session has seen:\n%s", requests[1].Prompt)
		}
		turns := rig.JSON[[]admin.Turn](r, "turns", "vesper")
		wantEqual(t, "turns", states(turns), "done done")
		if !turns[0].Resumed || turns[1].Resumed || turns[0].SessionID != turns[1].SessionID {
			t.Errorf("the second turn did not resume the first's session: %+v", turns)
		}
		wantEqual(t, "the second turn's own tokens", fmt.Sprint(turns[0].InputTokens, turns[0].OutputTokens), fmt.Sprint(model.InputTokens, model.OutputTokens))
	})
}

func TestAFailedTurnIsRetriedAndThenReported(t *testing.T) {
	r := start(t, rig.Options{StandIn: true, Dispatcher: `backoff = "10ms"`, Script: model.Steps(model.Builtin("exit", "1"))})
	wantContains(t, "the answer", r.Ask("assistant", "Hello").Text, "after 3 attempts", "agenticmail retry 3")
	wantEqual(t, "turns", states(r.Turns("")), "failed failed failed")
}
