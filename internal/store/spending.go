package store

import (
	"time"

	"agenticmail/hosts"
)

// Spending is what one account's turns on one host used, in the work that one person or outside sender began.
type Spending struct {
	Account, Host, BegunBy string
	Turns                  int
	// Unpriced counts the turns that used tokens and reported no cost.
	Unpriced int
	hosts.Usage
}

// SpendingBetween adds up the turns that began in a span of time.
func (tx *Tx) SpendingBetween(since, before time.Time) []Spending {
	return query(tx, func(s *Spending) []any {
		return []any{&s.Account, &s.Host, &s.BegunBy, &s.Turns, &s.Unpriced, &s.InputTokens, &s.CachedTokens, &s.OutputTokens, &s.CostUSD}
	}, `SELECT account, host, begun_by, COUNT(*), COUNT(CASE WHEN cost_usd = 0 AND input_tokens + output_tokens > 0 THEN 1 END),
		CAST(SUM(input_tokens) AS BIGINT), CAST(SUM(cached_tokens) AS BIGINT), CAST(SUM(output_tokens) AS BIGINT), SUM(cost_usd)
		FROM turns WHERE started_at >= $1 AND started_at < $2 AND host <> ''
		GROUP BY account, host, begun_by ORDER BY account, host, begun_by`, since, before)
}

// usage adds up the turns that a condition picks.
func (tx *Tx) usage(condition string, args ...any) (u hosts.Usage) {
	tx.scan([]any{&u.InputTokens, &u.CachedTokens, &u.OutputTokens, &u.CostUSD}, `SELECT CAST(COALESCE(SUM(input_tokens), 0) AS BIGINT),
		CAST(COALESCE(SUM(cached_tokens), 0) AS BIGINT), CAST(COALESCE(SUM(output_tokens), 0) AS BIGINT), COALESCE(SUM(cost_usd), 0)
		FROM turns WHERE `+condition, args...)
	return u
}

// UsageSince adds up all turns that began since a time.
func (tx *Tx) UsageSince(since time.Time) hosts.Usage { return tx.usage("started_at >= $1", since) }

// TokensSince adds up the tokens of an account's turns that began since a time.
func (tx *Tx) TokensSince(account string, since time.Time) int64 {
	return tx.usage("account = $1 AND started_at >= $2", account, since).Tokens()
}

// TokensBegunBy is TokensSince for the work that a person began, whichever agents did it.
func (tx *Tx) TokensBegunBy(person string, since time.Time) int64 {
	return tx.usage("started_at >= $2 AND begun_by = $1", person, since).Tokens()
}

// LastTurnID is the id of the newest turn, or 0.
func (tx *Tx) LastTurnID() int64 { return value[int64](tx, "SELECT COALESCE(MAX(id), 0) FROM turns") }

// NodeTurnsAfter lists a node's next turns after the one with an id.
func (tx *Tx) NodeTurnsAfter(node string, after int64, limit int) []Turn {
	return list[Turn](tx, "WHERE id > $1 AND node = $2 AND host <> '' ORDER BY id LIMIT $3", after, node, limit)
}

// FirstAskedAt is when a turn's request was opened, if no earlier turn worked on it.
func (tx *Tx) FirstAskedAt(t Turn) (time.Time, bool) {
	return first(values[time.Time](tx, `SELECT opened_at FROM requests WHERE id = $1
		AND NOT EXISTS (SELECT 1 FROM turns WHERE thread = $2 AND request = $1 AND id < $3)`, t.Request, t.Thread, t.ID))
}
