package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"agenticmail/internal/store"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
)

// killingGit is a git that asks for the daemon's death after the first run of each
// command that changes something, and so before the daemon can record the result.
const killingGit = `#!/bin/sh
%[1]s "$@"
status=$?
case $1 in update-ref|commit-tree|merge-tree|read-tree)
	if [ -n "$GIT_DIR" ] && mkdir %[2]s/"$1" 2>/dev/null; then touch %[2]s/kill; sleep 600; fi
esac
exit $status
`

func TestATeamLosesAndDoublesNothingWhenKilledBetweenGitAndTheStore(t *testing.T) {
	fruit := regexp.MustCompile(`Add (\w+)`)
	r := startTeamRig(t, rig.Options{StandIn: true, Script: func(r model.Request) model.Reply {
		name := fruit.FindStringSubmatch(r.Prompt)[1]
		return runThenSay(r, "echo "+name+" >>"+name, "Added.")
	}})
	bin, env := t.TempDir(), r.Env
	r.check(os.WriteFile(filepath.Join(bin, "git"), fmt.Appendf(nil, killingGit, need.Program(t, "git"), bin), 0o700))
	r.Kill()
	r.Env = append(slices.Clone(env), "PATH="+bin+":/usr/bin:/bin")
	r.Serve()
	r.wantExit(r.startTeam("t", "2:executor", "--task", "Add figs", "--task", "Add dates", "Goal"), 0)
	kills := 0
	r.Until("the team has ended", func() bool {
		if os.Remove(filepath.Join(bin, "kill")) == nil {
			kills++
			r.Kill()
			r.Serve()
		}
		return !r.team("t").EndedAt.IsZero()
	})
	r.Env = env
	wantEqual(t, "kills", kills, 4)
	wantEqual(t, "the tasks", taskStates(r.team("t")), "work:done work:done")
	wantEqual(t, "the commits", r.sh("git log --format=%s main..agenticmail/t | sort"), "Add dates\nAdd figs")
	wantEqual(t, "the files", r.sh("git ls-tree --name-only agenticmail/t"), "dates\nfigs\nlist")
	wantEqual(t, "mails to the operator", len(r.Inbox(store.Operator)), 1)
}

func TestAWorkersSandboxLeavesNothingInTheRepository(t *testing.T) {
	onEachHost(t, func(t *testing.T, host string) {
		var turns atomic.Int32
		r := startTeamRig(t, rig.Options{Script: func(r model.Request) model.Reply {
			if len(r.Results) == 0 && turns.Add(1) == 1 {
				return model.Shell("echo made >made; sleep 600")
			}
			return runThenSay(r, "git log --format=%s; git branch mine; git add made; git commit -m own", strings.Join(r.Results, ""))
		}})
		r.wantExit(r.startTeam("t", "1:executor@"+host, "--task", "Make it", "Goal"), 0)
		r.Until("the shell runs", func() bool {
			_, err := os.Stat(filepath.Join(r.team("t").Members[0].Folder, "made"))
			return err == nil
		})
		r.Kill()
		r.Serve()
		r.wantExit(r.Try("team", "status", "t", "--wait"), 0, "> first")
		wantEqual(t, "the files", r.sh("git ls-tree -r --name-only agenticmail/t"), "list\nmade")
		wantEqual(t, "the branches", r.sh("git branch --format='%(refname:short)'"), "agenticmail/t\nmain")
	})
}
