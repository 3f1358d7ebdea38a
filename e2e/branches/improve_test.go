package branches

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/changes"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/purges"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

// openScored opens a shop whose score.sh prints the file speed, which is 10 on the base.
func openScored(t *testing.T, p personas.Persona, opts fake.Options) *shop {
	s := open(t, p, opts)
	s.commit("speed", "10\n", "score.sh", "cat speed\n")
	return s
}

func (s *shop) improve(rounds int, score string) mails.Sent {
	return fake.Do(s.Daemon, changes.Improve, changes.NewImprovement{Account: "vesper", Goal: "Make it fast", Score: score, Rounds: rounds})
}

// ledger gives each line's result and score.
func (s *shop) ledger(thread int64) string {
	var lines []string
	for _, a := range s.change(thread).Improvement.Ledger {
		lines = append(lines, strings.TrimSpace(string(a.Result)+" "+branch.ScoreOf(a)))
	}
	return strings.Join(lines, ", ")
}

// wantOnly checks that the work has ended with some commits on the one branch, a clean worktree, and a number of mails.
func (s *shop) wantOnly(thread int64, worktree, commits string, mail int) {
	s.t.Helper()
	s.Until("the branch is at rest", func() bool {
		return fake.Look(s.Daemon, func(tx *store.Tx) bool { return tx.ThreadBranches(thread, "")[0].Request == 0 })
	})
	s.Idle()
	c := s.change(thread)
	wantEqual(s.t, "the commits", s.git("log", "--format=%s", "main.."+c.Branch), commits)
	wantEqual(s.t, "the worktree", s.git("-C", worktree, "status", "--porcelain", "--branch", "--ignored", "--", ":!.agenticmail"), "## "+c.Branch)
	wantEqual(s.t, "the branches", s.git("for-each-ref", "--format=%(objectname)", "refs/heads/agenticmail"), c.Commit)
	wantEqual(s.t, "the mails", len(s.Inbox(store.Operator)), mail)
}

func TestOnlyAttemptsThatVerifyAndScoreBetterAreKept(t *testing.T) {
	s := openScored(t, personas.Persona{Verify: noBugs + " && echo 99 >speed"}, fake.Options{})
	sent := s.improve(8, "sh score.sh; cat *.local 2>/dev/null; touch litter; ! test -e crash")
	first := s.play("Use a map. It is faster.", "speed", "1%\r\x1b[32m12\x1b[0m\r\n")
	wantContains(t, "the first prompt", first.Prompt, "Make it fast", "attempt 1 of 8", "best score so far is 10", "higher is better")
	s.play("Use a list.", "speed", "11\n", "list.txt", "new\n")
	third := s.play("Skip the checks.", "speed", "50\n", "bug", "here\n")
	wantContains(t, "the third prompt", third.Prompt, "Make it fast", "best score so far is 12", "not better  11  Use a list")
	wantLacks(t, "the third prompt", third.Prompt, "interrupted", "is mailed to")
	fourth := s.play("Leave a file that git ignores.", "speed", "12\n", "cheat.local", "1000\n")
	wantContains(t, "the fourth prompt", fourth.Prompt, "The last attempt failed with this output", "bug")
	s.play("Nothing came to mind.")
	s.play("Divide by zero.", "speed", "3 NaN\n")
	s.play("Crash <b>late</b>.", "speed", "70\n", "crash", "now\n")
	s.play("Use a tree.", "speed", "1.5e1 ops\n")

	answer := s.Answer(sent)
	wantEqual(t, "the ledger", s.ledger(sent.Thread), "baseline 10, kept 12, not better 11, unverified, not better 12, unchanged, no score, no score, kept 15")
	s.wantOnly(sent.Thread, first.Workspace, "Use a tree\nUse a map", 1)
	mail := s.parsed(answer)
	for _, part := range []string{mail.FullText, mail.HTML} {
		wantContains(t, "the answer", part, "The score went from 10 to 15", "8 of 8 made, 2 kept", "Use a list", "printed NaN", "exit status 1", "Verification passed", "1.5e1 ops", "/merge")
		wantLacks(t, "the answer", part, "Warning")
	}
	wantContains(t, "the HTML", mail.HTML, "Crash &lt;b&gt;late")
	wantContains(t, "the patch", string(mail.Attachments[0].Data), "-10\n+1.5e1 ops")
	wantEqual(t, "the verification", *s.change(sent.Thread).Verified, true)

	undone := s.command(answer, "/undo", "undone")
	reply := s.Reply(undone, "Add a note")
	wantContains(t, "a later prompt", s.play("Noted.", "note", "text\n").Prompt, "This is an ordinary turn", "is mailed to")
	s.command(s.Answer(reply), "/merge", "Merged")
	wantContains(t, "the checkout", read(s.repo, "speed")+read(s.repo, "note"), "12", "text")

	fake.Do(s.Daemon, purges.Purge, purges.Choice{Thread: sent.Thread})
	s.Until("the ledger is purged", func() bool {
		return fake.Look(s.Daemon, func(tx *store.Tx) bool { return tx.ImprovementSummary(store.ThreadLane("vesper", sent.Thread)) == "" })
	})
}

func TestALowerScoreIsBetterOnRequestAndItsOwnFilesAreWatched(t *testing.T) {
	s := openScored(t, personas.Persona{}, fake.Options{})
	s.commit("speed", "1.2s\n")
	sent := fake.Do(s.Daemon, changes.Improve, changes.NewImprovement{Account: "vesper", Goal: "Be quick", Score: "sh score.sh", Lower: true, Rounds: 3})
	s.play("Cache it.", "speed", "900ms\n")
	// With full access, an agent can commit for itself.
	turn := s.NextTurn()
	s.write(turn.Workspace, "speed", "5s\n")
	s.git("-C", turn.Workspace, "commit", "-qam", "My own")
	turn.Say("Sleep.")
	s.play("Change the rules.", "score.sh", "echo -1\n")
	wantContains(t, "the answer", s.Answer(sent).Text, "Warning: the kept attempts changed the score's own files", "`score.sh`", "lower is better")
	wantEqual(t, "the ledger", s.ledger(sent.Thread), "baseline 1.2s, kept 0.9s, not better 5s, kept -1")
	s.wantOnly(sent.Thread, turn.Workspace, "Change the rules\nCache it", 1)
}

func TestAScoreThatFailsOnTheBaseRunsNoModel(t *testing.T) {
	s := openScored(t, personas.Persona{Timeout: personas.Duration(3 * time.Second)}, fake.Options{})
	for score, want := range map[string]string{
		"echo all is well":                     "the score command printed no number",
		"echo 5; yes no digits | head -n 9000": "the score command printed no number",
		"echo 5; exit 3":                       "the score command ended with exit status 3",
		"echo 5; sleep 600":                    "the score command timed out after 3s",
	} {
		last := s.ending(s.improve(3, score))
		wantContains(t, "the answer for "+score, last.Text, "No attempts were made", want)
		wantEqual(t, "the outcome", last.Outcome, store.GaveUp)
	}
	s.Idle()
	wantEqual(t, "the mails", len(s.Inbox(store.Operator)), 4)
}

func TestAnImprovementThatCannotWorkIsRefused(t *testing.T) {
	s := openScored(t, personas.Persona{}, fake.Options{})
	s.add("reader", personas.Persona{Access: hosts.ReadOnly})
	fake.Do(s.Daemon, status.Pause, admin.None{})
	s.improve(1, "sh score.sh")
	for want, in := range map[string]changes.NewImprovement{
		"not an agent with a repository": {Account: "assistant", Goal: "Go", Score: "true"},
		"may only read":                  {Account: "reader", Goal: "Go", Score: "true"},
		"the goal is empty":              {Account: "vesper", Goal: " ", Score: "true"},
		"there is no score":              {Account: "vesper", Goal: "Go"},
		"from 1 to 200":                  {Account: "vesper", Goal: "Go", Score: "true", Rounds: 201},
		"a command by mail":              {Account: "vesper", Goal: "/new\nGo", Score: "true"},
		"attempting this already":        {Account: "vesper", Goal: "Make it fast", Score: "sh score.sh"},
	} {
		_, err := changes.Improve(context.Background(), s.Admin, in)
		wantContains(t, "the refusal", fmt.Sprint(err), want)
	}
	wantEqual(t, "the agent's mail", len(s.Inbox("vesper")), 1)
}

func TestAttemptsGoOnAfterARestartInEachStep(t *testing.T) {
	verify, score := newGate(t), newGate(t)
	s := openScored(t, personas.Persona{Verify: verify.command()}, fake.Options{})
	sent := s.improve(2, "sh score.sh; echo 99 >speed; "+score.command())
	restartIn := func(g gate) {
		runs := g.runs()
		s.Until("the command runs", func() bool { return g.runs() > 0 })
		s.Restart()
		s.Until("the command runs again", func() bool { return g.runs() > max(runs, 1) })
		wantEqual(t, "the commits without a score", s.git("rev-list", "--branches=agenticmail/*", "^main"), "")
		s.write(g.dir, "open", "x")
	}
	restartIn(score)
	turn := s.NextTurn()
	s.write(score.dir, "open", "", "runs", "")
	s.write(turn.Workspace, "speed", "20\n")
	s.Restart()
	s.play("Double it.")
	restartIn(verify)
	restartIn(score)
	s.play("Halve it.", "speed", "5\n")
	s.Answer(sent)
	wantEqual(t, "the ledger", s.ledger(sent.Thread), "baseline 10, kept 20, not better 5")
	s.wantOnly(sent.Thread, turn.Workspace, "Double it", 1)
}

// forwarding is the config of an installation that forwards to operator_email, through a server that hangs up.
const forwarding = "operator_email = 'me@far.test'\nforward_to_operator = true\n[[mailbox]]\naddress = 'me@near.test'\n" +
	"imap = 'imap+insecure://%s'\nsmtp = 'smtp+insecure://%[1]s'\npassword_command = 'echo secret'"

func (s *shop) forwarded(m mails.Mail) int {
	return fake.Look(s.Daemon, func(tx *store.Tx) int { return len(tx.OutgoingOf(tx.MailsByMessageID(m.MessageID)[0].ID)) })
}

func (s *shop) replyTo(sent mails.Sent, text string) mails.Sent {
	id := fake.Look(s.Daemon, func(tx *store.Tx) int64 { return tx.MailsByMessageID(sent.MessageID)[0].ID })
	return fake.Do(s.Daemon, mails.Send, mails.Draft{ReplyToMail: id, Text: text})
}

func TestStopEndsTheAttemptsWithTheLedgerAndTheBestCommit(t *testing.T) {
	g := newGate(t)
	s := openScored(t, personas.Persona{}, fake.Options{Config: fmt.Sprintf(forwarding, hangsUp(t))})
	sent := s.improve(5, "sh score.sh; ! test -e slow || { "+g.command()+"; }")
	s.play("Use a map.", "speed", "12\n")
	turn := s.play("Use a tree.", "speed", "15\n", "slow", "yes\n")
	s.Until("the second attempt is scored", func() bool { return g.runs() > 0 })
	wantContains(t, "the status", s.Answer(s.replyTo(sent, "/status")).Text, "from 10 to 12", "1 of 5 made", "has been working")
	wantContains(t, "the diff", s.Answer(s.replyTo(sent, "/diff")).Text, "+12")
	wantContains(t, "an early merge", s.Answer(s.replyTo(sent, "/merge")).Text, "still making attempts")

	answer := s.Answer(s.replyTo(sent, "/stop"))
	wantContains(t, "the answer", answer.Text, "stopped by operator", "from 10 to 12", "Use a map", "+12")
	wantContains(t, "the patch", string(s.parsed(answer).Attachments[0].Data), "-10\n+12")
	wantEqual(t, "what a waiting terminal gets", s.ending(sent).Text, answer.Text)
	wantEqual(t, "the copies to operator_email", s.forwarded(answer), 1)
	s.wantOnly(sent.Thread, turn.Workspace, "Use a map", 4)
	s.command(answer, "/merge", "Merged")
}

func TestABudgetOrAFailureEndsTheAttemptsUntilARetry(t *testing.T) {
	s := openScored(t, personas.Persona{DailyTokens: 100}, fake.Options{Config: fmt.Sprintf(forwarding, hangsUp(t))})
	sent, turn := s.improve(3, "sh score.sh"), s.NextTurn()
	turn.Spend(100)
	s.write(turn.Workspace, "speed", "12\n")
	turn.Say("Use a map.")
	answer := s.Answer(sent)
	wantContains(t, "the answer", answer.Text, "daily_tokens", "1 of 3 made, 1 kept", "Reply retry", "+12")
	wantEqual(t, "the copies to operator_email", s.forwarded(answer), 1)
	s.wantOnly(sent.Thread, turn.Workspace, "Use a map", 1)

	// The user's own commit is scored before the next attempt.
	s.write(turn.Workspace, "speed", "30\n")
	s.git("-C", turn.Workspace, "commit", "-qam", "By hand")
	s.command(answer, "retry")
	turn = s.NextTurn()
	s.write(turn.Workspace, "speed", "40\n")
	turn.Fail(hosts.Failure{Kind: hosts.Rejected, Message: "no such model"})
	wantContains(t, "the second ledger", s.note("no such model"), "from 10 to 30", "1 of 3 made")
	s.wantOnly(sent.Thread, turn.Workspace, "By hand\nUse a map", 3)

	s.command(answer, "retry")
	s.play("Use a tree.", "speed", "20\n")
	s.NextTurn()
	fake.Do(s.Daemon, accounts.Remove, admin.Named{Name: "vesper"})
	wantContains(t, "the last ledger", s.note("was removed"), "2 of 3 made", "not better  20")
}

func TestAReplyGuidesTheRemainingAttemptsAndAQuestionCostsNone(t *testing.T) {
	s := openScored(t, personas.Persona{NoSteer: true}, fake.Options{Config: fmt.Sprintf(forwarding, hangsUp(t))})
	sent, turn := s.improve(3, "sh score.sh"), s.NextTurn()
	reply := s.replyTo(sent, "Try a cache")
	turn.Say("No idea.")

	turn = s.NextTurn()
	wantContains(t, "the second prompt", turn.Prompt, "Make it fast", "Try a cache", "attempt 2 of 3")
	s.write(turn.Workspace, "speed", "12\n")
	_, err := turn.Tool("ask_sender", fake.Args{"question": "How large?"})
	must(t, err)
	turn.Say("I have asked.")
	s.note("How large?")
	fake.Do(s.Daemon, mails.Send, mails.Draft{Reply: s.Inbox(store.Operator)[0].UID, Text: "Huge"})
	wantContains(t, "the prompt with the reply", s.play("Add a huge cache.").Prompt, "Huge", "attempt 2 of 3")
	wantContains(t, "the last prompt", s.play("No more ideas.").Prompt, "Make it fast", "Try a cache", "attempt 3 of 3")

	answer := s.Answer(reply)
	wantEqual(t, "the ledger", s.ledger(sent.Thread), "baseline 10, unchanged, kept 12, unchanged")
	wantEqual(t, "the copies to operator_email", s.forwarded(answer), 1)
	s.wantOnly(sent.Thread, turn.Workspace, "Add a huge cache", 2)
}

func TestAReplyJoinsTheRunningAttemptAndAHelperCommitsNothing(t *testing.T) {
	s := openScored(t, personas.Persona{}, fake.Options{})
	s.add("lyra", personas.Persona{})
	sent, turn := s.improve(2, "sh score.sh"), s.NextTurn()
	reply := s.replyTo(sent, "Try a cache")
	followUp, _ := turn.NextFollowUp()
	turn.Deliver(followUp)
	s.write(turn.Workspace, "speed", "5\n")
	_, err := turn.Tool("send_email", fake.Args{"to": "lyra", "subject": "Review", "text": "Is a cache sound?"})
	must(t, err)
	turn.Say("I have asked lyra.")
	for next := s.NextTurn(); ; next = s.NextTurn() {
		if next.Account == "lyra" {
			s.write(next.Workspace, "speed", "99\n")
		}
		if next.Say("It is sound."); strings.Contains(next.Prompt, "attempt 2 of 2") {
			break
		}
	}
	s.Answer(reply)
	wantEqual(t, "the ledger", s.ledger(sent.Thread), "baseline 10, not better 5, unchanged")
	wantEqual(t, "the commits and the mails", fmt.Sprint(s.git("log", "main.."+s.change(sent.Thread).Branch), len(s.Inbox(store.Operator))), "1")
}

func TestAnAttemptThatTimesOutIsResetAndWhatWasIgnoredBeforeStays(t *testing.T) {
	s := openScored(t, personas.Persona{Timeout: personas.Duration(3 * time.Second), Setup: "mkdir -p deps/lib.local && echo 1 >deps/lib.local/a"}, fake.Options{})
	sent, turn := s.improve(2, "sh score.sh"), s.NextTurn()
	s.write(turn.Workspace, "speed", "50\n", "deps/lib.local/b", "2\n")
	turn = s.NextTurn()
	wantEqual(t, "the files", read(turn.Workspace, "speed")+read(turn.Workspace, "deps/lib.local/a")+read(turn.Workspace, "deps/lib.local/b"), "10\n1\n2\n")
	turn.Say("Nothing.")
	wantContains(t, "the answer", s.Answer(sent).Text, "The score is still 10", "unfinished", "timeout of 3s", "No files differ")
}

// hangsUp gives the address of a server that closes each connection.
func hangsUp(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			conn.Close()
		}
	}()
	return l.Addr().String()
}
