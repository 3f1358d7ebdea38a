package branch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/sandbox"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
	"agenticmail/internal/work"
	"agenticmail/internal/workspace"
)

// Model runs the agent until its processes have gone, and gives its final
// message. With feedback, it is told that in the same session.
type Model func(ctx context.Context, feedback string) (words string, err error)

// Work runs the model, commits and verifies, until the work passes or the rounds
// are spent. It gives the agent's last words.
func (t *Turn) Work(ctx context.Context, model Model) (string, error) {
	if t.improving {
		return "", t.attempt(ctx, model)
	}
	for p := &t.branch.Progress; ; {
		if p.Stage == store.Editing {
			if err := t.edit(ctx, model); err != nil {
				return "", err
			}
		}
		feedback, err := t.check(ctx)
		if err != nil || feedback == "" {
			return p.Words, err
		}
		p.Stage, p.Round, p.Returned, p.Feedback = store.Editing, p.Round+1, t.head, feedback
		if err := t.save(); err != nil {
			return "", err
		}
	}
}

// edit runs the model, and stores its answer before anything else is done with it.
func (t *Turn) edit(ctx context.Context, model Model) error {
	p := &t.branch.Progress
	t.Close()
	words, err := model(ctx, p.Feedback)
	if err != nil {
		return err
	}
	if blank(words) {
		noted, err := store.Get(ctx, t.Store, t.lastNote)
		if err != nil {
			return err
		}
		words = cmp.Or(noted, p.Words, words)
	}
	if err := t.lock(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	p.Stage, p.Words = store.Checking, words
	return t.save()
}

// Observe takes note of an event of the model's.
func (t *Turn) Observe(e hosts.Event) { t.refused = sandbox.AppendRefused(t.refused, e.Kind, e.Text) }

func blank(words string) bool { return strings.TrimSpace(words) == "" || post.Silent(words) }

// lastNote gives what the agent has sent its asker through a tool in this turn,
// which it may have meant as its answer.
func (t *Turn) lastNote(tx *store.Tx) string {
	for _, m := range slices.Backward(tx.SentFor(t.Request.ID)) {
		if m.Turn == t.Turn.ID && m.Kind == email.KindNote && !work.Waiting(tx, t.Request.ID) {
			return tx.Text(m.ID)
		}
	}
	return ""
}

// check commits and verifies. It gives what the model has to be told, if the work goes back to it.
func (t *Turn) check(ctx context.Context) (feedback string, err error) {
	b, p, rounds := &t.branch, &t.branch.Progress, t.Account.Persona.RoundLimit()
	if err := t.commit(ctx); err != nil {
		return "", err
	}
	if t.conflicts != "" {
		if p.Round >= max(rounds, 1) {
			return "", errors.New(text("unresolved", t.conflicts))
		}
		return text("conflicts", t.conflicts), nil
	}
	waiting, err := store.Get(ctx, t.Store, func(tx *store.Tx) bool { return work.Waiting(tx, t.Request.ID) })
	if err != nil || waiting {
		p.Stage = store.Awaiting
		return "", err
	}
	changed := t.head != p.Start.Commit
	if !changed && t.head == b.Commit && !t.failed() {
		return "", nil
	}
	if err := t.verify(ctx); err != nil || !t.failed() || b.Verified.Refused {
		return "", err
	}
	if err := t.verifyBase(ctx); err != nil {
		return "", err
	}
	if !goesBack(*p, t.head, rounds, !b.OnBase.Passed) {
		return "", nil
	}
	return text("verification failed", struct {
		store.Branch
		Round, Rounds int
	}{*b, p.Round + 1, rounds}), nil
}

// goesBack decides whether work that has failed its verification goes back to
// the model. A command that fails on the base too may be just what the work is
// to fix, so it goes back until the model leaves the work as it is.
func goesBack(p store.Progress, head string, rounds int, baseFails bool) bool {
	return p.Round < rounds && head != p.Start.Commit && (!baseFails || head != p.Returned)
}

// commit puts the model's edits on the branch, and then its helpers' work.
func (t *Turn) commit(ctx context.Context) error {
	subject, err := t.subject(ctx)
	if err != nil {
		return err
	}
	result, err := t.tree.Commit(ctx, t.message(commitText(t.branch.Progress.Words, subject)))
	if errors.Is(err, workspace.ErrMarkers) {
		t.conflicts = err.Error()
		return nil
	} else if err != nil {
		return err
	}
	t.head, t.skipped, t.conflicts = result.Commit, result.Skipped, ""
	return t.mergeIncoming(ctx)
}

// What a commit's message takes of an answer, in characters.
const (
	maxSubject = 72
	maxBody    = 4000
)

// commitText makes a commit's message of an answer: its first sentence, and then the rest.
func commitText(words, threadSubject string) string {
	words = strings.TrimSpace(term.Clean(words))
	if blank(words) || strings.ContainsAny(words[:1], "{[") || strings.HasPrefix(words, "```") {
		return cmp.Or(term.Line(threadSubject, maxSubject), "Make the changes that were asked for")
	}
	first, rest, _ := strings.Cut(words, "\n")
	if sentence, _, more := strings.Cut(first, ". "); more || len(first) > maxSubject {
		first, rest = sentence, words
	}
	title := term.Line(strings.ReplaceAll(strings.Trim(first, "#.: "), "**", ""), maxSubject)
	return strings.TrimSpace(fmt.Sprintf("%s\n\n%.*s", cmp.Or(title, term.Line(threadSubject, maxSubject)), maxBody, strings.TrimSpace(rest)))
}
