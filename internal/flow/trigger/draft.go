package trigger

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"text/template"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/text/templates"
)

//go:embed texts.tmpl
var textsSource string

var text = templates.From(textsSource, template.FuncMap{"join": strings.Join})

const (
	// MaxInstruction leaves most of a prompt's room for one mail to the events.
	MaxInstruction = 8 << 10
	// quotedRoom is shared by a run's events. Each is given framing bytes less, for the lines around it.
	quotedRoom = 23 << 10
	framing    = 100
)

// quoted is an event as a run's mail shows it.
type quoted struct {
	Number int
	At     string
	Text   string
	// Whole is the file with all of the event, if Text is only its start.
	Whole string
}

// draft writes a run's mail, and says how many of the events it has room for.
// Nothing of an event stands outside the quotes, not even in the subject.
func draft(t store.Trigger, events []store.TriggerEvent) (d email.Draft, carried int, err error) {
	var shown []quoted
	var files []email.Attachment
	room := quotedRoom/len(events) - framing
	for i, e := range events {
		var c content
		if err := json.Unmarshal(e.Content, &c); err != nil {
			return d, 0, fmt.Errorf("a stored event cannot be read: %w", err)
		}
		if len(files)+len(c.Files) >= post.MaxFiles {
			break
		}
		q := quoted{Number: i + 1, At: e.TakenAt.UTC().Format(time.RFC3339)}
		start := c.Title + "\n" + string(c.Body[:min(len(c.Body), room)])
		if q.Text = post.Quote(start); len(q.Text) > room || len(c.Body) > room {
			whole := wholeFile(t, q.Number, c)
			q.Text, q.Whole = strings.ToValidUTF8(q.Text[:min(len(q.Text), room)], "")+"…", whole.Name
			files = append(files, whole)
		}
		for _, file := range c.Files {
			file.Name = fmt.Sprintf("event-%d-%s", q.Number, file.Name)
			files = append(files, file)
		}
		shown = append(shown, q)
	}
	subject := t.Name
	if len(shown) > 1 {
		subject = fmt.Sprintf("%s (%d events)", t.Name, len(shown))
	}
	d = post.Plain(subject, text("run", struct {
		store.Trigger
		Events []quoted
	}{t, shown}))
	d.Attachments = files
	return d, len(shown), nil
}

func wholeFile(t store.Trigger, number int, c content) email.Attachment {
	if t.From == "" {
		return email.Attachment{Name: fmt.Sprintf("event-%d.json", number), ContentType: "application/json", Data: c.Body}
	}
	return email.Attachment{Name: fmt.Sprintf("event-%d.txt", number), ContentType: "text/plain", Data: c.Body}
}
