package cli

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin/turns"
	"agenticmail/internal/door/api"
	"agenticmail/internal/text/term"
)

func (a *app) turns() *cobra.Command {
	return withLimit(a.withJSON(a.command("turns [NAME]", "List turns, newest first", 0, 1, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.Turns, turns.Query{Account: optional(args, 0), Limit: a.limit()}, func(all []turns.Turn) {
			header := []string{"TURN", "ACCOUNT", "HOST", "STARTED", "TOOK", "STATE", "IN", "OUT", "COST", ""}
			table(a, all, "No turn has run yet.", header, func(t turns.Turn) []string {
				note := a.style.Dim(sessionNote(t))
				if t.Error != "" {
					note = line(t.Error)
				}
				return []string{
					itoa(t.ID), t.Account, t.Host, term.Ago(t.StartedAt), took(t), paint(a.style, t.State),
					term.Count(t.InputTokens), term.Count(t.OutputTokens), dollars(t.CostUSD), note,
				}
			})
		})
	})))
}

func (a *app) tail() *cobra.Command {
	var query turns.TailQuery
	cmd := a.withJSON(a.command("tail [TURN|NAME]", "Show a turn's transcript; by default the latest", 0, 1, func(ctx context.Context, args []string) error {
		query.Turn = optional(args, 0)
		var all []turns.Update
		err := api.Tail.Each(ctx, a.client, query, func(u turns.Update) error {
			switch {
			case !a.json:
				progress{out: a.out, style: a.style, whole: true}.print(u)
			case query.Follow:
				return json.NewEncoder(a.out).Encode(u)
			default:
				all = append(all, u)
			}
			return nil
		})
		if err != nil || all == nil {
			return err
		}
		return a.present(all, nil)
	}))
	cmd.Flags().BoolVarP(&query.Follow, "follow", "f", false, "go on until the turn ends; JSON then comes one value a line")
	return cmd
}

func (a *app) cancel() *cobra.Command {
	return a.withJSON(a.command("cancel TURN", "End a turn's request, or the one that waits for an agent or a job, with all that it asked of others", 1, 1, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.Cancel, turns.Ref{Turn: args[0]}, func(t turns.Turn) {
			if t.ID == 0 {
				a.say("Cancelled the request that waited for %s, in thread %d.", t.Account, t.Thread)
				return
			}
			a.say("Cancelled turn %d of %s.", t.ID, t.Account)
		})
	}))
}

func (a *app) retry() *cobra.Command {
	return a.withJSON(a.command("retry TURN", "Run the mail of a failed or cancelled turn again", 1, 1, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.Retry, turns.Ref{Turn: args[0]}, func(t turns.Turn) { a.say("The mail of turn %d is queued for %s again.", t.ID, t.Account) })
	}))
}
