package conformance

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/testkit/model"
)

// steer hands the running turn a follow-up whose ID is its text.
func (r *rig) steer(text string, images ...string) {
	select {
	case r.followUps <- hosts.FollowUp{ID: text, Text: text, Images: images}:
	case <-time.After(time.Minute):
		r.Errorf("the turn did not take %q", text)
	}
}

// duringCommand calls fn beside the turn, when its first command starts.
func (r *rig) duringCommand(fn func()) {
	var beside sync.WaitGroup
	r.Cleanup(beside.Wait)
	once := sync.OnceFunc(func() { beside.Go(fn) })
	r.watch = func(e hosts.Event) {
		if e.Kind == hosts.Command {
			once()
		}
	}
}

// wantTruth resumes the session, and checks what the last turn said of a follow-up against the history.
func (r *rig) wantTruth(outcome hosts.Outcome, text string) {
	r.Helper()
	delivered, unknown := slices.Contains(r.texts(hosts.Delivered), text), slices.Contains(outcome.Steered().Unconfirmed, text)
	r.turn.Session, r.turn.Prompt, r.watch = r.session(), "Go on.", func(hosts.Event) {}
	saved := strings.Count(strings.Join(slices.Collect(r.host().(hosts.Historian).History(r.turn.Session)), "\n"), text)
	if n := strings.Count(r.run().Body, text); n > 1 || n != saved || !unknown && delivered != (n == 1) {
		r.Errorf("%q is in the history %d times, and was read from it %d times; delivered is %v", text, n, saved, delivered)
	}
}

func TestAFollowUpJoinsTheTurnAfterItsCommand(t *testing.T) {
	onBoth(t, func(r *rig) {
		var picture bytes.Buffer
		r.must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		plan := r.write(r.inWorkspace("plan.txt"), "the plan's own words")
		text := "/clear Use the other file, not @" + plan
		r.turn.Access = hosts.Full
		r.duringCommand(func() {
			r.steer(text, r.write(r.inWorkspace("a.png"), picture.String()))
			r.write(r.inWorkspace("go"), "")
		})
		outcome := r.succeed(func(request model.Request) model.Reply {
			if len(r.model.Requests()) == 1 {
				return model.Shell("until [ -e go ]; do sleep 0.1; done")
			} else if strings.Contains(request.Body, text) {
				return model.Say("Heard.")
			}
			return model.Shell("true")
		})
		if got := r.texts(hosts.Delivered); outcome.Text != "Heard." || !slices.Equal(got, []string{text}) || outcome.Steered().Unconfirmed != nil || outcome.Steered().Earlier != nil {
			r.Errorf("got %+v, with %q delivered", outcome, got)
		}
		requests := r.model.Requests()
		r.wantSteps(outcome, int64(len(requests)))
		r.has(requests[len(requests)-1].Body, pick(r, `"type":"input_image"`, `"type":"image"`))
		r.lacks(requests[len(requests)-1].Body, "own words")
		r.wantTruth(outcome, text)
	})
}

func TestAFollowUpThatRacesTheEndIsAnsweredOrNotInTheHistory(t *testing.T) {
	onBoth(t, func(r *rig) {
		const text = "One more thing."
		outcome := r.succeed(func(request model.Request) model.Reply {
			if strings.Contains(request.Body, text) {
				return model.Say("Heard.")
			}
			r.steer(text)
			return model.Say("The first answer.")
		})
		if delivered := len(r.texts(hosts.Delivered)) == 1; delivered != (outcome.Text == "Heard.") || outcome.Steered().Unconfirmed != nil {
			r.Errorf("got %+v; events: %+v", outcome, r.events)
		}
		if r.name == model.Claude { // it runs again, where Codex drops the response
			r.has(fmt.Sprint(outcome.Steered().Earlier), "The first answer.")
			r.wantSteps(outcome, 2)
		}
		r.wantTruth(outcome, text)
	})
}

func TestAFailedTurnTellsTheTruthOfItsFollowUp(t *testing.T) {
	onBoth(t, func(r *rig) {
		const text = "One more thing."
		r.turn.Access = hosts.Full
		late := sync.OnceFunc(func() { r.steer(text) })
		outcome := r.try(r.Context(), func(model.Request) model.Reply {
			if len(r.model.Requests()) == 1 {
				r.steer("This joins the step that fails.")
				return model.Shell("true")
			}
			late()
			return model.Fail(http.StatusServiceUnavailable, "Away.")
		})
		if outcome.Failure == nil || outcome.Failure.Kind != hosts.Outage {
			r.Errorf("got %+v", outcome)
		}
		r.wantTruth(outcome, text)
	})
}

func TestAnInterruptEndsTheCommandAndLeavesNothingBehind(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.needSandbox()
		// A CLI has a fixed time to tidy up, which a busy machine now and then does not give it.
		var left []string
		for range 3 {
			if left = r.interruptACommand(); len(left) == 0 {
				return
			}
		}
		r.Errorf("the workspace still has %q", left)
	})
}

// interruptACommand gives, and removes, the sandbox's placeholders that are left in the workspace.
func (r *rig) interruptACommand() (left []string) {
	r.turn.Session = ""
	const text = "Never mind."
	ctx, stop := context.WithTimeout(r.Context(), time.Minute)
	defer stop()
	r.duringCommand(func() {
		for _, err := os.Stat(r.inWorkspace("running")); err != nil && ctx.Err() == nil; _, err = os.Stat(r.inWorkspace("running")) {
			time.Sleep(10 * time.Millisecond)
		}
		r.steer(text)
		stop()
	})
	// Codex kills a command outright that it is still starting.
	outcome := r.try(ctx, model.Steps(model.Shell("sleep 1; touch running; sleep 600")))
	if outcome.Failure == nil || outcome.Failure.Kind != hosts.Interrupted {
		r.Fatalf("got %+v, want an interruption", outcome)
	}
	if outcome.Steered().Unconfirmed != nil {
		r.Errorf("a clean interrupt left %q unconfirmed", outcome.Steered().Unconfirmed)
	}
	r.wantTruth(outcome, text)
	r.must(os.Remove(r.inWorkspace("running")))
	for _, placeholder := range []string{".git", ".codex", ".agents", ".aws", ".bashrc", ".mcp.json"} {
		if _, err := os.Lstat(r.inWorkspace(placeholder)); err == nil {
			r.must(os.RemoveAll(r.inWorkspace(placeholder)))
			left = append(left, placeholder)
		}
	}
	return left
}

// The scripts below play what a real CLI cannot be made to do at a chosen moment.
const (
	codexHandshake = `[ "$1" = app-server ] || exit 1
read -r _; echo '{"id":"1","result":{}}'; read -r _
read -r _; echo '{"id":"2","result":{"thread":{"id":"main"},"activePermissionProfile":{"id":":danger-full-access"}}}'
read -r _; echo '{"id":"3","result":{"turn":{"id":"t"}}}'
`
	claudeStart = `read -r _; echo '{"type":"system","subtype":"init","session_id":"main","capabilities":["msg_lifecycle_v1"]}'
`
)

func (r *rig) steerAtOnce(text string) {
	r.turn.Access, r.followUps = hosts.Full, make(chan hosts.FollowUp, 1)
	r.steer(text)
}

func TestAFollowUpIsUnconfirmedIfTheCLIIsKilled(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.standIn(pick(r, codexHandshake, claudeStart) + "read -r _; kill -9 $$")
		r.steerAtOnce("Hello?")
		if outcome := r.try(r.Context(), nil); outcome.Failure == nil || !slices.Equal(outcome.Steered().Unconfirmed, []string{"Hello?"}) {
			r.Errorf("got %+v", outcome)
		}
	})
}

func TestCodexsRequestsAndSubagentsDoNotEndTheTurn(t *testing.T) {
	r := newRig(t, model.Codex)
	r.standIn(codexHandshake + `read -r _
echo '{"id":"4","method":"item/tool/requestUserInput","params":{}}'
read -r refusal; case $refusal in *'"id":"4","error"'*) ;; *) exit 1 ;; esac
echo '{"id":"4","error":{"message":"cannot steer a compact turn"}}'
echo '{"method":"turn/completed","params":{"threadId":"child","turn":{"status":"completed"}}}'
echo '{"method":"item/completed","params":{"threadId":"main","item":{"type":"agentMessage","phase":"final_answer","delivery":"async","text":"Which?"}}}'
echo '{"method":"item/completed","params":{"threadId":"main","item":{"type":"agentMessage","text":"Done."}}}'
echo '{"method":"turn/completed","params":{"threadId":"main","turn":{"status":"completed"}}}'`)
	r.steerAtOnce("Refused.")
	if outcome := r.succeed(nil); outcome.Text != "Done." || outcome.Steered().Unconfirmed != nil || r.texts(hosts.Delivered) != nil {
		t.Errorf("got %+v", r.events)
	}
}

func TestCodexRunsThroughExecWhereItsHandshakeFails(t *testing.T) {
	r := newRig(t, model.Codex)
	r.must(r.host().(hosts.Steerer).CheckLive(t.Context()))
	for _, appServer := range []string{
		`echo "error: unrecognized subcommand" >&2; exit 2`,
		strings.Replace(codexHandshake, ":danger-full-access", "another profile", 1) + "exit",
	} {
		r.standIn(`[ "$1" = exec ] && exec codex "$@"` + "\n" + appServer)
		r.steerAtOnce("Not taken.")
		if r.run(); len(r.followUps) != 1 || r.session() == "main" {
			t.Errorf("the turn was not one-way: %+v", r.events)
		}
	}
	r.standIn("exit 2")
	r.has(fmt.Sprint(r.host().(hosts.Steerer).CheckLive(t.Context())), "codex exec")
}

func TestASubscriptionsLimitsAreReported(t *testing.T) {
	onEachWay(t, func(r *rig) {
		r.unsetenv("ANTHROPIC_API_KEY")
		r.setenv("CLAUDE_CODE_OAUTH_TOKEN", "a-subscription")
		reset := time.Now().Add(time.Hour).Truncate(time.Second)
		reply, at := model.Say("Done."), fmt.Sprint(reset.Unix())
		for name, value := range map[string]string{
			"x-codex-primary-used-percent": "25", "x-codex-primary-window-minutes": "300", "x-codex-primary-reset-at": at,
			"anthropic-ratelimit-unified-status": "allowed", "anthropic-ratelimit-unified-5h-utilization": "0.25", "anthropic-ratelimit-unified-5h-reset": at,
		} {
			reply = reply.WithHeader(name, value)
		}
		r.succeed(model.Steps(reply))
		want := []hosts.Limit{{Window: "5 hours", UsedPercent: 25, ResetAt: time.Unix(reset.Unix(), 0)}}
		if !slices.ContainsFunc(r.events, func(e hosts.Event) bool { return e.Subscription != nil && slices.Equal(e.Subscription.Limits, want) }) {
			r.Errorf("no event has %+v: %+v", want, r.events)
		}
	})
}
