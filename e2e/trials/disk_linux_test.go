package trials

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/postgres"
	"agenticmail/internal/testkit/rig"
)

// disk is a small file system.
type disk struct {
	t   *testing.T
	dir string
}

// onSmallDisk runs setUp with the temporary folder on a disk of its own.
func onSmallDisk(t *testing.T, size string, setUp func()) disk {
	rig.Binary(t, "agenticmail") // the linker needs more room
	dir, err := os.MkdirTemp("", "disk")
	must(t, err)
	must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+size))
	t.Cleanup(func() { must(t, errors.Join(syscall.Unmount(dir, syscall.MNT_DETACH), os.Remove(dir))) })
	usual := os.TempDir()
	t.Setenv("TMPDIR", dir)
	setUp()
	t.Setenv("TMPDIR", usual)
	return disk{t, dir}
}

// fill takes all the space but for some bytes.
func (d disk) fill(spare int64) {
	file, err := os.OpenFile(filepath.Join(d.dir, "filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(d.t, err)
	defer file.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
	info, err := file.Stat()
	must(d.t, err)
	must(d.t, file.Truncate(info.Size()-spare))
}

func (d disk) free() { must(d.t, os.Remove(filepath.Join(d.dir, "filler"))) }

// sendUntilDeferred sends mail of a size until the daemon can take no more, and names those that it took.
func sendUntilDeferred(t *testing.T, r *rig.Rig, name string, size int, full func()) (taken []string) {
	t.Helper()
	client, text := r.SMTP("operator"), strings.Repeat("Some words.\r\n", size/13)
	full()
	for n := range 1000 {
		id := fmt.Sprintf("%s-%d@trial", name, n)
		if err := submit(client, id, text); deferred(err) {
			return taken
		} else if err != nil {
			t.Fatalf("SMTP answered %v, want 250 or 4xx", err)
		}
		taken = append(taken, id)
	}
	t.Fatal("the disk never filled")
	return nil
}

// wantAnswered checks that the model itself has answered each mail, once.
func wantAnswered(t *testing.T, r *rig.Rig, ids ...string) {
	t.Helper()
	for _, id := range ids {
		wantEqual(t, "the answer to "+id, r.Answer("operator", id).Text, "Done.")
	}
	wantNoneAnsweredTwice(t, r)
}

func heldUntil(release chan struct{}) rig.Options {
	return rig.Options{StandIn: true, SQLite: true, Dispatcher: "backoff = '100ms'", Script: func(r model.Request) model.Reply {
		holdIf(r, "Take your time", release)
		return model.Say("Done.")
	}}
}

func TestAFullDiskUnderTheHome(t *testing.T) {
	if !isolate(t) {
		return
	}
	var r *rig.Rig
	release := make(chan struct{})
	d := onSmallDisk(t, "48m", func() { r = rig.Start(t, heldUntil(release)) })

	sent := r.Send("assistant", "Take your time")
	awaitPrompt(r, "Take your time")
	taken := sendUntilDeferred(t, r, "first", 100, func() { d.fill(0) })
	close(release)
	wantContains(t, "the status", r.Run("status"), "disk")
	wantEqual(t, "the mail that can be read", len(r.Inbox("assistant")), 1+len(taken))
	d.free()
	wantAnswered(t, r, append(taken, sent.MessageID)...)
	wantEqual(t, "the first mail's turn", r.Turns("")[0].State, "done")

	// The disk fills while turns start and end. SQLite's log has room of its own by now.
	for i, size := range []int{100, 100, 20 << 10, 300 << 10, 2 << 20} {
		taken = sendUntilDeferred(t, r, fmt.Sprint("round", i), size, func() { d.fill(int64(i) * 200 << 10) })
		t.Logf("%d mails of %d bytes were taken", len(taken), size)
		if i%2 == 1 {
			r.Kill()
			d.free()
			r.Serve()
		} else {
			d.free()
		}
		wantAnswered(t, r, taken...)
	}

	r.Stop()
	d.fill(0)
	refused := r.Try("serve")
	wantEqual(t, "the exit code on a full disk", refused.Code, 1)
	wantContains(t, "its reason", strings.Replace(refused.Stderr, "no space left", "disk", 1), "disk")
	d.free()
	r.Serve()
	wantEqual(t, "the next answer", r.Ask("assistant", "And now?").Text, "Done.")
}

func TestAFullDiskUnderARepository(t *testing.T) {
	if !isolate(t) {
		return
	}
	var user *rig.Rig
	d := onSmallDisk(t, "8m", func() { user = rig.New(t, rig.Options{SQLite: true}) })
	repo := user.Repo("shop", "README", "A shop.\n")
	release := make(chan struct{})
	r := rig.Start(t, rig.Options{StandIn: true, Script: func(r model.Request) model.Reply {
		if len(r.Results) == 0 {
			return model.Shell("head -c 500000 /dev/urandom >data")
		}
		holdIf(r, "Add the data", release)
		return model.Say("Added.")
	}})
	r.Run("account", "add", "coder", "--host", "codex", "--repo", repo)
	sent := r.Send("coder", "Add the data")
	thread := fmt.Sprint(sent.Thread)
	awaitPrompt(r, "Add the data")
	d.fill(0)
	close(release)
	wantContains(t, "the answer", r.Answer("operator", sent.MessageID).Text, "disk is full")
	d.free()
	r.Run("thread", "retry", thread)
	r.Until("the change is reported", func() bool { return strings.Contains(r.Run("changes", "--json"), `"data"`) })

	d.fill(100 << 10)
	refused := r.Try("merge", thread)
	wantContains(t, "the merge's failure", refused.Stdout+refused.Stderr, "disk is full")
	wantEqual(t, "the commits on main", r.Git(repo, "rev-list", "--count", "main"), "1")
	d.free()
	r.Run("merge", thread)
	wantEqual(t, "the file's size on main", r.Git(repo, "cat-file", "-s", "main:data"), "500000")
	wantEqual(t, "the checkout's changes", r.Git(repo, "status", "--porcelain"), "")
	r.Git(repo, "fsck")
}

func TestAFullDiskUnderPostgreSQL(t *testing.T) {
	if need.Postgres(t); os.Getuid() != 0 {
		t.Skip("only root can give PostgreSQL a user of its own in a namespace")
	}
	if !isolate(t) {
		return
	}
	var server *postgres.Server
	d := onSmallDisk(t, "160m", func() { server = postgres.Start(t) })
	release := make(chan struct{})
	opts := heldUntil(release)
	opts.Database = server.Database()
	r := rig.Start(t, opts)

	sent := r.Send("assistant", "Take your time")
	awaitPrompt(r, "Take your time")
	taken := sendUntilDeferred(t, r, "first", 1000, func() { d.fill(100 << 10) })
	close(release)
	d.free()
	wantAnswered(t, r, append(taken, sent.MessageID)...)
}
