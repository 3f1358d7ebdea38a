package claude

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/setup"
	"agenticmail/internal/setup/jsonedit"
)

var _ hosts.Installer = (*Host)(nil)

// waiterLife is how long a session may sit idle and still be woken by mail.
const waiterLife = 7 * 24 * time.Hour

var serverEntry = jsonedit.Path{"mcpServers", setup.ServerName}

// PlanInstall implements [hosts.Installer].
func (h *Host) PlanInstall(s hosts.Setup) (hosts.Plan, error) {
	p := h.planner(s)
	config, server := p.JSON(p.Layout.Config), p.Server()
	if p.Displaces(serverIn(config)) {
		config.Drop(serverEntry)
	}
	// Key by key, so that what the user has added to our entry stays.
	config.Put(serverEntry.With("type"), "stdio")
	config.Put(serverEntry.With("command"), server.Command)
	config.Put(serverEntry.With("args"), server.Args)
	config.Put(serverEntry.With("timeout"), hosts.SessionToolTimeout.Milliseconds())
	for name, value := range server.Env {
		config.Put(serverEntry.With("env", name), value)
	}
	config.Save()

	hooks := p.MailHooks()
	if !s.NoWakeIdle {
		hooks = append(hooks, idleWaiters(hooks)...)
	}
	p.SetHooks(hooks)
	p.AddFiles()
	if s.Project != "" {
		p.Note("Claude Code asks you to approve the project's MCP server when it next starts in %s.", s.Project)
	}
	return p.Plan()
}

// idleWaiters wait for mail from each moment at which a session falls idle.
func idleWaiters(hooks []setup.Hook) (waiters []setup.Hook) {
	for _, hook := range hooks {
		if hook.Event != "UserPromptSubmit" {
			hook.Command += " --wait"
			hook.Timeout, hook.AsyncRewake = int(waiterLife.Seconds()), true
			waiters = append(waiters, hook)
		}
	}
	return waiters
}

// PlanUninstall implements [hosts.Installer].
func (h *Host) PlanUninstall(s hosts.Setup) (hosts.Plan, error) {
	p := h.planner(s)
	if config := p.JSON(p.Layout.Config); p.Owns(serverIn(config)) {
		config.Drop(serverEntry)
		config.Save()
	}
	p.SetHooks(nil)
	p.RemoveFiles()
	return p.Plan()
}

// PlanAgents implements [hosts.Installer].
func (*Host) PlanAgents(dir string, agents []hosts.Subagent) (hosts.Plan, error) {
	return agentFilesIn(dir).Plan(agents)
}

// Installed implements [hosts.Installer].
func (h *Host) Installed(_ context.Context, s hosts.Setup) (hosts.Installation, error) {
	p := h.planner(s)
	found, err := p.Inspect(serverIn(p.JSON(p.Layout.Config)))
	var disabled bool
	if p.JSON(p.Layout.Hooks).Get(jsonedit.Path{"disableAllHooks"}, &disabled); disabled && found.HooksActive {
		found.HooksActive = false
		found.Notes = append(found.Notes, "Sessions will not hear of mail until you remove disableAllHooks from "+p.Layout.Hooks+".")
	}
	return found, err
}

func serverIn(config setup.JSON) *setup.Server {
	if !config.Has(serverEntry) {
		return nil
	}
	var server setup.Server
	config.Get(serverEntry, &server)
	return &server
}

func agentFilesIn(dir string) setup.AgentFiles {
	return setup.AgentFiles{Dir: dir, Extension: ".md", Render: hosts.Subagent.AgentMarkdown}
}

func (h *Host) planner(s hosts.Setup) *setup.Planner {
	dir, config := filepath.Join(s.Project, ".claude"), filepath.Join(s.Project, ".mcp.json")
	agents := filepath.Join(dir, "agents")
	if env := h.opts.Env; s.Project == "" {
		user := setup.PathFrom(env, "HOME", "")
		dir = setup.PathFrom(env, "CLAUDE_CONFIG_DIR", filepath.Join(user, ".claude"))
		// This file is beside the folder, unless the folder was moved.
		config = filepath.Join(setup.PathFrom(env, "CLAUDE_CONFIG_DIR", user), ".claude.json")
		config = setup.PathFrom(env, "CLAUDE_CODE_CONFIG_PATH", config)
		agents = setup.PathFrom(env, "CLAUDE_CODE_AGENTS_DIR", filepath.Join(dir, "agents"))
	}
	p := setup.New(s, setup.Layout{
		Host:      h.Name(),
		Config:    config,
		Hooks:     filepath.Join(dir, "settings.json"),
		Agents:    agentFilesIn(agents),
		SkillsDir: filepath.Join(dir, "skills"),
	})
	if !filepath.IsAbs(dir) {
		p.Check(dir, errors.New("neither HOME nor CLAUDE_CONFIG_DIR is set"))
	}
	return p
}
