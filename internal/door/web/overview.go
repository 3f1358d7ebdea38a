package web

import (
	"cmp"
	"net/http"
	"slices"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mailboxes"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/needs"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/admin/usage"
	"agenticmail/internal/store"
)

// How much of each list the overview has room for.
const (
	overviewAgents  = 12
	overviewThreads = 5
)

type overview struct {
	// Summary lists only agents.
	status.Summary
	Needs    needs.Needs
	Failures listing[needs.Need]
	Threads  []mails.ThreadSummary
	Today    usage.Spent
}

// Mailbox finds one by its address.
func (o overview) Mailbox(address string) mailboxes.Mailbox {
	return o.Mailboxes[slices.IndexFunc(o.Mailboxes, func(m mailboxes.Mailbox) bool { return m.Address == address })]
}

func (s *server) overview(r *http.Request) (http.Handler, error) {
	if !admin.CallerOf(r.Context()).Admin {
		return http.RedirectHandler("/threads", http.StatusSeeOther), nil
	}
	now, statusErr := status.GetSummary(r.Context(), s.admin, status.SummaryQuery{Kind: store.Agent, Limit: overviewAgents})
	waiting, needsErr := needs.Given(r.Context(), s.admin, now.Status, place(r))
	threads, threadsErr := mails.Threads(r.Context(), s.admin, mails.ThreadsQuery{})
	today, todayErr := usage.Report(r.Context(), s.admin, usage.Query{Days: 1})

	view := overview{Summary: now, Needs: waiting, Failures: list(r, waiting.Failures), Threads: head(threads.Items, overviewThreads), Today: today.Total}
	return s.show(page{Template: "overview", Title: "Overview", Section: "overview", Data: view}), cmp.Or(statusErr, needsErr, threadsErr, todayErr)
}

func head[T any](list []T, n int) []T { return list[:min(len(list), n)] }

func dismissal(r *http.Request) needs.Dismissal { return needs.Dismissal{IDs: r.URL.Query()["id"]} }
