package api

import "agenticmail/internal/admin"

// The routes for roles and schedules.
var (
	Roles = route("GET /roles", "List the roles", (*admin.Admin).Roles)

	Schedules      = route("GET /schedules", "List the schedules, with their next runs", (*admin.Admin).Schedules)
	AddSchedule    = route("POST /schedules", "Add a schedule", (*admin.Admin).AddSchedule)
	RunSchedule    = route("POST /schedules/{name}/run", "Send a schedule's mail now", (*admin.Admin).RunSchedule)
	RemoveSchedule = route("DELETE /schedules/{name}", "Remove a schedule", (*admin.Admin).RemoveSchedule)
)
