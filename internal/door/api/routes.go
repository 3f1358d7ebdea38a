// Package api is the HTTP API: its routes, the server and the client.
// The commands use it over the unix socket, and scripts over TCP with a token.
package api

import (
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/admin/approvals"
	"agenticmail/internal/admin/changes"
	"agenticmail/internal/admin/checkup"
	"agenticmail/internal/admin/credentials"
	"agenticmail/internal/admin/grants"
	"agenticmail/internal/admin/jobs"
	"agenticmail/internal/admin/mailboxes"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/needs"
	"agenticmail/internal/admin/notebooks"
	"agenticmail/internal/admin/purges"
	"agenticmail/internal/admin/schedules"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/admin/teams"
	"agenticmail/internal/admin/threads"
	"agenticmail/internal/admin/triggers"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/admin/usage"
)

// The routes for the daemon, accounts, mail and turns. Every path in this file is below Prefix.
var (
	Process = route("GET /daemon", "Which daemon answers", status.GetProcess)
	Stop    = route("POST /daemon/stop", "Drain and exit", status.Stop)
	Reload  = route("POST /daemon/reload", "Apply config.toml without a restart", status.Reload)
	Status  = route("GET /status", "Hosts, nodes, accounts and the queue", status.Get)
	Summary = route("GET /status/summary", "The same, with only the busiest accounts: 100, or up to 1,000", status.GetSummary)
	Brief   = route("GET /status/brief", "The same, with no account but the first agent", status.Brief)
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
	Claim         = route("POST /hosts/{host}/claim", "Make a host the owner of agents, or give them up", accounts.ChangeOwner)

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

// The routes of decisions.
var (
	Approvals = route("GET /approvals", "List the decisions that wait", approvals.List)
	Approval  = route("GET /approvals/{id}", "Show all that a yes would do", approvals.Get)
	Approve   = route("POST /approvals/{id}/approve", "Answer a decision with yes", approvals.Approve)
	Deny      = route("POST /approvals/{id}/deny", "Answer a decision with no", approvals.Deny)
	Revise    = route("POST /approvals/{id}/revise", "Send a team's plan back to its lead, with what to change", approvals.Revise)
)

// The routes for the access that agents have been granted.
var (
	Grants = route("GET /grants", "List the access that agents have been granted for a thread", grants.List)
	Revoke = route("POST /grants/{id}/revoke", "End a grant, and run the turn that has it again without it", grants.Revoke)
)

// The routes for the work in a thread.
var (
	StopThread   = route("POST /threads/{thread}/stop", "Send /stop, which cancels the thread's work and all that it asked of others", threads.Stop)
	ThreadStatus = route("POST /threads/{thread}/status", "Send /status, which says what is running or waiting", threads.Status)
	RetryThread  = route("POST /threads/{thread}/retry", "Send /retry, which runs the failed mail again", threads.Retry)
	NewSession   = route("POST /threads/{thread}/new", "Send /new, which makes the next turn start a new session", threads.New)
)

// The routes for the work on threads' branches.
var (
	Changes = route("GET /changes", "List the work on threads' branches, the latest first", changes.List)
	Diff    = route("GET /threads/{thread}/diff", "Show a thread's whole change", changes.GetDiff)
	Undo    = route("POST /threads/{thread}/undo", "Send /undo, which takes back the last turn's change", changes.Undo)
	Merge   = route("POST /threads/{thread}/merge", "Send /merge, which merges the branch into its base", changes.Merge)
	Push    = route("POST /threads/{thread}/push", "Send /push, which pushes the branch and opens a pull request", changes.Push)
	Discard = route("POST /threads/{thread}/discard", "Send /discard, which drops the work", changes.Discard)
	Improve = route("POST /improvements", "Have an agent attempt a goal again and again, and keep what scores better", changes.Improve)
)

// The routes for finding, exporting and deleting mail.
var (
	Search       = route("GET /search", "Find the threads in which one mail has all of some words", mails.Search)
	Export       = stream("GET /export", "Give all mail, or one thread's, as it came", mails.Export)
	PreviewPurge = route("POST /purge/preview", "Say what a purge would delete", purges.Preview)
	Purge        = route("POST /purge", "Delete mail for good, with its transcripts, files and sessions", purges.Purge)
)

// The routes for what agents keep across threads.
var (
	Notebooks   = route("GET /notebooks", "List the notebooks that have entries", notebooks.List)
	Notebook    = route("GET /notebooks/{name}", "Show what an agent keeps across threads for you, or for another", notebooks.Get)
	SaveEntry   = route("PUT /notebooks/{name}", "Add an entry, or replace the version of it that you name", notebooks.Save)
	RemoveEntry = route("DELETE /notebooks/{name}", "Remove an entry", notebooks.Remove)
)

// The routes for jobs, roles and schedules.
var (
	Jobs      = route("GET /jobs", "List delegated jobs, newest first", jobs.List)
	Ask       = route("POST /jobs", "Start a job in a folder", jobs.Ask)
	Job       = route("GET /jobs/{id}", "Show a job", jobs.Get)
	ResumeJob = route("POST /jobs/{id}/resume", "Continue a job that ended unfinished, or give it a hint", jobs.Resume)

	Roles = route("GET /roles", "List the roles", accounts.Roles)

	Schedules      = route("GET /schedules", "List the schedules, with their next runs", schedules.List)
	AddSchedule    = route("POST /schedules", "Add a schedule", schedules.Add)
	SetSchedule    = route("PUT /schedules/{name}", "Change those fields of a schedule that are given", schedules.Set)
	PauseSchedule  = route("POST /schedules/{name}/pause", "Let a schedule's times pass", schedules.Pause)
	ResumeSchedule = route("POST /schedules/{name}/resume", "Let a paused schedule run again, from now on", schedules.Resume)
	RunSchedule    = route("POST /schedules/{name}/run", "Run a schedule now", schedules.Run)
	RemoveSchedule = route("DELETE /schedules/{name}", "Remove a schedule", schedules.Remove)
)

// The routes for triggers. Their webhooks are not below Prefix.
var (
	Triggers      = route("GET /triggers", "List the triggers, with their last match and miss", triggers.List)
	AddTrigger    = route("POST /triggers", "Add a trigger; a webhook's secret is given only here", triggers.Add)
	RemoveTrigger = route("DELETE /triggers/{name}", "Remove a trigger, with its waiting events", triggers.Remove)
)

// The routes for teams.
var (
	Teams        = route("GET /teams", "List the teams, newest first", teams.List)
	StartTeam    = route("POST /teams", "Start a team", teams.Start)
	Team         = route("GET /teams/{name}", "Show a team's members and tasks", teams.Get)
	FollowTeam   = stream("GET /teams/{name}/updates", "Follow a team to its end", teams.Follow)
	ResumeTeam   = route("POST /teams/{name}/resume", "Continue a team that has ended, with a new task if one is given", teams.Resume)
	ShutdownTeam = route("POST /teams/{name}/shutdown", "End a team and keep its branches", teams.Shutdown)
)

// The routes for watched mailboxes and secret addresses.
var (
	Mailboxes     = route("GET /mailboxes", "Give each watched mailbox's state", mailboxes.List)
	TestMailboxes = route("POST /mailboxes/test", "Sign in to both servers of each mailbox", mailboxes.Test)
	MailboxLogin  = route("POST /mailboxes/{address}/login", "Begin a new sign-in at Microsoft, and give the code to enter", mailboxes.Login)
	Welcome       = route("POST /accounts/{name}/welcome", "Mail `operator_email` from an agent, so that a reply reaches it", mailboxes.Welcome)

	Invitations      = route("GET /accounts/{name}/addresses", "List an account's secret addresses", mailboxes.Invitations)
	Invite           = route("POST /accounts/{name}/addresses", "Give a sender's secret address for an account", mailboxes.Invite)
	RevokeInvitation = route("DELETE /accounts/{name}/addresses", "End a sender's secret address", mailboxes.RevokeInvitation)
)

// The routes for looking back, and for the credentials of the HTTP listener.
var (
	Threads = route("GET /threads", "Page through or search the threads, latest first", mails.Threads)
	Askers  = route("GET /threads/{id}/askers", "Say who asked whom in a thread", mails.Askers)
	History = route("GET /history", "Page through turns, newest first", turns.History)
	Usage   = route("GET /usage", "Add up tokens and cost by agent, host, person and day", usage.Report)
	Needs   = route("GET /needs", "List what waits for the operator, with a page of the failures", needs.List)
	Dismiss = route("POST /needs/dismiss", "Take failures off that list", needs.Dismiss)

	Tokens      = route("GET /tokens", "List the API tokens", credentials.Tokens)
	AddToken    = route("POST /tokens", "Make an API token", credentials.AddToken)
	RemoveToken = route("DELETE /tokens/{name}", "Revoke an API token", credentials.RemoveToken)
	NewLink     = route("POST /console/links", "Make a one-time sign-in link", credentials.NewLink)
	SignOutAll  = route("POST /console/sign-out", "Sign every browser out", credentials.SignOutAll)
)
