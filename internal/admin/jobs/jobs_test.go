package jobs_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/jobs"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/fake"
	"agenticmail/personas"
)

func TestMain(m *testing.M) { fake.Main(m) }

func TestAJobBorrowsAnAgentsPersonaButNotItsAccess(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	d.Agent(personas.Persona{Name: "poet", Text: "Write in verse.", Access: hosts.Full})
	folder := t.TempDir()
	asked := fake.Do(d, jobs.Ask, jobs.NewJob{To: "poet", Text: "Describe this", Folder: folder})
	fake.Contains(d, "the instructions", d.NextTurn().Instructions, "Write in verse.")
	got := fake.Do(d, jobs.Get, admin.Ref{ID: " " + strings.ToUpper(asked.ID)})
	fake.Equal(d, "the access", got.Access, hosts.ReadOnly)
	fake.Equal(d, "the folder", got.Folder, folder)
	fake.Equal(d, "the subject", got.Subject, "Describe this")
	fake.NotFound(d, jobs.Get, admin.Ref{ID: "poet"})
	fake.NotFound(d, jobs.Ask, jobs.NewJob{To: store.Operator, Text: "Hello", Folder: folder})
}

func TestResumingSendsMailOnlyForAHintOrAnUnfinishedJob(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	id := fake.Do(d, jobs.Ask, jobs.NewJob{To: fake.HostName, Text: "Begin", Folder: t.TempDir()}).ID
	resume := func(hint string, want int) {
		t.Helper()
		fake.Do(d, jobs.Resume, jobs.Resumption{ID: id, Hint: hint})
		fake.Equal(d, "the job's mails", len(d.Inbox(id)), want)
	}
	d.NextTurn()
	resume("", 1)
	fake.Do(d, turns.Cancel, turns.Ref{Turn: id})
	d.Idle()
	fake.Equal(d, "there is a diagnosis", fake.Do(d, jobs.Get, admin.Ref{ID: id}).Diagnosis != "", true)
	resume("", 2)
	d.NextTurn().Say("Done.")
	d.Idle()
	resume(" ", 2)
	resume("One more thing", 3)
	fake.Contains(d, "the prompt", d.NextTurn().Prompt, "One more thing")
}

func TestASessionGetsNoFullAccessByAskingOrByResuming(t *testing.T) {
	d := fake.Start(t, fake.Options{})
	session := post.Sender{Account: fake.HostName, Bridge: fake.HostName}
	full := jobs.NewJob{To: fake.HostName, Text: "Begin", Folder: t.TempDir(), JobSettings: jobs.JobSettings{Access: hosts.Full}}
	_, err := jobs.AskAs(t.Context(), d.Admin, session, full)
	fake.Contains(d, "the refusal to ask", fmt.Sprint(err), "cannot give a job full access")
	id := fake.Do(d, jobs.Ask, full).ID
	_, err = jobs.ResumeAs(t.Context(), d.Admin, session, jobs.Resumption{ID: id, Hint: "More", Timeout: personas.Duration(time.Minute)})
	fake.Contains(d, "the refusal to resume", fmt.Sprint(err), "no fake session started")
	fake.Equal(d, "the timeout was changed", fake.Do(d, jobs.Get, admin.Ref{ID: id}).Timeout == personas.Duration(time.Minute), false)
}
