package e2e

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
)

var recordStore = flag.String("record-store", "", "keep a small store of this tree's schema in testdata/stores, under this version")

// TestRecordAStore is run for each release that changes the schema:
//
//	go test ./e2e -run TestRecordAStore -record-store 0.1.0
func TestRecordAStore(t *testing.T) {
	if *recordStore == "" {
		t.Skip("runs only with -record-store")
	}
	r := start(t, rig.Options{StandIn: true, SQLite: true, Node: "one"})
	r.Ask("assistant", "Answered before the upgrade")
	r.Settle()
	r.Run("schedule", "add", "seldom", "--cron", "@every 876000h", "--to", "assistant", "Look around.")
	r.Run("pause")
	r.Submit("operator", []string{"assistant"}, "Waiting for the upgrade", "Message-ID: <waiting@client>")
	r.Stop()

	db, err := sql.Open("sqlite", r.Home.Store())
	if err == nil {
		// Nothing of the machine that made it goes into the repository.
		_, err = db.Exec("UPDATE nodes SET home = 'one:/home'; UPDATE sessions SET workspace = '/home/workspaces/assistant'; VACUUM")
		db.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	_, _ = zipped.Write(readBytes(t, r.Home.Store()))
	zipped.Close()
	if err := os.WriteFile(filepath.Join("testdata", "stores", *recordStore+".db.gz"), file.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestTheStoreOfEachReleaseIsUpgraded(t *testing.T) {
	t.Parallel()
	need.CLIs(t)
	files, _ := filepath.Glob("testdata/stores/*.db.gz")
	if len(files) == 0 {
		t.Fatal("there is no store to upgrade")
	}
	for _, file := range files {
		t.Run(filepath.Base(file)+" on sqlite", func(t *testing.T) {
			t.Parallel()
			carriesOn(t, withStore(t, file))
		})
		t.Run(filepath.Base(file)+" on postgres", func(t *testing.T) {
			database := sharedDatabase(t)
			r := withStore(t, file)
			r.Run("move-store", database)
			r.Database = database
			carriesOn(t, r)
		})
	}
}

func withStore(t *testing.T, file string) *rig.Rig {
	r := rig.New(t, rig.Options{StandIn: true, SQLite: true, Node: "one"})
	mustWrite(t, r.Home.Store(), string(gunzip(t, readBytes(t, file))))
	return r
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

// carriesOn checks that a daemon takes up what TestRecordAStore left.
func carriesOn(t *testing.T, r *rig.Rig) {
	r.Serve()
	old := r.Read("assistant", 1)
	wantEqual(t, "the old mail", fmt.Sprint(old.Text, "|", old.Wake), "Answered before the upgrade|done")
	wantContains(t, "the schedules", r.Run("schedule", "list"), "seldom")
	r.Run("unpause")
	wantEqual(t, "the new answer's uid", r.Answer("operator", "waiting@client").UID, 2)
}
