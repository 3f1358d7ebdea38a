package web

import (
	"maps"
	"net/http"
	"slices"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/approvals"
	"agenticmail/internal/admin/mails"
)

func (s *server) held(r *http.Request) (http.Handler, error) {
	waiting, err := approvals.Page(r.Context(), s.admin, place(r))
	return s.show(page{Template: "held", Title: "Held mail", Section: "held", Data: list(r, waiting)}), err
}

// approval shows one decision with nothing left out.
func (s *server) approval(r *http.Request) (http.Handler, error) {
	decision, err := approvals.Get(r.Context(), s.admin, ref(r))
	return s.show(page{Template: "approval", Title: "Decision " + decision.ID, Section: "held", Data: decision}), err
}

// decisionsOn gives, by id, the decisions that wait on some mails.
func (s *server) decisionsOn(r *http.Request, shown []mails.ConversationMail) (map[string]approvals.Approval, error) {
	var ids []string
	for _, m := range shown {
		ids = slices.AppendSeq(ids, maps.Values(m.HeldIDs))
	}
	all, err := approvals.Listed(r.Context(), s.admin, ids)
	byID := map[string]approvals.Approval{}
	for _, decision := range all {
		byID[decision.ID] = decision
	}
	return byID, err
}

func ref(r *http.Request) admin.Ref { return admin.Ref{ID: r.PathValue("id")} }

func denial(r *http.Request) approvals.Denial {
	return approvals.Denial{ID: r.PathValue("id"), Reason: r.FormValue("reason")}
}

func revision(r *http.Request) approvals.Revision {
	return approvals.Revision{ID: r.PathValue("id"), Text: typed(r, "text")}
}
