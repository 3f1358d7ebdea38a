package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/credentials"
	"agenticmail/internal/store"
)

func newPersonPage(typed url.Values) page {
	return page{Template: "person", Title: "New person", Section: "agents", Data: personaForm{Values: typed}}
}

func (s *server) newPerson(*http.Request) (http.Handler, error) {
	return s.show(newPersonPage(nil)), nil
}

func (s *server) addPerson(r *http.Request) (http.Handler, error) {
	p, err := personaOf(strings.TrimSpace(r.FormValue("name")), r.PostForm)
	var added accounts.Account
	if err == nil {
		added, err = accounts.Add(r.Context(), s.admin, accounts.NewAccount{Persona: p, Human: true})
	}
	if err != nil {
		return s.show(newPersonPage(r.PostForm).refusing(err)), nil
	}
	return confirm("/agents/"+added.Name, "welcomed"), nil
}

// savePerson changes what the form shows, and keeps the rest.
func (s *server) savePerson(r *http.Request) (http.Handler, error) {
	person, err := accounts.Get(r.Context(), s.admin, named(r))
	if err != nil || person.Kind != store.Person {
		return nil, cmp.Or(err, admin.NotFound("%s is not a person", person.Name))
	}
	typed, typingErr := personaOf(person.Name, r.PostForm)
	p := person.Persona
	p.Emails, p.Admin, p.DailyTokens = typed.Emails, typed.Admin, typed.DailyTokens
	return s.saveAccount(r, store.Person, p, typingErr, func(accounts.Account) http.Handler { return confirm("/agents/"+person.Name, "saved") })
}

// linkFor shows a sign-in link for a person, at the address that this browser uses.
func (s *server) linkFor(r *http.Request) (http.Handler, error) {
	link, err := credentials.NewLink(r.Context(), s.admin, credentials.LinkQuery{As: r.PathValue("id"), Address: r.Host})
	return s.show(page{Template: "link", Title: "Sign-in link", Section: "agents", Data: struct {
		credentials.Link
		Name string
	}{link, r.PathValue("id")}}), err
}
