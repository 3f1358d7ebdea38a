package post

import (
	"fmt"
	"net/mail"
	"path"
	"slices"
	"strings"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
)

// DaemonName is the local part of the daemon's own address. No account has it.
const DaemonName = "agenticmail"

// IsDaemon reports whether an address is the daemon's own, at which it takes people's replies.
func (o *Office) IsDaemon(address string) bool {
	name, local := o.Local(address)
	return local && name == DaemonName
}

func (o *Office) isOperatorEmail(address string) bool {
	return address != "" && address == o.config.Get().OperatorEmail
}

// Domain is the domain of the accounts' addresses.
func (o *Office) Domain() string { return o.config.Get().Domain }

// Address is an account's own address.
func (o *Office) Address(name string) string { return name + "@" + o.config.Get().Domain }

// Local gives the name of the account that an address would reach: a bare
// name, an address in our domain, or one that a watched mailbox routes to us.
func (o *Office) Local(address string) (name string, ok bool) {
	cfg := o.config.Get()
	address = strings.ToLower(address)
	if address == cfg.OperatorEmail {
		return "", false
	}
	base, tag := SplitTag(address)
	for _, box := range cfg.Mailboxes {
		switch {
		case base != box.Address && address != box.Address:
		case box.Account != "":
			return box.Account, true
		default:
			name, _, _ = strings.Cut(tag, "+")
			return name, name != ""
		}
	}
	name, domain, qualified := strings.Cut(base, "@")
	return name, !qualified || domain == cfg.Domain
}

// isOutside reports whether an address can reach no account here.
func (o *Office) isOutside(address string) bool {
	_, local := o.Local(address)
	return !local
}

// SplitTag splits me+tag@example.com into me@example.com and its tag.
func SplitTag(address string) (base, tag string) {
	local, domain, qualified := strings.Cut(address, "@")
	base, tag, _ = strings.Cut(local, "+")
	if qualified {
		base += "@" + domain
	}
	return base, tag
}

// sameMailbox reports whether two addresses differ at most in their tags.
func sameMailbox(a, b string) bool {
	a, _ = SplitTag(a)
	b, _ = SplitTag(b)
	return a == b
}

// canonical spells each of our own addresses one way, and drops repeats.
func (o *Office) canonical(addresses []string) []string {
	var out []string
	seen := map[string]bool{}
	for _, address := range addresses {
		address = strings.ToLower(address)
		if name, ok := o.Local(address); ok {
			address = o.Address(name)
		}
		if !seen[address] {
			seen[address] = true
			out = append(out, address)
		}
	}
	return out
}

// UnknownAccountError is a name or a local address that no account has.
type UnknownAccountError struct{ Name string }

func (e *UnknownAccountError) Error() string {
	return fmt.Sprintf("there is no account %q: `agenticmail account list` shows the accounts, and `agenticmail account add` makes one", e.Name)
}

// Account finds the account that a name or an address reaches.
func (o *Office) Account(tx *store.Tx, address string) (store.Account, error) {
	name, local := o.Local(strings.TrimSpace(address))
	if !local {
		return store.Account{}, &UnknownAccountError{address}
	}
	account, ok := tx.Account(name)
	if !ok {
		return account, &UnknownAccountError{name}
	}
	return account, nil
}

// reachable says why mail cannot be sent to an address, if it cannot.
func (o *Office) reachable(tx *store.Tx, address string) error {
	if !o.isOutside(address) {
		_, err := o.Account(tx, address)
		return err
	}
	if _, err := mail.ParseAddress(address); err != nil {
		return fmt.Errorf("%q is not a mail address: %w", address, err)
	}
	if len(o.config.Get().Mailboxes) == 0 {
		return fmt.Errorf("%s is an outside address, and there is no mailbox to send through: `agenticmail mailbox add` connects one", address)
	}
	return nil
}

// matches reports whether an address fits any pattern: an address, a glob
// such as *@example.com, or a domain with or without its @. A sender's own
// plus-tag makes no difference.
func matches(patterns []string, address string) bool {
	base, _ := SplitTag(address)
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.ToLower(pattern)
		if !strings.Contains(strings.TrimPrefix(pattern, "@"), "@") {
			pattern = "*@" + strings.TrimPrefix(pattern, "@")
		}
		whole, _ := path.Match(pattern, address)
		untagged, _ := path.Match(pattern, base)
		return whole || untagged
	})
}

// allows reports whether an account takes work from an outside address.
func allows(a store.Account, address string) bool {
	return matches(a.Persona.Allow, address) || matches(a.Persona.AllowAutomated, address)
}

// Distinct gives one address for each recipient, however often and in whatever
// way a list names them.
func (o *Office) Distinct(addresses []email.Address) []string { return o.canonical(bare(addresses)) }
