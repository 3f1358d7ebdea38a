package trials

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/emersion/go-smtp"

	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/rig"
)

var wanted = flag.Bool("trials", false, "run the trials")

func TestMain(m *testing.M) {
	if flag.Parse(); *wanted {
		m.Run()
	}
}

const insideEnv = "AGENTICMAIL_TRIAL_INSIDE"

// isolate runs the test again with users, mounts and a network of its own, which
// has only loopback. It reports whether this is that run, which is to go on.
func isolate(t *testing.T) bool {
	t.Helper()
	if os.Getenv(insideEnv) != "" && os.Getpid() == 1 {
		must(t, syscall.Mount("proc", "/proc", "proc", 0, ""))
		run(t, exec.Command("ip", "link", "set", "lo", "up"))
		return true
	}
	ids := func(own int) []syscall.SysProcIDMap {
		if os.Getuid() == 0 { // PostgreSQL needs a second user
			return []syscall.SysProcIDMap{{Size: 1 << 16}}
		}
		return []syscall.SysProcIDMap{{HostID: own, Size: 1}}
	}
	again := exec.Command(os.Args[0], "-trials", "-test.v", "-test.run", "^"+t.Name()+"$")
	again.Env = append(os.Environ(), insideEnv+"=1")
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		UidMappings: ids(os.Getuid()), GidMappings: ids(os.Getgid()), GidMappingsEnableSetgroups: os.Getuid() == 0, Pdeathsig: syscall.SIGKILL,
	}
	out := run(t, again)
	if t.Log(out); strings.Contains(out, "--- SKIP: "+t.Name()+" ") {
		t.SkipNow()
	}
	return false
}

// run runs a program, which must succeed, and gives all that it printed.
func run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// background runs a program until the test ends, and shows what it printed if that fails.
func background(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	cmd.Stdout, cmd.Stderr = log, log
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = errors.Join(cmd.Process.Kill(), cmd.Wait(), log.Close()) // it may have exited
		if printed, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%s printed:\n%s", cmd.Path, printed[max(0, len(printed)-4000):])
		}
	})
}

// submit sends the assistant a mail whose Message-ID is id.
func submit(client *smtp.Client, id, text string) error {
	raw := fmt.Sprintf("From: operator@localhost\r\nTo: assistant@localhost\r\nSubject: %s\r\nMessage-ID: <%[1]s>\r\n\r\n%s\r\n", id, text)
	err := client.SendMail("operator@localhost", []string{"assistant@localhost"}, strings.NewReader(raw))
	if err != nil {
		_ = client.Reset() // the next mail tells if the connection is lost
	}
	return err
}

func deferred(err error) bool {
	refusal, ok := errors.AsType[*smtp.SMTPError](err)
	return ok && refusal.Temporary()
}

// answers counts the operator's answers by the Message-ID that they reply to.
func answers(r *rig.Rig) map[string]int {
	counts := map[string]int{}
	for _, item := range r.Inbox("operator") {
		if item.Kind == "answer" {
			counts[item.InReplyTo]++
		}
	}
	return counts
}

// wantNoneAnsweredTwice first lets all work end, so that no second answer is still to come.
func wantNoneAnsweredTwice(t *testing.T, r *rig.Rig) {
	t.Helper()
	r.Settle()
	for id, count := range answers(r) {
		wantEqual(t, "the answers to "+id, count, 1)
	}
}

// awaitPrompt waits until the model has been shown some words.
func awaitPrompt(r *rig.Rig, words string) {
	r.T.Helper()
	r.Until("a turn is shown "+words, func() bool {
		for _, request := range r.Model.Requests() {
			if strings.Contains(request.Prompt, words) {
				return true
			}
		}
		return false
	})
}

// holdIf keeps a turn whose prompt has some words from going on until release is closed.
func holdIf(r model.Request, words string, release <-chan struct{}) {
	if strings.Contains(r.Prompt, words) {
		select {
		case <-release:
		case <-r.Context().Done():
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func wantContains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s lacks %q:\n%s", what, want, got)
	}
}
