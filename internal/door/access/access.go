// Package access says who may call each route, page, download, stream and tool.
// The table is in rules.go. Whatever it does not open to someone is for admins alone.
//
// The unix socket is not guarded here: only the operator can reach it.
package access

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"agenticmail/internal/admin"
	"agenticmail/internal/store"
)

// Circle is a set of callers. Each includes those before it.
type Circle int

// The circles.
const (
	Admins Circle = iota
	// People have an account, and come with their cookie or a token of theirs.
	People
	// Senders may mail an agent: tokens for one agent, and the work of outside senders.
	Senders
	// Anyone needs no credential of ours. Such a route is not behind Check.
	Anyone
)

// rule opens something to a circle. If it is about one thing, that has to be the caller's.
type rule struct {
	circle Circle
	about  subject
}

// subject is a kind of thing that a request names by a number, in its path or else in its query.
type subject struct {
	noun, param string
	owned       func(a *admin.Admin, tx *store.Tx, c admin.Caller, id int64) bool
}

func thread(param string) subject {
	return subject{"thread", param, func(_ *admin.Admin, tx *store.Tx, c admin.Caller, id int64) bool { return tx.Sees(c.Viewer(), id) }}
}

func mail(param string) subject {
	return subject{"mail", param, func(_ *admin.Admin, tx *store.Tx, c admin.Caller, id int64) bool {
		m, ok := tx.Mail(id)
		return ok && tx.Sees(c.Viewer(), m.Thread)
	}}
}

// source is a mail's own bytes. Those of outside mail may hold its sender's secret address.
func source(param string) subject {
	return subject{"mail", param, func(a *admin.Admin, tx *store.Tx, c admin.Caller, id int64) bool {
		m, ok := tx.Mail(id)
		author, _ := a.Office.PersonAt(tx, m.From)
		return ok && tx.Sees(c.Viewer(), m.Thread) && (!m.Outside || author.Name == c.Account)
	}}
}

// turn belongs only to whoever began its work, even in a shared thread: its transcript may quote any of their mail.
func turn(param string) subject {
	return subject{"turn", param, func(_ *admin.Admin, tx *store.Tx, c admin.Caller, id int64) bool {
		t, ok := tx.Turn(id)
		return ok && t.BegunBy == c.Account && tx.Sees(c.Viewer(), t.Thread)
	}}
}

func request(param string) subject {
	return subject{"request", param, func(_ *admin.Admin, tx *store.Tx, c admin.Caller, id int64) bool {
		r, ok := tx.Request(id)
		return ok && r.BegunBy() == c.Account && tx.Sees(c.Viewer(), r.Thread) && (c.To == "" || r.Outsider == c.Viewer().Outsider && r.Parent == 0)
	}}
}

// match is the rule for a request, with the text that names its subject.
// It is the ResponseWriter that the table's own mux reports to.
type match struct {
	rule
	id string
}

func (*match) Header() http.Header         { return http.Header{} }
func (*match) Write(p []byte) (int, error) { return len(p), nil }
func (*match) WriteHeader(int)             {}

// table matches a request to its rule just as the doors match it to its handler.
var table = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, each := range routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			*w.(*match) = match{each, cmp.Or(r.PathValue(each.about.param), r.URL.Query().Get(each.about.param))}
		})
	}
	return mux
})

func find(method string, u *url.URL) (m match) {
	table().ServeHTTP(&m, &http.Request{Method: method, URL: u})
	return m
}

// Check refuses a request that its caller may not make. What is someone else's is reported as missing.
func Check(a *admin.Admin, r *http.Request) error {
	c := admin.CallerOf(r.Context())
	if c.Admin {
		return nil
	}
	m := find(r.Method, r.URL)
	switch {
	case c.To != "" && m.circle < Senders:
		return admin.Forbidden("this token can only mail %s and read the answers", c.To)
	case m.circle < People:
		return admin.Forbidden("this is for admins, and %s is not one", c.Account)
	case m.about.owned == nil:
		return nil
	}
	return a.Store.Read(r.Context(), func(tx *store.Tx) error {
		if id, err := strconv.ParseInt(m.id, 10, 64); err != nil || !m.about.owned(a, tx, c, id) {
			return admin.NotFound("there is no %s of yours with the number %.30q", m.about.noun, m.id)
		}
		return nil
	})
}

// ForPeople reports whether a link or a form can work for someone who is no admin.
func ForPeople(method, link string) bool {
	u, err := url.Parse(link)
	return err == nil && find(method, u).circle >= People
}

// MayUse reports whether a turn that does some work may call a tool.
func MayUse(work store.Lineage, tool string) bool {
	return work.Outsider == "" || tools[tool] >= Senders
}

// Routes gives the circle of each route and page, by its pattern.
func Routes() map[string]Circle {
	circles := map[string]Circle{}
	for pattern, each := range routes {
		circles[pattern] = each.circle
	}
	return circles
}

// Tool gives a tool's circle, if the table has it.
func Tool(name string) (Circle, bool) {
	circle, ok := tools[name]
	return circle, ok
}
