package console

import (
	"testing"

	"agenticmail/internal/admin/notebooks"
	"agenticmail/internal/admin/teams"
	"agenticmail/internal/testkit/fake"
)

func TestAPlanAndANotebookAreEditedFromAPhone(t *testing.T) {
	d := open(t)
	d.phone()
	aPlanIsRevisedAndApproved(d)
	aNoteThatChangedMeanwhileIsShownBesideTheEdit(d)
}

func aPlanIsRevisedAndApproved(d desk) {
	fake.Do(d.daemon, teams.Start, teams.NewTeam{Name: "login", Members: []string{"1:executor@fake"}, Repo: d.repository(), Goal: "Add a login page", Verify: "make test", Plan: true})
	propose := func(text string) {
		lead := d.daemon.NextTurn()
		d.call(lead, "add_tasks", fake.Args{"tasks": []fake.Args{{"id": "form", "text": text, "check": "go test ./web"}}})
		lead.Say("One task is enough.")
	}
	propose("Write the <b>form</b>")
	d.Go("/teams/login")
	d.Sees("Its plan waits for your decision", "Check: go test ./web")
	d.look("team-plan")
	d.press("Read the plan, and decide")
	d.Sees("Write the <b>form</b>", "with no sandbox")
	d.look("plan")
	d.Fill("text", "Add a logout too")
	d.press("Revise")
	d.Sees("The lead has your change")
	propose("Write the form and a logout")
	d.Sees("Plan 2 of the team login", "Write the form and a logout")
	d.press("Approve")
	fake.Contains(d.daemon, "the worker's prompt", d.daemon.NextTurn().Prompt, "Write the form and a logout")
}

func aNoteThatChangedMeanwhileIsShownBesideTheEdit(d desk) {
	ref := notebooks.Ref{Name: "assistant"}
	entry := func() notebooks.Entry { return fake.Do(d.daemon, notebooks.Get, ref).Entries[0] }
	d.Go("/notebooks")
	d.Sees("No note yet")
	d.enter("name", "assistant")
	d.press("Open")
	d.enter("title", "Spelling", "text", "British")
	d.press("Add the note")

	fake.Do(d.daemon, notebooks.Save, notebooks.Change{Ref: ref, Title: "spelling", Text: "<i>Oxford</i>", Version: entry().Version})
	d.Fill("text", "British, with -ise")
	d.press("Save")
	d.Sees("nothing was changed", "<i>Oxford</i>")
	d.Holds("text", "British, with -ise")
	d.look("notebook")
	d.press("Save")
	fake.Equal(d.daemon, "the note", entry().Text, "British, with -ise")

	d.Go("/notebooks")
	d.look("notebooks")
	d.press("assistant")
	d.press("remove")
	d.Sees("The note is removed", "0 of 8192 bytes")
}
