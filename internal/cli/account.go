package cli

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/mailboxes"
	"agenticmail/internal/door/api"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
	"agenticmail/personas"
)

func (a *app) account() *cobra.Command {
	act := func(verb, short string, route api.Route[admin.Named, accounts.Account], done string) *cobra.Command {
		return a.withJSON(callNamed(a, verb+" NAME", short, route, func(account accounts.Account) { a.say(done, account.Name) }))
	}
	return group("account", "Add, change and remove agents and people",
		a.accountAdd(),
		a.withJSON(call(a, "list", "List the accounts", api.Accounts, a.accountTable)),
		a.withJSON(callNamed(a, "show NAME", "Show an account's settings and persona", api.Account, a.printAccount)),
		a.accountSet(),
		a.command("edit NAME", "Edit an account's persona in $VISUAL or $EDITOR", 1, 1, a.accountEdit),
		act("stop", "End an agent's turn, and make its mail wait", api.StopAccount, "%s is stopped. Its mail waits."),
		act("resume", "Let a stopped agent run again", api.ResumeAccount, "%s may run again."),
		act("reset", "Forget an agent's host session", api.ResetAccount, "%s starts a new session with its next mail."),
		a.command("remove NAME", "Remove an account and its inbox; its workspace stays", 1, 1, a.accountRemove),
		a.withJSON(callNamed(a, "password NAME", "Make a new password for mail clients", api.NewPassword, a.printCredentials)),
		a.accountAddress(),
	)
}

func (a *app) accountAdd() *cobra.Command {
	var flags personaFlags
	var human bool
	cmd := a.withJSON(a.command("add NAME", "Add an agent or a person; with no --host, an agent is unclaimed", 1, 1, func(ctx context.Context, args []string) error {
		p, err := flags.apply(personas.Persona{})
		if err != nil {
			return err
		}
		p.Name = args[0]
		return show(ctx, a, api.AddAccount, accounts.NewAccount{Persona: p, Human: human}, func(account accounts.Account) {
			a.say("Added %s.", account.Address)
			switch {
			case account.Kind == store.Person:
				a.say("`agenticmail account password %s` makes their password for a mail client, and `agenticmail web --as %[1]s` a link to the console.", account.Name)
			case account.Host == "":
				a.say("It is unclaimed, so its mail waits until `agenticmail account set %s --host HOST`.", account.Name)
			case account.Repo != "":
				a.say("It runs on %s. Each thread gets a branch of %s, from %s.", account.Host, line(account.Repo), line(account.Base))
			default:
				a.say("It runs on %s, with %s access in %s.", account.Host, cmp.Or(account.Access, "workspace-write"), line(account.Folder))
			}
		})
	}))
	flags.bind(cmd.Flags(), a.hosts.Names())
	cmd.Flags().BoolVar(&human, "human", false, "a person, who mails agents and has sessions and threads of their own")
	cmd.MarkFlagsMutuallyExclusive("host", "human")
	return cmd
}

func (a *app) accountSet() *cobra.Command {
	var flags personaFlags
	var human bool
	cmd := a.withJSON(a.command("set NAME", "Change an account's settings; a repeatable flag replaces its whole list", 1, 1, func(ctx context.Context, args []string) error {
		if flags.set.NFlag() == 0 {
			return usageError("say what to change, such as --access read-only")
		}
		if host, _ := flags.set.GetString("host"); human && host != "" {
			return usageError("a person has no host: give --human or --host, not both")
		}
		account, err := api.Account.Call(ctx, a.client, admin.Named{Name: args[0]})
		if err != nil {
			return err
		}
		var edited accounts.EditedAccount
		if flags.set.Changed("human") {
			edited.Human = &human
		}
		if human {
			account.Host = ""
		}
		if edited.Persona, err = flags.apply(account.Persona); err != nil {
			return err
		}
		return a.saveAccount(ctx, account.Name, edited)
	}))
	flags.bind(cmd.Flags(), a.hosts.Names())
	cmd.Flags().BoolVar(&human, "human", false, "make an agent that has not worked yet a person; --human=false makes a person an agent")
	return cmd
}

func (a *app) saveAccount(ctx context.Context, name string, edited accounts.EditedAccount) error {
	edited.Name = name
	return show(ctx, a, api.SetAccount, edited, func(account accounts.Account) {
		if account.Kind == store.Person {
			a.say("Changed %s, a person.", name)
		} else {
			a.say("Changed %s, from its next turn on.", name)
		}
	})
}

// accountEdit keeps the edited file when it is refused, so that no typing is lost.
func (a *app) accountEdit(ctx context.Context, args []string) error {
	account, err := api.Account.Call(ctx, a.client, admin.Named{Name: args[0]})
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", account.Name+"-*.md")
	if err != nil {
		return err
	}
	file.Close()
	before := account.Markdown()
	if err := os.WriteFile(file.Name(), before, 0o600); err != nil {
		return err
	}
	editor := exec.CommandContext(ctx, "sh", "-c", cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")+` "$1"`, "sh", file.Name())
	editor.Stdin, editor.Stdout, editor.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := editor.Run(); err != nil {
		return fmt.Errorf("the editor failed (%w), so nothing was changed; the text is in %s", err, file.Name())
	}
	if after, _ := os.ReadFile(file.Name()); bytes.Equal(after, before) {
		a.say("No change.")
		return os.Remove(file.Name())
	}
	p, err := readPersona(file.Name())
	if err == nil {
		err = a.saveAccount(ctx, account.Name, accounts.EditedAccount{Persona: p})
	}
	if err != nil {
		return fmt.Errorf("%w\nYour edit is kept: fix it, then `agenticmail account set %s --persona %s`", err, account.Name, file.Name())
	}
	return os.Remove(file.Name())
}

func (a *app) printAccount(account accounts.Account) {
	a.field("Address", account.Address)
	a.field("Kind", string(account.Kind))
	a.field("State", account.State)
	a.field("Waiting", account.Reason)
	a.field("Workspace", account.Folder)
	a.field("Session", account.SessionID)
	if account.Kind == store.Agent && account.Metadata.Host != "" {
		a.field("Open", "agenticmail open "+account.Name)
	}
	a.field("Node", account.Node)
	a.say("\n%s", strings.TrimSpace(term.Clean(string(account.Markdown()))))
}

func (a *app) printCredentials(c accounts.Credentials) {
	a.field("User name", c.Username)
	a.field("Password", c.Password)
	a.field("SMTP server", c.SMTP)
	a.field("IMAP server", c.IMAP)
	security := "none (this machine only)"
	if c.STARTTLS {
		security = "STARTTLS"
	}
	a.field("Security", security)
	a.say("\nThe password is shown only now, and replaces any earlier one.")
}

func (a *app) accountAddress() *cobra.Command {
	var sender string
	var revoke bool
	cmd := a.withJSON(a.command("address NAME", "Give a sender a secret address for an agent, or list those given", 1, 1, func(ctx context.Context, args []string) error {
		ref := mailboxes.InvitationRef{Name: args[0], Sender: sender}
		switch {
		case revoke && sender == "":
			return usageError("say whose address to revoke, with --for SENDER")
		case revoke:
			return show(ctx, a, api.RevokeInvitation, ref, func(admin.None) { a.say("Revoked.") })
		case sender != "":
			return show(ctx, a, api.Invite, ref, func(i mailboxes.Invitation) { a.say("%s", line(i.Address)) })
		default:
			return show(ctx, a, api.Invitations, admin.Named{Name: ref.Name}, func(all []mailboxes.Invitation) {
				table(a, all, "Nobody has a secret address. --for SENDER makes one.", []string{"SENDER", "ADDRESS"}, func(i mailboxes.Invitation) []string {
					return []string{cell(i.Sender), line(i.Address)}
				})
			})
		}
	}))
	cmd.Flags().StringVar(&sender, "for", "", "the `SENDER` whose mail the address admits")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "end that sender's address")
	return cmd
}

func (a *app) accountRemove(ctx context.Context, args []string) error {
	name := admin.Named{Name: args[0]}
	account, err := api.Account.Call(ctx, a.client, name)
	if err != nil {
		return err
	}
	return show(ctx, a, api.RemoveAccount, name, func(admin.None) {
		a.say("Removed %s.", line(args[0]))
		for _, schedule := range account.Schedules {
			a.say("The schedule %[1]s cannot run without it: `agenticmail schedule remove %[1]s`.", schedule)
		}
		for _, trigger := range account.Triggers {
			a.say("The trigger %[1]s cannot run without it: `agenticmail trigger remove %[1]s`.", trigger)
		}
	})
}
