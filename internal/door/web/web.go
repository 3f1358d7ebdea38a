// Package web is all that the HTTP listener serves: the console, the API
// behind its tokens, triggers' webhooks, the probes and the metrics.
//
// The console holds no rules. Like the commands, it calls package admin and
// shows what that says.
package web

import (
	"context"
	"crypto/x509"
	"fmt"
	"html/template"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/approvals"
	"agenticmail/internal/admin/changes"
	"agenticmail/internal/admin/credentials"
	"agenticmail/internal/admin/grants"
	"agenticmail/internal/admin/mailboxes"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/needs"
	"agenticmail/internal/admin/schedules"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/admin/teams"
	"agenticmail/internal/admin/threads"
	"agenticmail/internal/admin/triggers"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/door/api"
	"agenticmail/internal/door/webhook"
	"agenticmail/internal/store"
)

// contentPolicy lets a page load the console's own files and nothing else.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

type server struct {
	admin *admin.Admin
	// certificate is nil without TLS.
	certificate *x509.Certificate
	// failures counts wrong credentials from everyone. A right one is never
	// refused, so guessing cannot lock the operator out.
	failures *rate.Limiter
	// templates are for admins, and for everyone else.
	templates, peopleTemplates func() *template.Template
}

// Handler serves the listener. certificate is the one that it presents, if any.
func Handler(a *admin.Admin, metrics http.Handler, certificate *x509.Certificate) http.Handler {
	s := &server{admin: a, certificate: certificate, failures: rate.NewLimiter(1, 20)}
	s.templates, s.peopleTemplates = parseLazily(a.Config.Get().Domain, true), parseLazily(a.Config.Get().Domain, false)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.ready)
	mux.Handle("GET /metrics", s.withToken(metrics))
	mux.Handle("/api/", s.withToken(api.Handler(a)))
	mux.Handle(webhook.Pattern, webhook.Handler(a.Store, a.Office))
	mux.Handle("/", s.sameOrigin(s.console()))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

// ready tells anyone, so it gives no detail of a store's failure.
func (s *server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 5*time.Second)
	defer cancel()
	if s.admin.Life.Err() != nil {
		http.Error(w, "draining", http.StatusServiceUnavailable)
	} else if _, err := store.Get(ctx, s.admin.Store, (*store.Tx).Paused); err != nil {
		http.Error(w, "the store does not answer", http.StatusServiceUnavailable)
	} else if problem := status.Problem(ctx, s.admin); problem != "" {
		http.Error(w, problem, http.StatusServiceUnavailable)
	} else {
		fmt.Fprintln(w, "ready")
	}
}

func (s *server) console() http.Handler {
	in := http.NewServeMux()
	for pattern, handle := range map[string]handler{
		"GET /{$}":      s.overview,
		"POST /pause":   act(s, status.Pause, nothing, "paused"),
		"POST /unpause": act(s, status.Unpause, nothing, "unpaused"),
		"POST /dismiss": act(s, needs.Dismiss, dismissal, "dismissed"),

		"POST /mailboxes/{id}/login": act(s, mailboxes.Login, mailboxRef, "login"),
		"POST /sign-out":             s.signOut,

		"GET /threads":                 s.threads,
		"GET /threads/{id}":            s.thread,
		"GET /threads/{id}/export":     s.export,
		"GET /threads/{id}/delete":     s.deletion,
		"POST /threads/{id}/delete":    s.deleteThread,
		"GET /compose":                 s.compose,
		"POST /compose":                s.send,
		"GET /mails/{id}":              s.original,
		"GET /mails/{id}/source":       s.source,
		"GET /mails/{id}/files/{file}": s.attachment,

		"GET /held":                    s.held,
		"POST /held/{id}/release":      actOn(s, approvals.Version, mails.Release, ref, "released"),
		"POST /held/{id}/drop":         actOn(s, approvals.Version, approvals.Deny, denial, "dropped"),
		"GET /approvals":               s.held,
		"GET /approvals/{id}":          s.approval,
		"POST /approvals/{id}/approve": actOn(s, approvals.Version, approvals.Approve, ref, "approved"),
		"POST /approvals/{id}/deny":    actOn(s, approvals.Version, approvals.Deny, denial, "denied"),
		"POST /approvals/{id}/revise":  actOn(s, approvals.Version, approvals.Revise, revision, "revised"),
		"POST /grants/{id}/revoke":     act(s, grants.Revoke, ref, "revoked"),

		"POST /threads/{id}/stop":   actOn(s, threads.Version, threads.Stop, threadOrder, "ordered"),
		"POST /threads/{id}/status": act(s, threads.Status, threadOrder, "ordered"),
		"POST /threads/{id}/retry":  actOn(s, threads.Version, threads.Retry, threadOrder, "ordered"),
		"POST /threads/{id}/new":    actOn(s, threads.Version, threads.New, threadOrder, "ordered"),

		"GET /turns":              s.turns,
		"GET /turns/{id}":         s.turn,
		"POST /turns/{id}/cancel": act(s, turns.Cancel, turnRef, "cancelled"),
		"POST /turns/{id}/retry":  act(s, turns.Retry, turnRef, "retried"),

		"GET /agents":              s.agents,
		"GET /new-agent":           s.newAgent,
		"POST /new-agent":          s.addAgent,
		"GET /agents/{id}":         s.agent,
		"POST /agents/{id}":        s.saveAgent,
		"POST /agents/{id}/stop":   actOn(s, accounts.Version, accounts.Stop, named, "stopped"),
		"POST /agents/{id}/resume": actOn(s, accounts.Version, accounts.Resume, named, "resumed"),
		"POST /agents/{id}/reset":  actOn(s, accounts.Version, accounts.Reset, named, "reset"),
		"POST /agents/{id}/remove": actOn(s, accounts.Version, accounts.Remove, named, "removed"),

		"GET /new-person":        s.newPerson,
		"POST /new-person":       s.addPerson,
		"POST /people/{id}":      s.savePerson,
		"POST /people/{id}/link": s.linkFor,

		"GET /changes":                         s.changeList,
		"GET /changes/{id}/{account}":          s.change,
		"POST /changes/{id}/{account}/undo":    act(s, changes.Undo, changeOrder, "ordered"),
		"POST /changes/{id}/{account}/merge":   act(s, changes.Merge, changeOrder, "ordered"),
		"POST /changes/{id}/{account}/push":    act(s, changes.Push, changeOrder, "ordered"),
		"POST /changes/{id}/{account}/discard": act(s, changes.Discard, changeOrder, "ordered"),

		"GET /improve":  s.newImprovement,
		"POST /improve": s.improve,

		"GET /notebooks":       s.notebooks,
		"GET /notebooks/{id}":  s.notebook,
		"POST /notebooks/{id}": s.changeEntry,

		"GET /teams":              s.teams,
		"GET /teams/{id}":         s.team,
		"POST /teams/{id}/resume": actOn(s, teams.Version, teams.Resume, teamResumption, "continued"),

		"GET /schedules":              s.schedules,
		"POST /schedules":             s.addSchedule,
		"GET /schedules/{id}":         s.schedule,
		"POST /schedules/{id}":        s.saveSchedule,
		"POST /schedules/{id}/run":    s.runSchedule,
		"POST /schedules/{id}/pause":  actOn(s, schedules.SettingsVersion, schedules.Pause, named, "schedulePaused"),
		"POST /schedules/{id}/resume": actOn(s, schedules.SettingsVersion, schedules.Resume, named, "scheduleResumed"),
		"POST /schedules/{id}/remove": actOn(s, schedules.Version, schedules.Remove, named, "unscheduled"),

		"GET /triggers":              s.triggers,
		"POST /triggers":             s.addTrigger,
		"POST /triggers/{id}/remove": actOn(s, triggers.Version, triggers.Remove, named, "triggerRemoved"),

		"GET /usage": s.usage,
		"/":          func(*http.Request) (http.Handler, error) { return nil, admin.NotFound("there is no such page") },
	} {
		in.Handle(pattern, s.serve(handle))
	}
	in.HandleFunc("GET /events", s.events)

	mux := http.NewServeMux()
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	mux.HandleFunc("GET "+credentials.SignInPath, s.signIn)
	mux.Handle("/", s.withCookie(in))
	return mux
}

func nothing(*http.Request) admin.None  { return admin.None{} }
func named(r *http.Request) admin.Named { return admin.Named{Name: r.PathValue("id")} }
func turnRef(r *http.Request) turns.Ref { return turns.Ref{Turn: r.PathValue("id")} }

func mailboxRef(r *http.Request) mailboxes.Ref { return mailboxes.Ref{Address: r.PathValue("id")} }

func threadOrder(r *http.Request) threads.Order {
	return threads.Order{Thread: number(r.PathValue("id"))}
}
