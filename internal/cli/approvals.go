package cli

import (
	"context"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/approvals"
	"agenticmail/internal/door/api"
	"agenticmail/internal/text/term"
)

func (a *app) approvals() *cobra.Command {
	return a.withJSON(a.command("approvals [ID]", "List the decisions that wait for you, or show all that one would do", 0, 1, func(ctx context.Context, args []string) error {
		if len(args) == 1 {
			return show(ctx, a, api.Approval, admin.Ref{ID: args[0]}, a.printApproval)
		}
		return show(ctx, a, api.Approvals, admin.None{}, func(all []approvals.Approval) {
			table(a, all, "Nothing waits for your decision.", []string{"ID", "KIND", "THREAD", "WHEN", "SUMMARY", "ALSO"}, func(d approvals.Approval) []string {
				return []string{d.ID, string(d.Kind), itoa(d.Thread), term.Ago(d.OpenedAt), line(d.Summary), line(extras(d.Mail))}
			})
			if len(all) > 0 {
				a.say("\n%s", a.style.Dim("`agenticmail approvals ID` shows one whole; `approve ID` and `deny ID` answer it."))
			}
		})
	}))
}

// extras names what a held mail has besides its text.
func extras(m *approvals.HeldMail) string {
	if m == nil {
		return ""
	}
	var all []string
	if m.HTML != "" {
		all = append(all, "HTML that differs")
	}
	for _, file := range m.Attachments {
		all = append(all, file.Name)
	}
	return strings.Join(all, ", ")
}

func (a *app) printApproval(d approvals.Approval) {
	a.say("%s", a.style.Bold(term.Line(d.Summary, 0)))
	if d.Asked != "" {
		a.say("Asked:  %s, whether they sent it", line(d.Asked))
	}
	m := d.Mail
	if m == nil {
		a.say("\n%s", term.Clean(d.Detail))
		return
	}
	a.say("Reason: %s\nTo:     %s", term.Line(m.Reason, 0), term.Line(strings.Join(m.To, ", "), 0))
	if len(m.Cc) > 0 {
		a.say("Cc:     %s", term.Line(strings.Join(m.Cc, ", "), 0))
	}
	if m.With > 0 {
		a.say("With:   %d more of the same burst, in thread %d", m.With, d.Thread)
	}
	for _, file := range m.Attachments {
		a.say("File:   %s (%d bytes)", term.Line(file.Name, 0), file.Size)
	}
	a.say("\n%s", term.Clean(m.Text))
	if m.HTML != "" {
		a.say("\n%s\n%s", a.style.Yellow("Its HTML part differs from that text. It holds:"), term.Clean(m.HTML))
	}
}

func (a *app) approve() *cobra.Command {
	return a.command("approve ID", "Answer a decision with yes", 1, 1, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.Approve, admin.Ref{ID: args[0]}, func(admin.None) { a.say("Approved.") })
	})
}

func (a *app) deny() *cobra.Command {
	return a.command("deny ID [REASON]", "Answer a decision with no", 1, math.MaxInt, func(ctx context.Context, args []string) error {
		denial := approvals.Denial{ID: args[0], Reason: strings.Join(args[1:], " ")}
		return show(ctx, a, api.Deny, denial, func(admin.None) { a.say("Denied.") })
	})
}

func (a *app) revise() *cobra.Command {
	return a.command("revise ID TEXT|-", "Send a team's plan back to its lead, with what to change", 2, math.MaxInt, func(ctx context.Context, args []string) error {
		text, err := textOrStdin(strings.Join(args[1:], " "))
		if err != nil {
			return err
		}
		return show(ctx, a, api.Revise, approvals.Revision{ID: args[0], Text: text}, func(admin.None) {
			a.say("Sent to the lead. The revised plan comes as a new decision.")
		})
	})
}
