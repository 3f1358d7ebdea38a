package email

import (
	"slices"
	"strings"
)

var (
	// Outlook marks its reactions in no other way, and some clients copy the line.
	reactionLine  = lazyRegexp(`^(?:\[[\w :]{1,24}\]|[^\pL\pN]+)\s.{1,100} reacted to your message:$`)
	calendarReply = lazyRegexp(`(?im)^METHOD:REPLY\s*$`)
	// calendarComment is a note that the attendee typed. Outlook writes an empty one as "\n".
	calendarComment = lazyRegexp(`(?im)^COMMENT(?:;[^:\n]*)?:(?:\\n|[ \t])*[^\\\s]|;X-RESPONSE-COMMENT=`)
	unfold          = strings.NewReplacer("\r\n ", "", "\n ", "", "\r\n\t", "", "\n\t", "")
)

// wordlessReply says why a mail is one that a client sends at a click, with no words of
// the sender's: a reaction, or the answer to an invitation.
func wordlessReply(m *Mail, root *part) string {
	own := OwnLines(clip(m.Text, 4<<10))
	switch {
	case root.has(func(p *part) bool { return p.kind == "text/vnd.google.email-reaction+json" }),
		root.has(isReaction) && len(Words(strings.Join(own, " "))) == 0, // RFC 9078 allows words beside it
		len(own) == 1 && reactionLine().MatchString(own[0]):
		return "it is a reaction"
	case root.has(isBareCalendarReply):
		return "it only answers an invitation"
	default:
		return ""
	}
}

// has reports whether p or a part of it fits, leaving out attached mails.
func (p *part) has(fits func(*part) bool) bool {
	return fits(p) || !p.isMail() && slices.ContainsFunc(p.children, func(child *part) bool { return child.has(fits) })
}

func isReaction(p *part) bool { return keyword(p.header.get("Content-Disposition")) == "reaction" }

// isBareCalendarReply goes by RFC 6047, 2.4. A file that a person attaches has a name, and no method in its type.
func isBareCalendarReply(p *part) bool {
	if p.kind != "text/calendar" || len(p.body) > maxCutText {
		return false
	}
	text := unfold.Replace(string(p.decoded()))
	isFile := p.params["name"] != "" || keyword(p.header.get("Content-Disposition")) == "attachment"
	isReply := strings.EqualFold(p.params["method"], "reply") || !isFile && calendarReply().MatchString(text)
	return isReply && !calendarComment().MatchString(text)
}
