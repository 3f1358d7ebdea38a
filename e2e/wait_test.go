package e2e

import (
	"net/http"
	"slices"
	"testing"

	"agenticmail/internal/admin/mails"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

func TestWaitingForAnAnswerToSomeoneElseLeavesTheOperatorsMailUnread(t *testing.T) {
	r := start(t, rig.Options{StandIn: true})
	r.Run("account", "add", "ada", "--human")
	r.Follow(r.Send("assistant", "Hello."))
	r.Run("schedule", "add", "report", "--cron", "0 9 29 2 *", "--to", "assistant", "--deliver", "ada", "Report.")

	wantEqual(t, "the answer", r.Run("schedule", "run", "report", "--wait"), "ok\n")
	unrelated := r.Inbox("operator")[0]
	wantEqual(t, "the uid that both mails have", r.Inbox("ada")[0].UID, unrelated.UID)
	wantEqual(t, "whether the operator's mail is read", unrelated.Seen, false)
}

func TestWaitingGivesNoHintThatPointsIntoTheWrongInbox(t *testing.T) {
	r := start(t, rig.Options{StandIn: true, Script: func(req model.Request) model.Reply {
		if asks(req, "assistant") {
			return model.Steps(model.Shell("cd .agenticmail/*/outbox && echo 1 >report.txt"), model.Say("ok"))(req)
		}
		return model.Steps(model.Tool("ask_sender", toolArgs{"question": "Where?"}), model.Say("NO_REPLY"))(req)
	}})
	r.Agent("lyra", "codex")
	r.Run("account", "add", "ada", "--human")
	run := func(agent string) string {
		r.Run("schedule", "add", agent, "--cron", "0 9 29 2 *", "--to", agent, "--deliver", "ada", "Report.")
		return r.Try("schedule", "run", agent, "--wait").Stderr
	}

	wantContains(t, "the hint for a file", run("assistant"), "report.txt (`agenticmail read 1 --account ada --save DIR`)")
	wantContains(t, "the hint for a question", run("lyra"), "lyra waits for a reply from ada@localhost")
}

func TestWaitingForSeveralAgentsReportsEachFailureAndQuestion(t *testing.T) {
	r := start(t, rig.Options{StandIn: true, Script: func(req model.Request) model.Reply {
		if asks(req, "assistant") {
			return model.Fail(http.StatusNotFound, "no such model")
		}
		return model.Steps(model.Tool("ask_sender", toolArgs{"question": "Where?"}), model.Say("NO_REPLY"))(req)
	}})
	r.Agent("lyra", "codex")
	r.Agent("vesper", "codex")

	result := r.Try("send", "assistant,lyra,vesper", "Find it.", "--wait")
	wantEqual(t, "the exit code", result.Code, 75)
	inbox := r.Inbox("operator")
	failure := r.Read("operator", inbox[slices.IndexFunc(inbox, func(m mails.Item) bool { return m.Kind == "answer" })].UID)
	wantContains(t, "the errors", result.Stderr, "agenticmail: "+failure.Text, "lyra waits for your reply", "vesper waits for your reply")
}
