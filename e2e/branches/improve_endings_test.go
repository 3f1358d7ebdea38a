package branches

import (
	"context"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/door/api"
	"agenticmail/internal/door/terminal"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

func TestAReplyAfterARestartInTheLastAttemptGetsOneMore(t *testing.T) {
	g := newGate(t)
	s := openScored(t, personas.Persona{Verify: g.command()}, fake.Options{})
	sent := s.improve(1, "sh score.sh")
	s.play("Use a map.", "speed", "12\n")
	s.Until("the attempt is verified", func() bool { return g.runs() > 0 })
	reply := s.replyTo(sent, "Try a cache")
	s.Restart()
	s.Until("the attempt is verified again", func() bool { return g.runs() > 1 })
	wantContains(t, "the status", s.Answer(s.replyTo(sent, "/status")).Text, "0 of 2 made")
	s.write(g.dir, "open", "x")
	turn := s.play("Add a cache.", "speed", "15\n")
	wantContains(t, "the prompt", turn.Prompt, "Try a cache", "attempt 2 of 2")
	wantContains(t, "the answer", s.Answer(reply).Text, "2 of 2 made, 2 kept")
	s.wantOnly(sent.Thread, turn.Workspace, "Add a cache\nUse a map", 2)
}

func TestDiscardSendsALedgerThatOffersNoCommand(t *testing.T) {
	s := openScored(t, personas.Persona{}, fake.Options{})
	sent := s.improve(3, "sh score.sh")
	s.play("Use a map.", "speed", "12\n")
	s.NextTurn()
	wantContains(t, "the answer", s.Answer(s.replyTo(sent, "/discard")).Text, "The work is discarded")
	ledger := s.Answer(sent).Text
	wantContains(t, "the ledger", ledger, "from 10 to 12", "+12", "being discarded")
	wantLacks(t, "the ledger", ledger, "/merge", "retry")
	wantEqual(t, "the branches", s.git("for-each-ref", "refs/heads/agenticmail"), "")
}

func TestDiscardEndsAttemptsThatAreHeldAndLeavesHeldMailThatHasNotBegun(t *testing.T) {
	s := openScored(t, personas.Persona{}, fake.Options{Dispatcher: "daily_tokens = 100"})
	sent, attempt := s.improve(3, "sh score.sh"), s.NextTurn()
	other := s.Send("assistant", "Other work")
	turn := s.NextTurn()
	fake.Do(s.Daemon, status.Pause, admin.None{})
	s.write(attempt.Workspace, "speed", "12\n")
	attempt.Say("Use a map.")
	s.Until("the next attempt waits", func() (queued bool) {
		s.Write(func(tx *store.Tx) error {
			r, _ := tx.LastAsked(sent.Thread)
			queued = r.State == store.RequestQueued
			return nil
		})
		return queued
	})
	turn.Spend(100)
	turn.Say("Done.")
	s.Answer(other)
	fake.Do(s.Daemon, status.Unpause, admin.None{})
	held := func() int { return len(fake.Do(s.Daemon, mails.ListHeld, admin.None{})) }
	s.Until("the next attempt is held", func() bool { return held() == 1 })
	s.replyTo(sent, "Add a note")
	wantEqual(t, "the held mails, with the reply", held(), 2)

	wantContains(t, "the answer", s.Answer(s.replyTo(sent, "/discard")).Text, "The work is discarded")
	if wantEqual(t, "the held mails", held(), 1); t.Failed() {
		return
	}
	wantContains(t, "the ledger", s.Answer(sent).Text, "from 10 to 12", "being discarded")
	wantEqual(t, "the branches", s.git("for-each-ref", "refs/heads/agenticmail"), "")
}

func TestAReplyThatOutlivesTheAttemptsCommitsNoneOfTheirEdits(t *testing.T) {
	s := openScored(t, personas.Persona{NoSteer: true}, fake.Options{Dispatcher: "backoff = '1ms'"})
	sent, crash := s.improve(3, "sh score.sh"), hosts.Failure{Kind: hosts.Transient, Message: "it crashed"}
	s.NextTurn().Fail(crash)
	turn := s.NextTurn()
	s.write(turn.Workspace, "speed", "5\n")
	// The reply has to be there when the next turn begins.
	fake.Do(s.Daemon, status.Pause, admin.None{})
	turn.Fail(crash)
	reply := s.replyTo(sent, "Add a note")
	fake.Do(s.Daemon, status.Unpause, admin.None{})
	s.NextTurn().Fail(crash)
	wantContains(t, "the ledger", s.Answer(sent).Text, "any that was under way is reset")
	s.play("Noted.", "note", "text\n")
	s.Answer(reply)
	wantEqual(t, "the changed files", s.git("diff", "--name-only", "main", s.change(sent.Thread).Branch), "note")
}

func TestWhatAPersonChangesBetweenAttemptsIsKeptAndScored(t *testing.T) {
	s := openScored(t, personas.Persona{}, fake.Options{})
	sent, turn := s.improve(2, "sh score.sh"), s.NextTurn()
	fake.Do(s.Daemon, status.Pause, admin.None{})
	turn.Say("No idea.")
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	// The error is that of hanging up.
	_ = terminal.Route.Each(ctx, api.NewClient(s.Home), terminal.Request{Account: "vesper", Thread: sent.Thread}, func(step terminal.Step) error {
		if step.Waiting != 0 {
			return nil
		}
		defer hangUp()
		if step.Program == nil {
			t.Fatalf("the session was not opened: %s", step.End)
		}
		s.write(step.Program.Dir, "speed", "30\n")
		return nil
	})
	fake.Do(s.Daemon, status.Unpause, admin.None{})
	s.play("Use a list.", "speed", "8\n")
	s.Answer(sent)
	wantEqual(t, "the ledger", s.ledger(sent.Thread), "baseline 10, unchanged, baseline 30, not better 8")
	s.wantOnly(sent.Thread, turn.Workspace, "Keep the changes made at a terminal", 1)
}

func TestAReplyWhileAnAttemptWaitsForAHelperGetsAnOrdinaryTurn(t *testing.T) {
	s := openScored(t, personas.Persona{}, fake.Options{})
	sent, turn := s.improve(1, "sh score.sh"), s.NextTurn()
	s.write(turn.Workspace, "speed", "5\n")
	_, err := turn.Tool("send_email", fake.Args{"to": "assistant", "subject": "Review", "text": "Is a cache sound?"})
	must(t, err)
	helper := s.NextTurn()
	turn.Say("I have asked.")
	reply := s.replyTo(sent, "Add a note")
	s.play("Noted.", "note", "text\n")
	s.Answer(reply)
	helper.Say("It is sound.")
	s.play("No idea.")
	s.Answer(sent)
	wantEqual(t, "the ledger", s.ledger(sent.Thread), "baseline 10, baseline 10, unchanged")
	s.wantOnly(sent.Thread, turn.Workspace, "Noted", 2)
}
