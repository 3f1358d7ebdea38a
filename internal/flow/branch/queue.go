package branch

import (
	"cmp"
	"slices"
	"strings"

	"agenticmail/internal/post"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// The commands that act on a branch.
const (
	Diff    = "diff"
	Undo    = "undo"
	Merge   = "merge"
	Push    = "push"
	Discard = "discard"
)

// Queue is what each of these commands does when its mail arrives. It fixes the
// commit that the sender means, and leaves the git work to a turn without a model.
func Queue(tx *store.Tx, o *post.Office, r store.Request) error {
	b, ok := tx.Branch(r.Lane)
	if !ok {
		return o.Answer(tx, r, store.GaveUp, text("no branch", r))
	}
	if r.Command == Discard {
		if r.Commit != "" && !strings.HasPrefix(b.Commit, r.Commit) {
			return nil // its turn refuses it
		}
		return cancelWork(tx, o, b)
	}
	if other, _ := tx.Request(b.Request); b.Progress.Stage.OfImprovement() && other.Outcome() == store.StillOpen && (r.Command == Merge || r.Command == Undo) {
		return o.Answer(tx, r, store.GaveUp, improveText("under way", r))
	}
	lane, commit := r.Lane, cmp.Or(r.Commit, shownCommit(tx, r, b))
	turn, _ := tx.BusyTurn(r.Lane)
	own, _ := tx.Lane(r.Account)
	// These two need no worktree, so they do not wait for the model. The agent's own lane is idle.
	aside := turn.HasModel() && (r.Command == Diff || r.Command == Push) && own.Node == turn.Node
	if aside {
		lane = own.Name
	}
	work.Direct(tx, r, lane, commit)
	if turn.HasModel() && turn.State == store.TurnRunning && !aside {
		return o.Note(tx, r, text("queued", r))
	}
	return nil
}

// shownCommit gives the commit that a command's sender has seen: that of the
// answer which they reply to or, if they cite none, of the last one sent to them.
func shownCommit(tx *store.Tx, r store.Request, b store.Branch) string {
	if r.Command == Undo {
		return b.Commit // "the last turn" is the last that has been reported
	}
	m, _ := tx.Mail(r.Mail)
	for _, id := range slices.Backward(append(m.References, m.InReplyTo)) {
		if report, ok := tx.ReportByID(b.Lane, id); ok {
			return report.Commit
		}
	}
	report, _ := tx.LastReport(b.Lane)
	if last, _ := tx.Mail(report.Mail); slices.Contains(slices.Concat(last.To, last.Cc), r.AnswerTo) {
		return report.Commit
	}
	return ""
}

// cancelWork ends all that a branch's agent has yet to do there. Held mail whose
// work has not begun keeps its decision, and starts afresh if it is released.
func cancelWork(tx *store.Tx, o *post.Office, b store.Branch) error {
	for _, r := range tx.ThreadWork(b.Thread) {
		// Cancelling one can close another that it asked for.
		if r, _ = tx.Request(r.ID); r.Lane != b.Lane || r.Command != "" || r.Outcome() != store.StillOpen {
			continue
		}
		if _, improves := tx.ImprovementFor(r); r.State == store.RequestHeld && !improves && len(tx.TurnsFor(r)) == 0 {
			continue
		}
		if err := cancel(tx, o, r); err != nil {
			return err
		}
	}
	return nil
}

// cancel ends a request whose branch is to be discarded.
func cancel(tx *store.Tx, o *post.Office, r store.Request) error {
	im, ok := tx.ImprovementFor(r)
	if !ok {
		return settle.Cancel(tx, o, r)
	}
	work.CancelTurn(tx, r, "the branch is discarded")
	work.CancelBelow(tx, r.ID)
	return sendLedger(tx, o, im, r, store.Cancelled, ending{Discarded: true})
}
