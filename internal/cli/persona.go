package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"agenticmail/internal/home"
	"agenticmail/personas"
)

// personaFlags are the flags that set an account's persona.
type personaFlags struct {
	set  *pflag.FlagSet
	file string
	// changes holds, for each flag, how to copy its value into a persona.
	changes map[string]func(*personas.Persona)
}

// personaFlag defines one flag through define, such as FlagSet.String.
func personaFlag[T any](f *personaFlags, define func(string, T, string) *T, name, usage string, field func(*personas.Persona) *T) {
	value := define(name, *new(T), usage)
	f.changes[name] = func(p *personas.Persona) { *field(p) = *value }
}

func (f *personaFlags) bind(set *pflag.FlagSet, hostNames []string) {
	type persona = personas.Persona
	f.set, f.changes, set.SortFlags = set, map[string]func(*persona){}, false
	personaFlag(f, set.String, "host", "the `host` that owns the agent: "+strings.Join(hostNames, " or "), func(p *persona) *string { return &p.Host })
	personaFlag(f, set.String, "role", "the `role` that gives the default text and settings", func(p *persona) *string { return &p.Role })
	set.StringVar(&f.file, "persona", "", "a persona `file`, or a host's own agent file")
	personaFlag(f, set.String, "description", "one line of `text` that tells other agents what this one is for", func(p *persona) *string { return &p.Description })
	personaFlag(f, set.String, "workspace", "the `folder` that turns run in", func(p *persona) *string { return &p.Workspace })
	personaFlag(f, set.String, "repo", "a git `repository`, in which each thread gets a worktree and a branch", func(p *persona) *string { return &p.Repo })
	personaFlag(f, set.String, "base", "the `branch` that threads start from and are merged into, if not the one checked out now", func(p *persona) *string { return &p.Base })
	personaFlag(f, set.String, "setup", "a shell `command` to run once in each new worktree", func(p *persona) *string { return &p.Setup })
	personaFlag(f, set.String, "verify", "a shell `command` that must pass after each change, and before a merge", func(p *persona) *string { return &p.Verify })
	rounds := set.Int64("rounds", personas.DefaultRounds, "send a failed verification back to the agent up to `N` times")
	f.changes["rounds"] = func(p *persona) { p.Rounds = rounds }
	parallel := set.Int64("parallel", personas.DefaultParallel, "work on up to `N` threads at once")
	f.changes["parallel"] = func(p *persona) { p.Parallel = *parallel }
	personaFlag(f, set.String, "remote", "the `remote` that /push pushes to, if not your usual one", func(p *persona) *string { return &p.Remote })
	personaFlag(f, set.String, "access", "the access `level`: read-only, workspace-write or full", func(p *persona) *string { return (*string)(&p.Access) })
	personaFlag(f, set.String, "model", "the `model`, if not the host's own default", func(p *persona) *string { return &p.Model })
	personaFlag(f, set.String, "effort", "the reasoning `effort`", func(p *persona) *string { return &p.Effort })
	personaFlag(f, set.String, "session", "the `scope` of a host session: account or thread", func(p *persona) *string { return &p.Session })
	personaFlag(f, set.Duration, "timeout", "how long a turn may take, such as 45m", func(p *persona) *time.Duration { return (*time.Duration)(&p.Timeout) })
	personaFlag(f, set.String, "output-schema", "a JSON Schema, as `JSON`, that every answer must fit", func(p *persona) *string { return &p.OutputSchema })
	personaFlag(f, set.Bool, "network", "let sandboxed commands use the whole network, with this machine's own services", func(p *persona) *bool { return &p.Network })
	personaFlag(f, set.StringSlice, "domain", "let sandboxed commands reach only this `host`; go and npm mean those that your own tool uses (repeatable)", func(p *persona) *[]string { return &p.Domains })
	personaFlag(f, set.StringArray, "writable", "let sandboxed commands write to a further `folder` (repeatable)", func(p *persona) *[]string { return &p.Writable })
	personaFlag(f, set.StringArray, "readable", "let sandboxed commands read one of your hidden credentials, by its `path` (repeatable)", func(p *persona) *[]string { return &p.Readable })
	personaFlag(f, set.StringArray, "env", "give commands a variable, as `NAME=VALUE` (repeatable)", func(p *persona) *[]string { return &p.Env })
	personaFlag(f, set.Bool, "wake-on-cc", "wake for mail that has the agent only in Cc", func(p *persona) *bool { return &p.WakeOnCc })
	personaFlag(f, set.Bool, "no-steer", "make a reply wait for the next turn, where it would join the running one", func(p *persona) *bool { return &p.NoSteer })
	personaFlag(f, set.Int64, "turn-tokens", "stop a turn at its next step once it has used `N` tokens", func(p *persona) *int64 { return &p.TurnTokens })
	personaFlag(f, set.Int64, "daily-tokens", "stop turns and hold mail once the agent, or the work that the person began, has used `N` tokens within 24 hours", func(p *persona) *int64 { return &p.DailyTokens })
	personaFlag(f, set.StringSlice, "allow", "admit outside senders that fit a `pattern`, such as *@example.com (repeatable)", func(p *persona) *[]string { return &p.Allow })
	personaFlag(f, set.StringSlice, "allow-automated", "admit machine mail from senders that fit a `pattern` (repeatable)", func(p *persona) *[]string { return &p.AllowAutomated })
	personaFlag(f, set.StringSlice, "only-for", "wake only for work that this `person` or an admin began (repeatable)", func(p *persona) *[]string { return &p.OnlyFor })
	personaFlag(f, set.StringSlice, "email", "an outside `address` whose proved mail is this person's (repeatable)", func(p *persona) *[]string { return &p.Emails })
	personaFlag(f, set.Bool, "admin", "let this person see everything, and decide, merge and configure", func(p *persona) *bool { return &p.Admin })
	personaFlag(f, set.StringSlice, "mcp", "let turns use one of your own MCP `servers` (repeatable)", func(p *persona) *[]string { return &p.MCP })
}

// apply lays the persona file over p, and the other flags over that.
func (f *personaFlags) apply(p personas.Persona) (personas.Persona, error) {
	if f.file != "" {
		fromFile, err := readPersona(f.file)
		if err != nil {
			return p, err
		}
		p = fromFile.Over(p)
	}
	f.set.Visit(func(flag *pflag.Flag) {
		if change, ok := f.changes[flag.Name]; ok {
			change(&p)
		}
	})
	if f.set.Changed("parallel") && p.Parallel == 0 { // in a persona, 0 is the default
		return p, usageError("--parallel cannot be 0; give 1 or more")
	}
	p = p.Normalized()
	if err := p.Validate(); err != nil {
		return p, exit{exitUsage, err}
	}
	return withPathsFrom(p, "")
}

func readPersona(name string) (personas.Persona, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return personas.Persona{}, err
	}
	p, err := personas.Parse(name, data)
	if err != nil {
		return p, err
	}
	if skipped := personas.SkippedKeys(data); len(skipped) > 0 {
		fmt.Fprintf(os.Stderr, "%s is read as a host's agent file, so these keys are skipped: %s. To make it a persona, add a key such as role or host.\n",
			name, strings.Join(skipped, ", "))
	}
	dir, err := filepath.Abs(filepath.Dir(name))
	if err != nil {
		return p, err
	}
	return withPathsFrom(p, dir)
}

// withPathsFrom makes p's paths absolute, since the daemon runs elsewhere.
func withPathsFrom(p personas.Persona, base string) (_ personas.Persona, err error) {
	resolve := func(path *string) {
		if *path != "" && err == nil {
			*path, err = home.Resolve(*path, base)
		}
	}
	resolve(&p.Workspace)
	resolve(&p.Repo)
	for _, list := range [][]string{p.Writable, p.Readable} {
		for i := range list {
			resolve(&list[i])
		}
	}
	return p, err
}
