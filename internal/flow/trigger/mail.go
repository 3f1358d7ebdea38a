package trigger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agenticmail/internal/config"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// Screening is one mail in a watched mailbox, as the triggers on its sender see it:
//
//	Screen   the header, against each filter
//	Read     the whole mail and its proof, if it is Wanted
//	Record   the outcome, in the write that moves the mailbox's cursor
type Screening struct {
	title string
	// misses holds, by trigger, why the mail is not for it; empty if it is.
	misses map[string]string
	event  event
}

// Screen tries a letter's header on the triggers. Its Recipients are its Addressees.
func Screen(tx *store.Tx, o *post.Office, box config.Mailbox, l post.Letter) *Screening {
	s := &Screening{title: fmt.Sprintf("mail from %s, %q", l.Mail.From.Addr, l.Mail.Subject), misses: map[string]string{}}
	for _, t := range tx.Triggers() {
		if t.From == "" || !post.SenderFits(t.From, l.Mail.From.Addr) {
			continue
		}
		filter, err := ParseFilter(t.Match)
		if err != nil {
			s.misses[t.Name] = err.Error()
			continue
		}
		header := email.Flat(l.Raw)
		s.misses[t.Name] = cmp.Or(o.NoEvent(tx, box, l, t.Account), filter.miss(func(name string) field { return field{values: header.Words(name)} }))
	}
	return s
}

// Concerns reports whether any trigger is on the mail's sender.
func (s *Screening) Concerns() bool { return len(s.misses) > 0 }

// Wanted reports whether any trigger would take the mail, should its sender be proved.
func (s *Screening) Wanted() bool { return slices.Contains(slices.Collect(maps.Values(s.misses)), "") }

// Read makes the event of a letter that has its proof. If a fault has kept all
// but the header from being read, the event says so.
func (s *Screening) Read(l post.Letter, fault error) {
	var why string
	switch {
	case !s.Wanted():
	case !l.Outside.Authenticated:
		why = "the sender is not authenticated: " + cmp.Or(l.Outside.Why, "nothing vouches for the From address")
	case l.Mail.Bounce:
		why = l.Mail.Automated
	default:
		s.event = newEvent(idOf(l), contentOf(s.title, l.Mail, fault))
	}
	for name, earlier := range s.misses {
		s.misses[name] = cmp.Or(earlier, why)
	}
}

// idOf is the same for a mail that is read again, or that comes to two mailboxes.
func idOf(l post.Letter) string {
	if l.Mail.MessageID == "" {
		return string(l.Raw[:min(len(l.Raw), email.MaxHeader)])
	}
	return l.Mail.From.Addr + " " + l.Mail.MessageID + " " + l.Mail.Digest
}

// maxMailFiles bounds the files that are kept of one mail.
const maxMailFiles = 20

// contentOf keeps a mail's text, and the files that fit beside it.
func contentOf(title string, m *email.Mail, fault error) content {
	c := content{Title: title}
	view := struct {
		*email.Mail
		Fault   error
		Start   string
		Omitted []string
	}{Mail: m, Fault: fault, Start: strings.ToValidUTF8(m.FullText[:min(len(m.FullText), MaxEvent)], "")}
	room := MaxEvent - len(view.Start)
	for _, file := range m.Attachments {
		if len(file.Data) > room || len(c.Files) == maxMailFiles {
			view.Omitted = append(view.Omitted, file.Name)
			continue
		}
		c.Files, room = append(c.Files, file), room-len(file.Data)
	}
	c.Body = []byte(text("mail", view))
	return c
}

// Record stores the event or the miss for each trigger. It gives the recipients who
// are still to get the mail itself: not an agent that a trigger will tell of it.
func (s *Screening) Record(tx *store.Tx, o *post.Office, recipients []string) ([]string, error) {
	for name, why := range s.misses {
		t, _ := tx.Trigger(name)
		switch {
		case t.From == "": // it has been removed since
		case why != "":
			miss(tx, t, s.title, why)
		default:
			verdict, err := take(tx, o, t, s.event)
			if err != nil {
				return nil, err
			}
			if verdict != Refused {
				recipients = slices.DeleteFunc(slices.Clone(recipients), func(name string) bool { return name == t.Account })
			}
		}
	}
	return recipients, nil
}
