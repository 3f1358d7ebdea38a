// Package status reports on the daemon, and pauses, reloads or stops it.
package status

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/mailboxes"
	"agenticmail/internal/store"
	"agenticmail/internal/version"
)

// Process says which daemon answers. It needs no store.
type Process struct {
	Version  string `json:"version"`
	PID      int    `json:"pid"`
	UptimeMs int64  `json:"uptimeMs"`
	Node     string `json:"node"`
	Home     string `json:"home"`
	// Draining is set once the daemon takes no more mail and is about to exit.
	Draining bool `json:"draining"`
}

// GetProcess describes the daemon.
func GetProcess(_ context.Context, a *admin.Admin, _ admin.None) (Process, error) {
	return Process{version.String(), os.Getpid(), time.Since(a.Started).Milliseconds(), a.Config.Get().Node, string(a.Home), a.Life.Err() != nil}, nil
}

// Status is the whole system at a glance.
type Status struct {
	Process
	// Store is sqlite or postgres.
	Store     string              `json:"store"`
	SMTP      string              `json:"smtp"`
	IMAP      string              `json:"imap"`
	HTTP      string              `json:"http"`
	Paused    bool                `json:"paused"`
	Queue     Queue               `json:"queue"`
	Hosts     []admin.Host        `json:"hosts"`
	Nodes     []Node              `json:"nodes"`
	Accounts  []accounts.Account  `json:"accounts"`
	Mailboxes []mailboxes.Mailbox `json:"mailboxes"`
	// Problem says why no mail can be stored, if none can.
	Problem string `json:"problem,omitempty"`
}

// Queue counts the work at hand.
type Queue struct {
	Running int `json:"running"`
	Pending int `json:"pending"`
	Held    int `json:"held"`
}

// Node is a daemon that uses the store.
type Node struct {
	Name      string    `json:"name"`
	Alive     bool      `json:"alive"`
	Hosts     []string  `json:"hosts"`
	Version   string    `json:"version"`
	StartedAt time.Time `json:"startedAt"`
}

// Get reports on hosts, nodes, accounts and the queue.
func Get(ctx context.Context, a *admin.Admin, _ admin.None) (Status, error) {
	return get(ctx, a, func(q *admin.QueueView) (all []accounts.Account) {
		for account := range q.Tx.EachAccount() {
			// A temporary account is of interest only while it has work.
			if !account.Temporary || q.Pending(account.Name) > 0 || len(q.TurnsOf(account.Name)) > 0 {
				all = append(all, accounts.View(q, account))
			}
		}
		return all
	})
}

// The accounts that a Summary lists.
const (
	defaultListed = 100
	maxListed     = 1000
)

// SummaryQuery picks up to Limit accounts of one Kind, or of any.
type SummaryQuery struct {
	Kind  store.Kind `json:"kind"`
	Limit int        `json:"limit"`
}

// Summary is a Status with only the busiest accounts, of AllAccounts.
type Summary struct {
	Status
	AllAccounts int `json:"allAccounts"`
}

// GetSummary is Get for a screen. It loads only the accounts that it lists.
func GetSummary(ctx context.Context, a *admin.Admin, in SummaryQuery) (s Summary, err error) {
	switch {
	case in.Limit < 0 || in.Limit > maxListed:
		return s, fmt.Errorf("a summary lists from 1 to %d accounts", maxListed)
	case !slices.Contains([]store.Kind{"", store.Agent, store.Person, store.Bridge}, in.Kind):
		return s, fmt.Errorf("%q is not a kind of account: give agent, person or bridge", in.Kind)
	}
	s.Status, err = get(ctx, a, func(q *admin.QueueView) []accounts.Account {
		busiest, all := q.Tx.BusiestAccounts(in.Kind, cmp.Or(in.Limit, defaultListed))
		s.AllAccounts = all
		return admin.Each(busiest, func(account store.Account) accounts.Account { return accounts.View(q, account) })
	})
	return s, err
}

// Starter is the agent that a new store begins with.
const Starter = "assistant"

// Brief is Get with no account but the Starter, so that it costs the same however many there are.
func Brief(ctx context.Context, a *admin.Admin, _ admin.None) (Status, error) {
	return get(ctx, a, func(q *admin.QueueView) []accounts.Account {
		if starter, ok := q.Tx.Account(Starter); ok {
			return []accounts.Account{accounts.View(q, starter)}
		}
		return nil
	})
}

func get(ctx context.Context, a *admin.Admin, listed func(*admin.QueueView) []accounts.Account) (Status, error) {
	process, _ := GetProcess(ctx, a, admin.None{})
	view := Status{Process: process, Store: "sqlite", SMTP: a.Listening.SMTP, IMAP: a.Listening.IMAP, HTTP: a.Listening.HTTP, Hosts: a.Readiness(ctx)}
	view.Problem = Problem(ctx, a)
	if a.Store.Shared() {
		view.Store = "postgres"
	}
	return admin.Read(ctx, a, func(tx *store.Tx) (Status, error) {
		q := a.QueueView(tx)
		view.Paused, view.Queue = q.Paused, Queue{Running: len(q.Busy), Held: tx.HeldCount()}
		for _, pending := range q.Backlogs() {
			view.Queue.Pending += pending
		}
		view.Accounts, view.Mailboxes = listed(q), mailboxes.States(a, tx)
		view.Nodes = admin.Each(q.Nodes, func(n store.Node) Node { return Node{n.Name, q.Alive(n), n.Hosts, n.Version, n.StartedAt} })
		for i, host := range view.Hosts {
			view.Hosts[i].Waiting, view.Hosts[i].Limits = q.Warning(host.Name), tx.HostLimits(view.Node, host.Name)
		}
		return view, nil
	})
}

// Glance is the little that every page of the console shows.
type Glance struct {
	Running int
	// Held counts the decisions that wait, on mail and on access.
	Held   int
	Paused bool
}

// GetGlance costs far less than Get.
func GetGlance(ctx context.Context, a *admin.Admin) (Glance, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) (Glance, error) {
		if !admin.CallerOf(ctx).Admin { // the counts are of everyone's work
			return Glance{Paused: tx.Paused()}, nil
		}
		return Glance{len(tx.BusyTurns()), tx.OpenDecisionCount(), tx.Paused()}, nil
	})
}
