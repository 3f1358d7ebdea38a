package post

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"agenticmail/internal/config"
	"agenticmail/internal/email"
	"agenticmail/internal/store"
)

// secretLength gives 80 bits, and leaves room in the 64 bytes of a local part.
const secretLength = 16

// Invite gives a sender's secret address for an account, and makes one if there is none.
func (o *Office) Invite(tx *store.Tx, account, sender string) (string, error) {
	if o.AddressFor(tx, account, sender) == "" {
		return "", fmt.Errorf("no watched mailbox reaches %s: `agenticmail mailbox add` connects one", account)
	}
	if !o.isOutside(sender) {
		return "", fmt.Errorf("%q is not an outside address: give the one that the sender's mail is from, such as ada@example.com", sender)
	}
	invitation := HandOutSecret(tx, account, sender)
	invitation.ProofOnly = false
	tx.SaveInvitation(&invitation)
	return o.AddressFor(tx, account, sender), nil
}

func newSecret() string { return strings.ToLower(rand.Text()[:secretLength]) }

// HandOutSecret makes an account's mail to a sender carry a secret address, and gives the
// invitation. A new one only proves the sender: it allows nothing, and a failed check outweighs it.
func HandOutSecret(tx *store.Tx, account, sender string) store.Invitation {
	sender, _ = SplitTag(sender)
	invitation, ok := tx.Invitation(account, sender)
	if _, exists := tx.Account(account); !ok && exists {
		invitation = store.Invitation{Account: account, Sender: sender, Secret: newSecret(), ProofOnly: true, CreatedAt: tx.Now()}
		tx.SaveInvitation(&invitation)
	}
	return invitation
}

// AddressFor is the address at which an outside sender reaches an account, or
// "" if no mailbox does.
func (o *Office) AddressFor(tx *store.Tx, account, sender string) string {
	return replyAddress(tx, o.MailboxFor(account, ""), account, sender)
}

// addressAt is the address at which a mailbox reaches an account, if it does.
func addressAt(box config.Mailbox, account string) string {
	switch {
	case account == "":
		return ""
	case box.Account == "":
		return withTag(box.Address, account)
	case box.Account == account:
		return box.Address
	default:
		return ""
	}
}

// replyAddress is addressAt for one sender, with their secret if they have one.
func replyAddress(tx *store.Tx, box config.Mailbox, account, sender string) string {
	address := addressAt(box, account)
	sender, _ = SplitTag(sender)
	if invitation, ok := tx.Invitation(account, sender); ok && address != "" {
		return withTag(address, invitation.Secret)
	}
	return address
}

func withTag(address, tag string) string { return strings.Replace(address, "@", "+"+tag+"@", 1) }

// usedInvitation finds the invitation to an account, if a mail went to its author's secret address.
func usedInvitation(tx *store.Tx, m *email.Mail, account string) (store.Invitation, bool) {
	sender, _ := SplitTag(m.From.Addr)
	invitation, ok := tx.Invitation(account, sender)
	return invitation, ok && m.Authors == 1 && slices.ContainsFunc(destinations(m), func(address string) bool {
		return subtle.ConstantTimeCompare([]byte(lastTag(address)), []byte(invitation.Secret)) == 1
	})
}

// lastTag is where an address has its secret, if it has one.
func lastTag(address string) string {
	_, tag := SplitTag(address)
	return tag[strings.LastIndexByte(tag, '+')+1:]
}

// Conceal takes the secrets out of the secret addresses in a mail's subject, text
// and text files, where clients quote them. It is for all mail that an agent is
// shown, and reads all of it, so it is called outside a write.
func (o *Office) Conceal(m *email.Mail) {
	const plus, at = `(?:\+|%2b)`, `(?:@|%40)` // a link has them escaped
	for _, box := range o.config.Get().Mailboxes {
		local, domain, _ := strings.Cut(box.Address, "@")
		name := plus + `[a-z0-9._-]+`
		if box.Account != "" {
			name = "(?:" + name + ")?"
		}
		address := regexp.MustCompile(fmt.Sprintf(`(?i)(%s%s)%s[a-z2-7]{%d}(%s%s)`,
			regexp.QuoteMeta(local), name, plus, secretLength, at, regexp.QuoteMeta(domain)))
		conceal := func(text string) string {
			if !strings.Contains(strings.ToLower(text), domain) {
				return text
			}
			return address.ReplaceAllString(text, "$1$2")
		}
		m.Subject, m.Text, m.FullText, m.HTML = conceal(m.Subject), conceal(m.Text), conceal(m.FullText), conceal(m.HTML)
		for i, file := range m.Attachments {
			if utf8.Valid(file.Data) {
				m.Attachments[i].Data = []byte(conceal(string(file.Data)))
			}
		}
	}
}
