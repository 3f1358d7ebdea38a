package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agenticmail/internal/admin/accounts"
	"agenticmail/internal/testkit/clis"
	"agenticmail/internal/testkit/dovecot"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
)

// setup runs the command without a terminal, with a password on standard input if there is one.
func setup(r *rig.Rig, password string, flags ...string) rig.Result {
	r.T.Helper()
	if password != "" {
		flags = append(slices.Clip(flags), "--password-stdin")
	}
	cmd := r.Command("agenticmail", append([]string{"setup"}, flags...)...)
	cmd.Stdin = strings.NewReader(password)
	return r.Exec(cmd)
}

func TestSetupByFlagsNamesEachCauseAndChangesNothingUnasked(t *testing.T) {
	p := startProvider(t, dovecot.Script{})
	r := rig.New(t, rig.Options{StandIn: true, Config: "# mine"})
	mailbox := append(p.serverFlags(), "--mailbox", myAddress)
	untouched := string(readBytes(t, r.Home.ConfigFile()))
	for _, c := range []struct {
		password string
		flags    []string
		code     int
		cause    string
	}{
		{"", nil, 64, "--mailbox: give the address"},
		{"", []string{"--agent", "operator"}, 64, "--agent: operator is a person's"},
		{"", []string{"--host", "codx"}, 64, `--host: "codx" is not a host`},
		{"", []string{"--workspace", "nowhere"}, 1, "nowhere is not a folder"},
		{"", []string{"--mailbox", myAddress}, 64, "give --provider"},
		{"", []string{"--mailbox", "me@outlook.com"}, 64, "--client-id: give the ID"},
		{"", []string{"--mailbox", "me@yahoo.com"}, 64, "--account: name the agent"},
		{"", mailbox, 64, "--password-stdin"},
		{"wrong", mailbox, 1, "app password"},
		{dovecot.Password, append([]string{"--operator-email", vesperAddress}, mailbox...), 64, "--operator-email: " + vesperAddress},
	} {
		result := setup(r, c.password, c.flags...)
		wantEqual(t, "the exit code for "+c.cause, result.Code, c.code)
		wantContains(t, "the cause", result.Stderr, c.cause)
	}
	private, _ := os.ReadDir(r.Home.Private())
	wantEqual(t, "private files after the refusals", len(private), 0)
	wantEqual(t, "the config after the refusals", string(readBytes(t, r.Home.ConfigFile())), untouched)

	folder := t.TempDir()
	result := setup(r, "\ufeff"+dovecot.Password+"\r\n", append(mailbox, "--agent", "Vesper", "--workspace", folder, "--access", "read-only", "--operator-email", bossAddress)...)
	wantContains(t, "what setup said", result.Stdout+result.Stderr, "It watches "+myAddress, "vesper has mailed "+bossAddress)
	info, err := os.Stat(r.Home.MailboxPassword(myAddress))
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "the password's mode", info.Mode().Perm(), 0o600)
	config := string(readBytes(t, r.Home.ConfigFile()))
	wantContains(t, "the config", config, "# mine", "forward_to_operator = true")

	boss := p.Client(bossAddress)
	welcome := boss.Await("Welcome from vesper")
	wantContains(t, "the welcome mail", welcome.Text, vesperAddress, folder)
	p.deliver(outsideMail{name: "forged with the secret", to: welcome.ReplyTo[0].Addr, forged: true})
	boss.Reply(welcome, "What is in your folder?")
	wantEqual(t, "the answer", strings.TrimSpace(boss.Await("Re: Welcome").Text), "ok")
	heldAbout(r, "forged with the secret")

	wantContains(t, "a second run", r.Run("setup"), "vesper runs on codex, in "+folder, "You write from "+bossAddress, "Write to "+vesperAddress)
	wantEqual(t, "the exit code for a wrong new password", setup(r, "wrong").Code, 1)
	wantEqual(t, "the config after them", string(readBytes(t, r.Home.ConfigFile())), config)
	wantEqual(t, "welcome mails", len(p.sent("Subject: Welcome")), 1)

	r.Run("setup", "--forward-to-operator=false", "--model", "another", "--welcome")
	wantEqual(t, "welcome mails, once asked", len(p.sent("Subject: Welcome")), 2)
	r.Run("setup")
	wantContains(t, "the config", string(readBytes(t, r.Home.ConfigFile())), "forward_to_operator = false")
	vesper := rig.JSON[accounts.Account](r, "account", "show", "vesper")
	wantEqual(t, "the agent", string(vesper.Access)+" "+vesper.Model+" "+vesper.Workspace, "read-only another "+folder)

	wantContains(t, "a change of address", r.Run("setup", "--operator-email", adaAddress), "Revoked", "has mailed "+adaAddress)
	wantNone(t, "the secret addresses", r.Run("account", "address", "vesper"), bossAddress)
}

func TestSetupOnATerminalAsksAgainAfterAWrongAnswer(t *testing.T) {
	program := need.Program(t, "tmux")
	p := startProvider(t, dovecot.Script{})
	r := rig.New(t, rig.Options{})
	// This systemctl stands in for a machine without a user's systemd.
	bin := t.TempDir()
	mustWrite(t, filepath.Join(bin, "systemctl"), "#!/bin/sh\necho Failed to connect to bus >&2; exit 1\n")
	mustWrite(t, filepath.Join(bin, "launchctl"), "#!/bin/sh\necho Failed to connect to bus >&2; exit 1\n")
	r.Env[0] = strings.Replace(r.Env[0], "PATH=", "PATH="+bin+":", 1)
	term, folder := openTerminal(r, program), r.Repo("shop", "go.mod", "module shop\n")
	term.tmux("new-session", "-ds", "setup", "-x", "200", "sh", "-c", `"$0" setup; echo "exit $?"; read end`, rig.Binary(t, "agenticmail"))
	t.Cleanup(func() { t.Log(term.screen("setup")) })

	var before string
	for _, step := range []struct{ cause, question, answer string }{
		{"", "Its name [assistant]", "my agent"},
		{"not a valid name", "Its name", "vesper"},
		{"", "Its host [codex]", "gpt"},
		{"not a host", "Its host", ""},
		{"", "The folder", "/nowhere"},
		{"not a folder", "The folder", folder},
		{"", "Give each thread a branch", ""},
		{"", "The command that prepares a new checkout [none]", ""},
		{"", "The command that runs its tests [go test ./...]", ""},
		{"on branches of " + folder, "Its address", "me"},
		{"not a mail address", "Its address", myAddress},
		{"", "Its provider [other]", ""},
		{"", "Its IMAP server", "smtp://" + p.SMTP},
		{"must be a URL", "Its IMAP server", p.IMAPS},
		{"", "Its SMTP server", "smtp://" + p.SMTP},
		{"", "Its password", "wrong-battery"},
		{"ca_file", "Its address [" + myAddress, ""},
		{"", "Its IMAP server", ""},
		{"", "Its SMTP server", ""},
		{"", "Your user name", ""},
		{"", "A PEM file", p.CAFile},
		{"check the password", "Its password", dovecot.Password},
		{"", "The address that you write from [" + myAddress, bossAddress},
		{"", "Mail you results", "maybe"},
		{"answer yes or no", "Mail you results", ""},
		{"", "Send you a welcome mail", ""},
		{"", "Let your own codex", "Y"},
		{"Installed.", "Let your own claudecode", ""},
		{"", "Start the daemon at every login? [no]", "y"},
		{"Failed to connect to bus", "Start the daemon at every login?", ""},
	} {
		r.Until("setup asks "+step.question, func() bool {
			screen := term.screen("setup")
			fresh, last := strings.TrimPrefix(screen, before), screen[strings.LastIndexByte(screen, '\n')+1:]
			if !strings.Contains(fresh, "\n") || !strings.HasPrefix(last, step.question) || !strings.HasSuffix(last, ":") {
				return false
			}
			before = screen
			wantContains(t, "what came before "+step.question, fresh, step.cause)
			return true
		})
		term.tmux("send-keys", "-lt", "setup", step.answer+"\r")
	}
	term.shows("setup", "exit 0")
	wantNone(t, "the screen", term.screen("setup"), dovecot.Password, "wrong-battery")
	wantContains(t, "Codex's config", string(readBytes(t, filepath.Join(r.Dir, clis.CodexDir, "config.toml"))), "agenticmail")

	boss := p.Client(bossAddress)
	boss.Reply(boss.Await("Welcome from vesper"), "Hello.")
	wantEqual(t, "the answer", strings.Fields(boss.Await("Re: Welcome").Text)[0], "ok")
	wantContains(t, "the agent", r.Run("account", "show", "vesper"), folder, "go test ./...")
}
