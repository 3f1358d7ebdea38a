package bridge

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"agenticmail/internal/store"
	"agenticmail/internal/sys/proc"
	"agenticmail/internal/work"
	"agenticmail/mailhook"
)

const (
	// A session that is forgotten only hears again of what is still unread.
	keepSessions, keepSessionsFor = 1000, 30 * 24 * time.Hour
	// refreshAfter is how stale a session's row may grow before an event that
	// changes nothing else rewrites it.
	refreshAfter = time.Hour
	// maxWrappers is how many shells and the like may stand between a CLI and its hook.
	maxWrappers = 4
)

// call is one run of a session's hook.
type call struct {
	*Bridge
	mailhook.Call
	event
	// process is the CLI's, or zero if something else ran the hook.
	process  proc.Info
	response http.ResponseWriter
}

// cliAbove finds the CLI among a process and its ancestors.
func (b *Bridge) cliAbove(pid int) proc.Info {
	for range maxWrappers {
		process, ok := proc.Inspect(pid)
		if !ok || b.host.IsCLI(process.Name) {
			return process
		}
		pid = process.Parent
	}
	return proc.Info{}
}

// plan is what a call is to say and to record. Its zero value does neither.
type plan struct {
	text string
	// upTo is the session's mark once it has had the text, and announced the
	// pending mail that need then wait no longer.
	upTo      int64
	announced []store.Delivery

	stored, session store.BridgeSession
	resetsBudgets   bool
}

// plan runs before every prompt, so each of its queries reads a bounded
// number of rows through an index.
func (c call) plan(tx *store.Tx) plan {
	account, _ := tx.Account(c.name)
	if account.Kind != store.Bridge {
		return plan{}
	}
	var p plan
	p.stored, _ = tx.BridgeSession(c.name, c.Session)
	p.session = c.updated(tx, p.stored)
	// There is nothing to reset unless a budget may have been drawn on.
	spent := func(at time.Time) bool { return !at.IsZero() && !at.Before(account.PromptedAt) }
	if c.Name == promptSubmit && c.host.Typed(c.Prompt) {
		lane, _ := tx.Lane(c.name)
		p.resetsBudgets = spent(lane.LastTurnAt) || spent(tx.LastRequestAt())
	}

	interrupts := c.Wait || c.Name == stop
	if c.Continued && !c.Wait {
		return p
	}
	heard := tx.HeardUID(c.name)
	p.announced = slices.DeleteFunc(tx.NewestPending(c.name, p.session.Workspace, maxListed), func(d store.Delivery) bool { return settledAs(d, heard) != "" })
	if interrupts && len(p.announced) == 0 {
		return p
	}
	d := digest{Address: c.office.Address(c.name), Interrupts: interrupts}
	if c.Name == sessionStart && !c.Wait {
		d.introduce(tx)
	}
	if newest := tx.NewestUID(c.name); newest > p.session.Heard || len(p.announced) > 0 {
		if d.gather(tx, p.session, p.announced) {
			p.upTo = newest
		}
	}
	p.text = d.String()
	return p
}

// updated gives a session's row with what this event says of it.
func (c call) updated(tx *store.Tx, s store.BridgeSession) store.BridgeSession {
	s.Bridge, s.ID, s.Node = c.name, c.Session, c.node()
	s.Transcript = cmp.Or(c.Transcript, s.Transcript)
	if c.process.PID != 0 {
		s.PID, s.Born = c.process.PID, c.process.Born
	}
	// Later events name wherever the session's shell has gone since.
	if c.Name == sessionStart || s.Workspace == "" {
		s.Workspace = cmp.Or(c.Folder, s.Workspace)
	}
	if c.Name == promptSubmit {
		if last := tx.BridgeSessions(c.name, 1); len(last) == 0 || last[0].ID != s.ID || s.UsedAt.IsZero() {
			s.UsedAt = tx.Now()
		}
	}
	if tx.Now().Sub(s.SeenAt) > refreshAfter {
		s.SeenAt = tx.Now()
	}
	return s
}

func (p plan) record(tx *store.Tx) error {
	bridge := p.session.Bridge
	if _, ok := tx.Account(bridge); !ok {
		return nil
	}
	tx.SaveBridgeSession(&p.session)
	if p.stored.ID == "" {
		tx.ForgetBridgeSessions(bridge, tx.Now().Add(-keepSessionsFor), keepSessions)
	}
	if p.resetsBudgets {
		tx.MarkPrompted(bridge)
	}
	// Watch settles any other mail that the mark has passed.
	for _, d := range p.announced {
		work.Heard(tx, d.ID, heardOf)
	}
	return nil
}

// The reasons why a bridge's mail is done.
const (
	heardOf = "a session has heard of it"
	wasRead = "it was read or filed before a session heard of it"
)

// settledAs says why a pending delivery need wait no longer, or nothing if it
// must. heard is the furthest mark of any session.
func settledAs(d store.Delivery, heard int64) string {
	switch {
	case d.Turn != 0:
		// It is back from an unattended turn, which marked it as seen and did not finish.
		return ""
	case d.Seen || d.Filed:
		return wasRead
	case d.UID <= heard && !d.Released && d.AskedFrom == "": // Marks skip held mail, and other folders' answers.
		return heardOf
	default:
		return ""
	}
}
