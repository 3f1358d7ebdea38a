package api

import "agenticmail/internal/admin"

// The routes for teams.
var (
	Teams = route("GET /teams", "List the teams, newest first", (*admin.Admin).Teams)
	Team  = route("GET /teams/{name}", "Show a team's members and tasks", (*admin.Admin).Team)
)
