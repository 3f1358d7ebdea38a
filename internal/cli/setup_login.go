package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"agenticmail/internal/config"
	"agenticmail/internal/door/mailbox"
	"agenticmail/internal/text/term"
)

func (s *setup) readPasswordFromStdin() error {
	if !s.box.stdin {
		return nil
	}
	if term.Is(os.Stdin) {
		return s.askPassword(mailbox.Provider{})
	}
	text, err := textOrStdin("-")
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if s.box.password = strings.TrimSpace(first); err == nil && s.box.password == "" {
		return usageError("--password-stdin: standard input is empty")
	}
	return err
}

// testLogins returns once both logins work. It asks for a password, or has the
// person sign in, for as long as only the secret is wrong.
func (s *setup) testLogins(ctx context.Context, saved config.Mailbox, provider mailbox.Provider) error {
	b := &s.box
	for signedIn := false; ; {
		private := s.home.MailboxPassword(b.chosen.Address)
		if b.chosen.ClientID != "" {
			b.password = ""
		} else if b.password != "" || b.chosen.SecretSource() == "" {
			b.chosen.PasswordEnv, b.chosen.PasswordFile, b.chosen.PasswordCommand, b.chosen.TokenCommand = "", private, "", ""
		}
		box, err := b.chosen.Checked(s.home)
		if err != nil {
			return usageError("%w", err)
		}
		if _, err := os.Stat(private); err != nil && box.PasswordFile == private && b.password == "" {
			if err := s.askPassword(provider); err != nil {
				return err
			}
			continue
		}
		checks, err := s.testWithPassword(ctx, box)
		if err != nil {
			return err
		}
		fault := faultOf(checks, box.Address)
		badSecret := slices.ContainsFunc(checks, func(c mailbox.Check) bool { return c.BadSecret })
		switch {
		case box.ClientID != "" && !signedIn && (badSecret || saved.ClientID != "" && box.ClientID != saved.ClientID):
			signedIn, err = true, s.signIn(ctx, box)
		case fault == nil:
			return s.reportChecks(checks)
		case badSecret && !box.UsesToken() && s.terminal != nil:
			s.warn(fault)
			err = s.askPassword(provider)
		default:
			err = fault
		}
		if err != nil {
			return err
		}
	}
}

func (s *setup) askPassword(provider mailbox.Provider) (err error) {
	if s.terminal == nil {
		return usageError("the mailbox needs a password: give --password-stdin, --password-file, --password-env or --password-command")
	}
	if provider.PasswordHelp != "" {
		s.say("%s", provider.PasswordHelp)
	}
	if s.box.password, err = s.readLine("Its password (not shown; Enter alone goes back)", "", true); err == nil && s.box.password == "" {
		return errors.New("no password was given")
	}
	return err
}

// testWithPassword tries a new password from a file of its own, so that a wrong one replaces nothing.
func (s *setup) testWithPassword(ctx context.Context, box config.Mailbox) ([]mailbox.Check, error) {
	if s.box.password != "" {
		box.PasswordFile += ".new"
		if err := os.WriteFile(box.PasswordFile, []byte(s.box.password), 0o600); err != nil {
			return nil, err
		}
		defer os.Remove(box.PasswordFile)
	}
	return mailbox.Test(ctx, []config.Mailbox{box}), nil
}

// faultOf gives why a mailbox's logins failed. Where both need another secret, the first says it.
func faultOf(checks []mailbox.Check, address string) error {
	var secret error
	var faults []error
	for _, c := range checks {
		switch fault := fmt.Errorf("%s at %s: %s", c.Protocol, c.Server, c.Fault); {
		case c.OK || c.Mailbox != address:
		case c.BadSecret:
			secret = cmp.Or(secret, fault)
		default:
			faults = append(faults, fault)
		}
	}
	return errors.Join(append(faults, secret)...)
}
