package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/approvals"
	"agenticmail/internal/admin/grants"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/fspath"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

// askAccess has a turn ask for access and end, and gives the decision.
func askAccess(t *testing.T, d *fake.Daemon, turn *fake.Turn, args fake.Args) (decision approvals.Approval) {
	t.Helper()
	args["reason"] = "To fetch the parser."
	call(t, turn, "request_access", args)
	turn.Say("I have asked.")
	d.Until("the decision is open", func() bool {
		all := fake.Do(d, approvals.List, admin.None{})
		if len(all) > 0 {
			decision = all[0]
		}
		return len(all) > 0
	})
	return decision
}

func wantToolRefused(t *testing.T, turn *fake.Turn, tool string, args fake.Args, part string) {
	t.Helper()
	if _, err := turn.Tool(tool, args); err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("%s with %v gave the error %v, want one with %q", tool, args, err, part)
	}
}

func stateOf(d *fake.Daemon, sent mails.Sent) store.RequestState {
	return fake.Look(d, func(tx *store.Tx) store.RequestState {
		r, _ := tx.Request(sent.Deliveries[0].Request)
		return r.State
	})
}

func TestAGrantHoldsInItsThreadUntilTheWorkEnds(t *testing.T) {
	d := start(t, fake.Options{})
	folder, link := fspath.Real(t.TempDir()), filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(folder, link))
	sent := d.Send("assistant", "Build it")
	decision := askAccess(t, d, d.NextTurn(), fake.Args{"domains": []string{"Example.test"}, "write": []string{link}})
	d.Restart()
	wantEqual(t, "the kind", decision.Kind, store.AccessDecision)
	wantEqual(t, "the request", stateOf(d, sent), store.RequestBlocked)
	wantContains(t, "the mail's reason", d.Inbox("assistant")[0].Reason, "blocked", "agenticmail approve "+decision.ID)
	question := newest(d, "operator")
	wantEqual(t, "the operator's mails", len(d.Inbox("operator")), 1)
	wantContains(t, "the question", question.FullText, "assistant", "Build it", "To fetch the parser.", "example.test", folder)

	d.Reply(question, "yes")
	turn := d.NextTurn()
	wantContains(t, "the prompt", turn.Prompt, "granted by the operator", "example.test")
	wantEqual(t, "the turn's access", fmt.Sprint(turn.Network, turn.Domains, slices.Contains(turn.Writable, folder)), "false [example.test] true")
	call(t, turn, "ask_sender", fake.Args{"question": "Which version?"})
	turn.Say("NO_REPLY")
	d.Idle()
	asked := newest(d, "operator")

	d.Send("assistant", "Something else")
	other := d.NextTurn()
	wantEqual(t, "another thread's access", fmt.Sprint(other.Domains, slices.Contains(other.Writable, folder)), "[] false")
	other.Say("Done.")
	wantEqual(t, "the thread's grants", len(fake.Do(d, grants.List, grants.Query{Thread: sent.Thread})), 1)

	// A folder that has become a link is not what was agreed to.
	must(t, os.Remove(folder))
	target := fspath.Real(t.TempDir())
	must(t, os.Symlink(target, folder))
	d.Reply(asked, "The latest.")
	turn = d.NextTurn()
	wantEqual(t, "the next turn's access", fmt.Sprint(turn.Domains, slices.Contains(turn.Writable, target)), "[example.test] false")
	turn.Say("Built.")
	d.Reply(d.Answer(sent), "And again")
	wantEqual(t, "the domains of later work", len(d.NextTurn().Domains), 0)
	wantEqual(t, "the grants", len(fake.Do(d, grants.List, grants.Query{})), 0)
}

func TestARefusalIsToldAndAnAgentCannotKeepAsking(t *testing.T) {
	d := start(t, fake.Options{})
	sent, turn := d.Send("assistant", "Build it"), d.NextTurn()
	for _, domain := range []string{"a.test", "b.test", "c.test"} {
		decision := askAccess(t, d, turn, fake.Args{"domains": domain})
		fake.Do(d, approvals.Deny, approvals.Denial{ID: decision.ID, Reason: "use the vendored one"})
		turn = d.NextTurn()
		wantContains(t, "the prompt", turn.Prompt, "denied by the operator: use the vendored one")
		wantEqual(t, "the domains", len(turn.Domains), 0)
		wantToolRefused(t, turn, "request_access", fake.Args{"reason": "Please", "domains": domain}, "was refused")
	}
	wantToolRefused(t, turn, "request_access", fake.Args{"reason": "Please", "network": true}, "the limit")
	turn.Say("I could not.")
	wantEqual(t, "the answer", d.Answer(sent).Text, "I could not.")
}

func TestSilenceOnAccessIsANo(t *testing.T) {
	d := start(t, fake.Options{Dispatcher: "patience = '10ms'\nsweep = '50ms'"})
	d.Send("assistant", "Build it")
	turn := d.NextTurn()
	call(t, turn, "request_access", fake.Args{"reason": "To fetch", "network": true})
	turn.Say("NO_REPLY")
	turn = d.NextTurn()
	wantContains(t, "the prompt", turn.Prompt, "nobody answered in time")
	wantEqual(t, "the network", turn.Network, false)
}

func TestWhatNoGrantCanOpenIsRefusedAtOnce(t *testing.T) {
	d := start(t, fake.Options{})
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(d.Home.Private(), link))
	d.Send("assistant", "Build it")
	turn := d.NextTurn()
	for want, args := range map[string]fake.Args{
		"open nothing": {},
		"stay hidden":  {"write": link},
		"cannot be /":  {"write": "/"},
		"a full path":  {"write": "build"},
		"not a folder": {"write": filepath.Join(t.TempDir(), "absent")},
		"no scheme":    {"domains": "https://example.test"},
		"loopback":     {"domains": "localhost"},
	} {
		args["reason"] = "Because"
		wantToolRefused(t, turn, "request_access", args, want)
	}
	d.Agent(personas.Persona{Name: "bob", Access: hosts.Full})
	d.Send("bob", "Build it")
	wantToolRefused(t, d.NextTurn(), "request_access", fake.Args{"reason": "Because", "network": true}, "no sandbox")
}

func TestRevokingRunsTheTurnAgainWithoutTheGrant(t *testing.T) {
	for _, byMail := range []bool{false, true} {
		t.Run(fmt.Sprint("by mail: ", byMail), func(t *testing.T) {
			d := start(t, fake.Options{})
			sent := d.Send("assistant", "Build it")
			decision := askAccess(t, d, d.NextTurn(), fake.Args{"network": true})
			fake.Do(d, approvals.Approve, admin.Ref{ID: decision.ID})
			granted := d.NextTurn()
			wantEqual(t, "the network", granted.Network, true)
			if byMail {
				first := fake.Look(d, func(tx *store.Tx) int64 { return tx.ThreadMails(sent.Thread)[0].ID })
				fake.Do(d, mails.Send, mails.Draft{ReplyToMail: first, Text: "/revoke"})
			} else {
				fake.Do(d, grants.Revoke, admin.Ref{ID: decision.ID})
			}
			<-granted.Stopped
			again := d.NextTurn()
			wantEqual(t, "the network afterwards", again.Network, false)
			wantContains(t, "the prompt", again.Prompt, "this access was revoked")
			fake.NotFound(d, grants.Revoke, admin.Ref{ID: decision.ID})
		})
	}
}

func TestCancellingWithdrawsARequestForAccess(t *testing.T) {
	d := start(t, fake.Options{})
	sent := d.Send("assistant", "Build it")
	decision := askAccess(t, d, d.NextTurn(), fake.Args{"network": true})
	fake.Do(d, turns.Cancel, turns.Ref{Turn: "1"})
	wantContains(t, "the answer", d.Answer(sent).Text, "cancelled")
	fake.Refused(d, approvals.Approve, admin.Ref{ID: decision.ID}, "withdrawn")
}

func TestATurnThatFailsAsksNobody(t *testing.T) {
	d := start(t, fake.Options{})
	sent, turn := d.Send("assistant", "Build it"), d.NextTurn()
	call(t, turn, "request_access", fake.Args{"reason": "To fetch", "network": true})
	wantToolRefused(t, turn, "ask_sender", fake.Args{"question": "And?"}, "asked for something already")
	d.Restart()
	d.NextTurn().Say("Built without.")
	wantEqual(t, "the answer", d.Answer(sent).Text, "Built without.")
	wantEqual(t, "the operator's mails", len(d.Inbox("operator")), 1)
}
