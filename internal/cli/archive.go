package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/purges"
	"agenticmail/internal/door/api"
	"agenticmail/internal/email"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
)

func (a *app) search() *cobra.Command {
	var limit uint
	cmd := a.withJSON(a.command("search WORDS...", "Find the threads in which one mail has all the words, or parts of words", 1, math.MaxInt, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.Search, mails.SearchQuery{Words: strings.Join(args, " "), Limit: int(limit)}, func(found []mails.Found) {
			for _, f := range found {
				a.say("%s  %s  %s\n  %s", a.style.Cyan(itoa(f.Thread)), cell(f.Subject), a.style.Dim(cell(f.From)+", "+term.Ago(f.Date)), line(f.Snippet))
			}
			if len(found) == 0 {
				a.say("No mail has those words.")
			} else if len(found) == int(limit) {
				a.say("These are the latest %d threads: --limit shows more.", limit)
			}
		})
	}))
	cmd.Flags().UintVar(&limit, "limit", mails.DefaultFound, "show only the latest `N` threads")
	return cmd
}

func (a *app) export() *cobra.Command {
	var query mails.ExportQuery
	cmd := a.withJSON(a.command("export FILE", "Write all mail to a new mbox file, or to -", 1, 1, func(ctx context.Context, args []string) error {
		var written struct {
			Mails int `json:"mails"`
		}
		write := func(w io.Writer) error {
			return api.Export.Each(ctx, a.client, query, func(m mails.Exported) error {
				written.Mails++
				return email.WriteMbox(w, m.From, m.Date, m.Raw)
			})
		}
		if args[0] == "-" {
			return write(a.out)
		}
		if err := createFile(args[0], 0o600, write); errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s exists already: name a new file", args[0])
		} else if err != nil {
			return err
		}
		return a.present(written, func() { a.say("Wrote %s (mails: %d).", term.Clean(args[0]), written.Mails) })
	}))
	cmd.Flags().Int64Var(&query.Thread, "thread", 0, "write only the thread with this `ID`")
	return cmd
}

func (a *app) purge() *cobra.Command {
	var choice purges.Choice
	cmd := a.withJSON(a.command("purge", "Delete mail for good, with its transcripts, its files and the sessions that hold it", 0, 0, func(ctx context.Context, _ []string) error {
		if err := choice.Check(); err != nil {
			return usageError("give exactly one of --thread ID, --account NAME and --older-than DURATION")
		}
		plan, err := api.PreviewPurge.Call(ctx, a.client, choice)
		if err != nil {
			return err
		}
		if !a.json {
			a.describePurge(plan)
		}
		if plan.Mails+plan.Notes == 0 {
			return a.present(plan, func() {})
		}
		if yes, err := newInterview(a.running.Flags()).confirm("yes", "Delete this for good?", false); err != nil || !yes {
			return cmp.Or(err, errors.New("nothing was deleted: answer yes, or add --yes"))
		}
		choice.AsOf = plan.AsOf
		return show(ctx, a, api.Purge, choice, func(done purges.Summary) {
			a.say("Deleted. Older backups, and your provider's mailbox, still have their copies.")
			if left := done.Left; left != (store.Leftovers{}) {
				a.say("The daemon deletes the rest as soon as it is out of use (mails: %d, turns' files: %d, worktrees: %d).", left.Mails, left.Turns, left.Worktrees)
			}
		})
	}))
	cmd.Flags().Int64Var(&choice.Thread, "thread", 0, "the thread with this `ID`, and those that its work began")
	cmd.Flags().StringVar(&choice.Account, "account", "", "the mail to and from the account of this `NAME`")
	cmd.Flags().TextVar(&choice.OlderThan, "older-than", choice.OlderThan, "the threads that have had no mail for this `DURATION`, such as 90d")
	cmd.Flags().Bool("yes", false, "do not ask")
	return cmd
}

func (a *app) describePurge(plan purges.Summary) {
	if plan.Mails+plan.Notes == 0 {
		a.say("There is nothing to delete.")
	} else {
		a.say("To be deleted, with their transcripts, files and notices (mails: %d, threads: %d, %d KiB):", plan.Mails, plan.Threads, (plan.Bytes+1023)>>10)
	}
	for _, subject := range plan.Subjects {
		a.say("  %s", cmp.Or(cell(subject), "(no subject)"))
	}
	if more := plan.Threads - len(plan.Subjects); more > 0 {
		a.say("  and %d more", more)
	}
	a.field("Notes", unlessZero(plan.Notes))
	a.field("New session", strings.Join(plan.Agents, ", "))
	a.field("Left in git", strings.Join(plan.Branches, ", "))
	if len(plan.Kept) > 0 {
		a.field("Kept", "threads with open work: "+strings.Join(admin.Each(plan.Kept, itoa), ", "))
	}
}
