package store

import "iter"

// The queries here read a bounded number of accounts at a time, however many there are.

// EachAccount yields every account, by name.
func (tx *Tx) EachAccount() iter.Seq[Account] { return tx.eachAccount("TRUE") }

// AccountsOn yields a host's accounts, by name.
func (tx *Tx) AccountsOn(host string) iter.Seq[Account] { return tx.eachAccount("host = $2", host) }

// eachAccount reads in batches, so the caller may use tx in its loop. The condition's arguments begin at $2.
func (tx *Tx) eachAccount(condition string, args ...any) iter.Seq[Account] {
	return func(yield func(Account) bool) {
		for after := ""; ; {
			batch := list[Account](tx, "WHERE name > $1 AND "+condition+" ORDER BY name LIMIT 200", append([]any{after}, args...)...)
			for _, a := range batch {
				if after = a.Name; !yield(a) {
					return
				}
			}
			if len(batch) == 0 {
				return
			}
		}
	}
}

// RosterNames lists the names of the accounts that are not temporary.
func (tx *Tx) RosterNames() []string {
	return values[string](tx, "SELECT name FROM accounts WHERE NOT temporary")
}

// HasAgentOn reports whether a host owns any agent that is not temporary, or that has work.
func (tx *Tx) HasAgentOn(host string) bool {
	return value[bool](tx, "SELECT EXISTS (SELECT 1 FROM accounts WHERE host = $1 AND kind = 'agent' AND "+listed+")", host)
}

// accountWork has a row for each turn that holds a lane, and for each pending mail.
// Without the ||, SQLite would read every delivery in the order of its account.
const accountWork = `(SELECT account, 1 AS busy, 0 AS pending FROM turns WHERE id IN (SELECT turn FROM leases)
	UNION ALL SELECT account || '', 0, 1 FROM deliveries WHERE wake = 'pending') AS work`

const (
	hasWork = "name IN (SELECT account FROM " + accountWork + ")"
	// listed leaves out the temporary accounts that have no work.
	listed = "(NOT temporary OR " + hasWork + ")"
)

// BusiestAccounts lists up to limit accounts of a kind, or for "" of any, and counts
// them all. First come those in a turn, then those with the most pending mail, then
// the rest by name. A temporary account counts only while it has work.
func (tx *Tx) BusiestAccounts(kind Kind, limit int) (busiest []Account, all int) {
	const ofKind = "$1 IN ('', kind)"
	busiest = list[Account](tx, `JOIN (SELECT account, MAX(busy) AS busy, SUM(pending) AS pending FROM `+accountWork+` GROUP BY account) AS sums
		ON sums.account = name WHERE `+ofKind+` ORDER BY busy DESC, pending DESC, name LIMIT $2`, kind, limit)
	idle := list[Account](tx, "WHERE "+ofKind+" AND NOT temporary AND NOT "+hasWork+" ORDER BY name LIMIT $2", kind, limit-len(busiest))
	return append(busiest, idle...), value[int](tx, "SELECT COUNT(*) FROM accounts WHERE "+ofKind+" AND "+listed, kind)
}
