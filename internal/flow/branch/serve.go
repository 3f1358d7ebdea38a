package branch

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/workspace"
)

// reply is the daemon's answer to a command.
type reply struct {
	done  bool
	words string
	// shows is the branch, if the answer shows it.
	shows *summary
	// then joins the write that sends the answer.
	then func(*store.Tx) error
}

// Serve runs a turn without a model, and gives the write that ends it. If the
// turn was interrupted that is nil, and its command is to run again.
func (t *Turn) Serve(ctx context.Context) func(*store.Tx) error {
	err := errors.Join(t.load(ctx), t.lock(ctx))
	if t.Request.ID == 0 {
		if err != nil || t.upkeep(ctx) != nil {
			return nil
		}
		return t.finish(func(*store.Tx) error { return nil })
	}
	var r reply
	if err == nil {
		r, err = t.runCommand(ctx)
	}
	if err != nil {
		if Failure(ctx, err).Kind == hosts.Interrupted {
			return nil
		}
		slog.Warn("a command failed", "turn", t.Turn.ID, "command", t.Request.Command, "error", err)
		refusal := struct{ Command, Details string }{Command: t.Request.Command}
		if t.Office.SeesDetails(t.Request) {
			refusal.Details = err.Error()
		}
		r = reply{words: text("refused", refusal)}
	}
	return t.answer(ctx, r)
}

// finish ends the turn together with a last write, unless it has been cancelled.
func (t *Turn) finish(last func(*store.Tx) error) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		if t.holdsLane(tx) {
			tx.SaveBranch(&t.branch)
		}
		return settle.Finish(tx, t.Turn.ID, last)
	}
}

// answer renders a reply, and gives the write that sends it.
func (t *Turn) answer(ctx context.Context, r reply) func(*store.Tx) error {
	if rest, err := store.Get(ctx, t.Store, func(tx *store.Tx) bool { return post.HasRest(tx, t.Request) }); err == nil && rest {
		r.words += "\n\n" + text("rest ignored", t.Account.Name)
	}
	d, outcome := email.Draft{Text: mark + r.words}, store.GaveUp
	if r.shows != nil {
		d = r.shows.draft(r.words)
	}
	if r.done {
		outcome = store.Answered
	}
	encodeErr := d.Encode()
	return t.finish(func(tx *store.Tx) error {
		if encodeErr != nil {
			return t.Office.Answer(tx, t.Request, outcome, r.words)
		}
		if err := t.Office.AnswerWith(tx, t.Request, outcome, d.Content); err != nil {
			return err
		}
		if closed, _ := tx.Request(t.Request.ID); r.shows != nil && closed.Answer != 0 {
			tx.AddReport(&store.Report{Mail: closed.Answer, Lane: t.branch.Lane, Commit: r.shows.Commit})
		}
		if r.then == nil {
			return nil
		}
		return r.then(tx)
	})
}

// runCommand carries out the turn's command, on the commit that its sender meant and no other.
func (t *Turn) runCommand(ctx context.Context) (reply, error) {
	b, r := &t.branch, t.Request
	refuse := func(why string) (reply, error) { return reply{words: text(why, r)}, nil }
	if b.State == store.BranchMerged && r.Command == Merge && b.Request == 0 {
		return reply{done: true, words: text("already merged", b)}, nil
	} else if !b.Made {
		return refuse("no branch")
	}
	if err := t.openRepo(ctx); err != nil {
		return reply{}, err
	}
	if r.Command == Discard && strings.HasPrefix(b.Commit, r.Commit) {
		return t.discard(ctx)
	}
	if err := t.findBase(ctx); err != nil {
		return reply{}, err
	}
	if landed, err := t.landedBeforeCrash(ctx); err != nil {
		return reply{}, err
	} else if landed {
		return t.landed(ctx, "merged")
	}
	unfinished, err := t.findHead(ctx)
	merged := b.State == store.BranchMerged && t.head == b.Commit && !unfinished
	switch {
	case err != nil:
		return reply{}, err
	case merged && r.Command == Diff:
		return reply{done: true, words: text("already merged", b)}, nil
	case merged && (r.Command == Undo || r.Command == Push):
		return reply{words: text("nothing since the merge", b)}, nil
	case r.Command == Diff:
		return t.show(ctx, true, text("diff", nil), wholeDiff)
	case unfinished && r.Command != Push:
		return refuse("unfinished")
	case r.Command == Undo && t.undone():
		return t.undo(ctx)
	case r.Commit == "" || !strings.HasPrefix(t.head, r.Commit):
		return t.show(ctx, false, text("not shown", r), shortDiff)
	case r.Command == Undo:
		return t.undo(ctx)
	case r.Command == Merge:
		return t.land(ctx)
	case r.Command == Push:
		return t.push(ctx)
	default:
		return reply{}, fmt.Errorf("/%s is not a command for a branch", r.Command)
	}
}

// findHead sets the commit that a command sees. While the agent has work that it
// has not reported, that is the last commit that it has.
func (t *Turn) findHead(ctx context.Context) (unfinished bool, err error) {
	b := &t.branch
	other, err := t.unreported(ctx)
	switch {
	case err != nil:
		return false, err
	case t.Turn.Lane != b.Lane, other.ID != 0 && other.Command == "" && other.Outcome() == store.StillOpen:
		t.head = b.Commit
		return true, nil
	case other.ID != 0:
		if err := t.setAsideAndTell(ctx, other); err != nil {
			return false, err
		}
	}
	t.head, err = t.repo.Tip(ctx, b.Name)
	return false, err
}

// show gives a reply with the branch as it stands, which is then the reported one.
func (t *Turn) show(ctx context.Context, done bool, words string, room int) (reply, error) {
	s, err := t.summarize(ctx, room)
	if err != nil {
		return reply{}, err
	}
	t.branch = advance(t.branch, store.Version{Commit: t.head}, s.change)
	return reply{done: done, words: words, shows: s}, nil
}

// undone reports whether a crash came just after the command had moved the branch.
func (t *Turn) undone() bool {
	b := t.branch
	return len(b.Earlier) > 0 && t.head == b.Earlier[len(b.Earlier)-1].Commit && strings.HasPrefix(b.Commit, t.Request.Commit)
}

func (t *Turn) undo(ctx context.Context) (reply, error) {
	b := &t.branch
	if len(b.Earlier) == 0 {
		return reply{words: text("nothing to undo", nil)}, nil
	}
	from, to := b.Commit, b.Earlier[len(b.Earlier)-1]
	if err := t.openWorktree(ctx); err != nil {
		return reply{}, err
	}
	if err := t.tree.Rewind(ctx, from, to.Commit); err != nil {
		return reply{}, err
	}
	t.head, b.Verified = to.Commit, to.Verified
	r, err := t.show(ctx, true, text("undone", struct{ From, To string }{from, to.Commit}), shortDiff)
	if err == nil && len(b.Earlier) > 0 {
		b.Earlier = b.Earlier[:len(b.Earlier)-1]
	}
	return r, err
}

func (t *Turn) discard(ctx context.Context) (reply, error) {
	b := &t.branch
	if err := t.tree.Remove(ctx); err != nil {
		return reply{}, err
	}
	if err := t.repo.DeleteBranch(ctx, b.Name); err != nil {
		return reply{}, err
	}
	if b.State != store.BranchMerged {
		b.State = store.BranchDiscarded
	}
	b.Made, b.DropUncommitted, b.Source, b.Earlier, b.Request, b.Progress = false, false, "", nil, 0, store.Progress{}
	b.UsedAt, b.ChangedAt = time.Time{}, time.Now()
	return reply{done: true, words: text("discarded", b)}, nil
}

// pushTimeout ends a push that waits for a silent remote.
const pushTimeout = 5 * time.Minute

func (t *Turn) push(ctx context.Context) (reply, error) {
	b := t.branch
	s, err := t.summarize(ctx, 0)
	if err != nil || s.Stat == "" {
		return reply{words: text("no branch", t.Request)}, err
	}
	remote, err := t.repo.Remote(t.Account.Persona.Remote)
	if err != nil {
		return reply{}, err
	}
	messages, err := t.repo.Messages(ctx, s.change)
	if err != nil {
		return reply{}, err
	}
	pull := workspace.PullRequest{Remote: remote, Base: b.Base, Branch: b.Name, Body: text("pull request", struct {
		Messages    []string
		Facts, Stat string
	}{messages, text("facts", s), s.Stat})}
	if pull.Title, err = t.subject(ctx); err != nil {
		return reply{}, err
	}
	limited, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	if err := t.repo.Push(limited, remote, b.Name, t.head); errors.Is(err, context.DeadlineExceeded) {
		return reply{}, fmt.Errorf("the push to %s did not finish within %v: check that `git push` works there, then push again", remote, pushTimeout)
	} else if err != nil {
		return reply{}, err
	}
	link, why := t.repo.PullRequest(limited, pull)
	return reply{done: why == nil || errors.Is(why, workspace.ErrNoForge), words: text("pushed", struct {
		Name, Remote, Commit, Link string
		Failed                     bool
		Why                        error
	}{b.Name, remote, t.head, link, t.failed(), why})}, ctx.Err()
}
