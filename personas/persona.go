// Package personas reads and writes personas: markdown with YAML front matter
// that says who an agent is and how its turns run. It also holds the built-in
// roles, and renders a persona as the agent files that hosts load.
package personas

import (
	"reflect"
	"slices"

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
	// Domains are the only hosts that the shell may reach, even with Network.
	Domains []string `json:"domain,omitempty" yaml:"domain,omitempty"`
	// Writable lists further folders, and Readable those of the user's hidden credentials that are opened.
	Writable []string `json:"writable,omitempty" yaml:"writable,omitempty"`
	Readable []string `json:"readable,omitempty" yaml:"readable,omitempty"`
	// Env holds NAME=value entries for the shell.
	Env []string `json:"env,omitempty" yaml:"env,omitempty"`
	// Session is SessionPerAccount or SessionPerThread.
	Session string   `json:"session,omitempty" yaml:"session,omitempty"`
	Timeout Duration `json:"timeout,omitempty" yaml:"timeout,omitempty"`

	// Repo is a git repository, in which each thread gets a worktree and a branch that is cut from Base.
	Repo string `json:"repo,omitempty" yaml:"repo,omitempty"`
	Base string `json:"base,omitempty" yaml:"base,omitempty"`
	// Setup and Verify are shell commands: one for a new worktree, and one for each change.
	Setup  string `json:"setup,omitempty" yaml:"setup,omitempty"`
	Verify string `json:"verify,omitempty" yaml:"verify,omitempty"`
	// Rounds is nil for the default, since 0 is a choice.
	Rounds   *int64 `json:"rounds,omitempty" yaml:"rounds,omitempty"`
	Parallel int64  `json:"parallel,omitempty" yaml:"parallel,omitempty"`
	Remote   string `json:"remote,omitempty" yaml:"remote,omitempty"`

	// OutputSchema is a JSON Schema that each of the agent's answers must fit.
	OutputSchema string `json:"outputSchema,omitempty" yaml:"output_schema,omitempty"`

	// NoSteer makes a reply wait for the next turn, where it would join the running one.
	NoSteer    bool  `json:"noSteer,omitempty" yaml:"no_steer,omitempty"`
	TurnTokens int64 `json:"turnTokens,omitempty" yaml:"turn_tokens,omitempty"`

	WakeOnCc       bool     `json:"wakeOnCc,omitempty" yaml:"wake_on_cc,omitempty"`
	DailyTokens    int64    `json:"dailyTokens,omitempty" yaml:"daily_tokens,omitempty"`
	Allow          []string `json:"allow,omitempty" yaml:"allow,omitempty"`
	AllowAutomated []string `json:"allowAutomated,omitempty" yaml:"allow_automated,omitempty"`
	// OnlyFor names the people, besides the admins, whose work may wake the agent. Empty means anyone's.
	OnlyFor []string `json:"onlyFor,omitempty" yaml:"only_for,omitempty"`

	// Emails and Admin are for a person's account: the outside addresses whose
	// proved mail is theirs, and whether they see and decide everything.
	Emails []string `json:"email,omitempty" yaml:"email,omitempty"`
	Admin  bool     `json:"admin,omitempty" yaml:"admin,omitempty"`

	// Text is the markdown below the front matter.
	Text string `json:"text,omitempty" yaml:"-"`

	// File is set by Roles alone: the user's own file, or empty for a built-in role.
	File string `json:"file,omitempty" yaml:"-"`
}

// The values of Persona.Session.
const (
	SessionPerAccount = "account"
	SessionPerThread  = "thread"
)

// Tiers lists the values of Persona.Tier, from the most able to the quickest.
func Tiers() []string { return []string{"frontier", "standard", "fast"} }

// Over returns p with its empty fields filled from base.
func (p Persona) Over(base Persona) Persona {
	base.File = "" // it says where base came from, and is no setting
	from := reflect.ValueOf(base)
	for field, value := range reflect.ValueOf(&p).Elem().Fields() {
		inherited := from.FieldByIndex(field.Index)
		if list, ok := inherited.Interface().([]string); ok && value.Len() == 0 {
			value.Set(reflect.ValueOf(slices.Clone(list)))
		} else if value.IsZero() {
			value.Set(inherited)
		}
	}
	return p
}
