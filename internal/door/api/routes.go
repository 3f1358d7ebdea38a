// Package api is the HTTP API: its routes, the server and the client.
// The commands use it over the unix socket, and scripts over TCP with a token.
package api

import (
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/checkup"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/admin/turns"
)

// The routes, below Prefix.
var (
	Process = route("GET /daemon", "Which daemon answers", status.GetProcess)
	Stop    = route("POST /daemon/stop", "Drain and exit", status.Stop)
	Reload  = route("POST /daemon/reload", "Apply config.toml without a restart", status.Reload)
	Status  = route("GET /status", "Hosts, nodes, accounts and the queue", status.Get)
	Brief   = route("GET /status/brief", "The same, with no account but the first agent, and only its pending mail", status.Brief)
	Counts  = route("GET /status/counts", "Only the counts of work and of what waits for you, quickly", status.GetCounts)
	Checkup = route("POST /checkup", "Examine hosts, ports, the store and the accounts", checkup.Run)
	Pause   = route("POST /pause", "Stop new turns on every node", status.Pause)
	Unpause = route("POST /unpause", "Let turns start again", status.Unpause)

	Accounts      = route("GET /accounts", "List the accounts", accounts.List)
	AddAccount    = route("POST /accounts", "Add an account", accounts.Add)
	Account       = route("GET /accounts/{name}", "Show an account", accounts.Get)
	SetAccount    = route("PUT /accounts/{name}", "Replace an account's persona and host", accounts.Set)
	RemoveAccount = route("DELETE /accounts/{name}", "Remove an account and its inbox", accounts.Remove)
	StopAccount   = route("POST /accounts/{name}/stop", "End an agent's turn and make its mail wait", accounts.Stop)
	ResumeAccount = route("POST /accounts/{name}/resume", "Let a stopped agent run", accounts.Resume)
	ResetAccount  = route("POST /accounts/{name}/reset", "Forget an account's host sessions", accounts.Reset)
	NewPassword   = route("POST /accounts/{name}/password", "Make a new password", accounts.NewPassword)

	Inbox       = route("GET /inbox", "List an account's mail, newest first", mails.Inbox)
	Read        = route("POST /inbox/{uid}/read", "Give a mail and mark it as seen", mails.Read)
	Attachments = route("GET /inbox/{uid}/attachments", "Give a mail's files", mails.Attachments)
	Thread      = route("GET /threads/{id}", "List a thread's mail, oldest first", mails.Thread)
	Send        = route("POST /mails", "Send a mail as the caller", mails.Send)
	Follow      = stream("GET /requests/{id}/updates", "Follow a request to its answer", turns.Follow)

	Turns  = route("GET /turns", "List turns, newest first", turns.List)
	Turn   = route("GET /turns/{turn}", "Show a turn", turns.Get)
	Cancel = route("POST /turns/{turn}/cancel", "End a turn's request for good, with all that it asked of others", turns.Cancel)
	Retry  = route("POST /turns/{turn}/retry", "Run a turn's mail again", turns.Retry)
	Tail   = stream("GET /transcript", "Give or follow a turn's transcript", turns.Tail)

	Held     = route("GET /held", "List held mail", mails.ListHeld)
	Release  = route("POST /held/{id}/release", "Let held mail through", mails.Release)
	Drop     = route("POST /held/{id}/drop", "Refuse held mail for good", mails.Drop)
	DropMany = route("POST /held/drop", "Refuse several held mails, and free their space at once", mails.DropMany)
)
