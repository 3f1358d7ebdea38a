package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
)

// attempts plays an agent whose attempts each run one of some commands.
func attempts(commands ...string) func(model.Request) model.Reply {
	return func(r model.Request) model.Reply {
		for i := len(commands); i > 0; i-- {
			if strings.Contains(r.Prompt, fmt.Sprint("This is attempt ", i, " of")) {
				return model.Steps(model.Shell(commands[i-1]), model.Say(fmt.Sprint("Idea ", i, ".")))(r)
			}
		}
		return model.Say("The prompt names no attempt.")
	}
}

func TestAttemptsAreCountedOnceThroughAKillAtEveryStep(t *testing.T) {
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "git"), fmt.Appendf(nil, hangAfter, bin, need.Program(t, "git")), 0o700); err != nil {
		t.Fatal(err)
	}
	r := start(t, rig.Options{StandIn: true, Script: attempts("echo 20 >speed", "echo 15 >speed; touch new"), Env: []string{"PATH=" + bin + ":/usr/bin:/bin"}})
	repo := r.Repo("shop", "speed", "10\n")
	r.Run("account", "add", "vesper", "--host", model.Codex, "--repo", repo, "--access", "full", "--verify", "git diff --quiet HEAD")
	hang := filepath.Join(bin, "hang")
	steps := []string{"grep", "commit-tree", "update-ref --no-deref HEAD", "diff --quiet", "grep", "update-ref --no-deref --create-reflog", "commit-tree", "grep", "symbolic-ref HEAD"}
	for i, step := range steps {
		if mustWrite(t, hang, step+"*"); i == 0 {
			r.Run("improve", "vesper", "--score", "git grep -h . HEAD -- speed", "--rounds", "2", "Go faster")
		} else {
			r.Serve()
		}
		r.Until("the daemon has run "+step, func() bool {
			_, err := os.Stat(hang)
			return err != nil
		})
		r.Kill()
		if speed := r.Git(repo, "show", "agenticmail/vesper-1-go-faster:speed"); speed != "20" && (speed != "10" || i > 4) || speed == "20" && i <= 4 {
			t.Fatalf("after step %d, %s, the branch has the speed %s", i, step, speed)
		}
	}
	r.Serve()
	r.Settle()
	inbox := r.Inbox("operator")
	wantEqual(t, "the mails, and the model's steps", fmt.Sprint(len(inbox), len(r.Model.Requests())), "1 4")
	wantContains(t, "the answer", r.Read("operator", inbox[0].UID).Text, "2 of 2 made, 1 kept", "not better  15  Idea 2", "1 file changed")
	wantContains(t, "the changes", r.Run("changes"), "score 10 → 20")
	wantEqual(t, "the commits", r.Git(repo, "log", "--format=%s", "--branches", "^main"), "Idea 1")
}

func TestTheScoreRunsInTheAgentsSandbox(t *testing.T) {
	r := start(t, rig.Options{Script: attempts("echo 5 >size")})
	repo := r.Repo("shop", "size", "10\n")
	r.Run("account", "add", "vesper", "--host", model.Codex, "--repo", repo)
	out := r.Run("improve", "vesper", "--score", "touch "+repo+"/escaped; cat size", "--lower", "--rounds", "1", "--wait", "Shrink it")
	wantContains(t, "the output", out, "from 10 to 5")
	wantEqual(t, "the user's checkout", r.Git(repo, "status", "--porcelain"), "")
}
