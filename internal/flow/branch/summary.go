package branch

import (
	_ "embed"
	"fmt"
	"html/template"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/text/diffview"
	"agenticmail/internal/text/term"
	"agenticmail/internal/workspace"
)

// summary is what the daemon has seen of a branch.
type summary struct {
	Name, Base, Commit string
	// Unchanged is set if the turn has changed nothing.
	Unchanged bool
	// Command is the account's verification, and Verified its run on Commit, if there was one.
	Command   string
	Verified  *store.Verification
	BaseFails bool
	Rounds    int

	Stat    string
	Skipped []workspace.Skipped
	// Shown are the files whose diffs fit, and Cut is set if there are others.
	Shown []workspace.File
	Cut   bool
	// NoPatch says why none is attached.
	NoPatch            string
	ForAgent, ForAdmin bool
	// Discarded is set if no command can follow, since the branch is about to go.
	Discarded bool

	change workspace.Change
	patch  []email.Attachment
	// ending says how an improvement has ended, with its ledger and any warning about it.
	ending, warning string
	ledger          []ledgerLine
}

// choose picks the files whose diffs fit in room bytes, beginning with some paths.
func (s *summary) choose(room int, first map[string]bool) {
	s.Shown, s.Cut = nil, false
	for _, early := range []bool{true, false} {
		for _, f := range s.change.Files {
			switch {
			case first[f.Path] != early, f.Omitted != "":
			case len(f.Diff) > room:
				s.Cut = true
			default:
				s.Shown, room = append(s.Shown, f), room-len(f.Diff)
			}
		}
	}
}

//go:embed answer.html
var answerSource string

var answerHTML = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{"diff": diffview.Mail, "line": func(s string) string { return term.Line(s, 0) }}).Parse(answerSource))
})

// layout is a mail's parts, in order. The text and the HTML are both made of these, so they say the same.
type layout struct {
	// Alert is a failed verification, and Output the end of what it printed.
	Alert, Output string
	Words         string
	Facts, Stat   string
	Shown         []workspace.File
	Diff          string
	Closing       string
	// These are an improvement's.
	Warning, Ending, LedgerTable string
	Ledger                       []ledgerLine
}

// draft puts the summary around some words.
func (s *summary) draft(words string) email.Draft {
	l := layout{Words: strings.TrimSpace(words), Facts: text("facts", s), Stat: s.Stat, Shown: s.Shown, Closing: text("closing", s)}
	l.Warning, l.Ending, l.Ledger, l.LedgerTable = s.warning, s.ending, s.ledger, ledgerTable(s.ledger)
	if s.Verified != nil && !s.Verified.Passed {
		l.Alert, l.Output = text("alert", s), shortOutput(s.Verified.Output)
	}
	var diff strings.Builder
	for _, f := range s.Shown {
		diff.WriteString(f.Diff)
	}
	l.Diff = term.Clean(diff.String())

	var html strings.Builder
	// The sanitiser takes all styles out of the words, so that they cannot look like the rest.
	if err := answerHTML().Execute(&html, struct {
		layout
		WordsHTML template.HTML
	}{l, template.HTML(email.RenderMarkdown(l.Words))}); err != nil { //nolint:gosec // it is sanitised
		panic(err) // the template and its data are both ours
	}
	return email.Draft{Text: text("answer", l), HTML: html.String(), OwnHTML: true, Attachments: s.patch}
}

// mark begins the daemon's own paragraphs.
const mark = "[agenticmail] "

// likeMark matches that, and what could be taken for it.
var likeMark = regexp.MustCompile(`(?i)[\[［][\s\p{Cf}*_\\]*a\p{Cf}*g\p{Cf}*e\p{Cf}*n\p{Cf}*t\p{Cf}*i\p{Cf}*c\p{Cf}*m\p{Cf}*a\p{Cf}*i\p{Cf}*l[\s\p{Cf}*_\\]*[\]］]`)

// ownWords puts an agent's own name wherever its words bear the daemon's mark.
func ownWords(account, words string) string {
	return likeMark.ReplaceAllLiteralString(words, "["+account+"]")
}

// firstFailure matches the line with which common test runners and compilers begin to report a failure.
var firstFailure = regexp.MustCompile(`^\s*(not ok |--- FAIL|FAIL|panic:|Traceback |E {3}|[✕✖✗×●] |error(\[\w+\])?:|\w*Error\b|thread '.*panicked|\S+:\d+:\d+: (fatal )?error|\S+\.go:\d+:\d+: |\S+ error TS\d)`)

// shortOutput is as much of a failed command's output as suits a phone: the start of
// its first failure, which says what broke, and its end, which counts the failures.
func shortOutput(output string) string {
	const lines, width, failureLines = 20, 160, 13
	all := strings.Split(output, "\n")
	if len(all) > lines+2 { // with its two marks, a short output stays as it is
		end, first := len(all)-lines, slices.IndexFunc(all, firstFailure.MatchString)
		var kept []string
		if first >= 0 && first < end {
			kept, end = all[first:first+failureLines], end+failureLines
		}
		if kept != nil && first > 0 {
			kept = slices.Concat([]string{"…"}, kept)
		}
		all = slices.Concat(kept, []string{"…"}, all[end:])
	}
	for i, line := range all {
		if short := fmt.Sprintf("%.*s", width, line); short != line {
			all[i] = short + "…"
		}
	}
	return strings.Join(all, "\n")
}

// Verdict gives the text of a command's answer without the branch's summary, for a reader who sees that anyway.
func Verdict(answer string) string {
	if facts := strings.Index(answer, "\n\n"+mark); facts >= 0 {
		answer = answer[:facts]
	}
	return strings.TrimPrefix(answer, mark)
}
