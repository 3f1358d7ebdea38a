package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mailboxes"
	"agenticmail/internal/config"
	"agenticmail/internal/door/api"
	"agenticmail/internal/door/mailbox"
	"agenticmail/internal/text/term"
)

func (a *app) mailbox() *cobra.Command {
	return group("mailbox", "Connect an existing mailbox, to reach agents from anywhere",
		a.mailboxAdd(),
		a.mailboxLogin(),
		a.command("remove ADDRESS", "Stop watching a mailbox, and delete the password or token that was kept for it", 1, 1, a.mailboxRemove),
		a.withJSON(call(a, "list", "Show each mailbox's state", api.Mailboxes, a.mailboxTable)),
		a.withJSON(a.command("test [ADDRESS]", "Try both logins of a mailbox, or of all, and say what is wrong", 0, 1, a.mailboxTest)),
	)
}

func (a *app) mailboxAdd() *cobra.Command {
	var flags mailboxFlags
	cmd := a.command("add ADDRESS", "Add a mailbox to config.toml; this command contacts no server", 1, 1, func(ctx context.Context, args []string) error {
		address, err := bareAddress(args[0])
		if err != nil {
			return err
		}
		box, err := flags.over(config.Mailbox{Address: address})
		if err != nil {
			return err
		}
		if box.SecretSource() == "" {
			box.PasswordFile = a.home.MailboxPassword(address)
		}
		if err := a.saveMailbox(box, false); err != nil {
			return err
		}
		return a.adviseOnMailbox(ctx, box)
	})
	flags.bind(cmd)
	return cmd
}

// saveMailbox writes a mailbox to the config file, where it may be known already.
func (a *app) saveMailbox(box config.Mailbox, known bool) error {
	if known {
		return config.ChangeMailbox(a.home, a.hosts.Names(), box)
	}
	return config.AddMailbox(a.home, a.hosts.Names(), box)
}

// applyMailboxes has a running daemon read the config, and says when a new mailbox is watched.
func (a *app) applyMailboxes(ctx context.Context) (advice string, err error) {
	if _, err = api.Reload.Call(ctx, a.client, admin.None{}); errors.Is(err, api.ErrNoDaemon) {
		return "The daemon watches the mailbox from its next start: `agenticmail start`.", nil
	}
	return "The running daemon has the mailbox now: `agenticmail mailbox list` shows its state.", err
}

// mailboxRemove also deletes the secrets that only agenticmail kept.
func (a *app) mailboxRemove(ctx context.Context, args []string) error {
	address, err := bareAddress(args[0])
	if err != nil {
		return err
	}
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	if err := config.RemoveMailbox(a.home, a.hosts.Names(), address); err != nil {
		return err
	}
	if _, err := a.applyMailboxes(ctx); err != nil {
		return err
	}
	a.say("Removed %s from %s. Mail that was taken in stays.", line(address), line(a.home.ConfigFile()))
	for _, file := range []string{a.home.MailboxPassword(address), a.home.MailboxToken(address)} {
		shared := slices.ContainsFunc(cfg.Mailboxes, func(other config.Mailbox) bool { return other.Address != address && other.PasswordFile == file })
		if !shared && os.Remove(file) == nil {
			a.say("Deleted %s.", line(file))
		}
	}
	return nil
}

// adviseOnMailbox says what is left to do before the first mail.
func (a *app) adviseOnMailbox(ctx context.Context, box config.Mailbox) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	a.say("Added %s to %s.", line(box.Address), line(a.home.ConfigFile()))
	if box.Account != "" {
		a.say("All its new mail is for %s.\n", line(box.Account))
	} else if provider := mailbox.ProviderOf(box.Address); provider.NoPlusAddresses {
		a.say("%s delivers no plus-addresses: set account in its [[mailbox]], to give the whole inbox to one agent.\n", provider.Name)
	} else {
		a.say("Mail to %s reaches the agent NAME.\n", line(box.PublicAddress("NAME")))
	}
	if _, err := os.Stat(box.PasswordFile); box.PasswordFile != "" && err != nil {
		a.say("- Put the password (at most providers, an app password) into %s.", line(box.PasswordFile))
	}
	if box.PasswordEnv != "" {
		a.say("- Set %s wherever the daemon starts. One that started without it needs a restart.", box.PasswordEnv)
	}
	if box.ClientID != "" {
		a.say("- Sign in: `agenticmail mailbox login %s`.", line(box.Address))
	}
	a.say("- `agenticmail mailbox test` tries both logins.")
	if cfg.OperatorEmail == "" {
		a.say("- Nobody may wake an agent from outside yet: set operator_email in config.toml, or `agenticmail account set NAME --allow SENDER`.")
	}
	if box.AuthservID == "" {
		a.say("- It has no authserv_id, so only a DKIM signature or a secret address (`agenticmail account address`) proves a sender.")
	}
	advice, err := a.applyMailboxes(ctx)
	if err == nil {
		a.say("- %s", advice)
	}
	return err
}

// mailboxTest needs no daemon, and so tries a config that no daemon has read yet.
func (a *app) mailboxTest(ctx context.Context, args []string) error {
	cfg, err := a.loadConfig()
	if err != nil {
		return err
	}
	if len(cfg.Mailboxes) == 0 {
		return errors.New("there is no mailbox to test: `agenticmail mailbox add ADDRESS` connects one")
	}
	boxes := slices.DeleteFunc(cfg.Mailboxes, func(box config.Mailbox) bool { return len(args) > 0 && !strings.EqualFold(box.Address, args[0]) })
	if len(boxes) == 0 {
		return fmt.Errorf("%s has no mailbox %q: leave the address out to test those that it has", a.home.ConfigFile(), args[0])
	}
	return a.reportChecks(mailbox.Test(ctx, boxes))
}

// reportChecks prints how logins went, and fails if any did.
func (a *app) reportChecks(checks []mailbox.Check) error {
	return a.presentResult(checks, slices.ContainsFunc(checks, func(c mailbox.Check) bool { return !c.OK }), func() {
		for _, c := range checks {
			verdict := a.style.Green("ok")
			if !c.OK {
				verdict = a.style.Red("failed") + "\n  " + term.Line(c.Fault, 2000)
			}
			a.say("%s, %s at %s: %s", line(c.Mailbox), c.Protocol, line(c.Server), verdict)
		}
	})
}

func (a *app) mailboxTable(boxes []mailboxes.Mailbox) {
	header := []string{"MAILBOX", "FOR", "STATE", "TO SEND", ""}
	table(a, boxes, "No mailbox is watched. `agenticmail mailbox add` connects one.", header, func(m mailboxes.Mailbox) []string {
		return []string{cell(m.Address), cmp.Or(m.Account, "plus-addresses"), paint(a.style, m.State), unlessZero(m.Queued), line(cmp.Or(m.Fault, m.SendFault))}
	})
}
