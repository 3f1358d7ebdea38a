package api

import "agenticmail/internal/admin/approvals"

// The routes of decisions.
var (
	Approvals = route("GET /approvals", "List the decisions that wait", approvals.List)
	Approval  = route("GET /approvals/{id}", "Show all that a yes would do", approvals.Get)
	Approve   = route("POST /approvals/{id}/approve", "Answer a decision with yes", approvals.Approve)
	Deny      = route("POST /approvals/{id}/deny", "Answer a decision with no", approvals.Deny)
	Revise    = route("POST /approvals/{id}/revise", "Send a team's plan back to its lead, with what to change", approvals.Revise)
)
