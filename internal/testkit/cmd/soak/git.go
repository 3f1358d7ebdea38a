package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"agenticmail/internal/testkit/rig"
)

// coderName is the agent that works on a node's repository.
func coderName(node int) string { return fmt.Sprint("coder", node) }

// gitFaults are what the audit finds in the repositories.
type gitFaults struct {
	lostCommits, mergedTwice, unwanted, worktrees, damage []string
}

// repoView is a repository as one pass over it shows it.
type repoView struct {
	// adds counts, for each file, the commits on main that add it, and landings the merges that bring it there.
	adds, landings map[string]int
	// onMain and branches hold ids as short as an answer's.
	onMain   map[string]bool
	branches map[string]string
	// unmerged holds, for each branch, its commits that main lacks.
	unmerged map[string]map[string]bool
	// merges counts main's own merge commits by their subject.
	merges map[string]int
	// aside are the files that only side branches hold.
	aside map[string]int
}

func viewRepo(r *rig.Rig, dir string) repoView {
	count := func(args ...string) map[string]int {
		counts := map[string]int{}
		for line := range strings.SplitSeq(r.Git(dir, args...), "\n") {
			counts[line]++
		}
		return counts
	}
	added := func(args ...string) map[string]int {
		return count(append([]string{"log", "--format=", "--name-only", "--no-renames", "--diff-filter=A"}, args...)...)
	}
	commits := func(args ...string) map[string]bool {
		ids := map[string]bool{}
		for id := range count(append([]string{"rev-list"}, args...)...) {
			ids[id[:10]] = true
		}
		return ids
	}
	v := repoView{
		adds: added("--no-merges", "main"), landings: added("--first-parent", "main"), aside: added("--branches=*.unfinished-*", "^main"),
		merges: count("log", "--first-parent", "--merges", "--format=%s", "main"), onMain: commits("main"),
		branches: map[string]string{}, unmerged: map[string]map[string]bool{},
	}
	for line := range count("for-each-ref", "--format=%(refname:short) %(objectname)", "refs/heads") {
		name, commit, _ := strings.Cut(line, " ")
		if v.branches[name] = commit[:10]; !v.onMain[commit[:10]] {
			v.unmerged[name] = commits(name, "^main")
		}
	}
	return v
}

// auditRepo compares a repository with what the answers in its stories have said.
func (f *gitFaults) auditRepo(r *rig.Rig, dir string, stories []*story) {
	v := viewRepo(r, dir)
	for _, st := range stories {
		f.auditStory(v, dir, st)
	}
	for _, folder := range []string{r.Home.Worktree(""), filepath.Join(dir, ".git", "worktrees")} {
		entries, _ := os.ReadDir(folder) // it need not exist
		for _, entry := range entries {
			f.worktrees = append(f.worktrees, filepath.Join(folder, entry.Name()))
		}
	}
	if status := r.Git(dir, "status", "--porcelain"); status != "" {
		f.damage = append(f.damage, "the checkout differs from main: "+status)
	}
	for _, pattern := range []string{"*.lock", "refs/heads/*.lock", "refs/heads/*/*.lock"} {
		locks, _ := filepath.Glob(filepath.Join(dir, ".git", pattern)) // the patterns are sound
		f.damage = append(f.damage, locks...)
	}
	r.Git(dir, "fsck", "--no-dangling")
}

func (f *gitFaults) auditStory(v repoView, dir string, st *story) {
	note := func(list *[]string, format string, args ...any) {
		*list = append(*list, fmt.Sprintf("%s (%s): ", st.branch, st.outcome)+fmt.Sprintf(format, args...))
	}
	tip, atReported, stays := v.branches[st.branch], false, st.outcome == leftOpen || st.outcome == setAside
	for file, commit := range st.kept {
		_, missing := os.Stat(filepath.Join(dir, file))
		switch atReported = atReported || tip == commit; {
		case st.outcome != merged && v.adds[file] > 0:
			note(&f.unwanted, "%s is on main", file)
		case stays && !v.unmerged[st.branch][commit]:
			note(&f.lostCommits, "the branch lacks %s of %s", file, commit)
		case st.outcome != merged:
		case !v.onMain[commit] || missing != nil:
			note(&f.lostCommits, "main lacks %s of %s", file, commit)
		case v.adds[file] > 1 || v.landings[file] > 1:
			note(&f.mergedTwice, "%d commits add %s, and it has landed %d times", v.adds[file], file, v.landings[file])
		}
	}
	if merges := v.merges["Merge "+st.branch+" into main"]; merges > 1 {
		note(&f.mergedTwice, "main has %d merges of it", merges)
	}
	for _, file := range st.dropped {
		if v.adds[file] > 0 {
			note(&f.unwanted, "%s is on main", file)
		} else if st.outcome == setAside && v.aside[file] == 0 {
			note(&f.lostCommits, "no side branch has %s", file)
		}
	}
	switch {
	case stays && !atReported:
		note(&f.lostCommits, "the branch is at %q, which no answer has named", tip)
	case st.outcome == discarded && tip != "":
		note(&f.unwanted, "the branch is still there")
	}
}
