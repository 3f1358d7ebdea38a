package post

import (
	_ "embed"
	"strings"
	"sync"
	"text/template"
)

//go:embed texts.tmpl
var textsSource string

var texts = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(textsSource)) })

// text fills in one of the mails that the daemon writes.
func text(name string, data any) string {
	var b strings.Builder
	if err := texts().ExecuteTemplate(&b, name, data); err != nil {
		panic(err) // the templates and their data are both ours
	}
	return strings.TrimSpace(b.String())
}
