package schedules

import (
	"cmp"
	"context"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/flow/schedule"
	"agenticmail/internal/store"
)

// checkTimeout is how long Run waits for a schedule's command.
const checkTimeout = 30 * time.Second

// Ran is the mail that a run has sent, or else why there is none.
type Ran struct {
	mails.Sent
	Unsent string `json:"unsent,omitempty"`
}

// Run runs a schedule now, with its command if it has one, and leaves its next run as it is.
func Run(ctx context.Context, a *admin.Admin, in admin.Named) (Ran, error) {
	var before int64
	if _, err := edit(ctx, a, in.Name, func(tx *store.Tx, s *store.Schedule) error {
		before = s.Request
		return schedule.Begin(tx, a.Office, s)
	}); err != nil {
		return Ran{}, err
	}
	ran := Ran{Unsent: "its command has not ended yet, and `agenticmail schedule list` will show what came of it"}
	err := admin.Await(ctx, a, checkTimeout, store.Schedules, func(tx *store.Tx) bool {
		switch s, _ := findSchedule(tx, in.Name); {
		case s.Request > before:
			r, _ := tx.Request(s.Request)
			m, _ := tx.Mail(r.Mail)
			ran = Ran{Sent: mails.SentOf(a, tx, m)}
		case s.CheckSince.IsZero():
			ran.Unsent = cmp.Or(s.Skipped, "the schedule was changed meanwhile")
		default:
			return false
		}
		return true
	})
	return ran, err
}
