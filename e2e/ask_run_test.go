package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"agenticmail/hosts"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
)

// longFailure has its one error where no excerpt shows it.
const longFailure = "seq 50000; echo BROKEN$((6*7)) >/dev/stderr; seq 50001 99999; exit 3"

var outputFile = regexp.MustCompile(`/\S+/output\.txt`)

// runCommand prepares ask --run, apart from any terminal that the tests run in.
func runCommand(t *testing.T, r *rig.Rig, host, command string, args ...string) *exec.Cmd {
	cmd := askCommand(t, r, append([]string{host, "--run", command}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func TestShortOutputIsPrintedWithNoDaemon(t *testing.T) {
	t.Parallel()
	need.CLIs(t)
	r := rig.New(t, rig.Options{StandIn: true, Env: []string{"MINE=own"}})
	for command, want := range map[string]rig.Result{
		`basename "$PWD"; echo $MINE >&2; cat; exit 7`: {Stdout: filepath.Base(personsProject(t, r)) + "\nown\ntyped", Code: 7},
		`printf '\033[31mred\033[0m\n'; kill -9 $$`:    {Stdout: "red\n", Code: 137},
		"true": {},
	} {
		cmd := runCommand(t, r, "codex", command)
		cmd.Stdin = strings.NewReader("typed")
		wantEqual(t, command, r.Exec(cmd), want)
	}
	left, _ := os.ReadDir(r.Home.Outputs())
	wantEqual(t, "the outputs that were kept", len(left), 0)

	child, err := strconv.Atoi(strings.TrimSpace(r.Exec(runCommand(t, r, "codex", "sleep 600 & echo $!")).Stdout))
	if err != nil || syscall.Kill(child, syscall.SIGKILL) != nil {
		t.Errorf("a background child should outlive the command: %v", err)
	}
	binary := r.Exec(runCommand(t, r, "codex", "head -c 99999 /dev/zero"))
	wantEqual(t, "binary output", binary.Stdout, "")
	wantContains(t, "the remark", binary.Stderr, "99999 bytes of binary output", "output.txt")
	wantRefused(t, r, 64, []string{"ask", "codex", "--run", "true", "--access", "full"}, "only reads")
	inTurn := runCommand(t, r, "codex", "exit 1")
	inTurn.Env = append(inTurn.Env, hosts.AccountEnv+"=assistant")
	wantEqual(t, "the exit code in a turn, which runs no command", r.Exec(inTurn).Code, 126)
	wantEqual(t, "the status line", r.Run("status", "--line"), "agents: off\n")
}

func TestLongOutputIsSummedUpByAJobThatCanOnlyRead(t *testing.T) {
	onEachHost(t, func(t *testing.T, host string) {
		fast := map[string]string{"codex": "gpt-5.4", "claudecode": "claude-sonnet-4-6"}[host]
		var project string
		r := start(t, rig.Options{Config: "[hosts." + host + "]\ntiers = { fast = '" + fast + "' }", Script: func(req model.Request) model.Reply {
			if len(req.Results) == 2 {
				return model.Say("Found: " + req.Results[1])
			}
			return model.Steps(model.Shell("touch "+project+"/made; echo >output.txt"), model.Shell("grep BROKEN output.txt; cat "+project+"/source"))(req)
		}})
		project = personsProject(t, r)
		mustWrite(t, filepath.Join(project, "source"), "the source")

		result := r.Exec(runCommand(t, r, host, longFailure))
		wantEqual(t, "the exit code", result.Code, 3)
		wantContains(t, "the summary", result.Stdout, "Found: ", "BROKEN42", "the source")
		request := awaitPrompt(r, "exited with 3")
		wantEqual(t, "the model and effort", modelSettings(request), fast+" low")
		wantContains(t, "the prompt", request.Prompt, "Start of the output.\n1\n2\n", "\n99999\n")
		saved, _ := os.ReadFile(outputFile.FindString(result.Stderr))
		wantEqual(t, "the lines saved", strings.Count(string(saved), "\n"), 100000)
		files, _ := os.ReadDir(project)
		wantEqual(t, "the files in the project", len(files), 1)
	})
}

func TestARunKeepsItsExitCodeWhateverBecomesOfTheSummary(t *testing.T) {
	r := start(t, rig.Options{StandIn: true, Script: func(req model.Request) model.Reply {
		switch {
		case strings.Contains(req.Prompt, "Refuse."):
			return model.Fail(400, `{"error":{"message":"not today"}}`)
		case strings.Contains(req.Prompt, "Stall."):
			stall(req, nil)
		case strings.Contains(req.Prompt, "Hush."):
			return model.Say(" ")
		}
		return model.Say("The answer.")
	}})
	answered := r.Exec(runCommand(t, r, "codex", "echo short; exit 4", "Why?", "--json"))
	wantEqual(t, "the JSON", gjson.Get(answered.Stdout, "[exitCode,output,result,job.access]").Raw, `[4,"short\n","The answer.","read-only"]`)
	wantEqual(t, "the exit code", answered.Code, 4)

	fallsBack := func(why, host string, args ...string) {
		t.Helper()
		result := r.Exec(runCommand(t, r, host, longFailure, args...))
		wantEqual(t, "the exit code", result.Code, 3)
		wantContains(t, "the output", result.Stdout, "1\n2\n", "bytes left out", "\n99999\n")
		wantContains(t, "standard error", result.Stderr, why, "output.txt")
	}
	fallsBack("neither a host", "nobody")
	fallsBack("no summary", "codex", "Refuse.")
	fallsBack("nothing to say", "codex", "Hush.")
	fallsBack("no summary", "codex", "Stall.", "--timeout", "1s")

	interrupt := func(cmd *exec.Cmd, when func(), code int) {
		t.Helper()
		output := askInBackground(t, cmd)
		when()
		_ = cmd.Process.Signal(os.Interrupt)
		wantContains(t, "the output", output(), "\n99999\n")
		wantEqual(t, "the exit code", cmd.ProcessState.ExitCode(), code)
	}
	interrupt(runCommand(t, r, "codex", longFailure, "Stall. Long."), func() { awaitPrompt(r, "Stall. Long.") }, 3)
	last := latestJob(r)
	wantEqual(t, "the interrupted job", last.Outcome, store.Cancelled)
	if needs := r.Run("needs"); strings.Contains(needs, last.ID) {
		t.Errorf("the operator is asked to see to it: %s", needs)
	}
	interrupt(runCommand(t, r, "codex", "seq 99999; touch begun; exec sleep 600"), func() {
		r.Until("the command has begun", func() bool { return os.Remove(filepath.Join(personsProject(t, r), "begun")) == nil })
	}, 130)
	wantEqual(t, "the latest job", latestJob(r).ID, last.ID)

	r.Run("pause")
	fallsBack("paused", "codex")
	wantEqual(t, "the job that could not run", latestJob(r).Outcome, store.Cancelled)
	if line := r.Run("status", "--line"); strings.Contains(line, "unread") {
		t.Errorf("the jobs have left mail to read: %s", line)
	}

	r.Stop()
	mustWrite(t, r.Home.ConfigFile(), "not TOML")
	fallsBack("the daemon did not start", "codex")
}
