// Package needs lists all that waits for the operator. While it finds nothing,
// and turns are not paused, the system gets on by itself.
package needs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/mailboxes"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/admin/teams"
	"agenticmail/internal/store"
	"agenticmail/internal/text/term"
)

// Kind says what a need is about.
type Kind string

// The kinds of obstacle. A failure's is its store.FailureKind.
const (
	Store     Kind = "store"
	Host      Kind = "host"
	Mailbox   Kind = "mailbox"
	Decisions Kind = "decisions"
	Question  Kind = "question"
	Agent     Kind = "agent"
	Team      Kind = "team"
	Schedule  Kind = "schedule"
	Trigger   Kind = "trigger"
)

// Need is one thing that waits for the operator.
type Need struct {
	// ID is what Dismiss takes. Only a failure has one.
	ID   string `json:"id,omitempty"`
	Kind Kind   `json:"kind"`
	// Name is that of the host, mailbox, agent, team, schedule, trigger or recipient, and State its state.
	Name   string    `json:"name,omitempty"`
	State  string    `json:"state,omitempty"`
	Title  string    `json:"title"`
	Detail string    `json:"detail"`
	Thread int64     `json:"thread,omitempty"`
	Turn   int64     `json:"turn,omitempty"`
	At     time.Time `json:"at,omitzero"`
	// Version is that of the agent or the team.
	Version string `json:"-"`
}

// Needs is all that waits for the operator.
type Needs struct {
	// Obstacles hold work up now. Each is listed for as long as its cause lasts.
	Obstacles []Need `json:"obstacles"`
	// Failures are listed until they are retried or dismissed, newest first.
	Failures     admin.Page[Need] `json:"failures"`
	FailureCount int              `json:"failureCount"`
}

// None reports whether nothing waits.
func (n Needs) None() bool { return len(n.Obstacles)+n.FailureCount == 0 }

// List gives the obstacles, and a page of the failures.
func List(ctx context.Context, a *admin.Admin, at admin.Place) (Needs, error) {
	now, err := status.Brief(ctx, a, admin.None{})
	if err != nil {
		return Needs{}, err
	}
	return Given(ctx, a, now, at)
}

// Given is List for a caller who has the status already. Its accounts play no part.
func Given(ctx context.Context, a *admin.Admin, now status.Status, at admin.Place) (Needs, error) {
	return admin.Read(ctx, a, func(tx *store.Tx) (Needs, error) {
		q := a.QueueView(tx)
		obstacles := slices.Concat(
			ofStore(now), ofHosts(tx, now.Hosts), ofMailboxes(now.Mailboxes), ofDecisions(tx), ofQuestions(tx),
			ofAgents(q), ofTeams(q), ofMissingAgents(a, tx))
		failures, err := admin.Paged(at, admin.PageSize, tx.Failures, func(f store.Failure) Need { return ofFailure(a, tx, f) })
		return Needs{append([]Need{}, obstacles...), failures, tx.FailureCount()}, err
	})
}

func ofStore(now status.Status) []Need {
	if now.Problem == "" {
		return nil
	}
	return []Need{{Kind: Store, Title: "No mail can be stored", Detail: now.Problem}}
}

// ofHosts leaves out a host that no agent uses, as long as another is ready.
func ofHosts(tx *store.Tx, all []admin.Host) (found []Need) {
	noneReady := !slices.ContainsFunc(all, admin.Host.Ready)
	for _, h := range all {
		if !h.Ready() && (noneReady || tx.HasAgentOn(h.Name)) {
			found = append(found, Need{Kind: Host, Name: h.Name, State: h.State(), Title: h.Name + " is " + h.State(), Detail: cmp.Or(h.Waiting, h.Fix)})
		}
	}
	return found
}

func ofMailboxes(all []mailboxes.Mailbox) (found []Need) {
	for _, m := range all {
		if m.Fault != "" {
			found = append(found, Need{Kind: Mailbox, Name: m.Address, Title: m.Address + " cannot be read", Detail: m.Fault})
		} else if m.SendFault != "" {
			found = append(found, Need{Kind: Mailbox, Name: m.Address, Title: m.Address + " cannot send", Detail: m.SendFault})
		}
	}
	return found
}

func ofDecisions(tx *store.Tx) []Need {
	need := Need{Kind: Decisions, Detail: "Held mail, requests for access and plans wait until you decide. `agenticmail approvals` lists them."}
	switch n := tx.OpenDecisionCount(); n {
	case 0:
		return nil
	case 1:
		need.Title = "1 decision waits"
	default:
		need.Title = fmt.Sprint(n, " decisions wait")
	}
	return []Need{need}
}

// ofQuestions leaves out those that someone other than an admin is to answer.
func ofQuestions(tx *store.Tx) (found []Need) {
	for _, b := range tx.OpenBlocks() {
		if m, put := tx.Mail(b.Mail); put && b.Kind == store.QuestionBlock && b.Outsider == "" {
			found = append(found, Need{Kind: Question, Name: b.Account, Title: b.Account + " has a question", Detail: brief(b.Text), Thread: m.Thread, At: m.StoredAt})
		}
	}
	return found
}

// ofAgents finds those whose mail would wait for ever.
func ofAgents(q *admin.QueueView) (found []Need) {
	for _, name := range slices.Sorted(maps.Keys(q.Backlogs())) {
		account, _ := q.Tx.Account(name)
		for _, oldest := range q.Tx.Inbox(store.Search{Account: name, Wake: store.Pending, OldestFirst: true, Limit: 1}) {
			if o := q.Find(account, oldest.Lane); account.Kind == store.Agent && q.NeedsOperator(o) {
				view := accounts.View(q, account)
				title := fmt.Sprintf("%s is %s, with %d queued", view.Name, view.State, view.Pending)
				found = append(found, Need{Kind: Agent, Name: view.Name, State: view.State, Title: title, Detail: o.Advice(), Version: view.Version})
			}
		}
	}
	return found
}

func ofTeams(q *admin.QueueView) (found []Need) {
	for _, t := range q.Tx.RunningTeams() {
		if reason := teams.Reason(q, t); reason != "" {
			found = append(found, Need{Kind: Team, Name: t.Name, Title: "The team " + t.Name + " is blocked", Detail: brief(reason)})
		}
	}
	return found
}

// ofMissingAgents finds the schedules and triggers whose agent has been removed.
func ofMissingAgents(a *admin.Admin, tx *store.Tx) (found []Need) {
	check := func(kind Kind, name, agent string) {
		if problem := a.MissingAgent(tx, string(kind), agent); problem != "" {
			found = append(found, Need{Kind: kind, Name: name, Title: fmt.Sprintf("The %s %s cannot run", kind, name), Detail: problem})
		}
	}
	for _, s := range tx.Schedules() {
		check(Schedule, s.Name, s.Account)
	}
	for _, t := range tx.Triggers() {
		check(Trigger, t.Name, t.Account)
	}
	return found
}

func ofFailure(a *admin.Admin, tx *store.Tx, f store.Failure) Need {
	need := Need{ID: f.ID, Kind: Kind(f.Kind), Name: f.Name, Detail: brief(f.Reason), Thread: f.Thread, Turn: f.Turn, At: f.At}
	thread, _ := tx.Thread(f.Thread)
	subject := term.Line(cmp.Or(thread.Subject, "(no subject)"), 100)
	switch f.Kind {
	case store.FailedTurn:
		need.Title = fmt.Sprintf("%s failed on “%s”", f.Name, subject)
	case store.FailedTeam:
		need.Title = "The team " + f.Name + " failed"
		need.Version, _ = teams.Version(a, tx, f.Name) // it has just been listed
	case store.UnsentMail:
		need.Title = fmt.Sprintf("Mail on “%s” did not reach %s", subject, f.Name)
	}
	return need
}

func brief(text string) string { return term.Line(text, 240) }

// Dismissal picks failures by their ids.
type Dismissal struct {
	IDs []string `json:"ids"`
}

// Dismiss takes failures off the list, all of them or none. They can still be retried.
func Dismiss(ctx context.Context, a *admin.Admin, in Dismissal) (admin.None, error) {
	if len(in.IDs) == 0 || len(in.IDs) > admin.PageSize {
		return admin.None{}, fmt.Errorf("name from 1 to %d failures: `agenticmail needs` lists them", admin.PageSize)
	}
	return admin.Do(ctx, a, func(tx *store.Tx) error {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(in.IDs))) {
			if !tx.Dismiss(id) {
				return admin.NotFound("no failure with the id %q is listed: it may have been retried or dismissed, and `agenticmail needs` lists the others", id)
			}
		}
		return nil
	})
}
