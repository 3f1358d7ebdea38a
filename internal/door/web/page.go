package web

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"sync"
	"time"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/door/access"
	"agenticmail/internal/door/api"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/wait"
)

//go:embed templates static
var files embed.FS

// handler does what a request asks, and gives the response: a page, a redirect or a file.
type handler func(*http.Request) (http.Handler, error)

// maxDiscarded bounds what is read of a request that is too large, in bytes.
const maxDiscarded = 1 << 30

func (s *server) serve(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body := r.Body
		r.Body = http.MaxBytesReader(nil, body, maxForm)
		var response http.Handler
		// A form that is read only in part would clear the fields that it lacks.
		err := r.ParseForm()
		if err == nil || r.Method != http.MethodPost {
			response, err = handle(r)
		}
		if err != nil {
			response = s.show(failure(r, err))
		}
		_, _ = io.CopyN(io.Discard, body, maxDiscarded) // a browser shows no answer until it has sent all
		response.ServeHTTP(w, r)
	}
}

// page is what the layout is given. Its own template gets Data.
type page struct {
	Template, Title string
	// Section is the entry of the navigation that the page belongs to.
	Section string
	Status  int
	Data    any
	// Problem says why a form was refused, and Done what the last one did.
	Problem, Done string
	// Glance is nil for someone who is not signed in.
	Glance  *status.Glance
	Caller  admin.Caller
	Content template.HTML
}

// refusing makes p the answer to a request that failed.
func (p page) refusing(err error) page {
	p.Status, p.Problem = api.StatusOf(err), err.Error()
	return p
}

// confirmations are looked up by a key, so that no link can put words of its own on a page.
var confirmations = map[string]string{
	"paused":      "Paused. Running turns go on, and no new one starts.",
	"unpaused":    "Waiting mail is being tried now.",
	"dismissed":   "Dismissed. Turns and Teams still have what failed.",
	"released":    "The mail is released.",
	"dropped":     "The mail is dropped.",
	"approved":    "It is approved.",
	"revoked":     "The access is revoked.",
	"denied":      "It is denied.",
	"revised":     "The lead has your change. The revised plan comes as a new decision.",
	"cancelled":   "The turn is cancelled, and its asker has been told.",
	"login":       "The sign-in waits for you to enter its code.",
	"retried":     "The mail is queued again.",
	"added":       "The agent is added.",
	"welcomed":    "The person is added.",
	"saved":       "Saved. It applies from the next turn.",
	"stopped":     "The agent is stopped. Its mail will wait.",
	"resumed":     "The agent can run again.",
	"continued":   "The team is at work again.",
	"reset":       "The next turn starts a new session.",
	"scheduled":   "The schedule is added.",
	"ordered":     "The command is sent, as a mail in the thread.",
	"ran":         "The schedule's mail is sent.",
	"unscheduled": "The schedule is removed.",
	"removed":     "The account is removed. Its workspace stays on disk.",
	"deleted":     "The thread is deleted. Older backups, and your provider's mailbox, still have their copies.",
	"deleting":    "The thread is being deleted. What is still in use goes as soon as it is free.",

	"schedulePaused":  "The schedule is paused.",
	"scheduleResumed": "The schedule runs again, from now on.",
	"entryRemoved":    "The note is removed.",
	"triggerAdded":    "The trigger is added.",
	"triggerRemoved":  "The trigger is removed.",
}

// show gives a page for whoever is signed in, inside the navigation.
func (s *server) show(p page) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		glance, _ := status.GetGlance(r.Context(), s.admin) // a page about the store's failure must still show
		p.Glance, p.Caller, p.Done = &glance, admin.CallerOf(r.Context()), confirmations[r.URL.Query().Get("done")]
		s.render(w, r, p)
	})
}

func (s *server) render(w http.ResponseWriter, r *http.Request, p page) {
	var content, whole bytes.Buffer
	templates := s.templates
	if !admin.CallerOf(r.Context()).Admin {
		templates = s.peopleTemplates
	}
	err := templates().ExecuteTemplate(&content, p.Template+".html", p.Data)
	if err == nil {
		p.Content = template.HTML(content.String())
		err = templates().ExecuteTemplate(&whole, "layout.html", p)
	}
	if err != nil {
		slog.Error("cannot render a page", "path", r.URL.Path, "error", err)
		http.Error(w, "The page could not be made. The daemon's log has the details.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.Status, http.StatusOK))
	_, _ = whole.WriteTo(w) // the browser has gone
}

// parseLazily keeps the templates out of the daemon's start. By "may", they leave
// out the links and buttons that would be refused.
func parseLazily(domain string, forAdmins bool) func() *template.Template {
	may := template.FuncMap{"may": func(method, link string) bool { return forAdmins || access.ForPeople(method, link) }, "admin": func() bool { return forAdmins }}
	return sync.OnceValue(func() *template.Template {
		return template.Must(template.New("").Funcs(helpers(domain)).Funcs(may).ParseFS(files, "templates/*.html"))
	})
}

// number reads an id or a page; 0, which none has, if the text is no number.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// events tells an open page, as server-sent events, when to fetch itself again.
func (s *server) events(w http.ResponseWriter, r *http.Request) {
	// Not all that a page shows is signalled: ages grow, and limits lift.
	const refreshEvery = 20 * time.Second
	topics := []store.Topic{
		store.Work, store.Accounts, store.Requests, store.Turns, store.Notices, store.Outbound,
		store.Teams, store.Schedules, store.Triggers, store.Notebooks, store.MailOf(admin.CallerOf(r.Context()).Account),
	}
	if r.URL.Query().Has("transcripts") {
		topics = append(topics, store.Transcripts)
	}
	changed, cancel := s.admin.Store.Subscribe(topics...)
	defer cancel()
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		// The first event covers what changed between the page and this stream.
		fmt.Fprint(w, "data: changed\n\n")
		if http.NewResponseController(w).Flush() != nil || !wait.For(r.Context(), changed, refreshEvery) {
			return
		}
	}
}
