package web

import (
	"cmp"
	"net/http"

	"agenticmail/internal/admin/changes"
	"agenticmail/internal/workspace"
)

// maxPageDiff bounds the diffs on one page, in bytes. The files past it are only named.
const maxPageDiff = 512 << 10

func (s *server) changeList(r *http.Request) (http.Handler, error) {
	if r.Header.Get("Accept") == "text/event-stream" { // where the first release's pages look for the stream
		return http.HandlerFunc(s.events), nil
	}
	all, err := changes.Page(r.Context(), s.admin, place(r))
	return s.show(page{Template: "changes", Title: "Changes", Section: "changes", Data: list(r, all)}), err
}

func (s *server) change(r *http.Request) (http.Handler, error) {
	diff, err := changes.GetDiff(r.Context(), s.admin, changeOrder(r).Ref)
	if diff.Thread == 0 {
		return nil, err
	}
	room := maxPageDiff
	files := diff.Diffs
	for i, f := range files {
		if len(f.Diff) > room {
			files[i].Diff, files[i].Omitted = "", workspace.Huge
		}
		room -= len(files[i].Diff)
	}
	p := page{Template: "change", Title: cmp.Or(diff.Subject, "Change"), Section: "changes", Data: diff}
	if err != nil { // the buttons still work, as for a repository on another node
		p.Problem = err.Error()
	}
	return s.show(p), nil
}

func changeOrder(r *http.Request) changes.Order {
	return changes.Order{Ref: changes.Ref{Thread: number(r.PathValue("id")), Account: r.PathValue("account")}, Commit: r.FormValue("commit")}
}
