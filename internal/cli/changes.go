package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin/changes"
	"agenticmail/internal/door/api"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
)

func (a *app) branchCommands() []*cobra.Command {
	return []*cobra.Command{
		a.improve(), a.changes(), a.diff(),
		a.order("undo", "Take back the last turn's change in a thread", api.Undo),
		a.order("merge", "Merge a thread's branch into its base, if it verifies", api.Merge),
		a.order("push", "Push a thread's branch, and open a pull request", api.Push),
		a.order("discard", "Drop a thread's work, and delete its branch", api.Discard),
	}
}

func (a *app) changes() *cobra.Command {
	return a.withJSON(a.command("changes [AGENT]", "List the work on threads' branches", 0, 1, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.Changes, changes.Query{Account: optional(args, 0)}, func(all []changes.Change) {
			heads := []string{"THREAD", "AGENT", "STATE", "VERIFIED", "FILES", "COMMIT", "WHEN", "SUBJECT"}
			table(a, all, "There are no changes. `agenticmail account add NAME --repo DIR` makes an agent that works on branches.", heads, func(c changes.Change) []string {
				verified := ""
				if c.Verified != nil && *c.Verified {
					verified = a.style.Green("passed")
				} else if c.Verified != nil {
					verified = a.style.Red("failed")
				}
				subject := cell(c.Subject)
				if im := c.Improvement; im != nil {
					subject += a.style.Dim(" (score " + branch.ScoreOf(im.Ledger[0]) + " → " + branch.ScoreOf(im.Best) + ")")
				}
				return []string{itoa(c.Thread), cell(c.Account), string(c.State), verified, itoa(len(c.Files)), branch.Short(c.Commit), term.Ago(c.ChangedAt), subject}
			})
		})
	}))
}

// onBranch makes a command whose argument is a thread.
func (a *app) onBranch(name, short string, run func(context.Context, changes.Ref) error) *cobra.Command {
	var ref changes.Ref
	cmd := a.withJSON(a.command(name+" THREAD", short, 1, 1, func(ctx context.Context, args []string) (err error) {
		if ref.Thread, err = strconv.ParseInt(args[0], 10, 64); err != nil {
			return usageError("%q is not a thread's number: `agenticmail changes` lists them", args[0])
		}
		return run(ctx, ref)
	}))
	cmd.Flags().StringVar(&ref.Account, "account", "", "the `agent` whose branch is meant, where the thread has several")
	return cmd
}

func (a *app) diff() *cobra.Command {
	return a.onBranch("diff", "Show a thread's whole change", func(ctx context.Context, ref changes.Ref) error {
		return show(ctx, a, api.Diff, ref, a.printDiff)
	})
}

func (a *app) printDiff(d changes.Diff) {
	if d.State == store.BranchMerged || d.State == store.BranchDiscarded {
		fmt.Fprintf(os.Stderr, "The work was %s, at commit %s.\n", d.State, branch.Short(d.Commit))
	} else if len(d.Diffs) == 0 {
		fmt.Fprintf(os.Stderr, "No files differ from %s.\n", line(d.Base))
	}
	for _, f := range d.Diffs {
		if f.Omitted != "" {
			a.say("%s", a.style.Bold("Not shown: "+line(f.String())))
		}
		for text := range strings.Lines(term.Clean(f.Diff)) {
			switch text = strings.TrimSuffix(text, "\n"); {
			case strings.HasPrefix(text, "diff "):
				text = a.style.Bold(text)
			case strings.HasPrefix(text, "@@"):
				text = a.style.Cyan(text)
			case strings.HasPrefix(text, "+"):
				text = a.style.Green(text)
			case strings.HasPrefix(text, "-"):
				text = a.style.Red(text)
			}
			a.say("%s", text)
		}
	}
}

// order makes a command that sends one by mail, and prints its answer.
func (a *app) order(name, short string, route api.Route[changes.Order, changes.Ordered]) *cobra.Command {
	var commit string
	cmd := a.onBranch(name, short, func(ctx context.Context, ref changes.Ref) error {
		ordered, err := route.Call(ctx, a.client, changes.Order{Ref: ref, Commit: strings.ToLower(commit)})
		if err != nil {
			return err
		}
		last, err := a.follow(ctx, ordered.Request)
		if err != nil {
			return err
		}
		a.markRead(ctx, last.Answer)
		if last.Outcome.Succeeded() {
			return a.present(last, func() { a.say("%s", term.Clean(branch.Verdict(last.Text))) })
		}
		return cmp.Or(a.present(last, func() {}), errors.New(branch.Verdict(last.Text)))
	})
	cmd.Flags().StringVar(&commit, "commit", "", "refuse unless the branch is at this `commit`")
	return cmd
}
