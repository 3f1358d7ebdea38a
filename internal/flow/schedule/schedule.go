// Package schedule sends the operator's recurring mail. A run is one ordinary
// mail, so all that follows it is an ordinary request.
//
// If a schedule has a command, a run that is due is only marked. The dispatcher
// then runs the command in a turn of the agent's lane that has no model, and the
// write that ends that turn sends the mail or skips it.
package schedule

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// Begin starts a run now, and leaves the next one as it is. The caller saves s.
func Begin(tx *store.Tx, o *post.Office, s *store.Schedule) error {
	if s.If == "" {
		return send(tx, o, s, email.Draft{Subject: s.Subject, Text: s.Text})
	}
	_, err := o.Agent(tx, s.Account)
	if err == nil && s.CheckSince.IsZero() {
		s.CheckSince = tx.Now()
	}
	return err
}

func send(tx *store.Tx, o *post.Office, s *store.Schedule, d email.Draft) error {
	receipt, err := o.SendStanding(tx, s.Account, s.Deliver, "", d)
	if err == nil {
		s.LastAt, s.Request, s.Skipped = tx.Now(), receipt.Deliveries[0].Request, ""
	}
	return err
}

// RunDue runs the schedules whose time has come. Each moves on in the same
// commit, so only one node runs it; and moves on from now, so that however
// many runs were missed, they make one.
func RunDue(tx *store.Tx, o *post.Office) error {
	for _, s := range tx.DueSchedules() {
		calendar, err := Parse(s.Spec, s.Zone)
		if err != nil {
			// Only a zone that this node lacks can come to this. It is worth another try, but not at once.
			s.NextAt = tx.Now().AddDate(0, 0, 1)
		} else {
			s.NextAt = calendar.Next(tx.Now())
			err = tx.Attempt(func(tx *store.Tx) error { return run(tx, o, &s) })
		}
		if err := save(tx, o, &s, err); err != nil {
			return err
		}
	}
	return nil
}

func run(tx *store.Tx, o *post.Office, s *store.Schedule) error {
	if last, ok := tx.Request(s.Request); ok && last.Outcome() == store.StillOpen {
		s.Skipped = s.Account + " had not answered the run before"
		return nil
	}
	return Begin(tx, o, s)
}

// save stores a schedule after a run. If a fault kept that from being sent, it
// tells the operator: once, until the schedule has run again or has another command.
func save(tx *store.Tx, o *post.Office, s *store.Schedule, fault error) error {
	if errors.Is(fault, store.ErrUnavailable) {
		return fault
	}
	if fault == nil {
		tx.SaveSchedule(s)
		return nil
	}
	s.Skipped, s.CheckSince = fault.Error(), time.Time{}
	tx.SaveSchedule(s)
	once := fmt.Sprint("schedule ", s.Name, " ", s.Account, " ", s.Request)
	if s.If != "" {
		once += fmt.Sprintf(" %.8x", sha256.Sum256([]byte(s.If)))
	}
	return o.Tell(tx, store.Notice{Once: once, Kind: store.NoticeFailed, Subject: "The schedule " + s.Name + " cannot run", Text: s.Skipped})
}
