package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mailboxes"
	"agenticmail/internal/config"
	"agenticmail/internal/door/api"
	"agenticmail/internal/door/mailbox"
	"agenticmail/internal/sys/atomicfile"
)

// watchStart is how long the daemon gets to open a mailbox whose login works.
const watchStart = time.Minute

// setupMailbox is what setup knows of the mailbox.
type setupMailbox struct {
	flags mailboxFlags
	stdin bool
	// answers are the flags and what was typed since the address last changed.
	answers mailboxFlags
	// fault ended the last try with that address.
	fault error
	// password is a new one, which is in no file until it has worked.
	password string

	chosen config.Mailbox
}

func (s *setup) askMailbox(ctx context.Context) error {
	s.heading("Your mailbox")
	if err := s.readPasswordFromStdin(); err != nil {
		return err
	}
	return s.repeat(func() error {
		s.box.fault = s.tryMailbox(ctx)
		return s.box.fault
	})
}

// tryMailbox asks about the mailbox once, and tests the answers.
func (s *setup) tryMailbox(ctx context.Context) error {
	b := &s.box
	if err := s.prompt("mailbox", "Its address", s.presetMailbox(), b.acceptAddress); err != nil {
		return err
	}
	saved, _ := s.cfg.Mailbox(b.answers.Address)
	saved.Address = b.answers.Address
	provider, err := s.askProvider(saved)
	if err == nil {
		err = s.askServers(saved, provider)
	}
	if err == nil {
		err = s.askApplication(saved, provider)
	}
	if err == nil {
		err = s.askOwner(saved, provider)
	}
	if err != nil {
		return err
	}
	if b.chosen, err = b.answers.over(saved); err != nil {
		return err
	}
	return s.testLogins(ctx, saved, provider)
}

func (s *setup) presetMailbox() string {
	_, kept := s.cfg.Mailbox(s.last.Mailbox)
	switch {
	case s.box.answers.Address != "":
		return s.box.answers.Address
	case kept:
		return s.last.Mailbox
	case len(s.cfg.Mailboxes) > 0:
		return s.cfg.Mailboxes[0].Address
	default:
		return ""
	}
}

func (b *setupMailbox) acceptAddress(answer string) error {
	if answer == "" {
		return usageError("give the address of a mailbox that you have, such as me@gmail.com")
	}
	address, err := bareAddress(answer)
	if err == nil && address != b.answers.Address {
		b.answers, b.fault = b.flags, nil
		b.answers.Address = address
	}
	return err
}

// askProvider asks only if neither the address nor the settings tell.
func (s *setup) askProvider(saved config.Mailbox) (provider mailbox.Provider, err error) {
	f := &s.box.answers
	provider, err = f.providerOf(saved)
	if s.terminal == nil || err == nil && (provider.Name != "" || cmp.Or(f.IMAP, saved.IMAP) != "") {
		return provider, err
	}
	const other = "other"
	s.say("The known providers are %s. Gmail includes Google Workspace.", strings.Join(mailbox.ProviderNames(), ", "))
	err = s.prompt("provider", "Its provider", other, func(answer string) (err error) {
		if f.provider = answer; strings.EqualFold(answer, other) {
			f.provider = ""
		}
		provider, err = f.providerOf(saved)
		return err
	})
	return provider, err
}

// askServers asks for what nothing has told yet, and after a failure for all that may be its cause.
func (s *setup) askServers(saved config.Mailbox, provider mailbox.Provider) error {
	f, failed := &s.box.answers, s.box.fault != nil
	blames := func(word string) bool { return failed && strings.Contains(s.box.fault.Error(), word) }
	imap, smtp := cmp.Or(f.IMAP, saved.IMAP, provider.IMAP), cmp.Or(f.SMTP, saved.SMTP, provider.SMTP)
	for _, q := range []struct {
		needed                 bool
		flag, question, preset string
		answer                 *string
	}{
		{failed || imap == "", "imap", "Its IMAP server, as imaps://HOST", imap, &f.IMAP},
		{failed || smtp == "", "smtp", "Its SMTP server, as smtps://HOST, or smtp://HOST for STARTTLS", smtp, &f.SMTP},
		{failed, "username", "Your user name there", cmp.Or(f.Username, saved.Username, saved.Address), &f.Username},
		{blames("ca_file"), "ca-file", "A PEM file by which to trust the servers", cmp.Or(f.CAFile, saved.CAFile), &f.CAFile},
		{blames("the folder"), "folder", "The folder to watch", cmp.Or(f.Folder, saved.Folder), &f.Folder},
	} {
		if !q.needed || s.terminal == nil {
			continue
		}
		s.asked[q.flag] = true // the preset has the flag's value already
		err := s.prompt(q.flag, q.question, q.preset, func(answer string) (err error) {
			if *q.answer = answer; q.flag == "imap" || q.flag == "smtp" {
				*q.answer, err = config.ServerURL(q.flag, answer)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// askApplication asks for the app registration, where Microsoft's sign-in is the way in.
func (s *setup) askApplication(saved config.Mailbox, provider mailbox.Provider) error {
	f := &s.box.answers
	preset := cmp.Or(f.ClientID, saved.ClientID)
	missing := provider.OAuthOnly && preset == "" && f.TokenCommand == "" && saved.TokenCommand == ""
	if !missing && (preset == "" || s.box.fault == nil) {
		return nil
	}
	if missing {
		s.say("Microsoft takes no passwords. It signs in an app that you register, as the manual's page on mailboxes shows.")
	}
	s.asked["client-id"], s.asked["tenant"] = true, true
	err := s.prompt("client-id", "The app's Application (client) ID", preset, func(answer string) error {
		if f.ClientID = answer; answer == "" {
			return usageError("give the ID from the Overview of your app registration")
		}
		return nil
	})
	if err != nil || s.box.fault == nil {
		return err
	}
	_, domain, _ := strings.Cut(saved.Address, "@")
	return s.prompt("tenant", "Its Directory (tenant) ID", cmp.Or(f.Tenant, saved.Tenant, provider.Tenant, domain), func(answer string) error {
		f.Tenant = answer
		return nil
	})
}

// askOwner asks which agent gets the whole inbox, where plus-addresses cannot choose.
func (s *setup) askOwner(saved config.Mailbox, provider mailbox.Provider) error {
	f := &s.box.answers
	if f.Account == "" && (saved.Account != "" || !provider.NoPlusAddresses) {
		return nil
	}
	if f.Account == "" {
		s.say("%s delivers no plus-addresses, so all new mail there is for one agent. Use a mailbox that has no other purpose.", provider.Name)
	}
	return s.prompt("account", "The agent that gets the whole inbox", f.Account, func(answer string) error {
		answer = strings.ToLower(answer)
		if _, exists := s.agent.existing(answer); !exists && answer != s.agent.name {
			return usageError("name the agent that gets the whole inbox, such as %s", s.agent.name)
		}
		f.Account = answer
		return nil
	})
}

// saveChosenMailbox writes the password first, so that the daemon never finds the mailbox without it.
func (s *setup) saveChosenMailbox() error {
	b := &s.box
	if b.password != "" {
		if err := atomicfile.Write(b.chosen.PasswordFile, []byte(b.password+"\n"), 0o600); err != nil {
			return err
		}
		if err := os.Chmod(b.chosen.PasswordFile, 0o600); err != nil {
			return err
		}
	}
	_, known := s.cfg.Mailbox(b.chosen.Address)
	return s.saveMailbox(b.chosen, known)
}

// awaitWatching waits for the daemon, whose environment need not be this shell's.
func (s *setup) awaitWatching(ctx context.Context) error {
	address := s.box.chosen.Address
	var box mailboxes.Mailbox
	for deadline, tested := time.Now().Add(watchStart), false; time.Now().Before(deadline); time.Sleep(pollEvery) {
		boxes, err := api.Mailboxes.Call(ctx, s.client, admin.None{})
		if err != nil {
			return err
		}
		i := slices.IndexFunc(boxes, func(m mailboxes.Mailbox) bool { return m.Address == address })
		if i < 0 {
			return errors.New("the daemon has not taken the mailbox, and may be an older version: `agenticmail stop`, then `agenticmail setup` again")
		}
		if box = boxes[i]; box.State == "watching" {
			s.say("It watches %s.", line(address))
			return nil
		}
		// The fault may be from before the change, so only a new test counts.
		if box.Fault != "" && !tested {
			checks, err := api.TestMailboxes.Call(ctx, s.client, admin.None{})
			if err := cmp.Or(err, faultOf(checks, address)); err != nil {
				return fmt.Errorf("the logins work in this shell, but not in the running daemon: %w\nRun `agenticmail stop`, then `agenticmail setup` again", err)
			}
			tested = true
		}
	}
	return fmt.Errorf("the daemon has not opened %s yet (%s): `agenticmail mailbox list` follows it", address, cmp.Or(box.Fault, box.State))
}
