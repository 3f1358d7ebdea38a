// Package usage adds up the tokens and the cost of turns.
package usage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/store"
)

// The days that a usage report covers.
const (
	DefaultDays = 30
	maxDays     = 1000
)

// Query picks the last Days days, today included, of one account or of all.
type Query struct {
	Days    int    `json:"days"`
	Account string `json:"account"`
}

// Spent is what some turns used. Day, Account, Host and Person are set where they are all of one.
type Spent struct {
	Day     string `json:"day,omitempty"`
	Account string `json:"account,omitempty"`
	Host    string `json:"host,omitempty"`
	// Person began the work: an account's name, or an outside sender's address.
	Person string `json:"person,omitempty"`
	Turns  int    `json:"turns"`
	// InputTokens includes CachedTokens.
	InputTokens  int64 `json:"inputTokens"`
	CachedTokens int64 `json:"cachedTokens"`
	OutputTokens int64 `json:"outputTokens"`
	// CostUSD is null if no turn reported a cost. It leaves out the
	// UnpricedTurns, which used tokens and reported none.
	CostUSD       *float64 `json:"costUsd"`
	UnpricedTurns int      `json:"unpricedTurns"`
}

// Tokens adds input and output.
func (s Spent) Tokens() int64 { return s.InputTokens + s.OutputTokens }

// Dollars is the cost as far as it was reported.
func (s Spent) Dollars() float64 {
	if s.CostUSD == nil {
		return 0
	}
	return *s.CostUSD
}

// Cost formats the cost so that an unknown one never reads as zero.
func (s Spent) Cost() string {
	switch {
	case s.CostUSD == nil:
		return "not reported"
	case s.UnpricedTurns > 0:
		return "at least " + FormatDollars(*s.CostUSD)
	default:
		return FormatDollars(*s.CostUSD)
	}
}

// FormatDollars gives a small amount more digits.
func FormatDollars(usd float64) string {
	if usd < 0.1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Add counts other's turns in.
func (s *Spent) Add(other Spent) {
	s.Turns += other.Turns
	s.InputTokens += other.InputTokens
	s.CachedTokens += other.CachedTokens
	s.OutputTokens += other.OutputTokens
	s.UnpricedTurns += other.UnpricedTurns
	if other.CostUSD != nil {
		s.CostUSD = new(s.Dollars() + other.Dollars())
	}
}

// Usage is a report of tokens and cost. A turn counts on the day that it
// began, in the daemon's time zone.
type Usage struct {
	Days  int   `json:"days"`
	Total Spent `json:"total"`
	// ByAgent, ByHost and ByPerson have the most tokens first. ByDay has every day, oldest first.
	ByAgent  []Spent `json:"byAgent"`
	ByHost   []Spent `json:"byHost"`
	ByPerson []Spent `json:"byPerson"`
	ByDay    []Spent `json:"byDay"`
	// Rows has one for each day, account and host with a turn.
	Rows []Spent `json:"rows"`
}

// Report adds up tokens and cost by agent, host, person and day. Only an admin gets those of others.
func Report(ctx context.Context, a *admin.Admin, in Query) (Usage, error) {
	days := cmp.Or(in.Days, DefaultDays)
	if days < 0 || days > maxDays {
		return Usage{}, fmt.Errorf("a report cannot cover %d days: give 1 to %d", days, maxDays)
	}
	caller := admin.CallerOf(ctx)
	return admin.Read(ctx, a, func(tx *store.Tx) (Usage, error) {
		account, err := turns.Owner(a, tx, in.Account)
		if err != nil {
			return Usage{}, err
		}
		report := Usage{Days: days}
		var rows []Spent
		year, month, today := tx.Now().Date()
		midnight := func(day int) time.Time { return time.Date(year, month, day, 0, 0, 0, 0, time.Local) }
		for d := today - days + 1; d <= today; d++ {
			// Named in UTC, because in some zones a change of clocks skips midnight.
			day := Spent{Day: time.Date(year, month, d, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)}
			for _, s := range tx.SpendingBetween(midnight(d), midnight(d+1)) {
				if account != "" && s.Account != account || !caller.Admin && s.BegunBy != caller.Account {
					continue
				}
				row := Spent{day.Day, s.Account, s.Host, s.BegunBy, s.Turns, s.InputTokens, s.CachedTokens, s.OutputTokens, nil, s.Unpriced}
				if s.CostUSD > 0 {
					row.CostUSD = &s.CostUSD
				}
				rows = append(rows, row)
				day.Add(row)
			}
			report.ByDay = append(report.ByDay, day)
			report.Total.Add(day)
		}
		report.Rows = sumBy(rows, func(row Spent) Spent { return Spent{Day: row.Day, Account: row.Account, Host: row.Host} })
		report.ByPerson = spentBy(rows, func(row Spent) Spent { return Spent{Person: row.Person} })
		report.ByAgent = spentBy(report.Rows, func(row Spent) Spent { return Spent{Account: row.Account} })
		report.ByHost = spentBy(report.Rows, func(row Spent) Spent { return Spent{Host: row.Host} })
		return report, nil
	})
}

// spentBy is sumBy with the most tokens first.
func spentBy(rows []Spent, label func(Spent) Spent) []Spent {
	sums := sumBy(rows, label)
	slices.SortStableFunc(sums, func(a, b Spent) int { return cmp.Compare(b.Tokens(), a.Tokens()) })
	return sums
}

// sumBy adds up the rows that have the same label.
func sumBy(rows []Spent, label func(Spent) Spent) []Spent {
	sums, places := []Spent{}, map[Spent]int{}
	for _, row := range rows {
		key := label(row)
		if _, ok := places[key]; !ok {
			places[key], sums = len(sums), append(sums, key)
		}
		sums[places[key]].Add(row)
	}
	return sums
}
