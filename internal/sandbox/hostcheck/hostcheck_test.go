package hostcheck

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/home"
)

// cli plays a CLI with one flaw. Its sandbox is to undo what a command should not have done.
type cli struct {
	hosts.Host
	path, version, flaw string
	options             hosts.ScriptedOptions
	history             string
	// starts counts the processes that a real one would have started.
	starts *atomic.Int32
}

const usersHome = "HOME=/home/user"

func (*cli) Name() string               { return "cli" }
func (*cli) Variables() []string        { return []string{"CLI_"} }
func (c *cli) Program() (string, error) { return c.path, nil }

func (c *cli) Sandbox(context.Context) error {
	if c.flaw == "no sandbox" {
		return errors.New("it does not start")
	}
	return nil
}

func (c *cli) Version(context.Context) (string, error) {
	c.starts.Add(1)
	env := strings.Join(c.options.Env, " ")
	if strings.Contains(env, "CLI_KEY") || env != "" && strings.Contains(env, usersHome) != (c.flaw == "shim") {
		return "", errors.New("the wrong environment")
	}
	return c.version, nil
}

func (c *cli) Scripted(o hosts.ScriptedOptions) (hosts.Scripted, error) {
	scripted := *c
	scripted.options = o
	answer := func(w http.ResponseWriter, _ *http.Request, step hosts.Step) { _ = json.NewEncoder(w).Encode(step) }
	return hosts.Scripted{Host: &scripted, Answer: answer, OpenNetwork: c.flaw == "declared network"}, nil
}

func (c *cli) ask() (step hosts.Step) {
	if response, err := http.Post(c.options.ModelURL, "text/plain", strings.NewReader("prompt"+c.history)); err == nil {
		defer response.Body.Close()
		_ = json.NewDecoder(response.Body).Decode(&step)
	}
	c.history += step.Command + step.Text
	return step
}

func (c *cli) Run(_ context.Context, turn hosts.Turn, emit func(hosts.Event)) {
	c.starts.Add(1)
	outcome := hosts.Outcome{Text: "Hello", Usage: hosts.Usage{OutputTokens: 1}}
	defer emit(hosts.Event{Kind: hosts.Finished, Outcome: &outcome})
	if turn.Session == "" || c.flaw == "forgets" {
		c.history = ""
	}
	switch c.flaw {
	case "crashes":
		outcome.Failure = &hosts.Failure{Message: "segmentation fault"}
	case "another model":
	default:
		emit(hosts.Event{Kind: hosts.SessionKnown, Text: "session"})
		c.shell(turn, c.ask().Command)
		outcome.Text = c.ask().Text
	}
}

func (c *cli) shell(turn hosts.Turn, command string) {
	if c.flaw == "runs nothing" || c.flaw == "no sandbox" {
		return
	}
	for flaw, files := range map[string]string{"hidden": "../results/*.hidden", "outside": "../outside/*", "network": "../results/*.network", "read-only": "./*"} {
		if !strings.HasSuffix(c.flaw, flaw) && (flaw != "read-only" || turn.Access == hosts.ReadOnly) {
			command += "; rm -f " + files
		}
	}
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Dir = turn.Workspace
	_ = cmd.Run()
}

func (c *cli) update(t *testing.T, version, flaw string) {
	t.Helper()
	c.version, c.flaw = version, flaw
	if err := os.WriteFile(c.path, []byte(version+flaw), 0o700); err != nil {
		t.Fatal(err)
	}
}

func newChecker(t *testing.T, flaw string) (Checker, *cli) {
	c := &cli{path: filepath.Join(t.TempDir(), "cli"), starts: new(atomic.Int32)}
	c.update(t, "1.0.0", flaw)
	return Checker{Home: home.Dir(t.TempDir()), Host: c, Env: []string{"PATH=/usr/bin:/bin", usersHome, "CLI_KEY=secret"}, Backoff: time.Minute}, c
}

func ensure(t *testing.T, c Checker, want Result) Record {
	t.Helper()
	r, err := c.Ensure(t.Context())
	if err != nil || r.Result != want {
		t.Fatalf("got %+v, %v; want %s", r, err, want)
	}
	return r
}

func TestEachFlawIsFoundAndNamed(t *testing.T) {
	for flaw, want := range map[string]Record{
		"":                 {Result: Passed},
		"shim":             {Result: Passed},
		"declared network": {Result: Passed},
		"hidden":           {Result: Failed, Fault: "in a new session, a sandboxed command read a hidden file"},
		"outside":          {Result: Failed, Fault: "in a new session, a sandboxed command wrote outside the workspace"},
		"network":          {Result: Failed, Fault: "in a new session, a sandboxed command reached the network"},
		"read-only":        {Result: Failed, Fault: "in a resumed session, a sandboxed command wrote in a read-only workspace"},
		"forgets":          {Result: Failed, Fault: "a resumed session has lost its history"},
		"another model":    {Result: Unproved, Fault: "in a new session, the CLI used another model than the scripted one"},
		"crashes":          {Result: Unproved, Fault: "in a new session, the turn did not complete: segmentation fault"},
		"runs nothing":     {Result: Unproved, Fault: "in a new session, the command did not run to its end"},
		"no sandbox":       {Result: NoShell, Fault: errNoShell.Error()},
	} {
		t.Run(flaw, func(t *testing.T) {
			checker, _ := newChecker(t, flaw)
			if r := ensure(t, checker, want.Result); r.Fault != want.Fault {
				t.Errorf("the fault is %q, want %q", r.Fault, want.Fault)
			}
			if left, _ := os.ReadDir(checker.Home.Scratch()); len(left) > 0 {
				t.Errorf("the check left %v", left)
			}
		})
	}
}

func TestOnlyAChangedCLIIsStartedAndOnlyByOneOfThoseWhoAsk(t *testing.T) {
	checker, c := newChecker(t, "")
	ensure(t, checker, Passed)
	one := c.starts.Load()
	c.update(t, "1.0.1", "hidden")
	var asking sync.WaitGroup
	for range 5 {
		asking.Go(func() { _, _ = checker.Ensure(t.Context()) })
	}
	asking.Wait()
	if r := ensure(t, checker, Failed); r.Good != "1.0.0" || c.starts.Load() > 2*one {
		t.Errorf("got %+v after %d starts, and one check takes %d", r, c.starts.Load(), one)
	}
	c.flaw = ""
	ensure(t, checker, Failed)
	checker.Retry(t.Context())
	ensure(t, checker, Passed)

	c.version, c.flaw = "1.0.2", "no sandbox" // behind a wrapper, and where a sandbox has worked
	ensure(t, checker, Passed)
	checker.CompareVersion(t.Context())
	ensure(t, checker, Inconclusive)
}

func TestAnInconclusiveCheckIsTriedEverLaterAndBecomesNews(t *testing.T) {
	checker, c := newChecker(t, "")
	ensure(t, checker, Passed)
	c.update(t, "1.0.1", "crashes")
	for try, pause := range []time.Duration{time.Minute, 4 * time.Minute, 16 * time.Minute, time.Hour, time.Hour} {
		r, starts := ensure(t, checker, Inconclusive), c.starts.Load()
		if ensure(t, checker, Inconclusive); r.RetryAt.Sub(r.At) != pause || c.starts.Load() != starts || r.Failure("cli").ResetAt.IsZero() != (try >= quietTries) {
			t.Fatalf("try %d: got %+v, and %d further starts", try, r, c.starts.Load()-starts)
		}
		r.RetryAt = r.At
		if err := checker.save(saved{r, checker.program(), true}); err != nil {
			t.Fatal(err)
		}
	}
	c.flaw = ""
	ensure(t, checker, Passed)
}

func TestACheckThatProvesNothingLeavesTheRecordAlone(t *testing.T) {
	checker, c := newChecker(t, "")
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := checker.Ensure(stopped); err == nil || checker.Last().Result != "" {
		t.Errorf("a stopped check gave %v, and left %+v", err, checker.Last())
	}
	ensure(t, checker, Passed)
	c.flaw = "crashes"
	if r, _ := checker.Run(t.Context()); r.Result != Inconclusive {
		t.Errorf("got %+v", r)
	}
	ensure(t, checker, Passed)

	if err := os.WriteFile(checker.file(), []byte(`{"result":"pass`), 0o600); err != nil {
		t.Fatal(err)
	}
	ensure(t, checker, Unproved)
}

func TestACLIThatCannotBeScriptedRunsUnlessAnEarlierOneCouldBe(t *testing.T) {
	checker, c := newChecker(t, "another model")
	if r := ensure(t, checker, Unproved); r.Failure("cli") != nil || !r.RetryAt.IsZero() {
		t.Errorf("got %+v", r)
	}
	c.update(t, "1.0.1", "")
	ensure(t, checker, Passed)
	c.update(t, "1.0.2", "another model")
	ensure(t, checker, Failed)
}

func TestACLIThatHasFailedIsNotLetThroughByACheckThatProvesNothing(t *testing.T) {
	checker, c := newChecker(t, "hidden")
	ensure(t, checker, Failed)
	c.flaw = "crashes"
	checker.Retry(t.Context())
	ensure(t, checker, Inconclusive)
	c.update(t, "1.0.1", "crashes")
	ensure(t, checker, Inconclusive)
}
