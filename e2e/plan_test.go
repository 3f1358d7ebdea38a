package e2e

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"agenticmail/internal/admin/notebooks"
	"agenticmail/internal/admin/teams"
	"agenticmail/internal/flow/team"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

func TestWaitShowsEachPlanAndOutlastsAKilledDaemon(t *testing.T) {
	r := startTeamRig(t, rig.Options{StandIn: true, Script: func(q model.Request) model.Reply {
		if strings.Contains(q.Prompt, "That is your task") {
			return model.Steps(model.Shell("echo more >>list"), model.Say("Added."))(q)
		}
		task := team.Proposal{ID: "list", Text: "Extend the list", Check: "touch checked"}
		return model.Steps(model.Tool("add_tasks", map[string][]team.Proposal{"tasks": {task}}), model.Say("One task."))(q)
	}})
	r.Run("team", "start", "t", "1:executor@codex", "--repo", r.repo, "--plan", "Count")
	var progress bytes.Buffer
	waiting := r.Command("agenticmail", "team", "status", "t", "--wait")
	waiting.Stderr = &progress
	r.check(waiting.Start())
	asked := func(id string) {
		r.Until(id+" is open", func() bool { return rig.JSON[teams.Team](r.Rig, "team", "status", "t").Decision == id })
	}
	asked("plan-1")
	r.Run("revise", "plan-1", "Think", "again")
	asked("plan-2")
	r.Kill()
	r.Serve()
	wantRefused(t, r.Rig, 1, []string{"approve", "plan-1"}, "sent back")
	r.Run("approve", "plan-2")
	r.check(waiting.Wait())
	wantContains(t, "the progress", progress.String(), "> Extend the list", "`agenticmail approve plan-2`")
	wantEqual(t, "the files, of which none is the check's", r.sh("git ls-tree --name-only agenticmail/t; ls"), "list\nlist\nstaged")
}

func TestANotebookIsEditedByCommandAndComesBackFromABackup(t *testing.T) {
	r := start(t, rig.Options{StandIn: true, Script: func(q model.Request) model.Reply {
		return model.Steps(model.Tool("save_to_notebook", map[string]string{"title": "spelling", "text": "British"}), model.Say(q.Prompt))(q)
	}})
	r.Agent("wren", model.Codex)
	r.Ask("wren", "Remember it.")
	wantRefused(t, r, 1, []string{"notebook", "set", "wren", "spelling", "Oxford"}, "as version 1")
	r.Run("notebook", "set", "wren", "tests", "make check")
	wantContains(t, "the resumed prompt", r.Ask("wren", "Go on.").FullText, "make check")
	r.Settle()

	r.Run("token", "add", "ci", "--to", "wren")
	r.Run("notes", "set", "wren", "style", "Short", "--for", "token:ci")
	r.Run("token", "remove", "ci")
	wantEqual(t, "the notebooks", len(rig.JSON[[]notebooks.Summary](r, "notebook", "list")), 1)

	backup := filepath.Join(r.Dir, "backup")
	r.Run("backup", backup)
	r.Run("purge", "--account", "wren", "--yes")
	wantContains(t, "the list after a purge", r.Run("notebook", "list"), "No agent has kept")
	r.Stop()
	r.Run("restore", backup)
	r.Serve()
	r.Run("notebook", "remove", "wren", "tests")
	wantContains(t, "the restored notebook", r.Run("notebook", "show", "wren"), "British", "holds 15 of")
}
