package branch

import (
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/workspace"
)

const (
	// shortDiff is how much of a diff an answer shows, and wholeDiff how much /diff does, in bytes.
	shortDiff = 8 << 10
	wholeDiff = 512 << 10
	// maxUndo bounds the versions that are kept for undo.
	maxUndo = 50
)

// Report gives the frame of the turn's answer.
func (t *Turn) Report(ctx context.Context) (post.Frame, error) {
	p := t.branch.Progress
	if p.Stage == store.Awaiting || p.Stage == store.Attempting {
		return post.Frame{Draft: func(words string) email.Draft { return email.Draft{Text: ownWords(t.Account.Name, words)} }}, nil
	}
	if t.improving {
		return t.reportImprovement(ctx)
	}
	changed, room := t.head != t.branch.Commit, 0
	if changed {
		room = shortDiff
	}
	s, err := t.summarize(ctx, room)
	if err != nil {
		return post.Frame{}, err
	}
	s.Unchanged, s.Skipped, s.Rounds = !changed, t.skipped, p.Round
	for _, file := range t.refused {
		s.Skipped = append(s.Skipped, workspace.Skipped{Path: file, Reason: text("read-only", nil)})
	}
	next := advance(t.branch, p.Start, s.change)
	next.Request, next.Progress, next.UsedAt = 0, store.Progress{}, time.Now()
	t.reported = &next
	t.handBack(ctx)

	frame := post.Frame{News: changed || len(s.Skipped) > 0, Draft: func(words string) email.Draft { return s.draft(ownWords(t.Account.Name, words)) }}
	if t.Request.OutputSchema != "" { // the text must be nothing but the JSON
		frame.Draft = func(words string) email.Draft { return email.Draft{Text: words, Attachments: s.patch} }
	}
	return frame, nil
}

// advance gives a branch as it is once a change has been reported. Undo then leads back to the version undo.
func advance(b store.Branch, undo store.Version, change workspace.Change) store.Branch {
	if undo.Commit != change.To {
		b.Earlier = append(slices.Clone(b.Earlier[max(0, len(b.Earlier)+1-maxUndo):]), undo)
	}
	switch {
	case len(change.Files) > 0:
		b.State, b.Files = store.BranchOpen, change.Paths()
	case b.State != store.BranchOpen:
	case change.From == b.Commit && change.To == b.Commit && len(b.Files) > 0:
		b.State, b.Earlier = store.BranchMerged, nil // by hand
	default:
		b.Files = nil
	}
	if b.Commit != change.To || b.ChangedAt.IsZero() {
		b.Commit, b.ChangedAt = change.To, time.Now()
	}
	return b
}

// summarize compares the current commit with the base. room is for the diff, in bytes.
func (t *Turn) summarize(ctx context.Context, room int) (*summary, error) {
	b := t.branch
	change, err := t.repo.Change(ctx, t.base, t.head)
	if err != nil {
		return nil, err
	}
	s := &summary{
		Name: b.Name, Base: b.Base, Commit: t.head, Command: t.Account.Persona.Verify, Stat: change.Stat(), change: change,
		ForAgent: t.Request.Counted, ForAdmin: t.Office.ForAdmin(t.Request),
	}
	if v, current := t.verification(); current {
		s.Verified = &v
		s.BaseFails = !v.Passed && b.OnBase.Commit == change.From && b.OnBase.Command == v.Command && !b.OnBase.Passed
	}
	if s.choose(room, nil); s.Cut && room > 0 && len(b.Files) > 0 {
		// The reader has seen the earlier work, so the room goes first to what has changed since.
		latest, err := t.repo.ChangedPaths(ctx, b.Commit, t.head)
		if err != nil {
			return nil, err
		}
		s.choose(room, latest)
	}
	patch, err := t.repo.Patch(ctx, change)
	switch {
	case errors.Is(err, workspace.ErrTooLarge):
		s.NoPatch = err.Error()
	case err != nil:
		return nil, err
	case patch != nil:
		s.patch = []email.Attachment{{Name: path.Base(b.Name) + ".patch", ContentType: "text/x-patch", Data: patch}}
	}
	return s, nil
}

// Record stores the branch in the write that has just settled the turn.
func (t *Turn) Record(tx *store.Tx) {
	if !t.holdsLane(tx) {
		return
	}
	turn, _ := tx.Turn(t.Turn.ID)
	if t.reported == nil || turn.State != store.TurnDone {
		if t.reported != nil && turn.State == store.TurnFailed {
			t.branch.Progress.Mail = nil // the answer was refused, so the model has to give another
		}
		tx.SaveBranch(&t.branch)
		return
	}
	tx.SaveBranch(t.reported)
	r, _ := tx.Request(t.Request.ID)
	if m, _ := tx.Mail(r.Answer); m.Turn == turn.ID {
		tx.AddReport(&store.Report{Mail: m.ID, Lane: t.branch.Lane, Commit: t.head, Failed: t.failed()})
	}
	if t.improving {
		t.Office.ForwardAnswer(tx, r.ID) // also if a reply has taken the request's place
	}
}
