// Package personas reads and writes personas: markdown with YAML front matter
// that says who an agent is and how its turns run. It also holds the built-in
// roles, and renders a persona as the agent files that hosts load.
package personas

import (
	"time"

	"agenticmail/hosts"
)

// Persona is an agent's text and settings. An empty field means the default
// of the agent's role, and failing that of the daemon or the host.
type Persona struct {
	Name        string `json:"name,omitempty" yaml:"name,omitempty"`
	Description string `json:"description,omitempty" yaml:"description,omitempty"`
	Role        string `json:"role,omitempty" yaml:"role,omitempty"`
	Host        string `json:"host,omitempty" yaml:"host,omitempty"`

	Model  string `json:"model,omitempty" yaml:"model,omitempty"`
	Effort string `json:"effort,omitempty" yaml:"effort,omitempty"`
	// Tier is frontier, standard or fast. The config maps it to a model.
	Tier string `json:"tier,omitempty" yaml:"tier,omitempty"`
	// ServiceTier is fast or flex: how the provider queues and bills a request.
	ServiceTier string `json:"serviceTier,omitempty" yaml:"service_tier,omitempty"`

	Workspace string       `json:"workspace,omitempty" yaml:"workspace,omitempty"`
	Access    hosts.Access `json:"access,omitempty" yaml:"access,omitempty"`
	Network   bool         `json:"network,omitempty" yaml:"network,omitempty"`
	MCP       []string     `json:"mcp,omitempty" yaml:"mcp,omitempty"`
	// Session is SessionPerAccount or SessionPerThread.
	Session string   `json:"session,omitempty" yaml:"session,omitempty"`
	Timeout Duration `json:"timeout,omitempty" yaml:"timeout,omitempty"`

	WakeOnCc       bool     `json:"wakeOnCc,omitempty" yaml:"wake_on_cc,omitempty"`
	DailyTokens    int64    `json:"dailyTokens,omitempty" yaml:"daily_tokens,omitempty"`
	Allow          []string `json:"allow,omitempty" yaml:"allow,omitempty"`
	AllowAutomated []string `json:"allowAutomated,omitempty" yaml:"allow_automated,omitempty"`

	// Text is the markdown below the front matter.
	Text string `json:"text,omitempty" yaml:"-"`
}

// The values of Persona.Session.
const (
	SessionPerAccount = "account"
	SessionPerThread  = "thread"
)

// Duration is a time.Duration that is written as text, such as "30m".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}
