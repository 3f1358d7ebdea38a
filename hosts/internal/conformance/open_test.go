package conformance

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
	"agenticmail/internal/testkit/clis"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/text/shell"
)

// onTerminal runs a program on a pseudo-terminal until ctx ends.
func (r *rig) onTerminal(ctx context.Context, program hosts.Program) *hosts.Process {
	words := []string{"stty cols 120 rows 40; exec"}
	for _, word := range append([]string{program.Path}, program.Args...) {
		words = append(words, shell.Quote(word))
	}
	keyboard := make(chan []byte)
	r.Cleanup(func() { close(keyboard) })
	process, err := hosts.Start(ctx, hosts.Program{
		Path: "script", Args: []string{"--quiet", "--command", strings.Join(words, " "), os.DevNull},
		Env: clirun.Env(program.Env).With("TERM", "xterm-256color"), Dir: program.Dir, Input: keyboard,
	})
	r.must(err)
	return process
}

func TestAPersonContinuesASessionInItsSandboxWhileTurnsWait(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.needSandbox()
		r.succeed(model.Steps(model.Say("Said to the daemon.")))
		r.turn.Session = r.session()
		// The person has been through each CLI's first questions.
		r.configureCodex("", fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'", r.turn.Workspace))
		r.write(clis.ClaudeDir+"/.claude.json", fmt.Sprintf(
			`{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": [%q]}, "projects": {%q: {"hasTrustDialogAccepted": true}}}`,
			clis.Key, r.turn.Workspace))

		ctx, hangUp := context.WithTimeout(r.Context(), time.Minute)
		defer hangUp()
		done := make(chan model.Request, 1)
		script := func(request model.Request) model.Reply {
			if !strings.Contains(request.Body, "Said to the daemon.") { // the CLI asks for a title
				return model.Say("A title")
			} else if len(request.Results) == 0 {
				return model.Shell("cat " + shell.Quote(r.turn.Hidden[1]) + "; echo tried")
			}
			select {
			case done <- request:
			default:
			}
			return model.Say("Said to the person.")
		}
		r.script.Store(&script)
		opened := r.turn
		opened.Scratch = filepath.Dir(r.write("my mail (1)/private/open/made", ""))
		program, err := r.host().(hosts.Opener).Interactive(ctx, opened)
		r.must(err)
		program.Args = append(program.Args, "--", "Typed by the person.")
		terminal := r.onTerminal(ctx, program)
		screen := make(chan []byte, 1)
		go func() {
			shown, _ := io.ReadAll(terminal.Stdout)
			screen <- shown
		}()

		select {
		case request := <-done:
			r.has(request.Body, "Typed by the person.")
			r.has(request.Results[0], "tried")
			r.lacks(request.Body, secret)
		case shown := <-screen:
			r.Fatalf("the CLI ran no command, and showed: %q", strings.Fields(string(shown[max(0, len(shown)-2500):])))
		}
		r.fail(hosts.SessionBusy, model.Say("Unheard."))
		hangUp()
		terminal.Wait()
		r.wantSteps(r.succeed(model.Steps(model.Say("Done."))), 1)
		requests := r.model.Requests()
		r.has(requests[len(requests)-1].Body, "Typed by the person.")
	})
}
