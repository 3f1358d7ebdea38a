package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/schedules"
	"agenticmail/internal/door/api"
	"agenticmail/internal/text/term"
)

func (a *app) schedule() *cobra.Command {
	pause := callNamed(a, "pause NAME", "Let a schedule's times pass", api.PauseSchedule, func(s schedules.Schedule) {
		a.say("Paused %s, until `agenticmail schedule resume %[1]s`.", s.Name)
	})
	resume := callNamed(a, "resume NAME", "Let a paused schedule run again, from now on", api.ResumeSchedule, func(s schedules.Schedule) {
		a.say("Resumed %s. Next run: %s.", s.Name, nextRun(s))
	})
	remove := a.command("remove NAME", "Remove a schedule", 1, 1, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.RemoveSchedule, admin.Named{Name: args[0]}, func(admin.None) { a.say("Removed %s.", cell(args[0])) })
	})
	return group("schedule", "Mail an agent at set times", a.addSchedule(), a.listSchedules(), a.setSchedule(),
		a.withJSON(pause), a.withJSON(resume), a.runSchedule(), a.withJSON(remove))
}

func (a *app) addSchedule() *cobra.Command {
	var in schedules.NewSchedule
	cmd := a.withJSON(a.command("add NAME --cron SPEC --to AGENT [TEXT|-]", "Add a schedule", 1, 2, func(ctx context.Context, args []string) (err error) {
		in.Name = args[0]
		if in.Text, err = textOrStdin(optional(args, 1)); err != nil {
			return err
		}
		return show(ctx, a, api.AddSchedule, in, func(s schedules.Schedule) {
			a.say("Added %s. It first mails %s on %s%s.", s.Name, s.To, nextRun(s), condition(s))
		})
	}))
	cmd.Example = `  agenticmail schedule add standup --cron "0 9 * * 1-5" --tz Europe/Berlin --to assistant "Sum up yesterday's commits."`
	scheduleFlags(cmd, &in)
	cobra.CheckErr(cmp.Or(cmd.MarkFlagRequired("cron"), cmd.MarkFlagRequired("to")))
	return cmd
}

const deliverUsage = "send the answers to this `address`, in place of your inbox"

func scheduleFlags(cmd *cobra.Command, in *schedules.NewSchedule) {
	flags := cmd.Flags()
	flags.StringVar(&in.Cron, "cron", "", "when, as a `spec`: minute, hour, day, month and weekday; or @daily; or @every 90m")
	flags.StringVar(&in.To, "to", "", "the `agent` to mail")
	flags.StringVarP(&in.Subject, "subject", "s", "", "the `subject`, if not the schedule's name")
	flags.StringVar(&in.TZ, "tz", "", "the time `zone`, such as Europe/Berlin, if not the daemon's")
	flags.StringVar(&in.If, "if", "", "mail only if this `command` exits with 0 in the agent's sandbox, and add its output")
	flags.StringVar(&in.Deliver, "deliver", "", deliverUsage)
}

func condition(s schedules.Schedule) string {
	if s.If == "" {
		return ""
	}
	return ", if its command succeeds"
}

func (a *app) setSchedule() *cobra.Command {
	var in schedules.NewSchedule
	given := func(flag string, value *string) *string {
		if !a.changed(flag) {
			return nil
		}
		return value
	}
	cmd := a.withJSON(a.command("set NAME [TEXT|-]", "Change what is given, and keep the rest; an empty value clears a flag", 1, 2, func(ctx context.Context, args []string) error {
		change := schedules.Change{
			Name: args[0], Cron: given("cron", &in.Cron), TZ: given("tz", &in.TZ), To: given("to", &in.To),
			Subject: given("subject", &in.Subject), If: given("if", &in.If), Deliver: given("deliver", &in.Deliver),
		}
		if len(args) > 1 {
			text, err := textOrStdin(args[1])
			if err != nil {
				return err
			}
			change.Text = &text
		}
		if change == (schedules.Change{Name: args[0]}) {
			return usageError("there is nothing to change: give a flag, or a new text")
		}
		return show(ctx, a, api.SetSchedule, change, func(s schedules.Schedule) { a.say("Changed %s. Next run: %s.", s.Name, nextRun(s)) })
	}))
	cmd.Example = `  agenticmail schedule set standup --cron "30 8 * * 1-5" --deliver me@example.com`
	scheduleFlags(cmd, &in)
	return cmd
}

func (a *app) listSchedules() *cobra.Command {
	return a.withJSON(call(a, "list", "List the schedules, with their next runs", api.Schedules, func(all []schedules.Schedule) {
		header := []string{"NAME", "TO", "WHEN", "NEXT", "LAST", ""}
		table(a, all, "There is no schedule: `agenticmail schedule add` makes one.", header, func(s schedules.Schedule) []string {
			note := paint(a.style, s.Outcome)
			switch {
			case s.Checking:
				note = a.style.Cyan("waiting for its command")
			case s.Skipped != "":
				note = a.style.Yellow("skipped: " + line(s.Skipped))
			case s.Problem != "":
				note = a.style.Yellow(line(s.Problem))
			}
			return []string{s.Name, s.To, cell(strings.TrimSpace(s.Cron + " " + s.TZ)), nextRun(s), term.Ago(s.Last), note}
		})
	}))
}

// nextRun gives the time by the clocks of the schedule's own zone.
func nextRun(s schedules.Schedule) string {
	if s.Paused {
		return "paused"
	}
	if s.Next.IsZero() {
		return "never"
	}
	return s.Next.Format("Mon 2006-01-02 15:04 -07:00") + " (" + term.Ago(s.Next) + ")"
}

func (a *app) runSchedule() *cobra.Command {
	var wait bool
	cmd := a.withJSON(a.command("run NAME", "Run a schedule now, even a paused one; its next run stays as it is", 1, 1, func(ctx context.Context, args []string) error {
		ran, err := api.RunSchedule.Call(ctx, a.client, admin.Named{Name: args[0]})
		switch {
		case err != nil:
			return err
		case ran.Unsent != "":
			return a.present(ran, func() { a.say("No mail was sent: %s.", line(ran.Unsent)) })
		case wait:
			return a.awaitAnswers(ctx, ran.Sent)
		default:
			return a.present(ran, func() { a.printSent(ran.Sent) })
		}
	}))
	cmd.Flags().BoolVarP(&wait, "wait", "w", false, "show progress on standard error, and print the answer")
	return cmd
}
