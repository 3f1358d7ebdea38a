package post

import (
	_ "embed"
	"strings"
	"text/template"

	"agenticmail/internal/text/templates"
	"agenticmail/internal/text/term"
)

//go:embed texts.tmpl
var textsSource string

//go:embed questions.tmpl
var questionsSource string

//go:embed block.tmpl
var blockSource string

//go:embed progress.tmpl
var progressSource string

// text fills in one of the mails that the daemon writes.
var text = templates.From(textsSource+questionsSource+blockSource+progressSource, template.FuncMap{"quote": quote, "join": strings.Join})

// quote marks every line as someone else's words.
func quote(s string) string {
	return "> " + strings.ReplaceAll(strings.TrimSpace(term.Clean(s)), "\n", "\n> ")
}
