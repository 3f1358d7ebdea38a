package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"agenticmail/internal/home"
	"agenticmail/personas"
)

var hostNames = []string{"alpha", "beta"}

const mailbox = "[[mailbox]]\naddress = 'a@b.c'\nimap = 'imaps://h'\nsmtp = 'smtp://h'\n"

func homeWith(t *testing.T, text string) home.Dir {
	t.Helper()
	dir := home.Dir(t.TempDir())
	if err := os.WriteFile(dir.ConfigFile(), []byte(text), 0o640); err != nil {
		t.Fatal(err)
	}
	return dir
}

func load(t *testing.T, dir home.Dir) *Config {
	t.Helper()
	config, err := Load(dir, hostNames)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestNoFileMeansTheDefaults(t *testing.T) {
	want := Default(hostNames)
	want.home = home.Dir(t.TempDir())
	equal(t, load(t, want.home), want)
}

func TestValuesComeBackInOneForm(t *testing.T) {
	t.Setenv("HOME", "/users/ann")
	dir := homeWith(t, "\uFEFF"+strings.ReplaceAll(`Domain = "Example.COM"
operator_email = "Ann <Ann@Example.com>"
bridge_wake = "Off"
[listen]
smtp = ":25"
imap = ""
[tls]
cert = "cert.pem"
key = "~/key.pem"
[dispatcher]
hosts = ["Beta"]
lease = "1M 30S"
coalesce = 0
[hosts.Alpha]
command = "bin/alpha"
workspace = "~"
bridge_wake = "resume"
tiers = { Fast = "Small-1" }
[[mailbox]]
address = "Me@Example.com"
imap = "IMAPS://Mail.Example.com/"
smtp = "smtp+insecure://[::1]:2525"
password_file = "secret"
[[notify]]
type = "Slack"
url_env = "SLACK"
`, "\n", "\r\n"))
	in := func(name string) string { return filepath.Join(string(dir), name) }
	c := load(t, dir)
	equal(t, []string{c.Domain, c.OperatorEmail, c.BridgeWake("alpha"), c.BridgeWake("beta"), c.Workspace("alpha"), c.Workspace("beta")},
		[]string{"example.com", "ann@example.com", "resume", "off", "/users/ann", ""})
	equal(t, c.Listen, Listen{SMTP: ":25", HTTP: "127.0.0.1:3830"})
	equal(t, c.Dispatcher.Hosts, []string{"beta"})
	equal(t, c.Dispatcher.Lease, personas.Duration(90*time.Second))
	equal(t, c.Hosts["alpha"], Host{Command: in("bin/alpha"), Workspace: "/users/ann", BridgeWake: "resume", Tiers: map[string]string{"fast": "Small-1"}})
	equal(t, c.Mailboxes, []Mailbox{{
		Address: "me@example.com", Username: "me@example.com", Folder: "INBOX",
		IMAP: "imaps://mail.example.com:993", SMTP: "smtp+insecure://[::1]:2525", PasswordFile: in("secret"),
	}})
	equal(t, c.SecretEnv(), []string{"AGENTICMAIL_DATABASE_URL", "SLACK"})
	equal(t, c.SecretFiles(), slices.Sorted(slices.Values([]string{in("secret"), "/users/ann/key.pem"})))
	equal(t, hostNames, []string{"alpha", "beta"})
}

func TestAFaultNamesItsLineAndItsCure(t *testing.T) {
	for text, want := range map[string]string{
		"\ndomian = 'x'":                            "line 2: unknown key domian; did you mean domain?",
		"[dispatcher]\nmaxConcurrent = 1":           "line 2: unknown key dispatcher.maxConcurrent; did you mean max_concurrent?",
		"[dispacher]\nlease = '1s'":                 "line 1: unknown key dispacher; did you mean dispatcher?",
		"max_hops = 1":                              "line 1: unknown key max_hops; move it under [dispatcher]",
		"[listen]\ndomain = 'x'":                    "line 2: unknown key listen.domain; move it to the top",
		"[hosts.alpha]\ncomand = 'x'":               "line 2: unknown key hosts.alpha.comand; did you mean command?",
		"listen = { smpt = '' }":                    "line 1: unknown key listen.smpt; did you mean smtp?",
		mailbox + "password = 'hunter2'":            "line 5: unknown key mailbox.password; use one of address,",
		"domain = x":                                "line 1: not valid TOML",
		"domain = 'a b'":                            `line 1: domain is "a b"`,
		"database = 'mysql://u:hunter2@h'":          "line 1: database must be a URL such as postgres://",
		"operator_email = 'ann'":                    "line 1: operator_email is \"ann\"; give one mail address",
		"[dispatcher]\nmax_hops = '5'":              "line 2: dispatcher.max_hops must be a whole number",
		"[dispatcher]\nmax_hops = 0":                "line 2: dispatcher.max_hops must be 1 or more",
		"[dispatcher]\nlease = 15":                  "line 2: dispatcher.lease must be a duration in quotes",
		"[dispatcher]\nlease = '2w'":                "line 2: dispatcher.lease must be a duration in quotes",
		"[dispatcher]\nlease = '0s'":                "line 2: dispatcher.lease must be longer than zero",
		"[dispatcher]\nhosts = 'alpha'":             "line 2: dispatcher.hosts must be a list",
		"[dispatcher]\nhosts = ['alpah']":           "did you mean alpha?",
		"\n[hosts.gamma]":                           "line 2: hosts.gamma is not a known host; use one of alpha, beta",
		"[hosts.beta.tiers]\nfats = 'x'":            "line 2: hosts.beta.tiers.fats is not a tier; did you mean fast?",
		"[listen]\nhttp = 3830":                     "line 2: listen.http must be text in quotes",
		"[listen]\nhttp = '3830'":                   "give a host and port",
		"[listen]\nhttp = '0.0.0.0:80'":             "set cert and key under [tls]",
		"[tls]\ncert = 'c'":                         "line 1: tls needs both cert and key",
		mailbox:                                     "line 1: mailbox needs exactly one of password_env",
		mailbox + "password_env = 'hunter2!'":       "line 5: mailbox.password_env must be the name of",
		mailbox + mailbox:                           "line 6: mailbox.address is a@b.c, which an earlier",
		"[[mailbox]]\nimap = 'smtps://h'":           "line 2: mailbox.imap must be a URL: imaps://",
		"[[mailbox]]\nimap = 'imap+insecure://h'":   "+insecure is for loopback only",
		"[[mailbox]]\nsmtp = 'smtps://u:hunter2@h'": "line 2: mailbox.smtp takes only a host and a port",
		"[[notify]]\ntype = 'telegram'":             "line 1: notify of type telegram needs token_env and chat_id",
		"[[notify]]\ntype = 'mail'":                 "needs operator_email",
		"forward_to_operator = true":                "line 1: forward_to_operator needs operator_email",
		"forward_to_operator = 'yes'":               "line 1: forward_to_operator must be true or false",
	} {
		dir := homeWith(t, text)
		_, err := Load(dir, hostNames)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), dir.ConfigFile()) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives\n%v\nwant %s", text, err, want)
		}
	}
}

func TestTheEnvironmentBeatsTheFile(t *testing.T) {
	dir := homeWith(t, "[dispatcher]\nmax_concurrent = 2\n[hosts.alpha]\nworkspace = '/file'")
	for name, value := range map[string]string{
		"DISPATCHER_MAX": "3", "DISPATCHER_MAX_WAKES_PER_THREAD": "4", "DISPATCHER_WAKE_WINDOW_MS": "5000",
		"DISPATCHER_COALESCE_MS": "6", "DISPATCHER_SYNC": "60000", "WORKER_CWD": "/env", "DATABASE_URL": "postgres://db",
	} {
		t.Setenv("AGENTICMAIL_"+name, value)
	}
	c := load(t, dir)
	d := c.Dispatcher
	equal(t, []any{d.MaxConcurrent, d.MaxWakesPerThread, d.WakeWindow.String(), d.Coalesce.String(), d.Sweep.String(), c.Workspace("alpha"), c.Database},
		[]any{3, 4, "5s", "6ms", "1m", "/env", "postgres://db"})

	t.Setenv("AGENTICMAIL_DISPATCHER_MAX", "many")
	if _, err := Load(dir, hostNames); err == nil || !strings.HasPrefix(err.Error(), `AGENTICMAIL_DISPATCHER_MAX is "many"`) {
		t.Errorf("got %v", err)
	}
}

func TestEditsKeepTheFileAndAreCheckedFirst(t *testing.T) {
	dir := homeWith(t, "# mine\n[Dispatcher]\nMax_Concurrent = 2 # two\nmax_hops = 9\n")
	added := Mailbox{Address: "a@b.c", IMAP: "imaps://h", SMTP: "smtps://h", PasswordEnv: "P"}
	equal(t, Set(dir, hostNames,
		Change{"dispatcher.max_concurrent", 4},
		Change{"dispatcher.max_hops", nil},
		Change{"dispatcher.sweep", personas.Duration(time.Hour)},
		Change{"hosts.alpha.workspace", "/w"}), nil)
	equal(t, AddMailbox(dir, hostNames, added), nil)
	if AddMailbox(dir, hostNames, added) == nil || Set(dir, hostNames, Change{"node", "n"}, Change{"dispatcher.max_hops", -1}) == nil {
		t.Error("a bad edit was accepted")
	}
	data, _ := os.ReadFile(dir.ConfigFile())
	equal(t, string(data), `# mine
[Dispatcher]
Max_Concurrent = 4 # two
sweep = '1h'

[hosts.alpha]
workspace = '/w'

[[mailbox]]
address = 'a@b.c'
imap = 'imaps://h'
smtp = 'smtps://h'
password_env = 'P'
`)
}

func TestTheManualNamesEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, table := range []any{Config{}, Listen{}, TLS{}, Dispatcher{}, Host{}, Mailbox{}, Notify{}} {
		names, _ := keysOf(reflect.TypeOf(table))
		for _, name := range names {
			if !strings.Contains(string(manual), "`"+name+"`") && !strings.Contains(string(manual), "["+name) {
				t.Errorf("%T's %s is missing", table, name)
			}
		}
	}
}
