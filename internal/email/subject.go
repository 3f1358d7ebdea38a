package email

import (
	"regexp"
	"strings"
	"sync"
)

// What clients put before a subject, by language. Finnish replies and Danish
// and Norwegian forwards share VS, and a forward loses less by the doubt.
const (
	replyPrefixes   = `re|aw|sv|vs|antw|antwort|res|resp|odp|ynt|rif|r|vá|atb|ats|odg|απ|σχετ|ответ|отв|відп|השב|رد|回复|回覆|答复|答覆|返信|회신|답장|trả lời|balas`
	forwardPrefixes = `fwd?|wg|tr|rv|enc|i|vb|vl|vs|fs|pd|doorst|ilt|İlt|továbbítás|πρθ|пересл|הועבר|转发|轉寄|轉發|転送|전달`
	prefixEnd       = `)\s*(?:\[\d+\]|\(\d+\)|[\^*]\d+)?\s*[:：]\s*)+`
)

var (
	replyPrefix   = lazyRegexp(`(?i)^(?:(?:` + replyPrefixes + prefixEnd)
	forwardPrefix = lazyRegexp(`(?i)^(?:\[[^\]]*\]\s*)*\[?(?:(?:` + forwardPrefixes + prefixEnd)
	fwdPrefix     = lazyRegexp(`(?i)^(?:(?:fwd?|wg|tr|rv|enc|vb|vl|doorst|转发|轉寄|転送|전달` + prefixEnd)
	closer        = lazyRegexp(`(?i)\s*\[(?:final|done|closed|wrap)\]`)
)

// lazyRegexp keeps compiling out of the start-up of every command.
func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// ReplySubject returns s with exactly one "Re: ", in place of any client's own.
func ReplySubject(s string) string {
	return strings.TrimSpace("Re: " + replyPrefix().ReplaceAllString(oneLine(s), ""))
}

// ForwardSubject returns s with exactly one "Fwd: ", in place of any client's own.
func ForwardSubject(s string) string {
	return strings.TrimSpace("Fwd: " + fwdPrefix().ReplaceAllString(oneLine(s), ""))
}

// Closes reports whether subject has [FINAL], [DONE], [CLOSED] or [WRAP], in any letter case.
func Closes(subject string) bool {
	return strings.Contains(subject, "[") && closer().MatchString(subject)
}

// WithoutCloser returns subject less the tags that close a thread.
func WithoutCloser(subject string) string {
	for Closes(subject) { // taking one out can form another
		subject = closer().ReplaceAllString(subject, "")
	}
	return strings.TrimSpace(subject)
}
