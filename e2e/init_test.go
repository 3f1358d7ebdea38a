package e2e

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

func TestInitSavesTheDraftOfAJobThatCanOnlyRead(t *testing.T) {
	const draft = "# Shop\n\nOn Monday, Ada wrote:\n\n> Test first.\n\n```sh\nmake test\n```\n\n-- \nThe end.\n"
	onEachHost(t, func(t *testing.T, host string) {
		r := start(t, rig.Options{Script: model.Steps(model.Shell("cat Makefile"), model.Shell("touch made"), model.Say(draft))})
		repo := r.Repo("shop", "Makefile", "test: ; true\n")
		wantContains(t, "the output", r.Run("init", "shop", "--host", host), "AGENTS.md")
		saved, _ := os.ReadFile(filepath.Join(repo, "AGENTS.md"))
		wantEqual(t, "the file", string(saved), draft)
		wantEqual(t, "the changes", r.Git(repo, "status", "--porcelain", "--ignored"), "?? AGENTS.md")
		requests := r.Model.Requests()
		wantContains(t, "what the agent read", requests[len(requests)-1].Results[0], "test: ; true")
	})
}

func TestInitWritesOverNothing(t *testing.T) {
	var next atomic.Pointer[func() model.Reply]
	r := start(t, rig.Options{StandIn: true, Script: func(model.Request) model.Reply { return (*next.Load())() }})
	repo := r.Repo("shop", "Makefile", "test: ; true\n", "agents.MD", "Mine.")
	file, other, args := filepath.Join(repo, "AGENTS.md"), filepath.Join(repo, "agents.MD"), []string{"init", repo}

	wantRefused(t, r, 1, args, "agents.MD exists")
	if os.Remove(other) != nil || os.Symlink("nowhere", file) != nil {
		t.Fatal("cannot make the link")
	}
	wantRefused(t, r, 1, args, "AGENTS.md exists")
	wantRefused(t, r, 1, []string{"init", t.TempDir()}, "no files")
	wantEqual(t, "the turns spent", len(r.Turns("")), 0)
	os.Remove(file)

	for _, reply := range []model.Reply{model.Say("NO_REPLY"), model.Say(" "), model.Say("```markdown\n```")} {
		next.Store(new(func() model.Reply { return reply }))
		wantRefused(t, r, 1, args, "no file is written:")
	}
	next.Store(new(func() model.Reply {
		_ = os.WriteFile(other, []byte("Mine."), 0o600)
		return model.Say("# Draft")
	}))
	wantRefused(t, r, 1, args, "agents.MD exists", "--resume")
	wantEqual(t, "the draft", r.Run("ask", "--resume", latestJob(r).ID), "# Draft\n")
	wantEqual(t, "the changes", r.Git(repo, "status", "--porcelain"), "")
}
