package post

import (
	"slices"
	"strings"

	"agenticmail/internal/email"
	"agenticmail/internal/text/lazy"
)

// word is what a short reply asks for. It is empty if that is unclear.
type word string

const (
	wordYes    word = "yes"
	wordNo     word = "no"
	wordRetry  word = "retry"
	wordReview word = "review"
	wordStatus word = "status"
)

// reply is a person's short reply, as the daemon understands it.
type reply struct {
	word word
	// reason is what followed a no.
	reason string
}

// The patterns match a line's words, in lower case and separated by single spaces.
const (
	polite = `please|pls|thanks|thank you|thx`
	yes    = `yes|y|yeah|yep|yup|ok|okay|sure|approved?|confirm(?:ed)?|go ahead|(?:release|allow|do|send|run)(?: it)?|` +
		`i did|i sent (?:it|this|that)|(?:it|that|this) (?:was|is|s) (?:me|mine)`
)

var (
	yesLine  = lazy.Regexp(`^(?:(?:` + polite + `) )*(?:` + yes + `)(?: (?:` + yes + `|` + polite + `))*$`)
	wordLine = lazy.Regexp(`^(?:(?:` + polite + `) )*(retry|review|status)(?: (?:it|` + polite + `))*$`)
	greeting = lazy.Regexp(`^(?:hi|hello|hey|dear)(?: \S+)?$`)
	// A later line that starts like this takes a yes back, or puts a condition on it.
	doubt = lazy.Regexp(`^(?:but|no|not|don t|do not|wait|actually|except|unless|only|if|however|although|though|never|cancel|stop)\b`)
	// noLine matches the line as typed, since "No, thanks" is a no and "No problem" is not.
	noLine = lazy.Regexp(`(?i)^[*_"'“]*(?:no|n|nope|deny|denied|reject(?:ed)?|drop(?: it)?|not me)[*_"'”]*` +
		`(?:\s*$|\s*[,.!:;…–—]+\s*(.*)|\s+-\s+(.*)|\s+((?:because|since|thanks|thank you|please|i|it|that|this|don['’]?t|do not|not)\b.*))`)
)

// readReply reads a reply's own words, and never what it quotes. A yes has to be
// the whole of its line, since a yes with a condition is not one.
func readReply(text string) reply {
	lines := email.OwnLines(text)
	if len(lines) > 1 && greeting().MatchString(wordsOf(lines[0])) {
		lines = lines[1:]
	}
	if len(lines) == 0 {
		return reply{}
	}
	if no := noLine().FindStringSubmatch(lines[0]); no != nil {
		return reply{wordNo, strings.TrimSpace(strings.Join(no[1:], ""))}
	}
	if slices.ContainsFunc(lines[1:], func(line string) bool { return doubt().MatchString(wordsOf(line)) }) {
		return reply{}
	}
	first := wordsOf(lines[0])
	if found := wordLine().FindStringSubmatch(first); found != nil {
		return reply{word: word(found[1])}
	}
	if yesLine().MatchString(first) && !strings.Contains(lines[0], "?") {
		return reply{word: wordYes}
	}
	return reply{}
}

// wordsOf gives a line as the patterns match it.
func wordsOf(line string) string { return strings.Join(email.Words(line), " ") }
