package mails

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"agenticmail/internal/admin"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// Held is a mail that waits for a decision, and has that decision's id.
type Held struct {
	ID string `json:"id"`
	Header
	// Account is the recipient: a name, or an outside address.
	Account string `json:"account"`
	UID     int64  `json:"uid,omitempty"`
	Reason  string `json:"reason"`
	Preview string `json:"preview"`
}

// ListHeld lists the held mail, incoming and then outgoing, oldest first.
func ListHeld(ctx context.Context, a *admin.Admin, _ admin.None) ([]Held, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) ([]Held, error) {
		decisions, all := tx.OpenDecisions(store.Window{}), []Held{}
		slices.SortStableFunc(decisions, func(a, b store.Decision) int { return cmp.Compare(a.Outgoing, b.Outgoing) })
		for _, d := range decisions {
			hold, held := post.HoldOf(tx, d)
			if m, ok := tx.Mail(d.Mail); ok && held {
				all = append(all, Held{d.Name(), HeaderOf(m), hold.Recipient, hold.UID, hold.Reason, m.Preview})
			}
		}
		return all, nil
	})
}

// Release lets held mail through.
func Release(ctx context.Context, a *admin.Admin, in admin.Ref) (admin.None, error) {
	return decideHeld(ctx, a, in.ID, true)
}

// Drop refuses held mail for good.
func Drop(ctx context.Context, a *admin.Admin, in admin.Ref) (admin.None, error) {
	return decideHeld(ctx, a, in.ID, false)
}

func decideHeld(ctx context.Context, a *admin.Admin, id string, yes bool) (admin.None, error) {
	return admin.Decide(ctx, a, id, func(tx *store.Tx, d store.Decision, by string) error {
		if _, held := post.HoldOf(tx, d); !held {
			return fmt.Errorf("%s is not held mail: answer it with `agenticmail approve` or `agenticmail deny`", id)
		}
		return a.Office.Decide(tx, d, post.Ruling{Yes: yes, By: by})
	})
}

// HeldRefs picks several held mails.
type HeldRefs struct {
	IDs []string `json:"ids"`
}

// DropMany refuses held mails, each in a write of its own, and frees the space
// that they took. An id that fails does not keep the others from being dropped.
func DropMany(ctx context.Context, a *admin.Admin, in HeldRefs) (admin.None, error) {
	var failures []error
	for _, id := range in.IDs {
		_, err := Drop(ctx, a, admin.Ref{ID: id})
		if errors.Is(err, store.ErrUnavailable) || ctx.Err() != nil {
			return admin.None{}, err
		}
		failures = append(failures, err)
	}
	return admin.None{}, errors.Join(append(failures, a.Store.FreeSpace(ctx))...)
}
