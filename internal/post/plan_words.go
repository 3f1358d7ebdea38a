package post

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"agenticmail/internal/email"
)

// What a reply to a plan can be, beside a yes and a no.
const (
	wordStop   word = "stop"
	wordChange word = "change"
)

// The patterns match words in lower case, parted by single spaces.
const (
	planYes = yes + `|lgtm|(?:that |it )?(?:looks|sounds) (?:good|great|fine)(?: to me)?|go|start(?: it)?`
	planNo  = `no|n|nope|deny|denied|reject(?:ed)?|drop it|stop|cancel`
	filler  = polite + `|great|good|nice|perfect`
)

var (
	planYesLine = regexp.MustCompile(`^(?:(?:` + filler + `) )*(?:` + planYes + `)(?: (?:` + planYes + `|` + filler + `))*$`)
	planNoLine  = regexp.MustCompile(`^(?:(?:` + polite + `) )*(?:` + planNo + `)(?: (?:` + planNo + `|` + polite + `))*$`)
	fillerLine  = regexp.MustCompile(`^(?:(?:` + filler + `|retry)(?: |$))*$`)
	closingLine = regexp.MustCompile(`^(?:` + polite + `|many thanks|cheers|best|all the best|(?:(?:best|kind|warm) )?(?:regards|wishes)|sincerely)$`)
	// A line that is written like a name, and has one of these, is about the plan.
	planWords = regexp.MustCompile(`\b(?:tasks?|plan|drop|skip|remove|add|use|keep|change|split|also|without|ps|p s)\b`)
)

// readPlanReply is stricter than readReply: a yes or a no has to be all that was
// typed, but for a greeting and a signature. Whatever else there is may be a
// change, which a yes would lose. The word is empty if the reply asks for nothing.
func readPlanReply(text string) word {
	lines := typedAnywhere(text)
	if len(lines) > 1 && greeting.MatchString(wordsOf(lines[0])) {
		lines = lines[1:]
	}
	if len(lines) == 0 {
		return ""
	}
	first := wordsOf(lines[0])
	switch command, isCommand := email.ReadCommand("", lines[0]); {
	case isCommand && command.Name == string(wordStop):
		return wordStop
	case slices.ContainsFunc(lines[1:], func(line string) bool { return !isSignOff(line) }):
		return wordChange
	case fillerLine.MatchString(first), isCommand && len(email.Words(command.Name)) == 1:
		return ""
	case !planYesLine.MatchString(first) && !planNoLine.MatchString(first):
		return wordChange
	case strings.Contains(lines[0], "?"):
		return ""
	case planYesLine.MatchString(first):
		return wordYes
	default:
		return wordNo
	}
}

// typedAnywhere is email.OwnLines with the comments that stand between quoted lines.
func typedAnywhere(text string) (own []string) {
	var between []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, ">") {
			between = append(between, line)
		} else if len(between) > 0 {
			own, between = append(own, email.OwnLines(strings.Join(append(between, line), "\n"))...), nil
		}
	}
	return append(own, email.OwnLines(strings.Join(between, "\n"))...)
}

// isSignOff reports whether a line reads like the end of a letter: a closing
// such as "Best regards", a name, a title or a way to reach the writer.
func isSignOff(line string) bool {
	words := wordsOf(line)
	if closingLine.MatchString(words) {
		return true
	}
	if doubt.MatchString(words) || planWords.MatchString(words) || strings.Contains(line, "?") {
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
