package e2e

import (
	"fmt"
	"strings"

	"agenticmail/internal/admin/approvals"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

// firstRelease had no branches, questions, grants, people, notebooks or triggers, so its recordings have none.
const firstRelease = "0.1.0"

// laterScript plays the agents of leaveLaterWork, before the upgrade and after.
func laterScript(r model.Request) (model.Reply, bool) {
	waitFor := func(tool string, args toolArgs) model.Reply {
		return model.Steps(model.Tool(tool, args), model.Say("NO_REPLY"))(r)
	}
	switch {
	case asks(r, "coder") && strings.Contains(r.Prompt, "Add more"):
		return runThenSay(r, "echo after >>cherries", "Added more."), true
	case asks(r, "coder"):
		return runThenSay(r, "echo before >cherries", "Added."), true
	case asks(r, "painter") && strings.Contains(r.Prompt, "In blue."):
		return model.Say("Painted."), true
	case asks(r, "painter"):
		return waitFor("ask_sender", toolArgs{"question": "Which colour?"}), true
	case asks(r, "fetcher") && strings.Contains(r.Prompt, "granted by the operator"):
		return model.Say("Fetched."), true
	case asks(r, "fetcher"):
		return waitFor("request_access", toolArgs{"reason": "To fetch it", "network": true}), true
	}
	return model.Reply{}, false
}

// leaveLaterWork is leaveWorkUnfinished for all that came after the first release.
func leaveLaterWork(r teamRig) {
	r.Run("account", "add", "ada", "--human", "--email", "ada@far.test")
	r.Run("account", "add", "coder", "--host", "codex", "--repo", r.repo, "--verify", "test -e cherries")
	r.Run("notebook", "set", "coder", "fruit", "Cherries go in one file.")
	r.Run("trigger", "add", "alerts", "--to", "coder", "--webhook", "Find the cause.")
	r.Submit("operator", []string{"coder"}, "Add cherries", "Message-ID: <cherries@client>")
	r.Answer(store.Operator, "cherries@client")

	r.Agent("painter", "codex")
	r.Agent("fetcher", "codex")
	r.Submit("ada", []string{"painter"}, "Paint it.", "Message-ID: <painting@client>")
	r.Submit("operator", []string{"fetcher"}, "Fetch it.", "Message-ID: <fetching@client>")
	r.Until("both wait for a person", func() bool { return states(r.Turns("painter"))+states(r.Turns("fetcher")) == "donedone" })
}

// wantLaterWorkToGoOn checks that a daemon takes up all that leaveLaterWork left.
func wantLaterWorkToGoOn(r teamRig) {
	t := r.t
	wantContains(t, "the person", r.Run("account", "show", "ada"), "ada@far.test")
	wantContains(t, "the notebook", r.Run("notebook", "show", "coder"), "Cherries go in one file.")
	wantContains(t, "the triggers", r.Run("trigger", "list"), "alerts")

	answer := r.Answer(store.Operator, "cherries@client")
	wantContains(t, "the follow-up's answer", r.Run("send", "coder", "Add more", "--reply", fmt.Sprint(answer.UID), "--wait"), "Added more.", "Verification passed")
	wantResumed(t, r.Turns("coder"))
	r.Run("merge", fmt.Sprint(answer.Thread))
	wantEqual(t, "the merged file", r.sh("git show main:cherries"), "before\nafter")

	question := r.Inbox("ada")[0]
	r.Submit("ada", []string{"painter"}, "In blue.", "Message-ID: <blue@client>", "In-Reply-To: <"+question.MessageID+">")
	wantEqual(t, "the answer after the question", r.Answer("ada", "painting@client").Text, "Painted.")

	r.Run("approve", rig.JSON[[]approvals.Approval](r.Rig, "approvals")[0].ID)
	wantEqual(t, "the answer after the grant", r.Answer(store.Operator, "fetching@client").Text, "Fetched.")
}
