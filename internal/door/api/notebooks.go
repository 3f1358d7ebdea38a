package api

import "agenticmail/internal/admin/notebooks"

// The routes for what agents keep across threads.
var (
	Notebooks   = route("GET /notebooks", "List the notebooks that have entries", notebooks.List)
	Notebook    = route("GET /notebooks/{name}", "Show what an agent keeps across threads for you, or for another", notebooks.Get)
	SaveEntry   = route("PUT /notebooks/{name}", "Add an entry, or replace the version of it that you name", notebooks.Save)
	RemoveEntry = route("DELETE /notebooks/{name}", "Remove an entry", notebooks.Remove)
)
