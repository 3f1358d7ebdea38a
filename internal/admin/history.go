package admin

import (
	"context"
	"slices"
	"time"

	"agenticmail/internal/store"
)

// Page is a part of a long list. Page 1 has the newest.
type Page[T any] struct {
	Items []T  `json:"items"`
	Page  int  `json:"page"`
	More  bool `json:"more"`
}

// PageSize is how many threads, mails or turns a page holds.
const PageSize = 30

const (
	eventsPerPage = 200
	// lastPage keeps an offset from overflowing.
	lastPage = 1 << 20
)

// paged gives one page of what list finds. Asking for one more tells whether there is a next.
func paged[From, To any](page, size int, list func(limit, offset int) []From, convert func(From) To) Page[To] {
	page = min(max(page, 1), lastPage)
	found := list(size+1, (page-1)*size)
	return Page[To]{each(found[:min(len(found), size)], convert), page, len(found) > size}
}

// PageOf cuts a page from a list that is at hand.
func PageOf[T any](all []T, page int) Page[T] {
	return paged(page, PageSize, func(_, offset int) []T { return all[min(offset, len(all)):] }, func(item T) T { return item })
}

// HistoryQuery picks turns. An empty field picks all.
type HistoryQuery struct {
	Account string          `json:"account"`
	Thread  int64           `json:"thread"`
	State   store.TurnState `json:"state"`
	Page    int             `json:"page"`
}

// TitledTurn is a turn with its thread's subject.
type TitledTurn struct {
	Turn
	Subject string `json:"subject"`
}

func titledIn(tx *store.Tx) func(store.Turn) TitledTurn {
	return func(t store.Turn) TitledTurn {
		thread, _ := tx.Thread(t.Thread)
		return TitledTurn{turnView(t), thread.Subject}
	}
}

// History pages through turns, newest first.
func (a *Admin) History(ctx context.Context, in HistoryQuery) (Page[TitledTurn], error) {
	return read(ctx, a, func(tx *store.Tx) (Page[TitledTurn], error) {
		account, err := a.turnOwner(tx, in.Account)
		return paged(in.Page, PageSize, func(limit, offset int) []store.Turn {
			return tx.SearchTurns(store.TurnSearch{Account: account, Thread: in.Thread, State: in.State, Limit: limit, Offset: offset})
		}, titledIn(tx)), err
	})
}

// turnOwner gives the name under which an account's turns are kept, even if it was removed.
func (a *Admin) turnOwner(tx *store.Tx, name string) (string, error) {
	turns, err := a.turnsOf(tx, name, 1)
	if name == "" || len(turns) == 0 {
		return name, err
	}
	return turns[0].Account, nil
}

// GivenUp lists the last day's latest turns that failed for good and were not retried.
func (a *Admin) GivenUp(ctx context.Context) ([]TitledTurn, error) {
	const most = 5
	return read(ctx, a, func(tx *store.Tx) ([]TitledTurn, error) {
		return each(tx.GivenUp(tx.Now().Add(-24*time.Hour), most), titledIn(tx)), nil
	})
}

// TurnRecord is a turn with the mail that it took and a page of its transcript.
type TurnRecord struct {
	TitledTurn
	// Mail leaves out what a later turn has taken.
	Mail []Item
	// Steps has the oldest of its page first.
	Steps Page[Update]
}

// TurnRecord shows all that is known of a turn.
func (a *Admin) TurnRecord(ctx context.Context, in TurnRef, page int) (TurnRecord, error) {
	return read(ctx, a, func(tx *store.Tx) (TurnRecord, error) {
		turn, err := a.turn(tx, in.Turn)
		if err != nil {
			return TurnRecord{}, err
		}
		s := a.survey(tx)
		mail := each(tx.DeliveriesIn(turn.ID), func(d store.Delivery) Item {
			m, _ := tx.Mail(d.Mail)
			return Item{header(m), s.delivery(d)}
		})
		steps := paged(page, eventsPerPage, func(limit, offset int) []store.Event { return tx.LatestEvents(turn.ID, limit, offset) },
			func(e store.Event) Update {
				return Update{Kind: string(e.Kind), Account: turn.Account, At: e.At, Text: e.Text}
			})
		slices.Reverse(steps.Items)
		return TurnRecord{titledIn(tx)(turn), mail, steps}, nil
	})
}

// Glance is the little that every page of the console shows.
type Glance struct {
	Running, Held int
	Paused        bool
}

// Glance costs far less than Status.
func (a *Admin) Glance(ctx context.Context) (Glance, error) {
	return read(ctx, a, func(tx *store.Tx) (Glance, error) {
		return Glance{len(tx.BusyTurns()), tx.HeldCount(), tx.Paused()}, nil
	})
}
