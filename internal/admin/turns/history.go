package turns

import (
	"cmp"
	"context"
	"slices"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/store"
)

const eventsPerPage = 200

// HistoryQuery picks turns. An empty field picks all.
type HistoryQuery struct {
	Account string          `json:"account"`
	Thread  int64           `json:"thread"`
	State   store.TurnState `json:"state"`
	admin.Place
}

// TitledTurn is a turn with its thread's subject.
type TitledTurn struct {
	Turn
	Subject string `json:"subject"`
}

func titled(tx *store.Tx, t store.Turn) TitledTurn {
	thread, _ := tx.Thread(t.Thread)
	return TitledTurn{turnView(t), thread.Subject}
}

// History pages through turns, newest first.
func History(ctx context.Context, a *admin.Admin, in HistoryQuery) (admin.Page[TitledTurn], error) {
	return admin.Read(ctx, a, func(tx *store.Tx) (admin.Page[TitledTurn], error) {
		account, err := Owner(a, tx, in.Account)
		if err != nil {
			return admin.Page[TitledTurn]{}, err
		}
		return admin.Paged(in.Place, admin.PageSize, func(w store.Window) []store.Turn {
			return tx.SearchTurns(store.TurnSearch{Viewer: admin.CallerOf(ctx).Viewer(), Account: account, Thread: in.Thread, State: in.State, Window: w})
		}, func(t store.Turn) TitledTurn { return titled(tx, t) })
	})
}

// Owner gives the name under which an account's turns are kept, even if it was removed.
func Owner(a *admin.Admin, tx *store.Tx, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	turn, err := latest(a, tx, name)
	return cmp.Or(turn.Account, name), err
}

// TurnRecord is a turn with the mail that it took and a page of its transcript.
type TurnRecord struct {
	TitledTurn
	// Mail leaves out what a later turn has taken.
	Mail []mails.Item
	// Steps has the oldest of its page first.
	Steps admin.Page[Update]
	// Removed is set if its account is gone, and Retryable if Retry would take it.
	Removed, Retryable bool
	// Later is set if another turn has worked on its request since.
	Later bool
}

// Record shows all that is known of a turn.
func Record(ctx context.Context, a *admin.Admin, in Ref, at admin.Place) (TurnRecord, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) (TurnRecord, error) {
		turn, err := find(a, tx, in.Turn)
		if err != nil {
			return TurnRecord{}, err
		}
		q, mail := a.QueueView(tx), []mails.Item{}
		for _, d := range tx.DeliveriesIn(turn.ID) {
			if m, ok := tx.Mail(d.Mail); ok {
				mail = append(mail, mails.Item{Header: mails.HeaderOf(m), Delivery: mails.DeliveryOf(q, d)})
			}
		}
		steps, err := admin.Paged(at, eventsPerPage, func(w store.Window) []store.Event { return tx.LatestEvents(turn.ID, w) },
			func(e store.Event) Update { return stepOf(turn, e) })
		slices.Reverse(steps.Items)
		_, exists := tx.Account(turn.Account)
		request, _ := tx.Request(turn.Request)
		later := slices.ContainsFunc(tx.TurnsFor(request), func(t store.Turn) bool { return t.ID > turn.ID })
		return TurnRecord{titled(tx, turn), mail, steps, !exists, a.Office.CanRetry(tx, turn), later}, err
	})
}
