// Package turns lists turns, follows them as they run, and cancels or retries them.
package turns

import (
	"context"
	"strconv"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
)

// Turn is one run of a host. Its tokens and cost are its own, not its session's.
type Turn struct {
	ID        int64           `json:"id"`
	Account   string          `json:"account"`
	Host      string          `json:"host"`
	Node      string          `json:"node"`
	State     store.TurnState `json:"state"`
	Thread    int64           `json:"thread"`
	Request   int64           `json:"request,omitempty"`
	SessionID string          `json:"sessionId"`
	Resumed   bool            `json:"resumed"`
	// FreshReason says why an earlier session was not resumed.
	FreshReason string `json:"freshReason,omitempty"`
	// Failure is the kind of Error.
	Failure string `json:"failure,omitempty"`
	Error   string `json:"error"`
	hosts.Usage
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

func turnView(t store.Turn) Turn {
	return Turn{
		t.ID, t.Account, t.Host, t.Node, t.State, t.Thread, t.Request, t.SessionID, t.Resumed, t.FreshReason,
		t.Failure, t.Error, t.Usage, t.StartedAt, t.EndedAt,
	}
}

// Query picks an account's turns, or everyone's. A limit of 0 is none.
type Query struct {
	Account string `json:"account"`
	Limit   int    `json:"limit"`
}

// List lists turns, newest first.
func List(ctx context.Context, a *admin.Admin, in Query) ([]Turn, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) ([]Turn, error) {
		account, err := Owner(a, tx, in.Account)
		if err != nil {
			return nil, err
		}
		search := store.TurnSearch{Account: account, Viewer: admin.CallerOf(ctx).Viewer()}
		search.Limit = in.Limit
		return admin.Each(tx.SearchTurns(search), turnView), nil
	})
}

// latest gives the last turn of an account, even of a removed one, or for no name of anyone. It is zero if none has run.
func latest(a *admin.Admin, tx *store.Tx, name string) (_ store.Turn, err error) {
	if name != "" {
		var account store.Account
		if account, err = a.Office.Account(tx, name); err == nil {
			name = account.Name
		}
	}
	if turns := tx.Turns(name, 1); len(turns) > 0 {
		return turns[0], nil
	}
	return store.Turn{}, err
}

// Ref picks a turn by its id, or the latest of an account by its name.
type Ref struct {
	Turn string `json:"turn"`
}

func find(a *admin.Admin, tx *store.Tx, ref string) (store.Turn, error) {
	if id, err := strconv.ParseInt(ref, 10, 64); err == nil {
		if turn, ok := tx.Turn(id); ok {
			return turn, nil
		}
		if _, named := tx.Account(ref); !named {
			return store.Turn{}, admin.NotFound("there is no turn %d: `agenticmail turns` lists them", id)
		}
	}
	turn, err := latest(a, tx, ref)
	if err == nil && turn.ID == 0 {
		err = admin.NotFound("no turn has run yet: `agenticmail status` says whether mail waits, and why")
	}
	return turn, err
}

// Get shows one turn.
func Get(ctx context.Context, a *admin.Admin, in Ref) (Turn, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) (Turn, error) {
		turn, err := find(a, tx, in.Turn)
		return turnView(turn), err
	})
}

// Cancel ends a turn's request for good, with all that it has asked of others,
// and tells its asker. For the name of an account that is not running, it ends
// the oldest request that waits, and the answer then has no id.
func Cancel(ctx context.Context, a *admin.Admin, in Ref) (Turn, error) {
	return admin.Write(ctx, a, func(tx *store.Tx) (Turn, error) {
		turn, err := find(a, tx, in.Turn)
		if account, unknown := a.Office.Account(tx, in.Turn); unknown == nil && turn.State != store.TurnRunning {
			for _, r := range tx.OpenRequests(account.Name, 1) {
				view := Turn{Account: r.Account, Host: account.Host, State: store.TurnCancelled, Thread: r.Thread, Request: r.ID}
				return view, settle.Cancel(tx, a.Office, r)
			}
		}
		if err != nil {
			return Turn{}, err
		}
		err = settle.CancelTurn(tx, a.Office, turn)
		turn, _ = tx.Turn(turn.ID)
		return turnView(turn), err
	})
}

// Retry runs a turn's mail again.
func Retry(ctx context.Context, a *admin.Admin, in Ref) (Turn, error) {
	return admin.Write(ctx, a, func(tx *store.Tx) (Turn, error) {
		turn, err := find(a, tx, in.Turn)
		if err != nil {
			return Turn{}, err
		}
		return turnView(turn), settle.Retry(tx, a.Office, turn)
	})
}
