package e2e

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"agenticmail/internal/admin/jobs"
	"agenticmail/internal/admin/turns"
	"agenticmail/internal/door/api"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/postgres"
	"agenticmail/internal/testkit/rig"
)

// A store is put in place as the release left it, so the daemon migrates it there.
func TestAllWorkGoesOnFromTheStoresAndBackupsOfEachRelease(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("testdata/releases/*/*.zip")
	if len(files) == 0 {
		t.Fatal("there is no store to upgrade")
	}
	for _, file := range files {
		release, engine := filepath.Base(filepath.Dir(file)), strings.TrimSuffix(filepath.Base(file), ".zip")
		for name, put := range map[string]func(recording){"store": recording.putStore, "backup": recording.restoreBackup} {
			t.Run(release+"/"+engine+"/"+name, func(t *testing.T) {
				p, r := installOn(t, engine, scriptAfterUpgrade)
				saved := openRecording(r, file)
				saved.putFiles()
				put(saved)
				r.Serve()
				wantWorkToGoOn(p, r)
				if release != firstRelease {
					wantLaterWorkToGoOn(r)
				}
				wantOldMailFoundAndPurged(r)
			})
		}
	}
}

func scriptAfterUpgrade(r model.Request) model.Reply {
	if reply, ok := laterScript(r); ok {
		return reply
	}
	switch {
	case asks(r, "helper"):
		return model.Say("The helper's answer.")
	case asks(r, "asker") && strings.Contains(r.Prompt, "The helper's answer."):
		return model.Say("The helper has answered.")
	case asks(r, "t.executor-1") && strings.Contains(r.Prompt, "Add plums"):
		return runThenSay(r, "echo after >plums", "Added.")
	case asks(r, "t.executor-1"):
		return runThenSay(r, "echo finished >>dates", "Added.")
	}
	return model.Say("After.")
}

// wantWorkToGoOn checks that a daemon takes up all that leaveWorkUnfinished left.
func wantWorkToGoOn(p provider, r teamRig) {
	t := r.t
	old := r.Read("assistant", 1)
	wantEqual(t, "the old mail", fmt.Sprint(old.Text, "|", old.Wake), "Answered before the upgrade|done")
	wantContains(t, "why mail waits", r.Inbox("assistant")[0].Reason, "paused")
	r.Run("unpause")

	wantEqual(t, "the answer to waiting mail", r.Answer(store.Operator, "waiting@client").Text, "After.")
	wantResumed(t, r.Turns("assistant"))
	wantEqual(t, "the answer of the turn that ran", r.Answer(store.Operator, "running@client").Text, "After.")
	wantEqual(t, "the turn that ran, and the next", states(r.Turns("runner")), "interrupted done")
	wantResumed(t, r.Turns("runner"))

	wantEqual(t, "the asker's turns while it waits", states(r.Turns("asker")), "done")
	r.Run("account", "resume", "helper")
	wantEqual(t, "the answer that needed a sub-request", r.Answer(store.Operator, "asking@client").Text, "The helper has answered.")

	r.Run("release", heldAbout(r.Rig, "incoming").ID)
	wantEqual(t, "who gets the answer to held mail", fmt.Sprint(p.replies(r.Rig, "incoming", 1)[0].envelope), "["+eveAddress+"]")
	r.Run("release", heldAbout(r.Rig, "outgoing").ID)
	r.Until("the held mail has gone out", func() bool { return len(p.sent("Subject: outgoing")) == 1 })

	all := rig.Call(r.Rig, api.Jobs, jobs.Query{})
	waiting, finished := all[0], all[1]
	wantEqual(t, "the jobs", waiting.Subject+"|"+finished.Subject, "A waiting job|A finished job")
	wantContains(t, "the waiting job's result", r.Run("ask", "--resume", waiting.ID), "After.")
	wantContains(t, "the finished job's next result", r.Run("ask", "--resume", finished.ID, "One more thing"), "After.")
	wantResumed(t, r.Turns(finished.ID))

	r.Until("the schedule has run", func() bool { return onlySchedule(r.Rig).Outcome.Succeeded() })

	r.wantExit(r.Try("team", "status", "t", "--wait"), 0)
	wantEqual(t, "the team's tasks", taskStates(r.team("t")), "work:done work:done work:done")
	wantEqual(t, "the team is verified", r.team("t").Verified, true)
	wantEqual(t, "the team's files", r.sh("for f in figs dates plums; do git show agenticmail/t:$f; done"), "before\nbegun\nfinished\nafter")

	drainMailboxes(r.Rig)
	wantEqual(t, "answers that went out again", len(p.sent("In-Reply-To: <spread@client>")), 0)
}

// wantOldMailFoundAndPurged checks search and deletion on mail that the release stored.
func wantOldMailFoundAndPurged(r teamRig) {
	wantContains(r.t, "the search", r.Run("search", "NSWERED", "upgrad", "--json"), "Answered before the upgrade")
	r.Settle()
	wantContains(r.t, "the purge", r.Run("purge", "--older-than", "1ms", "--yes"), "Deleted.")
	wantContains(r.t, "the next search", r.Run("search", "NSWERED", "upgrad"), "No mail")
	kept := backupText(r.Rig)
	if r.Database == "" {
		kept += string(readBytes(r.t, r.Home.Store()))
	}
	for _, words := range []string{"Answered before the upgrade", "The helper's answer", "Please see to it", "A finished job", "Add figs"} {
		if at := strings.Index(kept, words); at >= 0 {
			r.t.Errorf("%q is still in the store: %q", words, kept[max(0, at-200):at])
		}
	}
	wantEqual(r.t, "the next answer", r.Ask("assistant", "And now?").Text, "After.")
}

// wantResumed checks that the second turn ran in the session of the first.
func wantResumed(t *testing.T, ran []turns.Turn) {
	t.Helper()
	if len(ran) < 2 || !ran[1].Resumed || ran[1].SessionID != ran[0].SessionID {
		t.Errorf("the session was not resumed: %+v", ran)
	}
}

// recording is what TestRecordAStore wrote. It is moved into a rig's folder, and
// forward in time so that nothing in it has expired.
type recording struct {
	teamRig
	files fs.FS
	// Times from earliest to latest are moved by shift. All are in milliseconds.
	earliest, latest, shift int64
}

// downtime is how long ago the recorded daemon seems to have been killed. Its
// leases have run out by then, and its schedule is due.
const downtime = 10 * time.Minute

func openRecording(r teamRig, file string) recording {
	zipped, err := zip.OpenReader(file)
	r.check(err)
	r.t.Cleanup(func() { zipped.Close() })
	at, err := time.Parse(time.RFC3339, zipped.Comment)
	r.check(err)
	return recording{r, zipped, at.Add(-time.Hour).UnixMilli(), at.Add(time.Hour).UnixMilli(), (time.Since(at) - downtime).Milliseconds()}
}

func (r recording) read(name string) string {
	data, err := fs.ReadFile(r.files, name)
	r.check(err)
	return string(data)
}

func (r recording) moved(text string) string {
	return regexp.MustCompile(`\b\d{13}\b`).ReplaceAllStringFunc(strings.ReplaceAll(text, recordedDir, r.Dir), func(number string) string {
		if n, _ := strconv.ParseInt(number, 10, 64); r.earliest <= n && n <= r.latest {
			return fmt.Sprint(n + r.shift)
		}
		return number
	})
}

func (r recording) putFiles() {
	r.check(fs.WalkDir(r.files, "files", func(name string, entry fs.DirEntry, err error) error {
		place := filepath.Join(r.Dir, strings.TrimPrefix(name, "files"))
		if err != nil {
			return err
		} else if entry.IsDir() {
			return os.MkdirAll(place, 0o700)
		}
		return os.WriteFile(place, []byte(strings.ReplaceAll(r.read(name), recordedDir, r.Dir)), 0o600)
	}))
}

func (r recording) putStore() {
	if r.Database != "" {
		postgres.Exec(r.t, r.Database, r.moved(r.read("store")))
		return
	}
	mustWrite(r.t, r.Home.Store(), r.read("store"))
	rewriteCells(r.teamRig, "text", "replace(%s, ?, ?)", recordedDir, r.Dir)
	rewriteCells(r.teamRig, "integer", "%[1]s + iif(%[1]s BETWEEN ? AND ?, ?, 0)", r.earliest, r.latest, r.shift)
}

func (r recording) restoreBackup() {
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	_, _ = zipped.Write([]byte(r.moved(r.read("backup"))))
	r.check(zipped.Close())
	mustWrite(r.t, filepath.Join(r.Dir, "backup.gz"), file.String())
	r.Run("restore", "backup.gz")
}
