package cli

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/door/api"
	"agenticmail/internal/text/term"
)

func (a *app) held() *cobra.Command {
	return a.withJSON(call(a, "held", "List the mail that waits for your decision", api.Held, func(held []mails.Held) {
		table(a, held, "Nothing is held.", []string{"ID", "THREAD", "WHEN", "FROM", "TO", "SUBJECT", "REASON"}, func(h mails.Held) []string {
			return []string{h.ID, itoa(h.Thread), term.Ago(h.Date), cell(h.From), cell(h.Account), cell(h.Subject), line(h.Reason)}
		})
	}))
}

func (a *app) release() *cobra.Command {
	return a.command("release ID", "Let held mail through", 1, 1, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.Release, admin.Ref{ID: args[0]}, func(admin.None) { a.say("Released.") })
	})
}

func (a *app) drop() *cobra.Command {
	return a.command("drop ID...", "Refuse held mail for good", 1, math.MaxInt, func(ctx context.Context, args []string) error {
		return show(ctx, a, api.DropMany, mails.HeldRefs{IDs: args}, func(admin.None) { a.say("Dropped.") })
	})
}
