package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/door/api"
	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
)

func (a *app) inbox() *cobra.Command {
	return withLimit(a.withJSON(a.command("inbox [NAME]", "List your mail, or an account's, newest first", 0, 1, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.Inbox, mails.InboxQuery{Account: optional(args, 0), Limit: a.limit()}, func(items []mails.Item) {
			header := []string{"", "UID", "THREAD", "WHEN", "FROM", "SUBJECT"}
			if strings.EqualFold(cmp.Or(optional(args, 0), store.Operator), store.Operator) {
				table(a, items, "No mail.", header, a.inboxRow)
				return
			}
			table(a, items, "No mail.", append(header, "WAKE", ""), func(i mails.Item) []string {
				return append(a.inboxRow(i), paint(a.style, i.Wake), a.style.Dim(line(i.Reason)))
			})
		})
	})))
}

func (a *app) inboxRow(i mails.Item) []string {
	mark, subject := "", cell(i.Subject)
	if !i.Seen {
		mark, subject = a.style.Cyan("•"), a.style.Bold(subject)
	}
	return []string{mark, itoa(i.UID), itoa(i.Thread), term.Ago(i.Date), cell(i.From), subject}
}

func (a *app) read() *cobra.Command {
	var ref mails.Ref
	var full bool
	var saveTo string
	cmd := a.withJSON(a.command("read UID", "Show a mail", 1, 1, func(ctx context.Context, args []string) (err error) {
		if ref.UID, err = number("UID", args[0]); err != nil {
			return err
		}
		err = show(ctx, a, api.Read, ref, func(m mails.Mail) {
			a.printHeader(m.Header)
			a.field("Thread", itoa(m.Thread))
			if m.Account != store.Operator || m.Wake == store.Held {
				a.field("Wake", string(m.Wake)+": "+m.Reason)
			}
			if full {
				m.Text = m.FullText
			}
			if m.Text != m.FullText {
				a.field("History", "cut; --full shows it")
			}
			a.printBody(m.Body)
		})
		if err != nil || saveTo == "" {
			return err
		}
		return a.saveAttachments(ctx, ref, saveTo)
	}))
	cmd.Flags().StringVar(&ref.Account, "account", "", "the `name` of the inbox, if not the operator's")
	cmd.Flags().BoolVar(&full, "full", false, "show the quoted history too")
	cmd.Flags().StringVar(&saveTo, "save", "", "save the attachments in a `folder`")
	return cmd
}

// saveAttachments overwrites nothing, since the sender chose the names.
func (a *app) saveAttachments(ctx context.Context, ref mails.Ref, dir string) error {
	files, err := api.Attachments.Call(ctx, a.client, ref)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, f := range files {
		if err := saveFile(filepath.Join(dir, f.Name), f.Data); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) printHeader(h mails.Header) {
	a.field("From", h.From)
	a.field("To", strings.Join(h.To, ", "))
	a.field("Cc", strings.Join(h.Cc, ", "))
	a.field("Date", h.Date.Local().Format(time.DateTime))
	a.field("Subject", h.Subject)
}

func (a *app) printBody(b mails.Body) {
	for _, file := range b.Attachments {
		a.field("Attachment", file.Name+" ("+term.Count(file.Size)+" bytes)")
	}
	a.say("\n%s", term.Clean(b.Text))
}

func (a *app) thread() *cobra.Command {
	return a.withJSON(a.command("thread ID", "Show a whole thread, with who woke and why", 1, 1, func(ctx context.Context, args []string) error {
		id, err := number("the thread's ID", args[0])
		if err != nil {
			return err
		}
		return show(ctx, a, api.Thread, admin.ByID{ID: id}, func(mails []mails.ThreadMail) {
			for i, m := range mails {
				if i > 0 {
					a.say("\n%s", a.style.Dim(strings.Repeat("─", cellWidth)))
				}
				a.printHeader(m.Header)
				a.printDeliveries(m.Deliveries)
				a.printBody(m.Body)
			}
		})
	}))
}

func (a *app) inspect() *cobra.Command {
	return a.withJSON(a.command("inspect FILE", "Show how a saved mail would be read; needs no daemon", 1, 1, func(_ context.Context, args []string) error {
		raw, err := readMailFile(args[0])
		if err != nil {
			return err
		}
		m, err := email.Parse(raw)
		if err != nil {
			return err
		}
		reading := struct {
			From    string `json:"from"`
			Subject string `json:"subject"`
			mails.Body
			// DependsOnThread is set if an agent also gets what it has not seen of the rest of FullText.
			DependsOnThread bool   `json:"dependsOnThread"`
			Automated       bool   `json:"automated"`
			Why             string `json:"why,omitempty"`
			Encrypted       bool   `json:"encrypted,omitempty"`
		}{m.From.Addr, m.Subject, mails.BodyOf(m), m.DependsOnThread(), m.Automated != "", m.Automated, m.Encrypted}
		return a.present(reading, func() {
			a.field("From", reading.From)
			a.field("Subject", reading.Subject)
			a.field("Machine mail", reading.Why)
			if reading.Encrypted {
				a.field("Encrypted", "it starts no turn, and its sender is told why")
			}
			switch {
			case reading.Text != reading.FullText:
				a.field("History", "depends on the thread: cut here, but an agent gets all of it that it has not seen; --json has it as fullText")
			case reading.DependsOnThread:
				a.field("History", "depends on the thread: shown here, but an agent does not get again what it has seen")
			}
			a.printBody(reading.Body)
		})
	}))
}
