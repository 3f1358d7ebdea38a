package store

import (
	"errors"
	"strings"
	"testing"
	"time"

	"agenticmail/hosts"
)

func TestEachLaneOfAnAccountRunsOneTurn(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		s := open(t, opts)
		start := func(lane string) error {
			return s.Write(t.Context(), func(tx *Tx) error {
				tx.StartTurn(&Turn{Account: "ada", Lane: lane}, time.Hour)
				return nil
			})
		}
		must(t, errors.Join(start("ada"), start("ada+1")))
		if start("ada") == nil {
			t.Error("a second turn started in a lane")
		}
	})
}

func TestAChangeFromAStateThatWasLeftIsRefused(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		s := open(t, opts)
		var d Delivery
		turn := Turn{Account: "ada", Lane: "ada"}
		change(t, s, func(tx *Tx) {
			d = mailAgent(tx, "ada")
			tx.StartTurn(&turn, time.Hour)
		})
		d.Wake = Held
		for what, move := range map[string]func(*Tx){
			"a delivery": func(tx *Tx) { tx.MoveDelivery(d, Pending) },
			"a request":  func(tx *Tx) { tx.MoveRequest(Request{ID: d.Request, State: RequestHeld}, RequestQueued) },
			"a turn":     func(tx *Tx) { tx.EndTurn(turn, TurnDone, hosts.Failure{}) },
		} {
			change(t, s, move)
			if err := s.Write(t.Context(), func(tx *Tx) error { move(tx); return nil }); !errors.Is(err, ErrStale) {
				t.Errorf("moving %s twice: %v", what, err)
			}
		}
	})
}

func TestALeaseIsRenewedWhileAWriteHoldsItsTurn(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		s, turn := open(t, opts), Turn{Account: "ada", Lane: "ada"}
		change(t, s, func(tx *Tx) { tx.StartTurn(&turn, time.Minute) })
		change(t, s, func(tx *Tx) {
			tx.Spend(turn.ID, hosts.Usage{InputTokens: 1})
			if held, err := s.Renew(turn, time.Minute); !held {
				t.Errorf("the lease was not renewed: %v", err)
			}
			tx.EndLease(turn)
		})
		if held, _ := s.Renew(turn, time.Minute); held && s.Shared() {
			t.Error("a lease that had ended was renewed")
		}
	})
}

func TestALookUpSeesEveryChange(t *testing.T) {
	change(t, open(t, emptySQLite(t)), func(tx *Tx) {
		d := mailAgent(tx, "ada")
		hops := func() int {
			r, _ := tx.Request(d.Request)
			return r.Hops
		}
		seen := [4]int{hops()}
		tx.RaiseHops(d.Request, 1)
		seen[1] = hops()
		_ = tx.Attempt(func(tx *Tx) error {
			tx.exec("UPDATE requests SET hops = 2")
			seen[2] = hops()
			return errors.New("undo it")
		})
		if seen[3] = hops(); seen != [4]int{0, 1, 2, 1} {
			t.Errorf("saw %v", seen)
		}
	})
}

func TestCountingTheBacklogsReadsOnlyPendingMail(t *testing.T) {
	plan := look(t, open(t, emptySQLite(t)), func(tx *Tx) []string {
		return query(tx, func(step *string) []any { return []any{new(int), new(int), new(int), step} }, "EXPLAIN QUERY PLAN "+backlogs)
	})
	if !strings.Contains(plan[0], "deliveries_pending") {
		t.Errorf("the plan is %q", plan)
	}
}

func TestALeaseThatIsBeingTakenAwayIsNotRenewed(t *testing.T) {
	s, turn := open(t, emptyPostgres(t)), Turn{Account: "ada", Lane: "ada"}
	change(t, s, func(tx *Tx) { tx.StartTurn(&turn, -time.Second) })
	change(t, s, func(tx *Tx) {
		expired := tx.ExpiredTurns()
		if held, _ := s.Renew(turn, time.Second); held || len(expired) != 1 {
			t.Errorf("renewed: %v, with %d leases found expired", held, len(expired))
		}
	})
}
