package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/door/api"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
)

func (a *app) send() *cobra.Command {
	var draft mails.Draft
	var files []string
	cmd := a.withJSON(a.command("send TO [TEXT|-]", "Send a mail as the operator", 1, 2, func(ctx context.Context, args []string) (err error) {
		draft.To = args[:1]
		if draft.Text, err = textOrStdin(optional(args, 1)); err != nil {
			return err
		}
		if draft.Attachments, err = readAttachments(files); err != nil {
			return err
		}
		if !draft.Wait {
			return show(ctx, a, api.Send, draft, a.printSent)
		}
		sent, err := api.Send.Call(ctx, a.client, draft)
		if err != nil {
			return err
		}
		return a.awaitAnswers(ctx, sent)
	}))
	cmd.Example = `  agenticmail send assistant "Why does the build fail?" --wait
  git diff | agenticmail send reviewer - --subject "Review this"`
	flags := cmd.Flags()
	flags.StringVarP(&draft.Subject, "subject", "s", "", "the `subject`, if not the start of the text")
	flags.StringArrayVar(&draft.Cc, "cc", nil, "also send to an `address`, which does not wake (repeatable)")
	flags.StringArrayVarP(&files, "attach", "a", nil, "attach a `file` (repeatable)")
	flags.Int64Var(&draft.Reply, "reply", 0, "reply to the mail with this `uid` in your inbox")
	flags.BoolVarP(&draft.Wait, "wait", "w", false, "show progress on standard error, and print the answer")
	return cmd
}

func (a *app) printSent(sent mails.Sent) {
	a.say("Sent, in thread %d.", sent.Thread)
	a.printDeliveries(sent.Deliveries)
	if sent.Answer != "" {
		a.say("\n%s", term.Clean(sent.Answer))
	}
}

func (a *app) printDeliveries(deliveries []mails.Delivery) {
	for _, d := range deliveries {
		a.say("  → %s: %s %s", cell(d.Account), paint(a.style, d.Wake), a.style.Dim("("+line(d.Reason)+")"))
	}
}

// awaitAnswers prints the answer of each agent that the mail made a request of.
func (a *app) awaitAnswers(ctx context.Context, sent mails.Sent) error {
	asked := slices.DeleteFunc(slices.Clone(sent.Deliveries), func(d mails.Delivery) bool { return d.Request == 0 })
	if len(asked) == 0 && (sent.Answer != "" || len(sent.Deliveries) == 0) {
		return a.present(sent, func() { a.say("%s", term.Clean(sent.Answer)) })
	}
	if len(asked) == 0 {
		d := sent.Deliveries[0]
		return fmt.Errorf("the mail was sent, but it wakes no agent, so there is no answer to wait for (%s: %s)", d.Account, d.Reason)
	}
	var failed error
	for _, d := range asked {
		last, err := a.follow(ctx, d.Request)
		if err != nil {
			return err
		}
		if question := last.Question; question != nil {
			reply := "a reply from " + strings.Join(question.To, ", ")
			if question.Account == store.Operator { // --reply takes a uid in that inbox alone
				reply = fmt.Sprintf("your reply: `agenticmail send %s TEXT --reply %d --wait`", d.Account, question.UID)
			}
			failed = errors.Join(failed, a.presentQuestion(last, last, reply))
			continue
		}
		a.markRead(ctx, last.Answer)
		if !last.Outcome.Succeeded() && !a.json {
			failed = errors.Join(failed, errors.New(last.Text))
			continue
		}
		if err := a.present(last, func() { a.printAnswer(last, len(asked) > 1) }); err != nil {
			return err
		}
		if !last.Outcome.Succeeded() || last.Unverified {
			failed = errors.Join(failed, exit{code: exitFailure})
		}
	}
	return failed
}

// markRead keeps an answer that a command has shown from looking new in the operator's inbox, if it went there.
func (a *app) markRead(ctx context.Context, answer *mails.Mail) {
	if answer != nil && answer.Account == store.Operator {
		_, _ = api.Read.Call(ctx, a.client, mails.Ref{UID: answer.UID}) // the answer is in hand either way
	}
}

// presentQuestion prints an agent's question, or result as JSON, and says what reply it waits for.
func (a *app) presentQuestion(question turns.Update, result any, reply string) error {
	if err := a.present(result, func() { a.say("%s", term.Clean(question.Text)) }); err != nil {
		return err
	}
	return exit{exitQuestion, fmt.Errorf("%s waits for %s", question.Account, reply)}
}

func (a *app) printAnswer(last turns.Update, named bool) {
	if named {
		a.say("%s", a.style.Bold(last.Account+":"))
	}
	if last.Answer == nil {
		fmt.Fprintf(os.Stderr, "%s has finished, with nothing to report.\n", last.Account)
		return
	}
	a.say("%s", term.Clean(last.Text))
	for _, file := range last.Answer.Attachments {
		fmt.Fprintf(os.Stderr, "Attached: %s%s\n", line(file.Name), saveHint(last.Answer))
	}
}

// saveHint names the command that saves a mail's files. Mail to an outside address is in no inbox, and has none.
func saveHint(m *mails.Mail) string {
	switch m.Account {
	case "":
		return ""
	case store.Operator:
		return fmt.Sprintf(" (`agenticmail read %d --save DIR`)", m.UID)
	default:
		return fmt.Sprintf(" (`agenticmail read %d --account %s --save DIR`)", m.UID, m.Account)
	}
}
