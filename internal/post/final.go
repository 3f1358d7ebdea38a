package post

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"agenticmail/internal/email"
)

// noReply is the final message by which an agent closes a request in silence.
const noReply = "NO_REPLY"

// Silent reports whether a final message says that there is nothing to say.
func Silent(message string) bool {
	said := false
	for word := range strings.FieldsFuncSeq(message, func(r rune) bool { return strings.ContainsRune(" \t\r\n`*.\"", r) }) {
		if said = word == noReply; !said {
			break
		}
	}
	return said
}

// Spoken gives a final message without the lines, outside code, that say only
// NO_REPLY. Words beside them are meant to be read, so it is empty only if they are all.
func Spoken(message string) string {
	if Silent(message) {
		return ""
	}
	var spoken strings.Builder
	fenced := false
	for line := range strings.Lines(message) {
		if email.IsFence(line) || strings.HasPrefix(strings.TrimSpace(line), "~~~") {
			fenced = !fenced
		}
		if fenced || strings.HasPrefix(line, "    ") || !Silent(line) {
			spoken.WriteString(line)
		}
	}
	if spoken.Len() == len(message) {
		return message
	}
	return strings.Trim(spoken.String(), "\r\n")
}

const (
	// maxContent leaves room in a mail for its header, and for the note on what was left out.
	maxContent = email.MaxSize - 2*email.MaxHeader
	// MaxFiles is how many files one mail can have. It leaves parts for the text and its HTML.
	MaxFiles = email.MaxParts - 4
	// cutLength is how much is kept of a text that is too long to mail, in bytes.
	cutLength = 1 << 20
	// partOverhead is ample for the header of a file's part.
	partOverhead = 4 << 10
)

// Outbox is the files that a turn leaves for its answer.
type Outbox struct {
	Files []email.Attachment
	// Omitted names the files that could not be read, each with the reason.
	Omitted []string
}

// Final is a turn's last message and its files, as the content of a mail.
type Final struct {
	// silent is set if the agent chose to say nothing, and blank if it has no words.
	silent, blank bool
	// hasWords is set if the agent itself said something, whatever the daemon adds.
	hasWords, hasFiles bool
	content            *email.Content
}

// Frame makes a mail of an agent's words and the daemon's account of its work.
type Frame struct {
	// Draft, if set, gives the mail's text, HTML and first attachments.
	Draft func(words string) email.Draft
	// News is set if the mail is worth sending even without words.
	News bool
}

func (f Frame) draft(words string) email.Draft {
	if f.Draft == nil {
		return email.Draft{Text: words}
	}
	return f.Draft(words)
}

// NewFinal renders a turn's last message, which can take a while, so it is done
// before the write. What does not fit in a mail is left out, and named. If the
// turn has answered through a tool, only its files are still to be sent.
func NewFinal(message string, outbox Outbox, frame Frame, answered bool) (Final, error) {
	f := Final{silent: Silent(message)}
	f.blank = f.silent || strings.TrimSpace(message) == ""
	f.hasWords = !f.blank
	switch {
	case answered:
		message = text("files", nil)
	case f.silent:
		message = ""
	}
	if frame.News {
		f.silent, f.blank = false, false
	}
	d := frame.draft(message)
	if err := d.Encode(); err != nil || d.Content.Size() > maxContent {
		message = strings.ToValidUTF8(message[:min(len(message), cutLength)], "") + "\n\n" + text("cut", email.MaxSize>>20)
		d = frame.draft(message)
		if err := d.Encode(); err != nil {
			return f, err
		}
	}
	files, omitted := outbox.fit(maxContent-d.Content.Size(), MaxFiles-len(d.Attachments))
	if len(omitted) > 0 {
		d = frame.draft(message + "\n\n" + text("omitted", listSome(omitted)))
	}
	var err error
	if len(files)+len(omitted) > 0 {
		d.Attachments = append(d.Attachments, files...)
		err = d.Encode()
	}
	f.hasFiles, f.content = len(files)+len(omitted) > 0, d.Content
	return f, err
}

// listSome lists the first of many names, and counts the rest.
func listSome(names []string) string {
	const most = 200
	list := strings.Join(names[:min(len(names), most)], ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}

// fit gives the first files that fit in some room, by name, and names the others.
func (o Outbox) fit(room, most int) (files []email.Attachment, omitted []string) {
	omitted = o.Omitted
	for _, file := range o.Files {
		size := base64.StdEncoding.EncodedLen(len(file.Data))
		size += size/38 + partOverhead // lines of 76 end in CRLF
		switch {
		case len(files) == most:
			omitted = append(omitted, fmt.Sprintf("%q (a mail holds at most %d files)", file.Name, MaxFiles))
		case size > room:
			omitted = append(omitted, fmt.Sprintf("%q (a mail holds at most %d MiB)", file.Name, email.MaxSize>>20))
		default:
			files, room = append(files, file), room-size
		}
	}
	slices.SortFunc(files, func(a, b email.Attachment) int { return strings.Compare(a.Name, b.Name) })
	return files, omitted
}
