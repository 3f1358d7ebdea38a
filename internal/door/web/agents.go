package web

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/store"
	"agenticmail/personas"
)

func (s *server) agents(r *http.Request) (http.Handler, error) {
	all, err := accounts.List(r.Context(), s.admin, admin.None{})
	search := strings.TrimSpace(r.FormValue("q"))
	all = slices.DeleteFunc(all, func(a accounts.Account) bool {
		return !strings.Contains(strings.ToLower(a.Name+" "+a.Role+" "+a.Host+" "+a.Description), strings.ToLower(search))
	})
	shown, pageErr := listOf(r, all, func(a accounts.Account) store.Position { return store.Position{Name: string(a.Kind) + "." + a.Name} })
	return s.show(page{Template: "agents", Title: "Agents", Section: "agents", Data: struct {
		Search   string
		Accounts listing[accounts.Account]
	}{search, shown}}), cmp.Or(err, pageErr)
}

// personaForm is the form for a new agent, or for the one in Account.
type personaForm struct {
	// Values are as they were typed, and may not parse.
	url.Values
	// Newer lists what has changed since a refused form was drawn, and Filled
	// what the last save has set otherwise than it was typed.
	Newer, Filled []setting

	Account      accounts.Account
	Roles        []accounts.Role
	Hosts, Tiers []string
}

// formOf draws an account's form. It carries the values that it began with, to tell later what was typed.
func formOf(account accounts.Account) personaForm {
	values := valuesOf(account.Persona)
	values.Set("drawn", values.Encode())
	values.Set("version", account.Version)
	return personaForm{Values: values}
}

// rebased moves what was typed in a stale form to one that is drawn from the account as it is now.
func rebased(stale url.Values, account accounts.Account) personaForm {
	form := formOf(account)
	drawn, _ := url.ParseQuery(stale.Get("drawn")) // what does not parse counts as typed
	form.Newer = settings(form.Values, differing(drawn, form.Values))
	for _, field := range differing(drawn, stale) {
		form.Set(field, stale.Get(field))
	}
	return form
}

// showPersona shows the form, with why it was refused if it was.
func (s *server) showPersona(r *http.Request, form personaForm, refusal error) (http.Handler, error) {
	var err error
	if name := r.PathValue("id"); name != "" {
		if form.Account, err = accounts.Get(r.Context(), s.admin, admin.Named{Name: name}); err != nil {
			return nil, err
		}
	}
	form.Roles, err = accounts.Roles(r.Context(), s.admin, admin.None{})
	// An agent keeps a role whose file has gone.
	if form.Account.Kind == store.Agent && !slices.ContainsFunc(form.Roles, func(role accounts.Role) bool { return role.Name == form.Account.Role }) {
		form.Roles = append(form.Roles, accounts.Role{Persona: personas.Persona{Name: form.Account.Role}})
	}
	form.Hosts, form.Tiers = s.admin.HostNames(), personas.Tiers()
	p := page{Template: "agent", Title: cmp.Or(form.Account.Name, "New agent"), Section: "agents", Data: form}
	if err := cmp.Or(refusal, err); err != nil {
		p = p.refusing(err)
	}
	return s.show(p), nil
}

func (s *server) newAgent(r *http.Request) (http.Handler, error) {
	p := personas.Persona{Role: personas.DefaultRole}
	for _, host := range s.admin.Readiness(r.Context()) {
		if host.SignedIn {
			p.Host = cmp.Or(p.Host, host.Name)
		}
	}
	return s.showPersona(r, personaForm{Values: typedValues(p)}, nil)
}

func (s *server) addAgent(r *http.Request) (http.Handler, error) {
	p, err := personaOf(strings.TrimSpace(r.FormValue("name")), r.PostForm)
	var added accounts.Account
	if err == nil {
		added, err = accounts.Add(r.Context(), s.admin, accounts.NewAccount{Persona: p})
	}
	if err != nil {
		return s.showPersona(r, personaForm{Values: r.PostForm}, err)
	}
	return confirmSave(p, added, "added"), nil
}

func (s *server) agent(r *http.Request) (http.Handler, error) {
	account, err := accounts.Get(r.Context(), s.admin, named(r))
	if err != nil {
		return nil, err
	}
	form := formOf(account)
	form.Filled = settings(form.Values, r.URL.Query()["filled"])
	return s.showPersona(r, form, nil)
}

func (s *server) saveAgent(r *http.Request) (http.Handler, error) {
	p, typingErr := personaOf(r.PathValue("id"), r.PostForm)
	return s.saveAccount(r, store.Agent, p, typingErr, func(saved accounts.Account) http.Handler { return confirmSave(p, saved, "saved") })
}

// saveAccount stores what was typed and leads on to done, or else shows the form again.
func (s *server) saveAccount(r *http.Request, kind store.Kind, p personas.Persona, typingErr error, done func(accounts.Account) http.Handler) (http.Handler, error) {
	ctx, err := s.asDrawn(r, accounts.Version)
	var saved accounts.Account
	if err = cmp.Or(err, typingErr); err == nil {
		saved, err = accounts.Set(ctx, s.admin, accounts.EditedAccount{Persona: p})
	}
	switch {
	case err == nil:
		return done(saved), nil
	case errors.Is(err, admin.ErrStale):
		now, getErr := accounts.Get(r.Context(), s.admin, named(r))
		if getErr != nil || now.Kind != kind {
			return nil, cmp.Or(getErr, err)
		}
		return s.showPersona(r, rebased(r.PostForm, now), err)
	default:
		return s.showPersona(r, personaForm{Values: r.PostForm}, err)
	}
}

// confirmSave leads to an agent's page, which then lists what was not stored as it was typed.
func confirmSave(typed personas.Persona, saved accounts.Account, done string) http.Handler {
	filled := url.Values{"filled": differing(typedValues(typed), valuesOf(saved.Persona))}
	return confirm("/agents/"+saved.Name+"?"+filled.Encode(), done)
}
