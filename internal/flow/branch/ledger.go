package branch

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"text/template"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/score"
	"agenticmail/internal/store"
	"agenticmail/internal/text/markdown"
	"agenticmail/internal/text/templates"
)

//go:embed improve.tmpl
var improveSource string

var improveText = templates.From(improveSource, template.FuncMap{"short": Short, "fence": markdown.Fence, "code": markdown.Code, "score": ScoreOf})

const (
	// promptedAttempts is how many of the latest attempts the agent is told of.
	promptedAttempts = 15
	// maxStoredPatch bounds the patch of a mail that is made inside a write, in bytes.
	maxStoredPatch = 128 << 10
)

// ScoreOf writes an attempt's score, or nothing if it has none.
func ScoreOf(a store.Attempt) string {
	if a.Score == nil {
		return ""
	}
	return score.Format(*a.Score) + a.Unit
}

// ledgerLine is an attempt as a mail and a prompt show it.
type ledgerLine struct{ Number, Result, Score, Note string }

func ledgerLines(attempts []store.Attempt) (lines []ledgerLine) {
	for _, a := range attempts {
		l := ledgerLine{strconv.Itoa(a.Number), string(a.Result), cmp.Or(ScoreOf(a), "-"), improveText("note", a)}
		if a.Result == store.Baseline {
			l.Number = "-"
		}
		lines = append(lines, l)
	}
	return lines
}

func ledgerTable(lines []ledgerLine) string {
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	for _, l := range lines {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", l.Number, l.Result, l.Score, l.Note)
	}
	_ = w.Flush() // a builder takes all
	return table.String()
}

// Standing says in a sentence or two how far an improvement has come.
func Standing(im store.Improvement) string {
	data := struct {
		store.Improvement
		First   store.Attempt
		Kept    int
		Percent string
	}{Improvement: im}
	for _, a := range im.Ledger {
		if a.Result == store.Kept {
			data.Kept++
		}
	}
	if len(im.Ledger) > 0 {
		data.First = im.Ledger[0]
		// A share of a score that is zero or negative would mean nothing.
		if from, to := *data.First.Score, *im.Best().Score; from > 0 && to >= 0 && math.Abs(to/from-1) >= 0.0005 {
			data.Percent = fmt.Sprintf("%+.1f%%", (to/from-1)*100)
		}
	}
	return improveText("standing", data)
}

// attemptPrompt tells the agent the score to beat, and what has been tried.
func (t *Turn) attemptPrompt() string {
	im := t.improvement
	omitted := max(0, len(im.Ledger)-promptedAttempts)
	return improveText("attempt", struct {
		store.Improvement
		Number, Omitted       int
		Table, Output, Verify string
	}{im, im.Made() + 1, omitted, ledgerTable(ledgerLines(im.Ledger[omitted:])), t.branch.Progress.Feedback, t.Account.Persona.Verify})
}

// withLedger makes a summary the end of an improvement.
func (s *summary) withLedger(im store.Improvement, ending string) *summary {
	s.ledger, s.ending = ledgerLines(im.Ledger), strings.TrimSpace(ending+"\n\n"+Standing(im))
	if paths := im.ScoreFiles(); len(paths) > 0 {
		s.warning = improveText("score files", struct {
			Paths []string
			More  int
		}{paths[:min(len(paths), maxScoreFiles)], max(0, len(paths)-maxScoreFiles)})
	}
	return s
}

// reportImprovement is Report after the last attempt.
func (t *Turn) reportImprovement(ctx context.Context) (post.Frame, error) {
	s, err := t.summarize(ctx, shortDiff)
	if err != nil {
		return post.Frame{}, err
	}
	next := advance(t.branch, store.Version{Commit: t.head}, s.change)
	next.Request, next.Progress, next.UsedAt = 0, store.Progress{}, time.Now()
	t.reported = &next
	return post.Frame{News: true, Draft: s.withLedger(t.improvement, "").draft}, nil
}

// storedSummary is a summary as the store keeps it.
type storedSummary struct {
	Summary summary
	Patch   []email.Attachment
}

func (s *summary) encode() string {
	stored := storedSummary{*s, s.patch}
	if len(s.patch) > 0 && len(s.patch[0].Data) > maxStoredPatch {
		stored.Summary.NoPatch, stored.Patch = "it is large, so reply /diff to get it", nil
	}
	data, _ := json.Marshal(stored) //nolint:errchkjson // it holds only text, numbers and bytes
	return string(data)
}

// EndEarly is the office's Ending. It answers an improvement that is cancelled or
// has failed with its ledger and its best commit, and runs no git for that.
func EndEarly(tx *store.Tx, o *post.Office, r store.Request, outcome store.Outcome, cause post.Cause) (bool, error) {
	im, ok := tx.ImprovementFor(r)
	if !ok {
		return false, nil
	}
	return true, sendLedger(tx, o, im, r, outcome, ending{Cause: cause, Outcome: outcome, Account: r.Account})
}

// AnswerStop answers a /stop with the ledger of the improvement that it ends.
func AnswerStop(tx *store.Tx, o *post.Office, im store.Improvement, command store.Request) error {
	return sendLedger(tx, o, im, command, store.Answered, ending{Cause: post.Cause{By: command.Asker}, Outcome: store.Cancelled})
}

// ending is why an improvement has ended before its last attempt.
type ending struct {
	post.Cause
	Outcome store.Outcome
	Account string
	// Discarded is set if the branch goes too.
	Discarded bool
}

func sendLedger(tx *store.Tx, o *post.Office, im store.Improvement, r store.Request, outcome store.Outcome, why ending) error {
	var stored storedSummary
	if json.Unmarshal([]byte(tx.ImprovementSummary(im.Lane)), &stored) != nil { // nothing has a score yet
		err := o.Answer(tx, r, outcome, improveText("not begun", why))
		o.ForwardAnswer(tx, r.ID)
		return err
	}
	s := &stored.Summary
	s.patch, s.Discarded = stored.Patch, why.Discarded
	d := s.withLedger(im, improveText("ended early", why)).draft("")
	if err := d.Encode(); err != nil {
		return err
	}
	if err := o.AnswerWith(tx, r, outcome, d.Content); err != nil {
		return err
	}
	if closed, _ := tx.Request(r.ID); closed.Answer != 0 {
		tx.AddReport(&store.Report{Mail: closed.Answer, Lane: im.Lane, Commit: s.Commit})
	}
	o.ForwardAnswer(tx, r.ID)
	return nil
}
