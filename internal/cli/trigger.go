package cli

import (
	"context"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/triggers"
	"agenticmail/internal/door/api"
	"agenticmail/internal/text/term"
)

func (a *app) trigger() *cobra.Command {
	list := call(a, "list", "List the triggers, with their last match and why the last miss was one", api.Triggers, a.printTriggers)
	remove := a.command("remove NAME", "Remove a trigger, with its waiting events", 1, 1, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.RemoveTrigger, admin.Named{Name: args[0]}, func(r triggers.Removed) {
			a.say("Removed %s.", cell(args[0]))
			if r.Dropped > 0 {
				a.field("Dropped", english.Plural(r.Dropped, "event", ""))
			}
		})
	})
	return group("trigger", "Mail an agent when a webhook or a machine's mail comes", a.addTrigger(), a.withJSON(list), a.withJSON(remove))
}

func (a *app) addTrigger() *cobra.Command {
	var in triggers.NewTrigger
	const use = "add NAME --to AGENT (--from PATTERN | --webhook) [INSTRUCTION|-]"
	cmd := a.withJSON(a.command(use, "Add a trigger; a webhook's secret is printed only now", 1, 2, func(ctx context.Context, args []string) (err error) {
		in.Name = args[0]
		if in.Text, err = textOrStdin(optional(args, 1)); err != nil {
			return err
		}
		return show(ctx, a, api.AddTrigger, in, func(t triggers.Trigger) {
			if !t.Webhook {
				a.say("Added %s. It mails %s when proved mail from %s fits.", t.Name, t.To, line(t.From))
				return
			}
			a.say("Added %s. Give its sender these two; the secret is not shown again.", t.Name)
			a.field("URL", t.URL)
			a.field("Secret", t.Secret)
		})
	}))
	cmd.Example = `  agenticmail trigger add ci --to fixer --webhook --match workflow_run.conclusion=failure "Fix what made this run fail."
  agenticmail trigger add alerts --to assistant --from alerts@status.example --match 'Subject=*down*' "Find the cause."`
	flags := cmd.Flags()
	flags.StringVar(&in.To, "to", "", "the `agent` to mail")
	flags.StringVar(&in.From, "from", "", "take proved mail in the watched mailboxes from senders that fit a `pattern`")
	flags.BoolVar(&in.Webhook, "webhook", false, "take JSON at a URL, with a secret")
	flags.StringArrayVar(&in.Match, "match", nil, "take only events with `FIELD=GLOB`, or FIELD!=GLOB; FIELD is a header, or a dotted path into the JSON (repeatable)")
	flags.StringVar(&in.Deliver, "deliver", "", deliverUsage)
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	cmd.MarkFlagsOneRequired("from", "webhook")
	cmd.MarkFlagsMutuallyExclusive("from", "webhook")
	return cmd
}

func (a *app) printTriggers(all []triggers.Trigger) {
	if len(all) == 0 {
		a.say("There is no trigger: `agenticmail trigger add` makes one.")
	}
	for i, t := range all {
		if i > 0 {
			a.say("")
		}
		a.say("%s, to %s: %s", a.style.Bold(t.Name), t.To, cell(t.Text))
		a.field("Webhook", t.URL)
		a.field("Mail from", t.From)
		a.field("Match", strings.Join(t.Match, ", "))
		a.field("Deliver to", t.Deliver)
		a.field("Cannot run", t.Problem)
		if t.Matched == "" {
			a.field("Last match", "none yet")
		} else {
			a.field("Last match", term.Ago(t.MatchedAt)+", "+t.Matched)
		}
		if t.Missed != "" {
			a.field("Last miss", term.Ago(t.MissedAt)+", "+t.Missed)
		}
		if t.Thread != 0 {
			a.field("Last run", strings.TrimSuffix(term.Ago(t.Last)+", thread "+itoa(t.Thread)+", "+string(t.Outcome), ", "))
		}
		if t.Waiting > 0 {
			a.field("Waiting", english.Plural(t.Waiting, "event", "")+": "+t.Reason)
		}
	}
}
