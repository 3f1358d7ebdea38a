package post

import (
	"slices"
	"strings"
	"unicode"

	"agenticmail/internal/email"
	"agenticmail/internal/text/lazy"
)

// What a reply to a plan can be, beside a yes and a no.
const (
	wordStop   word = "stop"
	wordChange word = "change"
)

// The patterns match words in lower case, separated by single spaces.
const (
	planYes = yes + `|lgtm|(?:that |it )?(?:looks|sounds) (?:good|great|fine)(?: to me)?|go|start(?: it)?`
	planNo  = `no|n|nope|deny|denied|reject(?:ed)?|drop it|stop|cancel`
	filler  = polite + `|great|good|nice|perfect`
)

var (
	planYesLine = lazy.Regexp(`^(?:(?:` + filler + `) )*(?:` + planYes + `)(?: (?:` + planYes + `|` + filler + `))*$`)
	planNoLine  = lazy.Regexp(`^(?:(?:` + polite + `) )*(?:` + planNo + `)(?: (?:` + planNo + `|` + polite + `))*$`)
	fillerLine  = lazy.Regexp(`^(?:(?:` + filler + `|retry)(?: |$))*$`)
	closingLine = lazy.Regexp(`^(?:` + polite + `|many thanks|thanks a lot|cheers|best|all the best|(?:(?:best|kind|warm) )?(?:regards|wishes)|sincerely)$`)
	// A line that is written like a name, and has one of these or only tasks' numbers, is about the plan.
	planWords = lazy.Regexp(`\b(?:tasks?|plan|drop|skip|remove|add|use|keep|change|split|also|without|instead|make|ps|p s)\b|^\d\d?(?: \d\d?){0,2}$`)
)

// readPlanReply is stricter than readReply: a yes or a no has to be all that was
// typed, but for a greeting and a signature. Whatever else there is may be a
// change, which a yes would lose. The word is empty if the reply asks for nothing.
func readPlanReply(text string) word {
	lines := email.AllOwnLines(text)
	if len(lines) > 1 && greeting().MatchString(wordsOf(lines[0])) {
		lines = lines[1:]
	}
	if len(lines) == 0 {
		return ""
	}
	command, isCommand := email.ReadCommand("", lines[0])
	if isCommand && command.Name == string(wordStop) {
		return wordStop
	}
	for len(lines) > 1 && isSignOff(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	said := strings.Join(lines, " ")
	switch words := wordsOf(said); {
	case fillerLine().MatchString(words), isCommand && len(lines) == 1 && len(email.Words(command.Name)) == 1:
		return ""
	case !planYesLine().MatchString(words) && !planNoLine().MatchString(words):
		return wordChange
	case strings.ContainsAny(said, "?？"):
		return ""
	case planYesLine().MatchString(words):
		return wordYes
	default:
		return wordNo
	}
}

// isSignOff reports whether a line reads like the end of a letter: a closing
// such as "Best regards", a name, a title or a way to reach the writer.
func isSignOff(line string) bool {
	words := wordsOf(line)
	if closingLine().MatchString(words) {
		return true
	}
	if doubt().MatchString(words) || planWords().MatchString(words) || planYesLine().MatchString(words) || planNoLine().MatchString(words) || strings.ContainsAny(line, "?？") {
		return false
	}
	fields := strings.Fields(line)
	if len(fields) > 2 && !strings.ContainsFunc(line, unicode.IsLower) && !strings.ContainsFunc(line, unicode.IsDigit) {
		return false // a sentence in capitals
	}
	return !slices.ContainsFunc(fields, func(field string) bool {
		letter := strings.IndexFunc(field, unicode.IsLetter)
		contact := strings.Contains(field, "@") || strings.Contains(field, "://") || strings.HasPrefix(field, "www.")
		return letter >= 0 && !unicode.IsUpper([]rune(field[letter:])[0]) && !contact && field != "of"
	})
}
