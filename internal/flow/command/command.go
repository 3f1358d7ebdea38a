// Package command is the table of commands by mail. Package post finds a
// command in a person's mail, checks the sender's right, and calls its row.
package command

import (
	_ "embed"
	"strings"
	"text/template"

	"agenticmail/internal/config"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/flow/team"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/text/templates"
	"agenticmail/internal/text/term"
)

// Table lists the commands, in the order of /help. shared is set if the store can have several nodes.
func Table(cfg *config.Live, shared bool) []post.Command {
	return []post.Command{
		{Name: "stop", Help: "Cancels the thread's work, with all that it has asked of others. Text below it is the next request", Right: post.Askers, Act: team.StopPlanOr(stop)},
		{Name: "status", Help: "Says what is running or waiting, with its last steps, time and tokens", Right: post.Askers, Act: reporter{cfg, shared}.status},
		{Name: "new", Help: "Starts a new session. Text below it is the next request", Right: post.Askers, Act: newSession},
		{Name: "retry", Help: "Runs the failed mail again", Right: post.Askers, Act: post.RetryCommand},
		{Name: branch.Diff, Help: "Shows the thread's whole change so far", Right: post.Askers, Act: branch.Queue},
		{Name: branch.Undo, Help: "Takes back the last turn's change", Right: post.Askers, TakesCommit: true, Act: branch.Queue},
		{Name: branch.Merge, Help: "Merges the work that you were shown into the base, if it verifies", Right: post.Admins, TakesCommit: true, Act: branch.Queue},
		{Name: branch.Push, Help: "Pushes the branch, and opens a pull request", Right: post.Admins, TakesCommit: true, Act: branch.Queue},
		{Name: branch.Discard, Help: "Drops the work, and deletes its branch", Right: post.Askers, TakesCommit: true, Act: branch.Queue},
		{Name: "revoke", Help: "Ends the access that was granted for the thread", Right: post.Askers, Act: revoke},
		{Name: "help", Help: "This list", Right: post.Anyone, Act: help},
	}
}

//go:embed texts.tmpl
var textsSource string

var text = templates.From(textsSource, template.FuncMap{
	"join": strings.Join, "count": term.Count[int64], "line": func(s string) string { return term.Line(s, 500) },
})

func help(tx *store.Tx, o *post.Office, r store.Request) error {
	return o.Answer(tx, r, store.Answered, text("help", struct {
		Commands []post.Command
		Admins   post.Right
	}{o.Commands, post.Admins}))
}
