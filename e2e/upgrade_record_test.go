package e2e

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"agenticmail/internal/testkit/dovecot"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/postgres"
	"agenticmail/internal/testkit/rig"
)

var recordStore = flag.String("record-store", "", "record a busy installation of this tree in testdata/releases, under this version")

// recordedDir stands for the rig's folder in a recording.
const recordedDir = "/recorded"

// TestRecordAStore is run in the tree of each release:
//
//	go test ./e2e -run TestRecordAStore -record-store 0.1.0
//
// For each engine it writes a zip file whose comment is the time, and which holds
// the store (SQLite's file, or pg_dump's output), an unzipped backup, and under
// files/ the workspaces, the worktrees and their repository.
func TestRecordAStore(t *testing.T) {
	if *recordStore == "" {
		t.Skip("runs only with -record-store")
	}
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			p, r := installOn(t, engine, scriptBeforeUpgrade)
			r.Serve()
			leaveWorkUnfinished(p, r)
			r.Kill()
			saveRecording(r, filepath.Join("testdata", "releases", *recordStore, engine+".zip"))
		})
	}
}

// installOn makes the installation that a recording comes from, or goes into.
func installOn(t *testing.T, engine string, script func(model.Request) model.Reply) (provider, teamRig) {
	p := startProvider(t, dovecot.Script{})
	need.Program(t, "git")
	opts := rig.Options{StandIn: true, SQLite: true, Node: "one", Script: script}
	if engine == "postgres" {
		need.Postgres(t)
		opts.Database = postgres.Database(t)
	}
	r := p.install(opts)
	return p, teamRig{Rig: r, t: t, repo: filepath.Join(r.Dir, "repo")}
}

func scriptBeforeUpgrade(r model.Request) model.Reply {
	if reply, ok := laterScript(r); ok {
		return reply
	}
	send := func(to, subject, final string) model.Reply {
		return model.Steps(model.Tool("send_email", map[string]string{"to": to, "subject": subject, "text": "Please see to it."}), model.Say(final))(r)
	}
	switch {
	case asks(r, "asker"):
		return send("helper", "sub-request", "NO_REPLY")
	case asks(r, "vesper"):
		return send(eveAddress, "outgoing", "Sent.")
	case strings.Contains(r.Prompt, "Add dates") && len(r.Results) == 0:
		return model.Shell("echo begun >dates")
	case strings.Contains(r.Prompt, "Add dates"), asks(r, "runner"):
		return hangTurn(r)
	case strings.Contains(r.Prompt, "Add figs"):
		return runThenSay(r, "echo before >figs", "Added.")
	}
	return model.Say("Before.")
}

// leaveWorkUnfinished brings about every state that must outlast an upgrade.
func leaveWorkUnfinished(p provider, r teamRig) {
	for _, agent := range []string{"vesper", "asker", "helper", "runner", "timer"} {
		r.Agent(agent, "codex")
	}
	awaitMailboxes(r.Rig, "watching")
	r.Ask("assistant", "Answered before the upgrade")
	r.Run("ask", "codex", "A finished job")

	p.ask(r.Rig, outsideMail{name: "spread"})
	p.deliver(outsideMail{name: "incoming", from: eveAddress, to: "me+assistant@home.test"})
	heldAbout(r.Rig, "outgoing")
	heldAbout(r.Rig, "incoming")
	drainMailboxes(r.Rig)

	r.Run("account", "stop", "helper")
	r.Submit("operator", []string{"asker"}, "Ask the helper.", "Message-ID: <asking@client>")
	r.Until("the asker's turn has ended", func() bool { return states(r.Turns("asker")) == "done" })

	r.Submit("operator", []string{"runner"}, "Running at the upgrade", "Message-ID: <running@client>")
	awaitPrompt(r.Rig, "Running at the upgrade")

	r.check(os.Mkdir(r.repo, 0o700))
	r.sh("git init -qb main --template=; git config user.name User; git config user.email user@localhost; git commit -q --allow-empty -m first")
	leaveLaterWork(r)
	r.wantExit(r.startTeam("t", "1:executor", "--task", "Add figs", "--task", "Add dates", "--task", "Add plums", "--verify", "test -e plums", "Goal"), 0)
	r.Until("the second task has changed a file", func() bool {
		return slices.ContainsFunc(r.Model.Requests(), func(q model.Request) bool { return strings.Contains(q.Prompt, "Add dates") && len(q.Results) > 0 })
	})

	r.Run("pause")
	r.Submit("operator", []string{"assistant"}, "Waiting for the upgrade", "Message-ID: <waiting@client>")
	r.Run("schedule", "add", "tick", "--cron", "@every 5m", "--to", "timer", "Look around.")
	asking := r.Command("agenticmail", "ask", "codex", "A waiting job")
	r.check(asking.Start())
	r.Until("the second job waits", func() bool { return gjson.Get(r.Run("jobs", "--json"), "#").Int() == 2 })
	r.check(asking.Process.Kill())
	_ = asking.Wait() // it was killed
}

func saveRecording(r teamRig, file string) {
	host, err := os.Hostname()
	r.check(err)
	// Nothing of the machine that made it goes into the repository.
	scrub := []string{host + ":" + r.Dir, "one:" + recordedDir, r.Dir, recordedDir}
	var out bytes.Buffer
	zipped := zip.NewWriter(&out)
	add := func(name string, data []byte) {
		w, err := zipped.Create(name)
		r.check(err)
		_, err = w.Write(data)
		r.check(err)
	}
	addText := func(name string, data []byte) { add(name, []byte(strings.NewReplacer(scrub...).Replace(string(data)))) }

	r.Run("backup", "backup.gz")
	addText("backup", gunzip(r.t, readBytes(r.t, filepath.Join(r.Dir, "backup.gz"))))
	if r.Database == "" {
		rewriteCells(r, "text", "replace(replace(%s, ?, ?), ?, ?)", scrub[0], scrub[1], scrub[2], scrub[3])
		add("store", readBytes(r.t, r.Home.Store()))
	} else {
		addText("store", dumpPostgres(r))
	}
	r.check(fs.WalkDir(os.DirFS(r.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, !recordedFiles.MatchString(name):
		case entry.IsDir():
			_, err = zipped.Create("files/" + name + "/")
		default:
			addText("files/"+name, readBytes(r.t, filepath.Join(r.Dir, name)))
		}
		return err
	}))
	r.check(zipped.SetComment(time.Now().UTC().Format(time.RFC3339)))
	r.check(zipped.Close())
	r.check(os.MkdirAll(filepath.Dir(file), 0o755))
	r.check(os.WriteFile(file, out.Bytes(), 0o644))
}

var recordedFiles = regexp.MustCompile(`^(repo|agenticmail/(workspaces|worktrees|teams))(/|$)`)

// dumpPostgres leaves out the lines that only psql, or one version of the server, takes.
func dumpPostgres(r teamRig) []byte {
	bin, err := postgres.Bin()
	r.check(err)
	dump, err := exec.Command(filepath.Join(bin, "pg_dump"), "--inserts", "--no-owner", r.Database).Output()
	r.check(err)
	return regexp.MustCompile(`(?m)^(\\(un)?restrict |SET |--( |$)).*\n`).ReplaceAll(dump, nil)
}

// rewriteCells replaces each value of one type in the SQLite store by an expression of it.
func rewriteCells(r teamRig, kind, expression string, args ...any) {
	db, err := sql.Open("sqlite", r.Home.Store())
	r.check(err)
	defer db.Close()
	var columns string
	r.check(db.QueryRow("SELECT group_concat(t.name || '.' || c.name) FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'").Scan(&columns))
	tx, err := db.Begin()
	r.check(err)
	for name := range strings.SplitSeq(columns, ",") {
		table, column, _ := strings.Cut(name, ".")
		_, err := tx.Exec(fmt.Sprintf("UPDATE %s SET %s = %s WHERE typeof(%[2]s) = '%[4]s'", table, column, fmt.Sprintf(expression, column), kind), args...)
		r.check(err)
	}
	r.check(tx.Commit())
	_, err = db.Exec("VACUUM") // the old values would stay in free pages
	r.check(err)
}

func gunzip(t *testing.T, data []byte) []byte {
	t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(unzipped)
	}
	if err != nil {
		t.Fatal(err)
	}
	return data
}
