package tools

import (
	"crypto/rand"
	_ "embed"
	"strconv"
	"strings"
	"sync"
	"text/template"
	"time"

	"agenticmail/internal/term"
)

//go:embed texts.tmpl
var textsSource string

var texts = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		// A mark is new for every result, so no mail can contain it.
		"mark":  func() string { return "[" + rand.Text()[:8] + "]" },
		"line":  func(s string) string { return term.Line(s, 300) },
		"quote": func(s string) string { return strconv.Quote(term.Line(s, 500)) },
		"list":  func(s []string) string { return term.Line(strings.Join(s, ", "), 2000) },
		"time":  func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	}).Parse(textsSource))
})

// text fills in one of the results.
func text(name string, data any) string {
	var b strings.Builder
	if err := texts().ExecuteTemplate(&b, name, data); err != nil {
		panic(err) // the templates and their data are both ours
	}
	return strings.TrimSpace(b.String())
}
