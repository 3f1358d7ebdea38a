package status

import (
	"context"

	"agenticmail/internal/admin"
	"agenticmail/internal/store"
)

// MaxCount is where each of the Counts stops.
const MaxCount = 100

// Counts is what a status line shows.
type Counts struct {
	store.Counts
	Paused   bool `json:"paused"`
	Draining bool `json:"draining"`
	DiskFull bool `json:"diskFull"`
	// WaitingHosts have queued mail, and a limit, an outage or no sign-in.
	WaitingHosts     []string `json:"waitingHosts"`
	FailingMailboxes int      `json:"failingMailboxes"`
}

// GetCounts is cheap enough for every prompt: it runs no CLI, and does not wait for the writer.
func GetCounts(ctx context.Context, a *admin.Admin, _ admin.None) (Counts, error) {
	full := diskFull(a)
	return admin.Read(ctx, a, func(tx *store.Tx) (Counts, error) {
		c := Counts{
			Counts: tx.Counts(MaxCount), Paused: tx.Paused(), Draining: a.Life.Err() != nil, DiskFull: full,
			WaitingHosts: append([]string{}, tx.WaitingHosts()...),
		}
		for _, box := range a.Config.Get().Mailboxes {
			if tx.MailboxDuty(box.Address, store.WatchDuty).Fault != "" || tx.MailboxDuty(box.Address, store.SendDuty).Fault != "" {
				c.FailingMailboxes++
			}
		}
		return c, nil
	})
}
