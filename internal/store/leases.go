package store

import (
	"context"
	"time"
)

// holdsLane picks the turns that hold their lanes. That outlasts TurnRunning:
// a lease ends once the turn's processes have gone.
const holdsLane = "JOIN leases ON leases.turn = turns.id "

// BusyTurn finds the turn that holds a lane.
func (tx *Tx) BusyTurn(lane string) (Turn, bool) {
	return find[Turn](tx, holdsLane+"WHERE leases.lane = $1", lane)
}

// BusyTurns lists the turns that hold a lane, on all nodes.
func (tx *Tx) BusyTurns() []Turn { return list[Turn](tx, holdsLane+"ORDER BY leases.lane") }

// ExpiredTurns lists the busy turns whose leases have run out. A renewal takes
// no turn with the writers, so it locks those leases until tx ends.
func (tx *Tx) ExpiredTurns() []Turn {
	return list[Turn](tx, holdsLane+"WHERE expires_at <= $1 ORDER BY leases.lane"+tx.engine.skipLocked(), tx.now)
}

// EndLease frees a turn's lane, if the turn still holds it.
func (tx *Tx) EndLease(t Turn) {
	tx.change(noLock, "DELETE FROM leases WHERE lane = $1 AND turn = $2", t.Lane, t.ID)
	tx.Signal(TurnOf(t.ID))
	tx.Signal(Turns)
	tx.Signal(Work)
}

// Renew extends a turn's lease, and reports false if it has been taken away. It
// never waits for the writer. On one machine there is nothing to record, since
// no other daemon can take the lane while this one lives.
func (s *Store) Renew(t Turn, lease time.Duration) (held bool, err error) {
	if !s.Shared() {
		return true, nil
	}
	s.renewing.Lock()
	defer s.renewing.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), lease/2)
	defer cancel()
	err = s.transact(ctx, s.renewals, renewing, nil, func(tx *Tx) error {
		held = tx.exec("UPDATE leases SET expires_at = $1 WHERE lane = $2 AND turn = $3", tx.now.Add(lease), t.Lane, t.ID) == 1
		return nil
	})
	return held && err == nil, err
}
