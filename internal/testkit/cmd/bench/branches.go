package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"agenticmail/internal/admin/mails"
	"agenticmail/internal/door/api"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

// editing is a model that changes a file in each turn, once it has thought for a while.
func editing(thought time.Duration) func(model.Request) model.Reply {
	var edits atomic.Int64
	return func(r model.Request) model.Reply {
		if len(r.Results) > 0 {
			return model.Say("Changed it.")
		}
		time.Sleep(thought)
		return model.Shell(fmt.Sprintf("echo %d >>notes.txt", edits.Add(1)))
	}
}

// answered sends some mails at once, and gives the time until all their turns have ended.
func answered(r *rig.Rig, drafts ...mails.Draft) time.Duration {
	began := time.Now()
	var sent []mails.Sent
	for _, draft := range drafts {
		sent = append(sent, rig.Call(r, api.Send, draft))
	}
	for _, s := range sent {
		if last := r.Follow(s); !strings.Contains(last.Text, "Changed it.") {
			r.T.Fatalf("the answer was %q", last.Text)
		}
	}
	took := time.Since(began)
	r.Settle()
	return took
}

// threads compares eight threads of one agent with one.
func threads(t rig.T) []row {
	r := rig.Start(t, rig.Options{StandIn: true, Script: editing(3 * time.Second)})
	r.Run("account", "add", "vesper", "--host", model.Codex, "--repo", r.Repo("shop", "notes.txt", "notes\n"), "--parallel", "8")
	at := func(n int) func() time.Duration {
		drafts := slices.Repeat([]mails.Draft{{To: []string{"vesper"}, Text: "Change the notes."}}, n)
		return func() time.Duration { return answered(r, drafts...) }
	}
	times := interleave(3, at(8), at(1))
	return []row{atMost(1.5, "Eight threads at once, with a model of 3 s", times[0], "one", times[1])}
}

// worktrees compares what a branch adds to a turn with the same work by git alone.
func worktrees(t rig.T) []row {
	const files, n = 20_000, 7
	r := rig.Start(t, rig.Options{StandIn: true, Script: editing(0)})
	content := []string{"notes.txt", "notes\n"}
	for i := range files {
		content = append(content, fmt.Sprintf("src/%d/%d.txt", i/100, i), fmt.Sprintln("file", i))
	}
	repo := r.Repo("large", content...)
	r.Agent("plain", model.Codex)
	r.Run("account", "add", "vesper", "--host", model.Codex, "--repo", repo)
	turn := func(to string, reply int64) func() time.Duration {
		return func() time.Duration {
			return answered(r, mails.Draft{To: []string{to}, Reply: reply, Text: "Change the notes."})
		}
	}
	git := func(dir string, commands ...[]string) time.Duration {
		began := time.Now()
		for _, args := range commands {
			r.Git(dir, args...)
		}
		return time.Since(began)
	}
	var made int
	add := func() time.Duration {
		made++
		return git(repo, []string{"worktree", "add", "--quiet", filepath.Join(r.Dir, fmt.Sprint("bare-", made))})
	}
	commit := func() time.Duration {
		dir := filepath.Join(r.Dir, "bare-1")
		check(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte(time.Now().String()), 0o600))
		return git(dir, []string{"status"}, []string{"commit", "--quiet", "--all", "--message=Change"})
	}
	turn("vesper", 0)() // its answer has uid 1
	fresh := interleave(n, turn("vesper", 0), add)
	later := interleave(3*n, turn("vesper", 1), commit, turn("plain", 0))
	beyond := func(s samples) samples { return samples{s.median() - later[2].median()} }
	return []row{
		atMost(1.5, "Added to a follow-up, 20,000 files", beyond(later[0]), "git status and commit", later[1]),
		atMost(1.3, "Added to a new thread, 20,000 files", beyond(fresh[0]), "git worktree add", fresh[1]),
	}
}
