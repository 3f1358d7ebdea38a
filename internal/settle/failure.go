package settle

import (
	"fmt"
	"slices"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// suspected begins the reason for a new session that is only a trial.
const suspected = "the last session may have caused this failure: "

// Failure settles a turn that did not succeed. Each of its mails has its own
// tries, so the turn's request is given up only when the newest has none left.
func Failure(tx *store.Tx, o *post.Office, id int64, f hosts.Failure) error {
	turn, ok := tx.RunningTurn(id)
	if !ok {
		return nil
	}
	wait := hostWait(tx, turn, f)
	s := situation{Failure: f, progressed: turn.OutputTokens > 0, started: turn.StartedAt, now: tx.Now(), backoff: o.Backoff(), waited: tx.Now().Sub(wait.Since)}
	if turn.Resumed {
		s.resumed = turn.SessionID
	}
	if r, ok := tx.Request(turn.Request); ok && f.Kind == hosts.SessionBusy {
		s.waited = tx.Now().Sub(r.OpenedAt)
	}
	mail := work.InHand(tx, id)
	// A turn that has answered has no mail in hand, but its session and its host are still judged.
	newest, remedies := decide(s), make([]remedy, len(mail))
	for i, d := range mail {
		s.tries = d.Tries
		remedies[i] = decide(s)
		newest = remedies[i]
	}
	settleSession(tx, turn, f, mail, append(remedies, newest))
	if newest.outcome != store.StillOpen {
		f = newest.explain(f)
		work.Fail(tx, turn, store.TurnFailed, f)
		return report(tx, o, turn, turn.Request, newest.outcome, f)
	}

	var again []store.Delivery
	for i, d := range mail {
		d.Tries = remedies[i].tries
		own, ok := tx.RequestOpenedBy(d.Mail, d.Account)
		if !ok || own.State != store.RequestMerged || remedies[i].outcome == store.StillOpen {
			again = append(again, d)
			continue
		}
		f := remedies[i].explain(f)
		work.FailAlone(tx, own, d, f)
		if err := report(tx, o, turn, own.ID, remedies[i].outcome, f); err != nil {
			return err
		}
	}
	state := store.TurnFailed
	if f.Kind == hosts.Interrupted || f.Kind == Stopped {
		state = store.TurnInterrupted
	}
	work.Requeue(tx, turn, state, f, again)
	if f.Kind == hosts.Unconfined {
		return HostChecked(tx, o, turn.Node, turn.Host, &f)
	}
	if wait.RetryAt = newest.hostRetry; wait.RetryAt.IsZero() {
		return nil
	}
	return suspendHost(tx, o, turn, wait)
}

// explain adds to a failure why its mail is given up.
func (r remedy) explain(f hosts.Failure) hosts.Failure {
	if r.why != "" {
		f.Message += " (" + r.why + ")"
	}
	return f
}

// settleSession drops a failed turn's session, or sets it aside. If the turn was
// the trial of a new session and fared no better, the old one was sound.
func settleSession(tx *store.Tx, turn store.Turn, f hosts.Failure, mail []store.Delivery, remedies []remedy) {
	wanted := func(fate sessionFate) bool {
		return slices.ContainsFunc(remedies, func(r remedy) bool { return r.session == fate })
	}
	tried := slices.IndexFunc(mail, func(d store.Delivery) bool { return d.OldSession != "" })
	switch {
	case tried >= 0 && turn.FreshReason == suspected+string(f.Kind) && turn.OutputTokens == 0:
		tx.RestoreSession(turn, mail[tried].OldSession)
	case wanted(sessionDropped):
		tx.LoseSession(turn.Lane, turn.SessionID, f.Message)
	case wanted(sessionSetAside):
		tx.LoseSession(turn.Lane, turn.SessionID, suspected+string(f.Kind))
	}
}

// report closes a request whose mail has failed, and tells the asker. The
// operator gets the details by mail if the asker does not.
func report(tx *store.Tx, o *post.Office, turn store.Turn, request int64, outcome store.Outcome, f hosts.Failure) error {
	why := strings.TrimSpace(f.Message + "\n\n" + f.Fix)
	notice := store.Notice{
		Once: fmt.Sprint("failed ", turn.ID), Kind: store.NoticeFailed, Account: turn.Account, Turn: turn.ID,
		Subject: "A turn of " + turn.Account + " failed", Text: fmt.Sprintf("Turn %d: %s", turn.ID, why),
	}
	r, asked := tx.Request(request)
	if account, _ := tx.Account(turn.Account); account.Kind == store.Bridge {
		return o.Tell(tx, notice) // its mail has no asker to tell
	} else if asked && !o.SeesDetails(r) {
		notice.Text = text("failed for an outsider", struct {
			Turn          int64
			Why, Outsider string
		}{turn.ID, why, r.Outsider})
		if err := o.Tell(tx, notice); err != nil {
			return err
		}
	}
	if asked && !turn.Answered {
		if err := o.Abandon(tx, r, outcome, post.Cause{Kind: f.Kind, Details: why, Turn: turn.ID}); err != nil {
			return err
		}
	}
	return o.NoteFailure(tx, notice)
}
