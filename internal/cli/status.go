package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/door/api"
	"agenticmail/internal/text/term"
)

func (a *app) status() *cobra.Command {
	var watch, oneLine bool
	cmd := a.withJSON(a.command("status", "Show hosts, accounts, the queue, and why anything waits", 0, 0, func(ctx context.Context, _ []string) error {
		if watch {
			return a.watchStatus(ctx)
		}
		if oneLine {
			return a.statusLine(ctx)
		}
		var now status.Summary
		var err error
		if a.json {
			now.Status, err = api.Status.Call(ctx, a.client, admin.None{}) // scripts get every account
		} else {
			now, err = api.Summary.Call(ctx, a.client, status.SummaryQuery{})
		}
		if err == nil {
			err = a.present(now.Status, func() { a.printStatus(now) })
		}
		if err == nil && now.Draining {
			err = errors.New("the daemon is draining, and takes no more mail")
		}
		return err
	}))
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "keep the view up to date, with what each turn is doing, until Ctrl-C")
	cmd.Flags().BoolVar(&oneLine, "line", false, "print one short line, for a prompt or tmux")
	cmd.MarkFlagsMutuallyExclusive("watch", "json")
	cmd.MarkFlagsMutuallyExclusive("watch", "line")
	return cmd
}

func (a *app) printStatus(now status.Summary) {
	a.headline(now.Status)
	a.hostTable(now.Status)
	if len(now.Nodes) > 1 || now.Store != "sqlite" {
		a.say("")
		table(a, now.Nodes, "", []string{"NODE", "STATE", "HOSTS", "VERSION", "STARTED"}, func(n status.Node) []string {
			state := a.style.Red("gone")
			if n.Alive {
				state = a.style.Green("alive")
			}
			return []string{cell(n.Name), state, strings.Join(n.Hosts, ", "), cell(n.Version), term.Ago(n.StartedAt)}
		})
	}
	a.say("\n%d running, %d pending, %d held", now.Queue.Running, now.Queue.Pending, now.Queue.Held)
	if now.Queue.Held > 0 {
		a.say("%s `agenticmail held` lists it.", a.style.Yellow("Mail is held."))
	}
	if now.Paused {
		a.say("%s `agenticmail unpause` lets turns start.", a.style.Yellow("Paused."))
	}
	if len(now.Mailboxes) > 0 {
		a.say("")
		a.mailboxTable(now.Mailboxes)
	}
	a.say("")
	a.accountTable(now.Accounts)
	if more := now.AllAccounts - len(now.Accounts); more > 0 {
		a.say("And %d more: `agenticmail account list` shows them all.", more)
	}
}

func (a *app) headline(now status.Status) {
	uptime := (time.Duration(now.UptimeMs) * time.Millisecond).Round(time.Second)
	a.say("%s %s is running on %s (pid %d, up %s)", a.style.Bold("agenticmail"), now.Version, cell(now.Node), now.PID, uptime)
	a.field("Home", now.Home+" ("+now.Store+")")
	a.field("SMTP", now.SMTP)
	a.field("IMAP", now.IMAP)
	a.field("Console", now.HTTP)
	if now.Problem != "" {
		a.say("\n%s %s", a.style.Red("No mail can be stored:"), line(now.Problem))
	}
	a.say("")
}

func (a *app) hostTable(now status.Status) {
	table(a, now.Hosts, "This node runs no host.", []string{"HOST", "VERSION", "STATE", ""}, func(h admin.Host) []string {
		return []string{h.Name, cell(h.Version), paint(a.style, h.State()), line(cmp.Or(h.Waiting, h.Fix, h.Used(), h.Checked()))}
	})
}

func (a *app) accountTable(all []accounts.Account) {
	table(a, all, "", []string{"ACCOUNT", "KIND", "HOST", "STATE", "PENDING", ""}, func(account accounts.Account) []string {
		detail := account.Reason
		if account.State == "running" {
			detail = strings.TrimSuffix("turn "+itoa(account.Turn)+": "+cell(account.Doing), ": ")
		}
		if more := len(account.Turns) - 1; more > 0 {
			detail = "turn " + itoa(account.Turn) + " and " + itoa(more) + " more" + strings.TrimSuffix(": "+cell(account.Doing), ": ")
		}
		return []string{account.Name, string(account.Kind), account.Host, paint(a.style, account.State), unlessZero(account.Pending), line(detail)}
	})
}
