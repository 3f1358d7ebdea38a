package web

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/notebooks"
	"agenticmail/internal/store"
)

// notebooks lists those that have entries. Its form names one to open.
func (s *server) notebooks(r *http.Request) (http.Handler, error) {
	if name := r.FormValue("name"); name != "" {
		return http.RedirectHandler(notebookPath(notebooks.Ref{Name: name, For: r.FormValue("for")}), http.StatusSeeOther), nil
	}
	all, err := notebooks.List(r.Context(), s.admin, admin.None{})
	shown, pageErr := listOf(r, all, func(n notebooks.Summary) store.Position { return store.Position{Name: n.Name + " " + n.For} })
	return s.show(page{Template: "notebooks", Title: "Notebooks", Section: notebooksSection(r), Data: struct {
		Notebooks   listing[notebooks.Summary]
		Suggestions []string
	}{shown, s.agentNames(r)}}), cmp.Or(err, pageErr)
}

// notebooksSection puts an admin's notebooks under Agents, since a phone's navigation has no room for more.
func notebooksSection(r *http.Request) string {
	if admin.CallerOf(r.Context()).Admin {
		return "agents"
	}
	return "notebooks"
}

func notebookRef(r *http.Request) notebooks.Ref {
	return notebooks.Ref{Name: r.PathValue("id"), For: r.FormValue("for")}
}

func notebookPath(n notebooks.Ref) string {
	return "/notebooks/" + url.PathEscape(n.Name) + "?for=" + url.QueryEscape(n.For)
}

// entryForm is an entry that can be edited. Refused is what was typed in its place and not saved.
type entryForm struct {
	notebooks.Entry
	Refused string
}

// notebookPage puts a change that was refused beside the entry as it now stands, or else into the form for a new one.
func (s *server) notebookPage(r *http.Request, refused notebooks.Change) (page, error) {
	n, err := notebooks.Get(r.Context(), s.admin, notebookRef(r))
	forms := admin.Each(n.Entries, func(e notebooks.Entry) entryForm { return entryForm{Entry: e} })
	if i := slices.IndexFunc(forms, func(f entryForm) bool { return f.Title == refused.Title }); i >= 0 {
		forms[i].Refused, refused = refused.Text, notebooks.Change{}
	}
	return page{Template: "notebook", Title: n.Name + "'s notebook", Section: notebooksSection(r), Data: struct {
		notebooks.Notebook
		Forms []entryForm
		New   notebooks.Change
	}{n, forms, refused}}, err
}

func (s *server) notebook(r *http.Request) (http.Handler, error) {
	p, err := s.notebookPage(r, notebooks.Change{})
	return s.show(p), err
}

// changeEntry saves an entry, or removes it if that button was pressed.
func (s *server) changeEntry(r *http.Request) (http.Handler, error) {
	change := notebooks.Change{Ref: notebookRef(r), Title: r.FormValue("title"), Text: typed(r, "text"), Version: number(r.FormValue("version"))}
	var refusal error
	done := "saved"
	if r.FormValue("remove") == "" {
		_, refusal = notebooks.Save(r.Context(), s.admin, change)
	} else {
		_, refusal = notebooks.Remove(r.Context(), s.admin, notebooks.Removal{Ref: change.Ref, Title: change.Title, Version: change.Version})
		done, change.Title, change.Text = "entryRemoved", "", ""
	}
	if refusal == nil || errors.Is(refusal, store.ErrUnavailable) {
		return confirm(notebookPath(change.Ref), done), refusal
	}
	p, err := s.notebookPage(r, change)
	return s.show(p.refusing(refusal)), err
}
