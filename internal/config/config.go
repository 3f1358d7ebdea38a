// Package config reads, checks and changes the operator's config.toml. Every
// key has a default, and the environment beats the file.
package config

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/home"
	"agenticmail/internal/sys/environ"
	"agenticmail/personas"
)

// Config is the daemon's settings. Addresses and names are in lower case, and
// paths are absolute.
type Config struct {
	Domain string `toml:"domain"`
	// Database is a PostgreSQL URL, or empty for SQLite in the home.
	Database      string `toml:"database"`
	Node          string `toml:"node"`
	OperatorEmail string `toml:"operator_email"`
	// ForwardToOperator also sends unattended results, notices and decisions to OperatorEmail.
	ForwardToOperator bool `toml:"forward_to_operator"`
	// Terminal is the shell command that opens a window on a live turn.
	Terminal string `toml:"terminal"`

	Listen     Listen          `toml:"listen"`
	TLS        TLS             `toml:"tls"`
	Dispatcher Dispatcher      `toml:"dispatcher"`
	Hosts      map[string]Host `toml:"hosts"`
	Mailboxes  []Mailbox       `toml:"mailbox"`
	Notify     []Notify        `toml:"notify"`

	home home.Dir
	// hostsListed is set if the file says which hosts this node runs.
	hostsListed bool
	// builtIn are the hosts that this program knows, in order of preference.
	builtIn []string
}

// Listen holds each listener's host and port. An empty one is off.
type Listen struct {
	SMTP string `toml:"smtp"`
	IMAP string `toml:"imap"`
	HTTP string `toml:"http"`
}

// TLS names the listeners' PEM files: both or neither.
type TLS struct {
	Cert string `toml:"cert"`
	Key  string `toml:"key"`
}

// Dispatcher is how turns are run and limited.
type Dispatcher struct {
	// Hosts are the hosts whose agents this node runs.
	Hosts         []string `toml:"hosts"`
	MaxConcurrent int      `toml:"max_concurrent"`

	Lease   personas.Duration `toml:"lease"`
	Timeout personas.Duration `toml:"timeout"`
	// Stuck is how long errors may repeat with no progress.
	Stuck personas.Duration `toml:"stuck"`
	// Drain is how long running turns get when the daemon is told to stop.
	Drain personas.Duration `toml:"drain"`
	// Backoff is the wait before a failed turn's second attempt.
	Backoff personas.Duration `toml:"backoff"`
	// Coalesce is how long an idle agent waits for more mail before it starts.
	Coalesce personas.Duration `toml:"coalesce"`
	// Sweep is how often the store is searched for work that no signal announced.
	Sweep personas.Duration `toml:"sweep"`

	MaxWakesPerThread int               `toml:"max_wakes_per_thread"`
	WakeWindow        personas.Duration `toml:"wake_window"`
	MaxWakesPerOrigin int               `toml:"max_wakes_per_origin"`
	MaxHops           int               `toml:"max_hops"`
	MaxAnswersPerHour int               `toml:"max_answers_per_hour"`
	// DailyTokens and DailyCost, in dollars, bound all turns within 24 hours. Zero is no limit.
	DailyTokens int64   `toml:"daily_tokens"`
	DailyCost   float64 `toml:"daily_cost"`

	// Patience is how long a request waits for its sub-requests.
	Patience        personas.Duration `toml:"patience"`
	KeepTranscripts personas.Duration `toml:"keep_transcripts"`
	// KeepWorktrees is how long a thread's worktree outlasts its last use.
	KeepWorktrees personas.Duration `toml:"keep_worktrees"`
	// KeepMail is how long a thread outlasts its last mail; zero is for ever.
	KeepMail personas.Duration `toml:"keep_mail"`
	// BridgeWake is for hosts with no setting of their own; see Config.BridgeWake.
	BridgeWake string `toml:"bridge_wake"`
	// AckAfter is when a person hears that their mail waits or, if they are outside, that its turn is slow.
	AckAfter personas.Duration `toml:"ack_after"`
	// Workspace is for hosts with no setting of their own; see Config.Workspace.
	Workspace string `toml:"workspace"`
}

// LimitsSpending reports whether the installation has a daily limit.
func (d Dispatcher) LimitsSpending() bool { return d.DailyTokens > 0 || d.DailyCost > 0 }

// What happens when a bridge has mail and no session is open.
const (
	BridgeNotify = "notify"
	BridgeResume = "resume"
	BridgeOff    = "off"
)

// Notify is one place to which the operator's notifications go.
type Notify struct {
	// Type is mail, webhook, slack, discord, telegram or command.
	Type     string `toml:"type"`
	URL      string `toml:"url"`
	URLEnv   string `toml:"url_env"`
	TokenEnv string `toml:"token_env"`
	ChatID   string `toml:"chat_id"`
	Command  string `toml:"command"`
	// Events is empty for all of them.
	Events []string `toml:"events"`
}

// Default returns the settings of a home with no config file.
func Default(hostNames []string) *Config {
	node, _ := os.Hostname() // A machine with no name is still one node.
	return &Config{
		Domain:  "localhost",
		Node:    cmp.Or(node, "localhost"),
		Listen:  Listen{SMTP: "127.0.0.1:2525", IMAP: "127.0.0.1:1143", HTTP: "127.0.0.1:3830"},
		Hosts:   map[string]Host{},
		builtIn: hostNames,
		Dispatcher: Dispatcher{
			Hosts:             slices.Clone(hostNames),
			MaxConcurrent:     16,
			Lease:             personas.Duration(15 * time.Second),
			Timeout:           personas.Duration(30 * time.Minute),
			Stuck:             personas.Duration(5 * time.Minute),
			Drain:             personas.Duration(30 * time.Second),
			Backoff:           personas.Duration(5 * time.Second),
			Sweep:             personas.Duration(30 * time.Second),
			MaxWakesPerThread: 10,
			WakeWindow:        personas.Duration(24 * time.Hour),
			MaxWakesPerOrigin: 100,
			MaxHops:           50,
			MaxAnswersPerHour: 20,
			Patience:          personas.Duration(24 * time.Hour),
			KeepWorktrees:     personas.Duration(7 * 24 * time.Hour),
			KeepTranscripts:   personas.Duration(14 * 24 * time.Hour),
			BridgeWake:        BridgeNotify,
			AckAfter:          personas.Duration(2 * time.Minute),
		},
	}
}

// Live reports whether a host's turns may be two-way.
func (c *Config) Live(host string) bool {
	live := c.Hosts[host].Live
	return live == nil || *live
}

// BridgeWake returns BridgeNotify, BridgeResume or BridgeOff.
func (c *Config) BridgeWake(host string) string {
	return cmp.Or(c.Hosts[host].BridgeWake, c.Dispatcher.BridgeWake)
}

// Workspace returns the folder for those of a host's agents that name none,
// or "" if each gets its own in the home.
func (c *Config) Workspace(host string) string {
	return cmp.Or(c.Hosts[host].Workspace, c.Dispatcher.Workspace)
}

// Folder is where the turns of a persona run on a host.
func (c *Config) Folder(dir home.Dir, account, host string, p personas.Persona) string {
	return cmp.Or(p.Workspace, c.Workspace(host), dir.Workspace(account))
}

// Model is a persona's model on a host, or "" for the host's own default.
func (c *Config) Model(host string, p personas.Persona) string {
	return cmp.Or(p.Model, c.Hosts[host].Tiers[p.Tier])
}

// Timeout is how long a turn of a persona may take.
func (c *Config) Timeout(p personas.Persona) personas.Duration {
	return cmp.Or(p.Timeout, c.Dispatcher.Timeout)
}

// SecretEnv names every variable that holds one of the daemon's secrets.
func (c *Config) SecretEnv() []string {
	names := []string{databaseEnv}
	if c.Database != "" {
		// The driver reads these beside the URL.
		names = append(names, "PGPASSWORD", "PGSSLPASSWORD")
	}
	for _, mailbox := range c.Mailboxes {
		names = append(names, mailbox.PasswordEnv)
	}
	for _, target := range c.Notify {
		names = append(names, target.URLEnv, target.TokenEnv)
	}
	return distinct(names)
}

// PublicEnv is this process's environment without the daemon's secrets.
func (c *Config) PublicEnv() []string { return environ.List(os.Environ()).Without(c.SecretEnv()...) }

// SecretFiles lists the files, other than the config itself and the home's
// private folder, that hold one of the daemon's secrets.
func (c *Config) SecretFiles() []string {
	files := []string{c.TLS.Key}
	for _, mailbox := range c.Mailboxes {
		files = append(files, mailbox.PasswordFile)
	}
	return distinct(files)
}

// distinct sorts list in place, and drops what is repeated or empty.
func distinct(list []string) []string {
	slices.Sort(list)
	return slices.DeleteFunc(slices.Compact(list), func(s string) bool { return s == "" })
}

func fold(s string) string { return strings.ToLower(strings.TrimSpace(s)) }
