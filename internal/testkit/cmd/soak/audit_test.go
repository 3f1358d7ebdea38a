package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"agenticmail/internal/store"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
)

func wantFindings(t *testing.T, f figures, want ...string) {
	t.Helper()
	var got []string
	for _, finding := range f.findings() {
		if finding.count > 0 {
			got = append(got, finding.what)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the audit finds %q, want %q", got, want)
	}
}

func TestTheAuditFindsWhatIsWrongWithTheAnswers(t *testing.T) {
	w := new(workload)
	plain, target, stop := w.add("a", ""), w.add("a", ""), w.command("a", "/stop")
	stop.stops = target
	for _, j := range w.jobs {
		j.acknowledged.Store(true)
	}
	to := func(j *job, text string) answer { return answer{inReplyTo: j.messageID(), text: text} }
	done, stopped := to(plain, "Done: 0."), to(stop, "Stopped the work of a.")
	late, tooLate := to(target, "Done: 1."), to(stop, "Nothing is running")
	note := answer{plain.messageID(), "Done: 0.", true}
	for name, c := range map[string]struct {
		answers []answer
		want    []string
	}{
		"stopped":              {[]answer{done, stopped}, nil},
		"stopped too late":     {[]answer{done, late, tooLate}, nil},
		"two final messages":   {[]answer{to(target, "Done: 0.\n\nDone: 0 1."), tooLate}, nil},
		"no answer":            {[]answer{stopped}, []string{"Acknowledged mails lost"}},
		"stopped in silence":   {[]answer{done, tooLate}, []string{"Acknowledged mails lost"}},
		"answered twice":       {[]answer{done, done, stopped}, []string{"Doubled answers"}},
		"a note first":         {[]answer{note, done, stopped}, nil},
		"only a note":          {[]answer{note, stopped}, []string{"Acknowledged mails lost"}},
		"again as a note":      {[]answer{done, note, stopped}, []string{"Doubled answers"}},
		"answered and stopped": {[]answer{done, late, stopped}, []string{"Doubled answers"}},
		"given up":             {[]answer{to(plain, "It failed."), stopped}, []string{"Acknowledged mails lost", "Mails given up"}},
	} {
		t.Run(name, func(t *testing.T) {
			var f figures
			f.auditAnswers(w.jobs, c.answers)
			wantFindings(t, f, c.want...)
		})
	}
}

func TestTheAuditFindsMailThatIsStoredTooOften(t *testing.T) {
	var f figures
	plain, gone := new(job), &job{story: &story{outcome: purged}}
	f.auditCopies(plain, 1)
	f.auditCopies(gone, 0)
	wantFindings(t, f)
	f.auditCopies(plain, 2)
	f.auditCopies(gone, 1)
	wantFindings(t, f, "Mails stored twice", "Traces of purged mail")
}

func TestTheAuditFindsTurnsThatOverlapInALane(t *testing.T) {
	turn := func(lane string, from, to int64) store.Turn {
		return store.Turn{Lane: lane, State: store.TurnDone, StartedAt: time.Unix(from, 0), EndedAt: time.Unix(to, 0)}
	}
	var f figures
	f.auditTurns([]store.Turn{turn("a", 3, 4), turn("b", 2, 4), turn("a", 1, 3)})
	wantFindings(t, f)
	f.auditTurns([]store.Turn{turn("a", 2, 4), turn("a", 1, 3)})
	wantFindings(t, f, "Overlapping settled turns")
}

func TestTheAuditFindsWhatIsWrongWithTheFiles(t *testing.T) {
	need.CLIs(t)
	// Each case begins with the branch "landed" merged and "open", of two commits, not. $w is the folder of worktrees.
	for script, want := range map[string]string{
		"":                              "",
		"git reset --hard main^":        "Commits lost",
		"git rm one && git commit -m x": "Commits lost",
		"git branch -f open open^":      "Commits lost",
		"git branch -f open main":       "Commits lost",
		"git revert -m 1 main && git cherry-pick landed": "Commits merged twice",
		"git merge open":              "Work merged or kept unasked",
		"git worktree add $w/a":       "Leftover worktrees",
		"mkdir -p $w/.removed-a":      "Leftover worktrees",
		"rm README":                   "Changes and locks in checkouts",
		"touch .git/packed-refs.lock": "Changes and locks in checkouts",
		"echo " + secret + " >../a":   "Traces of purged mail",
	} {
		t.Run(script, func(t *testing.T) {
			r := rig.New(t, rig.Options{SQLite: true})
			repo := r.Repo("repo", "README", "")
			branch := func(name string, end outcome, files ...string) *story {
				st := &story{branch: name, outcome: end, kept: map[string]string{}}
				r.Git(repo, "switch", "--create", name)
				for _, file := range files {
					check(t, os.WriteFile(filepath.Join(repo, file), nil, 0o600))
					r.Git(repo, "add", file)
					r.Git(repo, "commit", "--message=Add")
					st.kept[file] = r.Git(repo, "rev-parse", name)[:10]
				}
				r.Git(repo, "switch", "main")
				return st
			}
			stories := []*story{branch("landed", merged, "one"), branch("open", leftOpen, "two", "three")}
			r.Git(repo, "merge", "--no-ff", "landed")
			r.Git(repo, "-c", fmt.Sprintf("alias.damage=!w=%s; %s", r.Home.Worktree(""), script), "damage")

			var f figures
			f.auditRepo(r, repo, stories)
			f.auditFiles(t, r.Dir)
			wantFindings(t, f, slices.DeleteFunc([]string{want}, func(s string) bool { return s == "" })...)
		})
	}
}
