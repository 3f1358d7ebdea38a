package codex

import (
	"context"
	"errors"
	"path/filepath"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/setup"
	"agenticmail/internal/setup/tomledit"
)

var _ hosts.Installer = (*Host)(nil)

var (
	serverEntry       = tomledit.Key{"mcp_servers", setup.ServerName}
	multiAgentFeature = tomledit.Key{"features", "multi_agent_v2"}
	multiAgentEnabled = multiAgentFeature.With("enabled")
)

// PlanInstall implements [hosts.Installer].
func (h *Host) PlanInstall(s hosts.Setup) (hosts.Plan, error) {
	p := h.planner(s)
	editTOML(p, p.Layout.Config, func(config *tomledit.Document) error {
		return errors.Join(addServer(p, config), enableMultiAgent(p, config))
	})
	h.installHooks(p)
	p.AddFiles()
	if s.Project != "" {
		p.Note("Codex reads these files only once you have told it to trust %s.", s.Project)
	}
	return p.Plan()
}

// addServer goes key by key, so that what the user has added to our entry stays.
func addServer(p *setup.Planner, config *tomledit.Document) error {
	var faults []error
	if p.Displaces(serverIn(config)) {
		faults = append(faults, config.Remove(serverEntry))
	}
	server := p.Server()
	faults = append(faults,
		config.Set(serverEntry.With("command"), server.Command),
		config.Set(serverEntry.With("args"), server.Args),
		config.Set(serverEntry.With("tool_timeout_sec"), int(hosts.SessionToolTimeout.Seconds())))
	for name, value := range server.Env {
		faults = append(faults, config.Set(serverEntry.With("env", name), value))
	}
	return errors.Join(faults...)
}

// multiAgentSetting reads the feature in both of its forms: a boolean, or a table.
func multiAgentSetting(config *tomledit.Document) (enabled, set bool) {
	if enabled, set = config.Get(multiAgentFeature).(bool); !set {
		enabled, set = config.Get(multiAgentEnabled).(bool)
	}
	return enabled, set
}

func enableMultiAgent(p *setup.Planner, config *tomledit.Document) error {
	if _, set := multiAgentSetting(config); set {
		return nil
	}
	for _, key := range []tomledit.Key{multiAgentFeature, multiAgentEnabled} {
		if config.Get(key) == nil {
			p.Claim(p.Layout.Config, key.String())
		}
	}
	return config.Set(multiAgentEnabled, true)
}

// restoreMultiAgent removes the setting if it is still the one that we made.
func restoreMultiAgent(p *setup.Planner, config *tomledit.Document) error {
	madeTable := p.Disown(p.Layout.Config, multiAgentFeature.String())
	if !p.Disown(p.Layout.Config, multiAgentEnabled.String()) || config.Get(multiAgentEnabled) != true {
		return nil
	}
	if table, _ := config.Get(multiAgentFeature).(map[string]any); madeTable && len(table) == 1 {
		return config.Remove(multiAgentFeature)
	}
	return config.Remove(multiAgentEnabled)
}

// PlanUninstall implements [hosts.Installer].
func (h *Host) PlanUninstall(s hosts.Setup) (hosts.Plan, error) {
	p := h.planner(s)
	h.removeHooks(p)
	editTOML(p, p.Layout.Config, func(config *tomledit.Document) error {
		if err := restoreMultiAgent(p, config); err != nil || !p.Owns(serverIn(config)) {
			return err
		}
		return config.Remove(serverEntry)
	})
	p.RemoveFiles()
	return p.Plan()
}

// PlanAgents implements [hosts.Installer].
func (*Host) PlanAgents(dir string, agents []hosts.Subagent) (hosts.Plan, error) {
	return agentFilesIn(dir).Plan(agents)
}

// Installed implements [hosts.Installer].
func (h *Host) Installed(ctx context.Context, s hosts.Setup) (hosts.Installation, error) {
	p := h.planner(s)
	config, err := tomledit.Parse(p.Read(p.Layout.Config))
	if p.Check(p.Layout.Config, err); err != nil {
		return p.Inspect(nil)
	}
	found, err := p.Inspect(serverIn(config))
	found.MultiAgentEnabled, _ = multiAgentSetting(config)
	if err == nil && found.HooksInstalled {
		if obstacle := h.hookObstacle(ctx, p); obstacle != "" {
			found.HooksActive, found.Notes = false, append(found.Notes, obstacle)
		}
	}
	return found, err
}

func serverIn(config *tomledit.Document) *setup.Server {
	if config.Get(serverEntry) == nil {
		return nil
	}
	var file struct {
		Servers struct {
			Ours setup.Server `toml:"agenticmail"`
		} `toml:"mcp_servers"`
	}
	_ = config.Decode(&file) // An entry of another shape is not ours.
	return &file.Servers.Ours
}

func editTOML(p *setup.Planner, path string, edit func(*tomledit.Document) error) {
	document, err := tomledit.Parse(p.Read(path))
	if err == nil {
		err = edit(document)
		p.Write(path, document.Bytes())
	}
	p.Check(path, err)
}

func agentFilesIn(dir string) setup.AgentFiles {
	return setup.AgentFiles{Dir: dir, Extension: ".toml", Render: hosts.Subagent.AgentTOML}
}

// userDir holds the files of user scope, and the trust of hooks at either scope.
func (h *Host) userDir() string {
	return setup.PathFrom(h.opts.Env, "CODEX_HOME", filepath.Join(setup.PathFrom(h.opts.Env, "HOME", ""), ".codex"))
}

func (h *Host) planner(s hosts.Setup) *setup.Planner {
	dir := filepath.Join(s.Project, ".codex")
	agents, skills := filepath.Join(dir, "agents"), filepath.Join(s.Project, ".agents", "skills")
	if s.Project == "" {
		dir = h.userDir()
		agents, skills = setup.PathFrom(h.opts.Env, "CODEX_AGENTS_DIR", filepath.Join(dir, "agents")), filepath.Join(dir, "skills")
	}
	p := setup.New(s, setup.Layout{
		Host:      h.Name(),
		Config:    filepath.Join(dir, "config.toml"),
		Agents:    agentFilesIn(agents),
		SkillsDir: skills,
	})
	if !filepath.IsAbs(h.userDir()) {
		p.Check(h.userDir(), errors.New("neither HOME nor CODEX_HOME is set"))
	}
	findHooks(p)
	return p
}
