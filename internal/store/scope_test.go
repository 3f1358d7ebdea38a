package store

import (
	"errors"
	"math"
	"testing"
	"time"

	"agenticmail/hosts"
)

func TestAWriteThatLeavesItsScopeRunsAgainAlone(t *testing.T) {
	s := open(t, emptyPostgres(t))
	t.Parallel()
	var ada, bob Delivery
	change(t, s, func(tx *Tx) { ada, bob = mailAgent(tx, "ada"), mailAgent(tx, "bob") })
	for what, c := range map[string]struct {
		change func(*Tx)
		runs   int
	}{
		"its own account's mail":  {func(tx *Tx) { tx.MarkSeen(ada, true) }, 1},
		"another account's mail":  {func(tx *Tx) { tx.MarkSeen(bob, true) }, 2},
		"that, once it is locked": {func(tx *Tx) { tx.Lock(Scope{Accounts: []string{"bob"}}); tx.MarkSeen(bob, false) }, 1},
		"another agent's folder":  {func(tx *Tx) { tx.KeepSent("bob", bob.Mail) }, 2},
		"a thread":                {func(tx *Tx) { tx.SaveThread(&Thread{ID: 1}) }, 2},
		"a heartbeat":             {func(tx *Tx) { tx.Beat(math.MaxInt64) }, 2},
		"a node":                  {func(tx *Tx) { tx.SaveNode(&Node{Name: "n"}) }, 2},
		"any other record":        {func(tx *Tx) { tx.SaveHostWait(&HostWait{Node: "n"}) }, 2},
		"any other statement":     {func(tx *Tx) { tx.SetPaused(true) }, 2},
		"a query that changes":    {func(tx *Tx) { tx.nextChange("ada", 1) }, 2},
		"the same in an attempt":  {func(tx *Tx) { _ = tx.Attempt(func(tx *Tx) error { tx.SetPaused(false); return nil }) }, 2},
	} {
		runs, before := 0, look(t, s, (*Tx).Contents).Mails
		must(t, s.WriteIn(t.Context(), Scope{Accounts: []string{"ada"}}, func(tx *Tx) error {
			runs++
			var thread Thread
			tx.SaveThread(&thread)
			tx.AddMail(&Mail{Thread: thread.ID}, []byte("raw"), "")
			c.change(tx)
			return nil
		}))
		if added := look(t, s, (*Tx).Contents).Mails - before; runs != c.runs || added != 1 {
			t.Errorf("%s: %d runs stored %d mails, want %d and 1", what, runs, added, c.runs)
		}
	}
}

func TestSkippedMailThatFindsNoInboxRunsAgainWhereverThatShows(t *testing.T) {
	s := open(t, emptyPostgres(t))
	t.Parallel()
	for person, deliver := range map[string]func(tx *Tx, add func(*Tx) error){
		"at-the-commit":  func(tx *Tx, add func(*Tx) error) { _ = add(tx) },
		"at-a-savepoint": func(tx *Tx, add func(*Tx) error) { _ = add(tx); _ = tx.Attempt(func(*Tx) error { return nil }) },
		"in-an-attempt":  func(tx *Tx, add func(*Tx) error) { _ = tx.Attempt(add) },
	} {
		var mail int64
		change(t, s, func(tx *Tx) {
			tx.SaveAccount(&Account{Name: person, Kind: Person})
			mail = mailAgent(tx, "ada").Mail
		})
		must(t, s.WriteIn(t.Context(), Scope{}, func(tx *Tx) error {
			deliver(tx, func(tx *Tx) error {
				tx.AddSkipped(Delivery{Account: person, Lane: person, Mail: mail, Wake: Skipped})
				return nil
			})
			return nil
		}))
		if got := look(t, s, func(tx *Tx) []Item { return tx.Inbox(Search{Account: person}) }); len(got) != 1 || got[0].UID != 1 {
			t.Errorf("%s has %+v", person, got)
		}
	}
}

func TestWritesThatLockInOppositeOrdersBothCommit(t *testing.T) {
	s := open(t, emptyPostgres(t))
	t.Parallel()
	holding, ended := make(chan struct{}, 2), make(chan error)
	both := make(chan struct{})
	for _, names := range [][]string{{"ada", "bob"}, {"bob", "ada"}} {
		go func() {
			ended <- s.WriteIn(t.Context(), Scope{Accounts: names[:1]}, func(tx *Tx) error {
				if tx.scoped {
					holding <- struct{}{}
					<-both
				}
				tx.Lock(Scope{Accounts: names[1:]})
				if tx.scoped && tx.err == nil && !tx.holds(accountLock(names[1])) {
					return errors.New("it went on without the lock")
				}
				return nil
			})
		}()
	}
	await(t, holding, "the first lock")
	await(t, holding, "the second lock")
	close(both)
	must(t, errors.Join(<-ended, <-ended))
}

func TestAStaleChangeKeepsItsWholeWriteFromCommitting(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		s, turn := open(t, opts), Turn{Account: "ada", Lane: "ada"}
		change(t, s, func(tx *Tx) {
			tx.StartTurn(&turn, time.Hour)
			tx.EndTurn(turn, TurnCancelled, hosts.Failure{})
		})
		err := s.WriteIn(t.Context(), Scope{Accounts: []string{"ada"}}, func(tx *Tx) error {
			tx.EndLease(turn)
			tx.EndTurn(turn, TurnDone, hosts.Failure{})
			return nil
		})
		if !errors.Is(err, ErrStale) || len(look(t, s, (*Tx).BusyTurns)) != 1 {
			t.Errorf("got %v, or the lease has ended", err)
		}
	})
}

func TestAFrozenWriteLosesItsScope(t *testing.T) {
	opts := emptyPostgres(t)
	t.Parallel()
	other, scope := open(t, opts), Scope{Accounts: []string{"ada"}}
	opts.Lease = 2 * time.Second
	start := func(tx *Tx) error {
		tx.StartTurn(&Turn{Account: "ada", Lane: "ada"}, time.Hour)
		return nil
	}
	err := open(t, opts).WriteIn(t.Context(), scope, func(tx *Tx) error {
		return errors.Join(start(tx), other.WriteIn(t.Context(), scope, start))
	})
	if !errors.Is(err, ErrUnavailable) || look(t, other, (*Tx).Contents).Turns != 1 {
		t.Errorf("the frozen write was not refused: %v", err)
	}
}
