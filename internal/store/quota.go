package store

import (
	"context"
	"slices"
)

// QuotaUse is how much of a quota is taken.
type QuotaUse struct {
	Mails int
	Bytes int64
}

// stillHeld is the condition that a row of quota_mails waits for a decision.
const stillHeld = "EXISTS (SELECT 1 FROM deliveries d WHERE d.mail = quota_mails.mail AND d.wake = 'held')"

// CountInQuota counts a stranger's mail in a pool. Once it is neither held nor accepted, FreeSpace deletes its content.
func (tx *Tx) CountInQuota(m Mail, pool string) {
	tx.exec("INSERT INTO quota_mails (mail, pool, size) VALUES ($1, $2, $3)", m.ID, pool, m.Size)
}

// WithinQuota reports whether the held mail of a pool is within a limit.
func (tx *Tx) WithinQuota(pool string, limit QuotaUse) bool {
	within := func(condition string) bool {
		var use QuotaUse
		tx.scan([]any{&use.Mails, &use.Bytes}, "SELECT COUNT(*), CAST(COALESCE(SUM(size), 0) AS BIGINT) FROM quota_mails WHERE pool = $1"+condition, pool)
		return use.Mails <= limit.Mails && use.Bytes <= limit.Bytes
	}
	// The first is much quicker, and counts too the mail that FreeSpace has yet to see.
	return within("") || within(" AND "+stillHeld)
}

// emptied stands in for a mail's content.
const emptied = "(agenticmail: this mail from a stranger was not accepted, and its content is deleted. The mailbox that it came from still has it.)"

func (s *Store) emptyRefused(ctx context.Context) error {
	decided, err := Get(ctx, s, func(tx *Tx) []int64 { return values[int64](tx, "SELECT mail FROM quota_mails WHERE NOT "+stillHeld) })
	if err != nil {
		return err
	}
	raw := []byte("\r\n" + emptied + "\r\n")
	for batch := range slices.Chunk(decided, 20) {
		err := s.Apply(ctx, func(tx *Tx) {
			for _, mail := range batch {
				if tx.exec("DELETE FROM quota_mails WHERE mail = $1 AND NOT "+stillHeld, mail) == 1 &&
					tx.exec("UPDATE mails SET size = $1 WHERE id = $2 AND NOT accepted", len(raw), mail) == 1 {
					tx.exec("DELETE FROM bodies WHERE mail = $1", mail)
					tx.addBody(mail, raw, "")
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
