package setup

import (
	"bytes"
	_ "embed" // for the skill
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agenticmail/hosts"
)

// AgentFiles is a host's folder of subagents.
type AgentFiles struct {
	Dir       string
	Extension string
	Render    func(agent hosts.Subagent, marker string) []byte
}

const (
	skillName      = "agenticmail-delegate"
	originalMarker = "# managed-by: @agenticmail/"
)

//go:embed skill.md
var skill []byte

// marker names the file that carries it, so that a copy which the user has
// made under another name is theirs.
func marker(name string) string {
	return "agenticmail rewrites " + name + " without asking. To make the file your own, delete this line."
}

func hasMarker(data []byte, name string) bool { return bytes.Contains(data, []byte("# "+marker(name))) }

func (a AgentFiles) path(name string) string { return filepath.Join(a.Dir, name+a.Extension) }

// Plan makes our files in the folder match agents.
func (a AgentFiles) Plan(agents []hosts.Subagent) (hosts.Plan, error) {
	p := New(hosts.Setup{}, Layout{Agents: a})
	p.setAgents(agents)
	return p.Plan()
}

// agentNames lists the agent files that could be ours or the original's.
func (p *Planner) agentNames() (names []string) {
	entries, err := os.ReadDir(p.Layout.Agents.Dir)
	if !errors.Is(err, fs.ErrNotExist) {
		p.Check(p.Layout.Agents.Dir, errors.Unwrap(err))
	}
	for _, entry := range entries {
		name, ok := strings.CutSuffix(entry.Name(), p.Layout.Agents.Extension)
		if ok && !entry.IsDir() && strings.HasPrefix(name, "agenticmail-") {
			names = append(names, name)
		}
	}
	return names
}

// displaceOriginalAgents removes the original's agent files. The plan then needs Force.
func (p *Planner) displaceOriginalAgents() {
	for _, name := range p.agentNames() {
		path := p.Layout.Agents.path(name)
		if data := p.Read(path); bytes.Contains(data, []byte(originalMarker)) && !hasMarker(data, name) {
			p.foreign = append(p.foreign, path)
			p.change(path).After = nil
		}
	}
}

// setAgents makes agents the only ones that have files of ours.
func (p *Planner) setAgents(agents []hosts.Subagent) {
	files := p.Layout.Agents
	for _, name := range p.agentNames() {
		p.setMarked(files.path(name), name, nil)
	}
	for _, agent := range agents {
		name := agent.AgentName()
		p.setMarked(files.path(name), name, files.Render(agent, marker(name)))
	}
}

// AddFiles writes the files that are wholly ours: the agents, and the skill that teaches a session to delegate.
func (p *Planner) AddFiles() {
	p.displaceOriginalAgents()
	p.setAgents(p.Agents)
	p.setSkill(bytes.Replace(skill, []byte("---\n"), []byte("---\n# "+marker(skillName)+"\n"), 1))
}

// RemoveFiles undoes AddFiles.
func (p *Planner) RemoveFiles() {
	p.setAgents(nil)
	p.setSkill(nil)
}

func (p *Planner) setSkill(data []byte) {
	p.setMarked(filepath.Join(p.Layout.SkillsDir, skillName, "SKILL.md"), skillName, data)
}

// setMarked writes a file that is wholly ours, or removes it if data is nil.
func (p *Planner) setMarked(path, name string, data []byte) {
	switch change := p.change(path); {
	case change.After == nil || hasMarker(change.After, name):
		change.After = data
	case data != nil:
		p.Note("%s is your own file, and was left as it is. Rename it to get ours.", path)
	}
}

func (p *Planner) ourAgents() []string {
	return slices.DeleteFunc(append([]string{}, p.agentNames()...), func(name string) bool {
		return !hasMarker(p.Read(p.Layout.Agents.path(name)), name)
	})
}
