package web

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"html/template"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/usage"
	"agenticmail/internal/email"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/text/diffview"
	"agenticmail/internal/text/term"
)

// hues is the number of colours that the stylesheet has for accounts and series.
const hues = 6

// helpers are the templates' functions. Addresses in domain are shown as names.
func helpers(domain string) template.FuncMap {
	name := func(address string) string { return strings.TrimSuffix(address, "@"+domain) }
	return template.FuncMap{
		"name":     name,
		"names":    func(addresses []string) string { return strings.Join(admin.Each(addresses, name), ", ") },
		"hue":      func(address string) uint32 { return crc32.ChecksumIEEE([]byte(name(address))) % hues },
		"initial":  func(address string) string { return strings.ToUpper(fmt.Sprintf("%.1s", address)) },
		"subject":  func(subject string) string { return cmp.Or(strings.TrimSpace(subject), "(no subject)") },
		"markdown": func(text string) template.HTML { return template.HTML(email.RenderMarkdown(text)) },
		"bytes":    func(n int) string { return humanize.Bytes(uint64(n)) },
		"nonce":    rand.Text,
		"maxFiles": func() int { return email.MaxFiles },
		"leftOut":  leftOut,
		"pack":     func(values ...any) []any { return values },
		"cut":      func(limit int, text string) string { return term.Line(text, limit) },
		"count":    term.Count[int64],
		"dollars":  usage.FormatDollars,
		"plain":    term.Clean,
		"ago":      term.Ago,
		"plural":   func(n int, noun string) string { return english.Plural(n, noun, "") },
		"prose":    prose,
		"tone":     tone,
		"short":    branch.Short,
		"diff":     diffview.Page,
		"deref":    func(b *bool) bool { return *b },
		"score":    branch.ScoreOf,
		"plot":     plotScores,
		"took":     took,
	}
}

// quotedOrCode finds input that a message quotes, whose backquotes are its own, or else a command.
var quotedOrCode = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|` + "`[^`]+`")

// prose shows a reason or an error, with what it has in backquotes as code.
func prose(text string) template.HTML {
	text = term.Clean(text)
	var out strings.Builder
	done := 0
	for _, at := range quotedOrCode.FindAllStringIndex(text, -1) {
		if start, end := at[0], at[1]; text[start] == '`' {
			fmt.Fprintf(&out, "%s<code>%s</code>", template.HTMLEscapeString(text[done:start]), template.HTMLEscapeString(text[start+1:end-1]))
			done = end
		}
	}
	return template.HTML(out.String() + template.HTMLEscapeString(text[done:]))
}

// leftOut is what a mail's new text lacks of its whole text. It is the whole, unless only the end is cut.
func leftOut(body mails.Body) string {
	return strings.Trim(strings.TrimPrefix(strings.TrimSpace(body.FullText), strings.TrimSpace(body.Text)), "\n")
}

// tone is the class that colours a state as good, bad or in between.
func tone(state any) string {
	switch fmt.Sprint(state) {
	case "done", "answered", "ready", "passed", "watching", "merged", "kept":
		return "good"
	case "running", "verifying", "ending":
		return "busy"
	case "pending", "waiting", "blocked", "held", "stopped", "unclaimed", "interrupted", "conflicted", "not signed in":
		return "wary"
	case "failed", "failing", "timeout", "stuck", "unverified", "no score", "unfinished":
		return "bad"
	default:
		return "calm"
	}
}

// took is the time between two moments, or since the first if there is no second yet.
func took(start, end time.Time) string {
	span := cmp.Or(end, time.Now()).Sub(start)
	if span < 10*time.Second {
		return fmt.Sprintf("%.1fs", max(span, 0).Seconds())
	}
	return span.Round(time.Second).String()
}
