package personas

import (
	"cmp"
	_ "embed" // for the template
	"fmt"
	"strconv"
	"strings"
	"text/template"

	"github.com/pelletier/go-toml/v2"

	"agenticmail/hosts"
)

//go:embed subagent.md.tmpl
var subagentText string

var subagent = template.Must(template.New("subagent").Parse(subagentText))

// AgentName is what a host calls the subagent for p, and the name of its file
// without the extension.
func (p Persona) AgentName() string { return "agenticmail-" + p.Name }

// AgentTOML renders p as an agent file in TOML. Its first line is a comment
// that holds marker. Access is left out: a subagent has its session's sandbox.
func (p Persona) AgentTOML(marker string) []byte {
	body, _ := toml.Marshal(agentTOML{ // Every string has an encoding.
		Name:         p.AgentName(),
		Description:  p.agentDescription(),
		Model:        p.Model,
		Effort:       p.Effort,
		Instructions: p.agentInstructions(),
	})
	return fmt.Appendf(nil, "# %s\n%s", oneLine(marker), body)
}

// AgentMarkdown renders p as an agent file in markdown. Its second line is a
// comment that holds marker, since nothing may come before the front matter.
func (p Persona) AgentMarkdown(marker string) []byte {
	out := fmt.Appendf(nil, "---\n# %s\n", oneLine(marker))
	set := func(key, value string) {
		if value != "" {
			// The host ends the front matter at any ---, even one in quotes.
			out = fmt.Appendf(out, "%s: %s\n", key, strings.ReplaceAll(strconv.Quote(value), "---", `--\u002d`))
		}
	}
	set("name", p.AgentName())
	set("description", p.agentDescription())
	set("model", p.Model)
	set("effort", p.Effort)
	if p.Access == hosts.ReadOnly {
		set("disallowedTools", "Write, Edit, NotebookEdit, Bash")
	}
	return fmt.Appendf(out, "---\n\n%s", p.agentInstructions())
}

// agentDescription is never empty, or the host would drop the agent.
func (p Persona) agentDescription() string {
	return cmp.Or(oneLine(p.Description), "The agenticmail agent "+p.Name+".")
}

func (p Persona) agentInstructions() string {
	var text strings.Builder
	_ = subagent.Execute(&text, p) // The template reads only fields, and the writer cannot fail.
	return strings.ToValidUTF8(text.String(), "\uFFFD")
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "\uFFFD")), " ")
}
