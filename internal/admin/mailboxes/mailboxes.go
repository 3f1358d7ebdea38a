// Package mailboxes reports on watched mailboxes, and gives out secret addresses.
package mailboxes

import (
	"context"
	"fmt"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/config"
	"agenticmail/internal/door/mailbox"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// Mailbox is the state of a watched mailbox.
type Mailbox struct {
	Address string `json:"address"`
	// Account is empty for a mailbox that plus-addresses share.
	Account string `json:"account,omitempty"`
	// State is connecting, watching or failing.
	State string    `json:"state"`
	Since time.Time `json:"since,omitzero"`
	Node  string    `json:"node,omitempty"`
	// Fault is why the mailbox cannot be read.
	Fault string `json:"fault,omitempty"`
	// Queued counts the mail that waits to go out, once for each recipient,
	// and SendFault says why it waits.
	Queued    int    `json:"queued"`
	SendFault string `json:"sendFault,omitempty"`
	// CanLogin is set if Login can sign in to it, and Login while that waits for a person.
	CanLogin bool           `json:"canLogin,omitempty"`
	Login    *mailbox.Login `json:"login,omitempty"`
}

// List gives the state of each watched mailbox.
func List(ctx context.Context, a *admin.Admin, _ admin.None) ([]Mailbox, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) ([]Mailbox, error) { return States(a, tx), nil })
}

// States is List within a transaction.
func States(a *admin.Admin, tx *store.Tx) []Mailbox {
	return admin.Each(a.Config.Get().Mailboxes, func(box config.Mailbox) Mailbox {
		watch, queued := tx.MailboxDuty(box.Address, store.WatchDuty), a.Office.Queued(tx, box.Address)
		m := Mailbox{
			Address: box.Address, Account: box.Account, State: "connecting", Since: watch.Since, Node: watch.Node, Fault: watch.Fault,
			Queued: len(queued), SendFault: tx.MailboxDuty(box.Address, store.SendDuty).Fault,
			CanLogin: box.ClientID != "", Login: pendingLogin(a, box.Address),
		}
		if watch.Working {
			m.State = "watching"
		} else if watch.Fault != "" {
			m.State = "failing"
		}
		if m.SendFault == "" && len(queued) > 0 && queued[0].Attempts > 0 {
			m.SendFault = queued[0].Recipient + " is " + queued[0].Reason
		}
		return m
	})
}

// Test signs in to both servers of each mailbox, with the daemon's own environment.
func Test(ctx context.Context, a *admin.Admin, _ admin.None) ([]mailbox.Check, error) {
	return mailbox.Test(ctx, a.Config.Get().Mailboxes), nil
}

// InvitationRef picks one sender's secret address for an account.
type InvitationRef struct {
	Name   string `json:"name"`
	Sender string `json:"sender"`
}

// Invitation is a secret plus-address, by which one sender reaches one account.
type Invitation struct {
	Account string `json:"account"`
	Sender  string `json:"sender"`
	Address string `json:"address"`
}

func resolveInvitation(a *admin.Admin, tx *store.Tx, in InvitationRef) (Invitation, error) {
	account, err := a.Office.Account(tx, in.Name)
	if err != nil {
		return Invitation{}, err
	}
	senders, err := email.ParseAddresses(in.Sender)
	if err != nil || len(senders) != 1 {
		return Invitation{}, fmt.Errorf("%q is not one mail address, such as ada@example.com", in.Sender)
	}
	return Invitation{Account: account.Name, Sender: senders[0].Addr}, nil
}

// Invite gives a sender's secret address for an account, and makes one if there is none.
func Invite(ctx context.Context, a *admin.Admin, in InvitationRef) (Invitation, error) {
	return admin.Write(ctx, a, func(tx *store.Tx) (Invitation, error) {
		i, err := resolveInvitation(a, tx, in)
		if err == nil {
			i.Address, err = a.Office.Invite(tx, i.Account, i.Sender)
		}
		return i, err
	})
}

// Invitations lists an account's secret addresses.
func Invitations(ctx context.Context, a *admin.Admin, in admin.Named) ([]Invitation, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) ([]Invitation, error) {
		account, err := a.Office.Account(tx, in.Name)
		if err != nil {
			return nil, err
		}
		return admin.Each(tx.Invitations(account.Name), func(i store.Invitation) Invitation {
			return Invitation{i.Account, i.Sender, a.Office.AddressFor(tx, i.Account, i.Sender)}
		}), nil
	})
}

// RevokeInvitation ends a secret address for good.
func RevokeInvitation(ctx context.Context, a *admin.Admin, in InvitationRef) (admin.None, error) {
	return admin.Do(ctx, a, func(tx *store.Tx) error {
		i, err := resolveInvitation(a, tx, in)
		if sender, _ := post.SplitTag(i.Sender); err == nil && !tx.DeleteInvitation(i.Account, sender) {
			err = admin.NotFound("%s has no secret address for %s: `agenticmail account address %[2]s` lists those that exist", i.Sender, i.Account)
		}
		return err
	})
}
