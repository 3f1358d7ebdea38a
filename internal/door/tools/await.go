package tools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/large"
	"agenticmail/internal/work"
)

// maxWait ends a wait before the host gives up on the tool call.
const maxWait = hosts.SessionToolTimeout - time.Minute

// gaveUpError says why a wait ended without what it waited for.
type gaveUpError string

func (e gaveUpError) Error() string { return string(e) }

// wait is one tool call's wait for mail.
type wait struct {
	timeout time.Duration
	// on are the requests whose answers would end the wait.
	on []store.Request
	// over reports whether the wait has ended, or an error if there is no point in going on.
	over func(*store.Tx) (bool, error)
}

// await blocks until w is over. Meanwhile a turn lends its slot, and the store
// says whom it waits for, so that any node can tell a cycle.
func (s *Server) await(ctx context.Context, c caller, w wait) error {
	large.Done(ctx) // whoever is awaited may need it
	limit, err := store.Get(ctx, s.store, func(tx *store.Tx) time.Duration { return min(w.timeout, maxWait, s.timeLeft(tx, c)) })
	if err != nil {
		return err
	}
	if c.Turn != 0 {
		if err := s.markWaiting(ctx, c, w.on, true); err != nil {
			return err
		}
		defer s.markWaiting(context.WithoutCancel(ctx), c, w.on, false) //nolint:errcheck // the turn's end clears it too
		defer s.dispatcher.Lend(c.Turn)()
	}
	changed, unsubscribe := s.store.Subscribe(
		store.MailOf(c.Account), store.MailOf(c.answersGoTo()), store.TurnOf(c.Turn), store.Requests, store.Turns, store.Accounts)
	defer unsubscribe()
	for expired := time.After(limit); ; {
		var over bool
		if err := s.store.Read(ctx, func(tx *store.Tx) (err error) {
			if over, err = w.over(tx); over || err != nil {
				return err
			}
			return w.checkCanEnd(tx, c)
		}); over || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-expired:
			return gaveUpError(fmt.Sprintf("the wait ended after %s", max(limit, 0).Round(time.Second)))
		case <-s.admin.Life.Done():
			return gaveUpError("the daemon is stopping")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// timeLeft keeps the last tenth of a turn's time for its final message.
func (s *Server) timeLeft(tx *store.Tx, c caller) time.Duration {
	turn, ok := tx.Turn(c.Turn)
	if !ok {
		return maxWait
	}
	account, _ := tx.Account(c.Account)
	timeout := time.Duration(s.config.Get().Timeout(account.Persona))
	return turn.StartedAt.Add(timeout / 10 * 9).Sub(tx.Now())
}

// markWaiting adds or removes one mention of each lane, since a turn may have
// several calls waiting at once.
func (s *Server) markWaiting(ctx context.Context, c caller, on []store.Request, waiting bool) error {
	if len(on) == 0 {
		return nil
	}
	return s.store.Apply(ctx, func(tx *store.Tx) {
		turn, _ := tx.Turn(c.Turn)
		names := strings.Fields(turn.WaitingOn)
		for _, r := range on {
			if waiting {
				names = append(names, r.Lane)
			} else if i := slices.Index(names, r.Lane); i >= 0 {
				names = slices.Delete(names, i, i+1)
			}
		}
		tx.SetWaitingOn(turn.ID, strings.Join(names, " "))
	})
}

// checkCanEnd says why a turn's wait cannot end well, if it cannot.
func (w wait) checkCanEnd(tx *store.Tx, c caller) error {
	if c.Turn == 0 {
		return nil
	}
	turn, _ := tx.Turn(c.Turn)
	if turn.State != store.TurnRunning {
		return post.ErrTurnOver
	}
	if len(w.on) == 0 || slices.ContainsFunc(w.on, func(r store.Request) bool { return !dependsOn(tx, r.ID, turn.Lane) }) {
		return nil
	}
	return gaveUpError("that work waits for you, and cannot go on until this turn has ended")
}

// dependsOn reports whether a request cannot be answered while a lane stays busy.
func dependsOn(tx *store.Tx, request int64, lane string) bool {
	r, _ := tx.Request(request)
	return r.Outcome() == store.StillOpen && (waitsFor(tx, r.Lane, lane) ||
		slices.ContainsFunc(work.Outstanding(tx, r.Lead()), func(sub store.Request) bool { return dependsOn(tx, sub.ID, lane) }))
}

// waitsFor reports whether one lane is the other, or is in a tool call that
// waits for it, through however many others.
func waitsFor(tx *store.Tx, one, other string) bool {
	chain := []string{one}
	for i := 0; i < len(chain); i++ {
		turn, _ := tx.BusyTurn(chain[i])
		for name := range strings.FieldsSeq(turn.WaitingOn) {
			if !slices.Contains(chain, name) {
				chain = append(chain, name)
			}
		}
	}
	return slices.Contains(chain, other)
}

// awaitAnswer waits for the answer to a request that c has made, for timeout or
// maxWait at most, and gives a tool's result: the answer, which then wakes
// nobody, or word that it will arrive as mail. A request that failed is an error.
func (s *Server) awaitAnswer(ctx context.Context, c caller, request int64, timeout time.Duration) (string, error) {
	r, err := store.Get(ctx, s.store, func(tx *store.Tx) store.Request {
		r, _ := tx.Request(request)
		return r
	})
	if err == nil {
		err = s.await(ctx, c, wait{timeout, []store.Request{r}, func(tx *store.Tx) (bool, error) {
			if r, _ = tx.Request(request); r.Outcome() != store.StillOpen {
				return true, nil
			}
			return false, stalled(tx, c, r)
		}})
	}
	if why, ok := errors.AsType[gaveUpError](err); ok {
		return text("later", struct {
			Request store.Request
			Why     gaveUpError
			Turn    bool
		}{r, why, c.Turn != 0}), nil
	}
	if err != nil {
		return "", err
	}
	shown, err := s.open(ctx, c, part{}, func(tx *store.Tx) (store.Item, error) {
		d, ok := deliveryTo(tx, r.Answer, c.answersGoTo())
		if !ok {
			return store.Item{}, fmt.Errorf("%s closed the task (%s) and sent no answer", r.Account, r.Outcome())
		}
		m, _ := tx.Mail(r.Answer)
		return store.Item{Delivery: d, Mail: m}, nil
	})
	if err == nil && !r.Outcome().Succeeded() {
		return "", fmt.Errorf("%s did not finish the task (%s).\n%s", r.Account, r.Outcome(), shown)
	}
	return shown, err
}

// stalled says why a request waits for a person, if it does.
func stalled(tx *store.Tx, c caller, r store.Request) error {
	if blocks := work.Blocks(tx, r.Lead()); len(blocks) > 0 {
		return blockedBy(tx, c, blocks[0])
	}
	d, _ := deliveryTo(tx, r.Mail, r.Account)
	switch account, _ := tx.Account(r.Account); {
	case d.Wake == store.Held:
		return gaveUpError("it is held for the operator (" + d.Reason + ")")
	case account.Stopped:
		return gaveUpError("it is stopped, and starts on the task when it is resumed")
	case account.Host == "":
		return gaveUpError("it is unclaimed, and starts on the task when a host claims it")
	default:
		return nil
	}
}
