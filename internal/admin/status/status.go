// Package status reports on the daemon, and pauses, reloads or stops it.
package status

import (
	"context"
	"os"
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
	return get(ctx, a, (*store.Tx).Accounts)
}

// Starter is the agent that a new store begins with.
const Starter = "assistant"

// Brief is Get with no account but the Starter, so that it costs the same however many there are.
func Brief(ctx context.Context, a *admin.Admin, _ admin.None) (Status, error) {
	return get(ctx, a, func(tx *store.Tx) []store.Account {
		if starter, ok := tx.Account(Starter); ok {
			return []store.Account{starter}
		}
		return nil
	})
}

func get(ctx context.Context, a *admin.Admin, listed func(*store.Tx) []store.Account) (Status, error) {
	process, _ := GetProcess(ctx, a, admin.None{})
	view := Status{Process: process, Store: "sqlite", SMTP: a.Listening.SMTP, IMAP: a.Listening.IMAP, HTTP: a.Listening.HTTP, Hosts: a.Readiness(ctx)}
	view.Problem = Problem(ctx, a)
	if a.Store.Shared() {
		view.Store = "postgres"
	}
	return admin.Read(ctx, a, func(tx *store.Tx) (Status, error) {
		q := a.QueueView(tx)
		view.Paused, view.Queue.Held = q.Paused, tx.HeldCount()
		for _, account := range listed(tx) {
			// A temporary account is of interest only while it has work.
			if shown := accounts.View(q, account); !account.Temporary || shown.Pending > 0 || shown.Turn != 0 {
				view.Accounts = append(view.Accounts, shown)
				view.Queue.Pending += shown.Pending
			}
		}
		view.Queue.Running, view.Mailboxes = len(q.Busy), mailboxes.States(a, tx)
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
