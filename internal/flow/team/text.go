package team

import (
	_ "embed"
	"strings"
	"text/template"

	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/text/markdown"
	"agenticmail/internal/text/templates"
	"agenticmail/internal/text/term"
)

// Bounds, in bytes, on what one mail repeats of a reason, a final message and a diff.
const (
	maxReason = 4 << 10
	maxAnswer = 4 << 10
	maxDiff   = 256 << 10
)

// titleLength keeps a title fit for a subject or a commit's first line.
const titleLength = 72

// Title is the first line of a task or a goal.
func Title(text string) string { return term.FirstLine(text, titleLength) }

// maxSkipped bounds the lost changes that are listed for one task.
const maxSkipped = 20

//go:embed texts.tmpl
var textsSource string

//go:embed plan.tmpl
var planSource string

var text = templates.From(textsSource+planSource, template.FuncMap{
	"title": Title, "join": strings.Join, "count": term.Count[int64], "data": post.Quote, "line": term.Line,
	"fence": func(s string) string { return markdown.Fence(clip(s, maxDiff)) },
	"quote": func(s string) string { return "> " + strings.ReplaceAll(s, "\n", "\n> ") },
})

// brief is what a mail to a member may tell.
type brief struct {
	store.Team
	Task    store.TeamTask
	Roles   []string
	Workers int
	Done    []result
	// Changes sums up the Diff that a reviewer gets.
	Changes, Diff string
	Check         store.TeamCheck
}

// result is a task that is done, with its final message.
type result struct {
	store.TeamTask
	Answer string
	// Added counts the tasks that it added.
	Added int
}

func results(tx *store.Tx, tasks []store.TeamTask, wanted func(store.TeamTask) bool) (all []result) {
	added := map[int]int{}
	for _, task := range tasks {
		added[task.AddedBy]++
	}
	for _, task := range tasks {
		if task.State == store.TaskDone && wanted(task) {
			all = append(all, result{task, clip(answerTo(tx, task), maxAnswer), added[task.Number]})
		}
	}
	return all
}

func answerTo(tx *store.Tx, task store.TeamTask) string {
	request, _ := tx.Request(task.Request)
	return strings.TrimSpace(tx.Text(request.Answer))
}

func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "\n[cut short]"
}
