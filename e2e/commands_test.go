package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agenticmail/internal/admin"
	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/door/api"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/clis"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
)

// unstarted makes an installation for one parallel test, and leaves starting it to the test.
func unstarted(t *testing.T, opts rig.Options) *rig.Rig {
	t.Helper()
	t.Parallel()
	need.CLIs(t)
	return rig.New(t, opts)
}

func TestStartAndStop(t *testing.T) {
	r := unstarted(t, rig.Options{StandIn: true})
	wantRefused(t, r, 1, []string{"status"}, "agenticmail start")
	wantContains(t, "the greeting", r.Run("start"), "is running", "agenticmail send assistant")
	wantContains(t, "a second start", r.Run("start"), "already running")
	wantRefused(t, r, 1, []string{"serve"}, "already running", "agenticmail stop")
	wantEqual(t, "the answer", r.Run("send", "assistant", "Hello", "--wait"), "ok\n")
	wantContains(t, "stop", r.Run("stop"), "Stopped.")
	wantContains(t, "a second stop", r.Run("stop"), "not running")
}

func TestADaemonThatCannotStartSaysWhy(t *testing.T) {
	r := unstarted(t, rig.Options{StandIn: true, Dispatcher: "max_concurent = 2"})
	wantRefused(t, r, 1, []string{"start"}, "config.toml", "max_concurent", "max_concurrent")

	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	rewriteConfig(r, "max_concurent = 2", "")
	rewriteConfig(r, "smtp = '127.0.0.1:0'", fmt.Sprintf("smtp = %q", taken.Addr()))
	wantRefused(t, r, 1, []string{"serve"}, taken.Addr().String(), "in use", "[listen]")
}

func TestWithNobodySignedInTheGreetingNamesTheCommand(t *testing.T) {
	r := unstarted(t, rig.Options{Dispatcher: "hosts = ['codex']"})
	mustWrite(t, filepath.Join(r.Dir, clis.CodexDir, "config.toml"), "check_for_update_on_startup = false\n[analytics]\nenabled = false\n")
	wantContains(t, "the greeting", r.Run("start"), "not signed in", "codex login")
}

func TestBadInputNamesItsCauseAndCure(t *testing.T) {
	r := start(t, rig.Options{StandIn: true})
	big, persona := filepath.Join(r.Dir, "big"), filepath.Join(r.Dir, "persona.md")
	mustWrite(t, big, strings.Repeat("x", 26<<20))
	mustWrite(t, persona, "---\nacess: full\n---\nText")
	for _, bad := range []struct {
		args string
		code int
		says string
	}{
		{"send nobody Hello", 1, `no account "nobody"|account add`},
		{"send assistant Hello --cc nobody", 1, `no account "nobody"`},
		{"send someone@example.com Hello", 1, "outside address|mailbox add"},
		{"send assistant Hello --attach " + big, 1, "25 MiB"},
		{"send assistant Hello --reply 9", 1, "no mail with uid 9"},
		{"send assistant", 1, "empty"},
		{"send", 64, "--help"},
		{"inbox nobody", 1, "no account"},
		{"read seven", 64, "must be a number"},
		{"thread 7", 1, "no thread 7"},
		{"cancel 7", 1, "no turn 7"},
		{"account add Assistant", 1, "already an account|account set"},
		{"account add ../up", 1, "name"},
		{"account add a --host copilot", 1, `no host "copilot"|codex`},
		{"account add a --workspace /no/such/folder", 1, "does not exist|make it"},
		{"account add a --access root", 64, "read-only"},
		{"account add a --role jester", 1, "no role|reviewer"},
		{"account add a --persona " + persona, 1, "acess|access"},
		{"account remove operator", 1, "cannot be removed"},
		{"account frobnicate", 64, "frobnicate"},
	} {
		wantRefused(t, r, bad.code, strings.Fields(bad.args), strings.Split(bad.says, "|")...)
	}
	wantEqual(t, "mails stored", len(r.Inbox("assistant")), 0)
	wantEqual(t, "accounts", len(rig.JSON[[]accounts.Account](r, "account", "list")), 2)
}

func TestAWorkspaceThatHasGoneIsReported(t *testing.T) {
	r := start(t, rig.Options{StandIn: true})
	workspace := t.TempDir()
	r.Run("account", "set", "assistant", "--workspace", workspace)
	os.Remove(workspace)
	wantContains(t, "the report", r.Ask("assistant", "Hello").Text, workspace, "--workspace DIR", "agenticmail retry 1")
}

func TestMailTextCannotDriveTheTerminal(t *testing.T) {
	const text = "Plain \x1b]0;title\x07\x1b[2J\u009b31m\u202etext"
	r := start(t, rig.Options{StandIn: true, Script: model.Steps(model.Shell("echo '"+text+"'"), model.Say(text))})
	sent := r.Try("send", "assistant", text, "--subject", text, "--wait")
	outputs := map[string]string{"send": sent.Stdout + sent.Stderr}
	for _, command := range []string{"inbox", "inbox assistant", "read 1", "read 1 --account assistant", "thread 1", "tail"} {
		outputs[command] = r.Run(strings.Fields(command)...)
	}
	for command, output := range outputs {
		if !strings.Contains(output, "Plain") || strings.ContainsAny(output, "\x1b\x07\u009b\u202e") {
			t.Errorf("%s printed %q", command, output)
		}
	}
}

func TestAccountsAreEditedAndRemoved(t *testing.T) {
	r := start(t, rig.Options{StandIn: true})
	editor := filepath.Join(r.Dir, "editor")
	mustWrite(t, editor, "#!/bin/sh\necho 'Answer in French.' >>\"$1\"\n")
	r.Env = append(r.Env, "EDITOR="+editor)
	r.Ask("assistant", "Before.")
	r.Run("account", "edit", "assistant")
	r.Ask("assistant", "After.")
	wantContains(t, "the instructions", r.Model.Requests()[1].Instructions, "Answer in French.")
	wantEqual(t, "why the session is new", r.Turns("")[1].FreshReason, "the persona has changed")
	wantContains(t, "account show", r.Run("account", "show", "assistant"), "Answer in French.", "codex")

	r.Run("account", "stop", "assistant")
	sent := r.Send("assistant", "Too late.")
	r.Run("account", "remove", "assistant")
	wantContains(t, "the answer", r.Answer("operator", sent.MessageID).Text, "assistant was removed")
}

func TestAnAccountChangesBetweenAgentAndPerson(t *testing.T) {
	r := start(t, rig.Options{StandIn: true})
	refused := func(cause string, args ...string) {
		t.Helper()
		result := r.Try(append([]string{"account", "set"}, args...)...)
		wantEqual(t, "the exit status", result.Code, 1)
		wantContains(t, "the error", result.Stderr, cause)
	}
	r.Run("account", "add", "ada", "--host", "codex")
	wantRefused(t, r, 64, []string{"account", "set", "ada", "--human", "--host", "codex"}, "a person has no host")
	r.Run("account", "set", "ada", "--human")
	r.Run("account", "set", "ada", "--description", "Reads her own mail.")
	wantEqual(t, "the kind", rig.Call(r, api.Account, admin.Named{Name: "ada"}).Kind, store.Person)
	r.Send("ada", "For a person.")
	r.Settle()
	wantEqual(t, "turns", len(r.Turns("ada")), 0)

	r.Run("account", "set", "ada", "--human=false", "--host", "codex")
	r.Ask("ada", "For an agent.")
	wantEqual(t, "turns", len(r.Turns("ada")), 1)
	refused("cannot become a person", "ada", "--human")

	r.Run("account", "add", "unclaimed")
	r.Send("unclaimed", "This waits.")
	refused("cannot become a person", "unclaimed", "--human")
	refused("keeps its kind", "operator", "--human=false")

	r.Run("account", "add", "bob", "--human", "--role", "writer")
	r.Run("account", "set", "bob", "--human=false")
	r.Run("account", "add", "writer", "--role", "writer")
	wantEqual(t, "the role's text", rig.Call(r, api.Account, admin.Named{Name: "bob"}).Text, rig.Call(r, api.Account, admin.Named{Name: "writer"}).Text)
}
