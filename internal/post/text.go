package post

import (
	_ "embed"

	"agenticmail/internal/texts"
)

//go:embed texts.tmpl
var textsSource string

// text fills in one of the mails that the daemon writes.
var text = texts.From(textsSource, nil)
