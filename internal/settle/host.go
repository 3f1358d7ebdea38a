package settle

import (
	"fmt"
	"slices"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/config"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// longWait is when an outage is news for the operator, and for an asker who has had another note.
const longWait = 15 * time.Minute

// hostWait describes a turn's failure as a wait of its host, which may have begun earlier.
func hostWait(tx *store.Tx, turn store.Turn, f hosts.Failure) store.HostWait {
	wait := store.HostWait{Node: turn.Node, Host: turn.Host, Failure: f.Kind, Message: f.Message, Fix: f.Fix, Since: tx.Now(), ResetAt: f.ResetAt}
	if f.Kind != hosts.Unavailable {
		wait.Model = turn.Model
	}
	for _, earlier := range waitsOf(tx, turn) {
		if earlier.Failure == f.Kind {
			wait.Since = earlier.Since
		}
	}
	return wait
}

// waitsOf lists the waits that concern a turn.
func waitsOf(tx *store.Tx, turn store.Turn) []store.HostWait {
	return slices.DeleteFunc(tx.HostWaits(), func(w store.HostWait) bool { return w.Node != turn.Node || !w.Covers(turn.Host, turn.Model) })
}

// hostWorks ends the waits that a turn's success disproves.
func hostWorks(tx *store.Tx, turn store.Turn) {
	for _, w := range waitsOf(tx, turn) {
		tx.EndHostWait(w)
		if w.Failure == hosts.Outage {
			tx.CountRecovery(w, suspectRecoveries)
		}
	}
}

// suspendHost records a wait, and tells the operator and the turn's asker, once each.
func suspendHost(tx *store.Tx, o *post.Office, turn store.Turn, w store.HostWait) error {
	for _, earlier := range waitsOf(tx, turn) {
		if w.Failure == hosts.Limited && earlier.Failure == hosts.Unavailable { // only a signed-in CLI meets a limit
			tx.EndHostWait(earlier)
		}
	}
	tx.SaveHostWait(&w)
	if w.Failure == hosts.Outage {
		tx.DelayOutageMail(turn.Lane, w.RetryAt)
	}
	lasted := tx.Now().Sub(w.Since)
	if err := noteHostWait(tx, o, turn, w, lasted); err != nil || w.Failure == hosts.Outage && lasted < longWait {
		return err
	}
	kinds := map[hosts.FailureKind]store.NoticeKind{hosts.Unavailable: store.NoticeSignIn, hosts.Limited: store.NoticeLimit, hosts.Outage: store.NoticeOutage}
	shown := showWait(w, tx.Now())
	return o.Tell(tx, store.Notice{
		Once: fmt.Sprint("host ", w.Node, " ", w.Host, " ", w.Since.UnixMilli(), w.Model), Kind: kinds[w.Failure],
		Subject: text("wait subject", shown), Text: text("wait notice", shown),
	})
}

// HoldBack takes from a claimant the hosts and the accounts that have to wait on its node.
func HoldBack(tx *store.Tx, cfg *config.Config, c *store.Claimant) {
	for _, w := range tx.HostWaits() {
		switch {
		case w.Node != c.Node || !w.Holds(tx.Now()):
		case w.Failure == hosts.Unavailable:
			c.Hosts = slices.DeleteFunc(c.Hosts, func(host string) bool { return host == w.Host })
		default:
			for _, a := range tx.QueuedAccounts(w.Host) {
				if covers(cfg, w, a) {
					c.Limited = append(c.Limited, a.Name)
				}
			}
		}
	}
}

// ResumeHosts lets some waiting hosts try again at once. The waits stay until a turn succeeds.
func ResumeHosts(tx *store.Tx, which func(store.HostWait) bool) {
	for _, w := range tx.HostWaits() {
		if !which(w) {
			continue
		}
		w.RetryAt = tx.Now()
		tx.SaveHostWait(&w)
		if w.Failure == hosts.Outage {
			tx.EndOutageDelays(w)
		}
	}
}

// showWait drops a reset time that has passed.
func showWait(w store.HostWait, now time.Time) store.HostWait {
	if !w.ResetAt.After(now) {
		w.ResetAt = time.Time{}
	}
	return w
}
