package changes_test

import (
	"fmt"
	"strings"
	"testing"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/changes"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

func TestMain(m *testing.M) { fake.Main(m) }

const commit = "0123456789abcdef0123456789abcdef01234567"

// paused starts a daemon that runs no turns, so that nothing looks for a branch in git.
func paused(t *testing.T) *fake.Daemon {
	d := fake.Start(t, fake.Options{})
	fake.Do(d, status.Pause, admin.None{})
	return d
}

// agentWithRepo adds an agent whose repository is never opened.
func agentWithRepo(t *testing.T, d *fake.Daemon, name string, access hosts.Access) {
	d.Agent(personas.Persona{Name: name, Access: access})
	d.Write(func(tx *store.Tx) error {
		agent, _ := tx.Account(name)
		agent.Persona.Repo = t.TempDir()
		tx.SaveAccount(&agent)
		return nil
	})
}

// saveBranch stores a branch at commit, in the lane of its account and thread.
func saveBranch(d *fake.Daemon, b store.Branch) {
	d.Write(func(tx *store.Tx) error {
		b.Lane, b.Name, b.Commit, b.ChangedAt = store.ThreadLane(b.Account, b.Thread), "work", commit, tx.Now()
		if _, ok := tx.Lane(b.Lane); !ok {
			tx.SaveLane(&store.Lane{Name: b.Lane, Account: b.Account, Thread: b.Thread})
		}
		tx.SaveBranch(&b)
		return nil
	})
}

func TestAPersonSeesOnlyTheChangesInTheirThreads(t *testing.T) {
	d := paused(t)
	ada := d.Person("ada")
	mine := d.Send("assistant", "Mine").Thread
	hers := fake.Do(d, fake.As(ada, mails.Send), mails.Draft{To: []string{"assistant"}, Text: "Hers"}).Thread
	for _, thread := range []int64{mine, hers} {
		saveBranch(d, store.Branch{Account: "assistant", Thread: thread, State: store.BranchOpen})
	}
	subjects := func(all []changes.Change) string {
		return fmt.Sprint(admin.Each(all, func(c changes.Change) string { return c.Subject }))
	}
	fake.Equal(d, "an admin's list", subjects(fake.Do(d, changes.List, changes.Query{Account: "Assistant"})), "[Hers Mine]")
	fake.Equal(d, "one thread's", subjects(fake.Do(d, changes.List, changes.Query{Thread: mine})), "[Mine]")
	fake.Equal(d, "another account's", subjects(fake.Do(d, changes.List, changes.Query{Account: "ada"})), "[]")
	fake.Equal(d, "her list", subjects(fake.Do(d, fake.As(ada, changes.List), changes.Query{})), "[Hers]")
	fake.Equal(d, "her page", subjects(fake.Do(d, fake.As(ada, changes.Page), admin.Place{}).Items), "[Hers]")
	fake.Refused(d, changes.List, changes.Query{Account: "nobody"}, "no account")
}

func TestABranchNeedsItsAccountOnlyAmongSeveralWithChanges(t *testing.T) {
	d := paused(t)
	d.Agent(personas.Persona{Name: "vesper"})
	ref := changes.Ref{Thread: d.Send("assistant", "Build it").Thread}
	fake.Refused(d, changes.GetDiff, changes.Ref{Thread: 99}, "there is no thread 99")
	fake.NotFound(d, changes.GetDiff, ref)
	saveBranch(d, store.Branch{Account: "assistant", Thread: ref.Thread})
	saveBranch(d, store.Branch{Account: "vesper", Thread: ref.Thread, State: store.BranchMerged})
	fake.Equal(d, "whose is shown", fake.Do(d, changes.GetDiff, ref).Account, "vesper")
	saveBranch(d, store.Branch{Account: "assistant", Thread: ref.Thread, State: store.BranchDiscarded})
	fake.Refused(d, changes.GetDiff, ref, "--account (assistant, vesper)")
	ref.Account = "Assistant@localhost"
	fake.Equal(d, "whose is shown by name", fake.Do(d, changes.GetDiff, ref).Account, "assistant")
	for _, ref.Account = range []string{"nobody", "assistant@far.test", "@localhost"} {
		fake.NotFound(d, changes.GetDiff, ref)
	}
}

func TestOnlyAVerificationThatRanOnTheCommitCounts(t *testing.T) {
	d := paused(t)
	ref := changes.Ref{Thread: d.Send("assistant", "Build it").Thread}
	for v, want := range map[store.Verification]string{
		{Commit: commit, Passed: true}:                    "true ",
		{Commit: commit, Output: "broken"}:                "false broken",
		{Commit: commit, Refused: true, Output: "no way"}: "unknown no way",
		{Commit: "earlier", Output: "broken"}:             "unknown ",
	} {
		saveBranch(d, store.Branch{Account: "assistant", Thread: ref.Thread, State: store.BranchMerged, Version: store.Version{Verified: v}})
		diff, verified := fake.Do(d, changes.GetDiff, ref), "unknown"
		if diff.Verified != nil {
			verified = fmt.Sprint(*diff.Verified)
		}
		fake.Equal(d, fmt.Sprintf("what is shown of %+v", v), verified+" "+diff.Output, want)
	}
}

func TestACommandNamesTheCommitThatWasReportedOrGiven(t *testing.T) {
	d := paused(t)
	agentWithRepo(t, d, "coder", "")
	ref := changes.Ref{Thread: d.Send("coder", "Build it").Thread}
	saveBranch(d, store.Branch{Account: "coder", Thread: ref.Thread, State: store.BranchOpen})
	for _, bad := range []string{"012345", "ABCDEF0", "main", "0123456\nAnd this"} {
		fake.Refused(d, changes.Merge, changes.Order{Ref: ref, Commit: bad}, "is not a commit")
	}
	fake.Do(d, changes.Undo, changes.Order{Ref: ref})
	fake.Do(d, changes.Merge, changes.Order{Ref: ref, Commit: "abcdef0"})
	fake.Do(d, changes.Push, changes.Order{Ref: ref})
	fake.Do(d, changes.Discard, changes.Order{Ref: ref})
	texts := admin.Each(d.Inbox("coder"), func(m mails.Item) string {
		return fake.Do(d, mails.Read, mails.Ref{Account: "coder", UID: m.UID}).Text
	})
	fake.Equal(d, "the agent's mails", strings.Join(texts, "|"), "/discard 0123456789|/push 0123456789|/merge abcdef0|/undo 0123456789|Build it")
}

func TestAnImprovementThatCannotRunIsRefused(t *testing.T) {
	d := paused(t)
	agentWithRepo(t, d, "coder", "")
	agentWithRepo(t, d, "reader", hosts.ReadOnly)
	for in, want := range map[changes.NewImprovement]string{
		{Account: "coder", Goal: " \n", Score: "./score"}:                                   "the goal is empty",
		{Account: "coder", Goal: "/stop", Score: "./score"}:                                 "taken for a command",
		{Account: "coder", Goal: "Faster", Score: " "}:                                      "there is no score",
		{Account: "coder", Goal: "Faster", Score: "./score\x00"}:                            "must be text",
		{Account: "coder", Goal: "Faster", Score: strings.Repeat("x", 8<<10+1)}:             "at most 8 KiB",
		{Account: "coder", Goal: "Faster", Score: "./score", Rounds: -1}:                    "from 1 to 200",
		{Account: "coder", Goal: "Faster", Score: "./score", Rounds: changes.MaxRounds + 1}: "from 1 to 200",
		{Account: "nobody", Goal: "Faster", Score: "./score"}:                               "no account",
		{Account: "assistant", Goal: "Faster", Score: "./score"}:                            "not an agent with a repository",
		{Account: "reader", Goal: "Faster", Score: "./score"}:                               "may only read",
	} {
		fake.Refused(d, changes.Improve, in, want)
	}
	fake.Equal(d, "the threads begun", len(fake.Do(d, mails.Threads, mails.ThreadsQuery{}).Items), 0)
}

func TestTheSameImprovementIsNotBegunTwice(t *testing.T) {
	d := paused(t)
	agentWithRepo(t, d, "coder", "")
	in := changes.NewImprovement{Account: "coder", Goal: "Faster", Score: "make\n./score"}
	thread := fake.Do(d, changes.Improve, in).Thread
	stored := fake.Look(d, func(tx *store.Tx) []store.Improvement { return tx.OpenImprovements("coder", in.Score) })
	fake.Equal(d, "the rounds", stored[0].Rounds, changes.DefaultRounds)
	in.Score = "make\r\n./score\r\n"
	fake.Refused(d, changes.Improve, in, fmt.Sprint("attempting this already, in thread ", thread))
	in.Lower = true
	fake.Do(d, changes.Improve, in)
	in.Goal = "Smaller"
	fake.Do(d, changes.Improve, in)
}
