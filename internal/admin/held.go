package admin

import (
	"context"

	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// Held is a mail that waits for the operator's decision.
type Held struct {
	ID string `json:"id"`
	Header
	// Account is the recipient: a name, or an outside address.
	Account string `json:"account"`
	UID     int64  `json:"uid,omitempty"`
	Reason  string `json:"reason"`
	Preview string `json:"preview"`
}

// HeldRef picks held mail.
type HeldRef struct {
	ID string `json:"id"`
}

// Held lists the held mail, incoming and then outgoing, oldest first.
func (a *Admin) Held(ctx context.Context, _ None) ([]Held, error) {
	return read(ctx, a, func(tx *store.Tx) ([]Held, error) {
		incoming := each(tx.HeldItems(), func(i store.Item) Held {
			return Held{post.HeldID(i.Delivery), header(i.Mail), i.Account, i.UID, i.Reason, i.Mail.Preview}
		})
		return append(incoming, each(tx.OutgoingIn(store.Held), func(out store.Outgoing) Held {
			m, _ := tx.Mail(out.Mail)
			return Held{post.HeldOutgoingID(out), header(m), out.Recipient, 0, out.Reason, m.Preview}
		})...), nil
	})
}

// Release lets held mail through.
func (a *Admin) Release(ctx context.Context, in HeldRef) (None, error) {
	return write(ctx, a, func(tx *store.Tx) (None, error) { return None{}, a.Office.Release(tx, in.ID) })
}

// Drop refuses held mail for good.
func (a *Admin) Drop(ctx context.Context, in HeldRef) (None, error) {
	return write(ctx, a, func(tx *store.Tx) (None, error) { return None{}, a.Office.Drop(tx, in.ID) })
}
