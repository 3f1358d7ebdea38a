package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mailboxes"
	"agenticmail/internal/config"
	"agenticmail/internal/door/api"
	"agenticmail/internal/door/mailbox"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/atomicfile"
)

// setup is one run of the setup command. It asks and tests first, and changes
// the config and the accounts only once every answer is right.
type setup struct {
	*app
	*interview
	// cfg and last are what the run began with.
	cfg  *config.Config
	last setupRecord

	agent         setupAgent
	box           setupMailbox
	operatorEmail string
	forward       bool
	// installs names the hosts that --install chose.
	installs []string
}

// setupRecord is what one run leaves for the next.
type setupRecord struct {
	Agent   string `json:"agent"`
	Mailbox string `json:"mailbox"`
	// Welcomed is the address that was last sent a welcome mail.
	Welcomed string `json:"welcomed"`
}

func (a *app) setup() *cobra.Command {
	s := &setup{app: a}
	cmd := a.command("setup", "Go from nothing to a first answered mail; a flag answers each question, and a second run changes only what you say", 0, 0, func(ctx context.Context, _ []string) error {
		s.interview = newInterview(a.running.Flags())
		for _, step := range []func(context.Context) error{s.load, s.askAgent, s.askMailbox, s.askOperator, s.apply, s.welcome, s.offerInstalls, s.offerService} {
			if err := step(ctx); err != nil {
				return err
			}
		}
		a.say("\nIf no answer comes, `agenticmail doctor` says why.")
		return nil
	})
	cmd.Example = "  agenticmail setup --agent vesper --host codex --repo ~/src/shop --verify 'go test ./...' --mailbox me@gmail.com --password-stdin <password.txt"
	flags := cmd.Flags()
	flags.String("agent", "", "the first agent's `NAME` (default: assistant)")
	flags.String("mailbox", "", "the `ADDRESS` of the mailbox to watch")
	flags.BoolVar(&s.box.stdin, "password-stdin", false, "read its password from standard input, and keep it in the home's private folder")
	flags.String("operator-email", "", "the `ADDRESS` that you write from (default: the mailbox's)")
	flags.Bool("forward-to-operator", false, "mail you unattended results, notices and decisions (default: true on the first run)")
	flags.Bool("welcome", false, "send the welcome mail (default: true unless that address has had one)")
	flags.StringSliceVar(&s.installs, "install", nil, "also run the installer of this `HOST` (repeatable)")
	flags.Bool("service", false, "also install the service, which starts the daemon at every login")
	s.box.flags.bind(cmd)
	s.agent.flags.bind(flags, a.hosts.Names())
	cmd.MarkFlagsMutuallyExclusive("password-stdin", "password-env", "password-file", "password-command", "token-command", "client-id")
	return cmd
}

func (s *setup) load(context.Context) (err error) {
	if err := s.checkInstallFlags(); err != nil {
		return err
	}
	if err := s.home.Make(); err != nil {
		return err
	}
	// The record only chooses defaults, so a run can do without it.
	if data, err := os.ReadFile(s.home.SetupRecord()); err == nil {
		_ = json.Unmarshal(data, &s.last)
	}
	s.cfg, err = s.loadConfig()
	return err
}

func (s *setup) saveRecord() error { return atomicfile.WriteJSON(s.home.SetupRecord(), s.last) }

func (s *setup) heading(title string) { s.say("\n%s", s.style.Bold(title)) }

func (s *setup) askOperator(context.Context) (err error) {
	s.heading("You")
	box := s.box.chosen
	err = s.prompt("operator-email", "The address that you write from", cmp.Or(s.cfg.OperatorEmail, box.Address), func(answer string) (err error) {
		s.operatorEmail, err = bareAddress(answer)
		switch base, tag := post.SplitTag(s.operatorEmail); {
		case err != nil:
			return err
		case base == box.Address && tag != "":
			return usageError("%s is where an agent would be: give the address that your mail is from", s.operatorEmail)
		case s.operatorEmail == box.Address && mailbox.ProviderOf(base).NoPlusAddresses:
			return usageError("without plus-addresses, mail from %s to itself cannot be proved: write from another address", base)
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.forward, err = s.confirm("forward-to-operator", "Mail you results, notices and decisions there?", s.cfg.ForwardToOperator || s.last.Agent == "")
	return err
}

// apply saves the answers, and returns once a daemon watches the mailbox for the agent.
func (s *setup) apply(ctx context.Context) error {
	if err := s.saveChosenMailbox(); err != nil {
		return err
	}
	var changes []config.Change
	if s.operatorEmail != s.cfg.OperatorEmail {
		changes = append(changes, config.Change{Key: "operator_email", Value: s.operatorEmail})
	}
	if s.forward != s.cfg.ForwardToOperator {
		changes = append(changes, config.Change{Key: "forward_to_operator", Value: s.forward})
	}
	if _, err := s.reconfigure(ctx, changes...); err != nil {
		return err
	}
	s.last.Agent, s.last.Mailbox = s.agent.name, s.box.chosen.Address
	if err := s.saveRecord(); err != nil {
		return err
	}
	s.say("You write from %s. The settings are in %s.", line(s.operatorEmail), line(s.home.ConfigFile()))

	s.heading("The daemon")
	if started, err := s.ensureDaemon(ctx); err != nil {
		return fmt.Errorf("%w\nFix that, and run `agenticmail setup` again: the mailbox is saved", err)
	} else if started {
		s.say("Started, in the background. `agenticmail stop` ends it.")
	}
	if err := s.saveAgent(ctx); err != nil {
		return err
	}
	if former := s.cfg.OperatorEmail; former != "" && former != s.operatorEmail {
		s.revokeSecretAddresses(ctx, former)
	}
	for _, other := range s.cfg.Mailboxes {
		if other.Address != s.box.chosen.Address {
			s.say("%s stays as it is: `agenticmail mailbox remove` takes a mailbox out.", line(other.Address))
		}
	}
	return s.awaitWatching(ctx)
}

// revokeSecretAddresses takes back what a welcome mail gave an address, which may have been mistyped.
func (s *setup) revokeSecretAddresses(ctx context.Context, sender string) {
	for _, account := range s.agent.roster {
		// It fails where there is none.
		if _, err := api.RevokeInvitation.Call(ctx, s.client, mailboxes.InvitationRef{Name: account.Name, Sender: sender}); err == nil {
			s.say("Revoked the secret address by which %s reached %s.", line(sender), account.Name)
		}
	}
}

func (s *setup) welcome(ctx context.Context) error {
	s.heading("Your first mail")
	question := "Send you a welcome mail to reply to?"
	if s.last.Welcomed == s.operatorEmail {
		question = "Send you another welcome mail?"
	}
	agent := cmp.Or(s.box.chosen.Account, s.agent.name)
	if yes, err := s.confirm("welcome", question, s.last.Welcomed != s.operatorEmail); err != nil {
		return err
	} else if !yes {
		s.say("Write to %s.", s.style.Cyan(line(s.box.chosen.PublicAddress(agent))))
		return nil
	}
	sent, err := api.Welcome.Call(ctx, s.client, admin.Named{Name: agent})
	switch {
	case err != nil:
		return err
	case sent.State == store.Failed:
		return errors.New("the welcome mail to " + sent.To + " was not sent: " + sent.Reason + "\nCheck that address, and run `agenticmail setup` again")
	case sent.State == store.Done:
		s.say("%s has mailed %s. %s, or write to %s.", agent, line(sent.To), s.style.Bold("Reply to that mail"), s.style.Cyan(line(sent.Address)))
	default:
		s.say("The welcome mail to %s has not gone out yet (%s). `agenticmail mailbox list` follows it.", line(sent.To), line(sent.Reason))
	}
	s.last.Welcomed = sent.To
	return s.saveRecord()
}
