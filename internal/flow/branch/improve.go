package branch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/score"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/text/excerpt"
	"agenticmail/internal/text/term"
	"agenticmail/internal/work"
)

// An improvement is one request, with a turn for each attempt:
//
//	between ──► attempting ──► scoring ──► judged ──► between
//
// An attempt's commit is on no branch while it is verified and scored. The write
// that adds it to the ledger also says where the branch is to be, and only then is
// the branch moved. So a crash repeats at most a command, and never counts an attempt twice.

// What a ledger keeps of an attempt: characters of a line, and files.
const (
	maxLedgerLine = 100
	maxScoreFiles = 20
)

// AttemptsLeft reports whether the turn's attempt is done, and another is to follow it.
func (t *Turn) AttemptsLeft() bool {
	return t.improving && t.branch.Progress.Stage == store.BetweenAttempts && t.improvement.Made() < t.improvement.Rounds
}

// beginAttempt is begin for an improvement. If the branch is not at a commit with a score, it gets one first.
func (t *Turn) beginAttempt(ctx context.Context) error {
	b, p, im := &t.branch, &t.branch.Progress, &t.improvement
	if b.Request == 0 {
		*p = store.Progress{Stage: store.BetweenAttempts, Start: t.version()}
	}
	b.Request = t.Request.ID
	if p.Stage == store.Judged {
		if err := t.resetAttempt(ctx); err != nil {
			return err
		}
	}
	// After a crash, a reply may come when the model has made its last attempt. It is owed one more.
	if p.Mail != nil && slices.ContainsFunc(t.Mail, func(item store.Item) bool { return !slices.Contains(p.Mail, item.ID) }) {
		next := im.Made() + 1
		if p.Stage == store.Scoring {
			next++
		}
		im.Rounds = max(im.Rounds, next)
	}
	if t.AttemptsLeft() {
		if err := inOrder(ctx, t.scoreBaseline, t.tree.NoteIgnored); err != nil {
			return err
		}
		p.Stage, p.Start = store.Attempting, t.version()
	}
	if p.Stage == store.Attempting {
		p.Mail = t.mailIDs()
	}
	return t.save(func(tx *store.Tx) error {
		tx.SaveImprovement(im)
		return nil
	})
}

// scoreBaseline scores the branch at the start, and again if anything but an attempt has moved it.
func (t *Turn) scoreBaseline(ctx context.Context) error {
	if t.head == t.improvement.Best().Commit {
		return nil
	}
	result, err := t.tree.Commit(ctx, t.message("Keep the changes made by hand"))
	if err != nil {
		return err
	}
	t.head = result.Commit
	if err := t.expectLeftovers(); err != nil {
		return err
	}
	a := store.Attempt{Result: store.Baseline, Commit: t.head}
	output, err := t.measure(ctx, &a)
	if err == nil {
		err = t.dropLeftovers(ctx)
	}
	switch {
	case err != nil:
		return err
	case a.Score == nil:
		return errors.New(improveText("no baseline", struct{ Reason, Commit, Output string }{a.Reason, t.head, shortOutput(output)}))
	default:
		return t.record(ctx, a, t.version(), "")
	}
}

// attempt is Work for an improvement. An attempt that waits for a person or a helper goes on in a later turn.
func (t *Turn) attempt(ctx context.Context, model Model) error {
	p := &t.branch.Progress
	if p.Stage == store.Attempting {
		if err := t.editAttempt(ctx, model); err != nil {
			return err
		}
	}
	if p.Stage == store.Scoring {
		if err := t.judge(ctx); err != nil {
			return err
		}
	}
	if p.Stage == store.Judged {
		return t.resetAttempt(ctx)
	}
	return nil
}

// editAttempt runs the model. An attempt that takes too long is lost, and the next one goes ahead.
func (t *Turn) editAttempt(ctx context.Context, model Model) error {
	p := &t.branch.Progress
	t.Close()
	words, err := model(ctx, "")
	failure, _ := errors.AsType[*hosts.Failure](err)
	tooLong := failure != nil && (failure.Kind == settle.Timeout || failure.Kind == settle.Stuck)
	if err != nil && !tooLong {
		return err
	}
	if err := t.lock(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	waiting, readErr := store.Get(ctx, t.Store, func(tx *store.Tx) bool { return work.Waiting(tx, t.Request.ID) })
	switch {
	case readErr != nil, waiting:
		return errors.Join(readErr, err)
	case tooLong:
		return t.record(ctx, store.Attempt{Result: store.Unfinished, Reason: term.Line(failure.Message, maxLedgerLine)}, p.Start, "")
	default:
		p.Stage, p.Words = store.Scoring, words
		return t.save()
	}
}

// judge verifies and scores the model's edits, and records the result.
func (t *Turn) judge(ctx context.Context) error {
	p, im := &t.branch.Progress, t.improvement
	if err := t.makeCandidate(ctx); err != nil {
		return err
	}
	a, next := store.Attempt{Result: store.Unchanged}, store.Version{Commit: p.Candidate}
	if !blank(p.Words) {
		title, _, _ := strings.Cut(commitText(p.Words, p.Words), "\n")
		a.Summary = ownWords(t.Account.Name, title)
	}
	if p.Candidate == p.Start.Commit {
		return t.record(ctx, a, p.Start, "")
	}
	if command := t.Account.Persona.Verify; command != "" {
		if err := t.checkOutCandidate(ctx); err != nil {
			return err
		}
		run, err := t.runRequired(ctx, command)
		if err != nil {
			return err
		}
		if !run.Passed {
			a.Result, a.Reason = store.Unverified, "the verification "+run.Ending
			return t.record(ctx, a, p.Start, run.Output)
		}
		next.Verified = store.Verification{Commit: p.Candidate, Command: command, Passed: true}
	}
	if err := t.checkOutCandidate(ctx); err != nil {
		return err
	}
	output, err := t.measure(ctx, &a)
	switch {
	case err != nil:
		return err
	case a.Score == nil:
		a.Result = store.Unscored
		return t.record(ctx, a, p.Start, output)
	case !score.Better(*a.Score, *im.Best().Score, im.Lower):
		a.Result = store.NotBetter
		return t.record(ctx, a, p.Start, "")
	}
	changed, err := t.repo.ChangedPaths(ctx, p.Start.Commit, p.Candidate)
	if err != nil {
		return err
	}
	own := score.OwnFiles(im.Command, slices.Collect(maps.Keys(changed)))
	a.Result, a.Commit, a.ScoreFiles = store.Kept, p.Candidate, own[:min(len(own), maxScoreFiles)]
	return t.record(ctx, a, next, "")
}

// makeCandidate commits the model's edits on no branch, once.
func (t *Turn) makeCandidate(ctx context.Context) error {
	p := &t.branch.Progress
	if p.Candidate != "" {
		return nil
	}
	subject, err := t.subject(ctx)
	if err != nil {
		return err
	}
	snapshot, err := t.tree.Snapshot(ctx)
	if err != nil {
		return err
	}
	if p.Candidate, err = t.repo.CommitTree(ctx, snapshot.Tree, p.Start.Commit, t.message(commitText(p.Words, subject))); err != nil {
		return err
	}
	return t.expectLeftovers()
}

// checkOutCandidate leaves the worktree with the attempt's commit, and with nothing else that the attempt has added.
func (t *Turn) checkOutCandidate(ctx context.Context) error {
	b := &t.branch
	if err := errors.Join(t.expectLeftovers(), t.moveToBest(ctx)); err != nil {
		return err
	}
	detached := t.repo.Worktree(t.Home.Worktree(b.Lane), "", t.Home.LaneLock(b.Lane))
	if err := detached.Checkout(ctx, b.Progress.Candidate, b.Progress.Candidate); err != nil {
		return err
	}
	return detached.RemoveNewIgnored(ctx)
}

// moveToBest puts the branch at the best commit, from an earlier one or from one that an agent with full access has made itself.
func (t *Turn) moveToBest(ctx context.Context) error {
	tip, err := t.repo.Tip(ctx, t.branch.Name)
	if t.head = t.branch.Progress.Start.Commit; err != nil || tip == t.head {
		return err
	}
	if err := t.tree.Checkout(ctx, tip, tip); err != nil {
		return err
	}
	return t.tree.Rewind(ctx, tip, t.head)
}

// resetAttempt leaves the branch and the worktree at the best commit.
func (t *Turn) resetAttempt(ctx context.Context) error {
	b, p := &t.branch, &t.branch.Progress
	if err := t.moveToBest(ctx); err != nil {
		return err
	}
	if err := t.tree.Checkout(ctx, t.head, t.head); err != nil {
		return err
	}
	if err := t.tree.RemoveNewIgnored(ctx); err != nil {
		return err
	}
	b.DropUncommitted, p.Stage, p.Words, p.Candidate = false, store.BetweenAttempts, "", ""
	return t.save()
}

// dropAttempt is setAside for an improvement, which keeps nothing that has no score.
func (t *Turn) dropAttempt(ctx context.Context) (err error) {
	if t.branch.Progress.Stage == store.BetweenAttempts {
		t.head, err = t.repo.Tip(ctx, t.branch.Name)
	} else {
		err = t.resetAttempt(ctx)
	}
	if err == nil {
		t.branch.Request, t.branch.Progress = 0, store.Progress{}
	}
	return err
}

// measure runs the score command on the worktree, and gives its output. It sets the attempt's Score, or else its Reason.
func (t *Turn) measure(ctx context.Context, a *store.Attempt) (string, error) {
	run, err := t.runRequired(ctx, t.improvement.Command)
	if err != nil {
		return "", err
	}
	s, err := score.Read(excerpt.End(run.Output))
	switch {
	case !run.Passed:
		a.Reason = "the score command " + run.Ending
	case err != nil:
		a.Reason = "the score command " + err.Error()
	default:
		s = s.In(t.improvement.Best().Unit)
		a.Score, a.Unit, a.Line = &s.Value, s.Unit, term.Line(s.Line, maxLedgerLine)
	}
	return run.Output, nil
}

// runRequired is run for a command without which no attempt can be judged.
func (t *Turn) runRequired(ctx context.Context, command string) (store.Verification, error) {
	run, err := t.run(ctx, command)
	if err == nil && run.Refused {
		err = errors.New(run.Output)
	}
	return run, err
}

// record adds a line to the ledger, in one write with the version that is now the best. output is for the next attempt.
func (t *Turn) record(ctx context.Context, a store.Attempt, best store.Version, output string) error {
	next, b := *t, &t.branch // t stays as it is unless the write succeeds
	if a.Turn = t.Turn.ID; a.Result != store.Baseline {
		a.Number, next.branch.Progress.Stage = t.improvement.Made()+1, store.Judged
	}
	next.improvement.Ledger = append(slices.Clip(t.improvement.Ledger), a)
	next.head, next.branch.Verified = best.Commit, best.Verified
	next.branch.Progress.Start, next.branch.Progress.Feedback = best, shortOutput(output)
	var stored string
	if a.Commit != "" {
		s, err := next.summarize(ctx, shortDiff)
		if err != nil {
			return err
		}
		undo := b.Progress.Start
		if a.Result == store.Baseline {
			undo = best
		}
		next.branch.State, stored = store.BranchOpen, s.encode() // so that it is listed from the start
		next.branch = advance(next.branch, undo, s.change)
	}
	err := next.save(func(tx *store.Tx) error {
		// Once the turn has been stopped, the ledger has been sent.
		if _, running := tx.RunningTurn(t.Turn.ID); !running {
			return errLaneLost
		}
		if tx.SaveImprovement(&next.improvement); stored != "" {
			tx.SetImprovementSummary(b.Lane, stored)
		}
		return nil
	})
	if err == nil {
		t.branch, t.improvement = next.branch, next.improvement
		t.Log(hosts.Event{Kind: hosts.Warning, Text: improveText("judged", struct {
			store.Attempt
			Rounds int
		}{a, t.improvement.Rounds})})
	}
	return err
}
