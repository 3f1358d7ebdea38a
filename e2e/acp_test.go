package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agenticmail/hosts"
	"agenticmail/hosts/acp"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/changes"
	"agenticmail/internal/admin/status"
	"agenticmail/internal/sandbox/hostcheck"
	"agenticmail/internal/testkit/clis"
	"agenticmail/internal/testkit/model"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
)

// newWithACP makes an installation that has Gemini CLI and OpenCode too.
func newWithACP(t *testing.T, opts rig.Options) *rig.Rig {
	t.Helper()
	t.Parallel()
	need.ACP(t)
	need.Program(t, "bwrap")
	r := rig.New(t, opts)
	var err error
	if r.Env, err = clis.WithACP(r.Env, r.Dir, r.Model.URL); err != nil {
		t.Fatal(err)
	}
	return r
}

func hostNames(r *rig.Rig) string {
	return fmt.Sprint(admin.Each(rig.JSON[status.Status](r, "status").Hosts, func(h admin.Host) string { return h.Name }))
}

// One daemon shows it all, because each checks the CLI before its first turn.
func TestAnAgentOnAnACPHostDoesAllThatTheOthersDo(t *testing.T) {
	t.Parallel()
	for _, host := range []string{model.Gemini, model.OpenCode} {
		t.Run(host, func(t *testing.T) {
			r := newWithACP(t, rig.Options{Dispatcher: fmt.Sprintf("hosts = [%q]", host), Script: func(r model.Request) model.Reply {
				switch has := func(text string) bool { return strings.Contains(r.Prompt, text) }; {
				case has("verification failed"):
					return runThenSay(r, "rm bug", "Fixed the cart.")
				case has("Fix the cart"):
					return model.Steps(model.Tool("list_agents", nil), model.Shell("echo two >>cart.txt; touch bug; git log --format=saw-%s"), model.Say("Changed the cart."))(r)
				case has("Add pears"):
					return runThenSay(r, "echo pears >fruit.txt", "Added pears.")
				case has("Take your time"):
					return model.Shell("touch began; sleep 600")
				}
				return runThenSay(r, "cat cart.txt; touch litter", "It holds "+strings.Join(r.Results, ""))
			}})
			r.Serve()
			repo := r.Repo("shop", "cart.txt", "one\n")
			wantRefused(t, r, 1, []string{"account", "add", "vesper", "--host", host}, "no sandbox of its own", "--network")
			wantRefused(t, r, 1, []string{"account", "add", "vesper", "--host", host, "--network", "--domain", "go"}, "no --domain")

			r.Run("account", "add", "vesper", "--host", host, "--network", "--repo", repo, "--setup", "touch packages",
				"--verify", "touch "+repo+"/escaped; test -e packages && test ! -e bug")
			wantContains(t, "the answer", r.Run("send", "vesper", "Fix the cart", "--wait"), "Fixed the cart.", "Verification passed", "+two", "back to the agent once")
			requests := r.Model.Requests()
			wantContains(t, "the session in the second round", requests[len(requests)-1].Body, "You are vesper (", "saw-Begin", "Changed the cart.")
			wantContains(t, "what the tool gave", requests[1].Results[0], "assistant")
			wantEqual(t, "the change", fmt.Sprint(rig.JSON[[]changes.Change](r, "changes", "vesper")[0].Files), "[cart.txt]")
			wantEqual(t, "the tokens", r.Turns("vesper")[0].Tokens(), int64(len(requests))*(model.InputTokens+model.OutputTokens))

			ask := r.Command("agenticmail", "ask", host, "What is in the cart?")
			ask.Dir = repo
			wantContains(t, "what ask prints", r.Exec(ask).Stdout, "It holds one")

			r.Run("team", "start", "fruit", "1:executor@"+host, "--repo", repo, "--domain", "go", "--task", "Add pears", "--verify", "grep pears fruit.txt", "--wait", "List the fruit")
			wantEqual(t, "the team's work", r.Git(repo, "show", teamRig{Rig: r, t: t}.team("fruit").Branch+":fruit.txt"), "pears")
			wantEqual(t, "what has changed in the user's checkout", r.Git(repo, "status", "--porcelain"), "")

			r.Run("account", "add", host, "--host", host, "--network")
			sent := r.Send(host, "Take your time")
			r.Until("the command runs", func() bool {
				_, err := os.Stat(filepath.Join(r.Home.Workspace(host), "began"))
				return err == nil
			})
			r.Submit("operator", []string{host}, "/stop", "Subject: Re: Take your time", "In-Reply-To: <"+strings.Trim(sent.MessageID, "<>")+">")
			r.Until("the turn is cancelled", func() bool { return states(r.Turns(host)) == "cancelled" })

			opts := hosts.Options{Env: r.Env}
			known := map[string]hosts.Host{model.Gemini: acp.Gemini(opts), model.OpenCode: acp.OpenCode(opts)}
			checked := hostcheck.Checker{Home: r.Home, Host: known[host]}
			wantEqual(t, "the check of the CLI", checked.Last().Result, hostcheck.Passed)
		})
	}
}

func TestAnOptionalHostIsNeverChosenUnaskedAndUnseenUntilItIsInstalled(t *testing.T) {
	t.Parallel()
	need.CLIs(t)
	r := rig.New(t, rig.Options{Config: "[hosts.codex]\ncommand = 'absent'\n[hosts.claudecode]\ncommand = 'absent'"})
	bin := filepath.Join(r.Dir, "bin")
	install := func(name, script string) {
		if err := os.MkdirAll(bin, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	r.Env = append(r.Env, "PATH="+bin, "GEMINI_API_KEY=unused")
	offline := r.Try("doctor").Stdout
	r.Serve()
	if all := offline + r.Try("doctor").Stdout + r.Run("status", "--json") + r.Log(); strings.Contains(all, "gemini") || strings.Contains(all, "opencode") {
		t.Errorf("a host that is not installed is named in:\n%s", all)
	}
	wantRefused(t, r, 1, []string{"ask", "gemini", "Hello"}, "install its CLI")

	install("gemini", "echo 99.0.0")
	r.Run("reload")
	wantRefused(t, r, 1, []string{"account", "add", "vesper", "--host", "gemini", "--network"}, "only with full access", "--access full")
	r.Run("account", "add", "vesper", "--host", "gemini", "--access", "full")
	wantRefused(t, r, 1, []string{"account", "set", "vesper", "--access", "read-only"}, "--network")
	r.Stop()
	r.Serve()
	wantEqual(t, "the hosts", hostNames(r), "[codex claudecode gemini]")
	wantRefused(t, r, 1, []string{"team", "start", "fruit", "1:executor", "--repo", r.Dir, "Go"}, "executor@HOST")
}

func TestTheConfigDefinesAHostWhoseSignInOtherAgentsCannotRead(t *testing.T) {
	const look = "cat ~/.config/opencode/opencode.json ~/.gemini/settings.json ~/.mine/key; env; echo looked"
	r := newWithACP(t, rig.Options{
		Config:     "[hosts.Mine]\nprotocol = 'acp'\ncommand = 'gemini'\nargs = ['--acp']",
		Dispatcher: "hosts = ['codex', 'mine']",
		Script:     func(r model.Request) model.Reply { return runThenSay(r, look, "Saw "+strings.Join(r.Results, "")) },
	})
	key := filepath.Join(r.Dir, clis.HomeDir, ".mine", "key")
	if err := os.MkdirAll(filepath.Dir(key), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(key, []byte("my-own-key"), 0o600); err != nil {
		t.Fatal(err)
	}
	r.Serve()
	r.Run("reload")
	wantEqual(t, "the hosts", hostNames(r), "[codex mine]")
	r.Run("account", "add", "vesper", "--host", "mine", "--network")
	wantContains(t, "what its own agent sees", r.Ask("vesper", "Look around").Text, "my-own-key", "looked")

	seen := r.Ask("assistant", "Look around").Text
	leaked := func(secret string) bool { return strings.Contains(seen, secret) }
	if !leaked("looked") || slices.ContainsFunc([]string{"my-own-key", "opencode-scripted-key", "maxAttempts", clis.GeminiKey}, leaked) {
		t.Errorf("an agent on Codex saw %s", seen)
	}
}
