package web

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"agenticmail/hosts"
	"agenticmail/personas"
)

// personaField is a field of an account's form. Its value is text, as typed.
type personaField struct {
	name, label string
	// in points at the field in a persona.
	in any
}

// lineList is a list with one item to a line, and wordList one that commas part too.
type (
	lineList []string
	wordList []string
)

type tokenCount int64

func personaFields(p *personas.Persona) []personaField {
	return []personaField{
		{"role", "Role", &p.Role}, {"host", "Host", &p.Host}, {"description", "Description", &p.Description}, {"text", "Persona", &p.Text},
		{"workspace", "Workspace", &p.Workspace}, {"access", "Access", (*string)(&p.Access)},
		{"allow", "Outside senders", (*wordList)(&p.Allow)}, {"allowAutomated", "Automated senders", (*wordList)(&p.AllowAutomated)},
		{"onlyFor", "Only for", (*wordList)(&p.OnlyFor)}, {"email", "Outside addresses", (*wordList)(&p.Emails)}, {"admin", "Admin", &p.Admin},
		{"mcp", "MCP servers", (*wordList)(&p.MCP)}, {"domain", "Domains", (*wordList)(&p.Domains)}, {"env", "Variables", (*lineList)(&p.Env)},
		{"writable", "Writable folders", (*lineList)(&p.Writable)}, {"readable", "Readable credentials", (*lineList)(&p.Readable)},
		{"network", "The whole network", &p.Network}, {"wakeOnCc", "Wakes in Cc", &p.WakeOnCc},
		{"repo", "Repository", &p.Repo}, {"base", "Base", &p.Base}, {"remote", "Remote", &p.Remote},
		{"setup", "Set-up command", &p.Setup}, {"verify", "Verify command", &p.Verify}, {"rounds", "Rounds", &p.Rounds}, {"parallel", "Threads at once", &p.Parallel},
		{"model", "Model", &p.Model}, {"tier", "Tier", &p.Tier}, {"effort", "Effort", &p.Effort}, {"serviceTier", "Service tier", &p.ServiceTier},
		{"session", "One session per", &p.Session}, {"timeout", "Timeout", &p.Timeout}, {"outputSchema", "Output schema", &p.OutputSchema},
		{"dailyTokens", "Tokens a day", (*tokenCount)(&p.DailyTokens)}, {"turnTokens", "Tokens a turn", (*tokenCount)(&p.TurnTokens)}, {"noSteer", "A reply waits", &p.NoSteer},
	}
}

// text is empty for a field that is not set.
func (f personaField) text() string {
	switch v := f.in.(type) {
	case *string:
		return *v
	case *lineList:
		return strings.Join(*v, "\n")
	case *wordList:
		return strings.Join(*v, "\n")
	case *bool:
		return unlessZero(*v, "on")
	case *personas.Duration:
		return unlessZero(*v, v.String())
	case *int64:
		return unlessZero(*v, strconv.FormatInt(*v, 10))
	case *tokenCount:
		return unlessZero(*v, fmt.Sprint(*v))
	case **int64:
		if *v != nil {
			return strconv.FormatInt(**v, 10)
		}
	}
	return ""
}

func unlessZero[T comparable](value T, text string) string {
	if value == *new(T) {
		return ""
	}
	return text
}

// set takes a text that is not blank.
func (f personaField) set(text string) (err error) {
	switch v := f.in.(type) {
	case *string:
		*v = text
	case *lineList:
		*v = strings.Split(text, "\n")
	case *wordList:
		*v = strings.Split(strings.ReplaceAll(text, ",", "\n"), "\n")
	case *bool:
		*v = true
	case *personas.Duration:
		return v.UnmarshalText([]byte(text))
	case *int64:
		if *v, err = strconv.ParseInt(text, 10, 64); err != nil {
			return fmt.Errorf("%s cannot be %q: write a whole number, or nothing for the default", f.label, text)
		}
	case *tokenCount:
		if *(*int64)(v), err = strconv.ParseInt(text, 10, 64); err != nil {
			return fmt.Errorf("%q is not a number of tokens: write one such as 500000, or nothing for no limit", text)
		}
	case **int64:
		*v = new(int64)
		return personaField{f.name, f.label, *v}.set(text)
	}
	return nil
}

// valuesOf fills in the form for an agent that exists. An empty access would
// read as the role's, so it is spelt out.
func valuesOf(p personas.Persona) url.Values {
	p.Access = cmp.Or(p.Access, hosts.WorkspaceWrite)
	return typedValues(p)
}

// typedValues gives the fields that are set.
func typedValues(p personas.Persona) url.Values {
	values := url.Values{}
	for _, f := range personaFields(&p) {
		if text := f.text(); text != "" {
			values.Set(f.name, text)
		}
	}
	return values
}

// valueIn gives a field's text in one spelling, whatever a browser has made of it.
func valueIn(values url.Values, field string) string {
	return strings.TrimSpace(unixLines(values.Get(field)))
}

func personaOf(name string, values url.Values) (personas.Persona, error) {
	p := personas.Persona{Name: name}
	for _, f := range personaFields(&p) {
		if text := valueIn(values, f.name); text != "" {
			if err := f.set(text); err != nil {
				return p, err
			}
		}
	}
	return p.Normalized(), nil
}

// differing names the fields in which two forms differ.
func differing(a, b url.Values) (names []string) {
	for _, f := range personaFields(&personas.Persona{}) {
		if valueIn(a, f.name) != valueIn(b, f.name) {
			names = append(names, f.name)
		}
	}
	return names
}

// setting is a field as a notice lists it.
type setting struct{ Label, Value string }

func settings(values url.Values, names []string) (listed []setting) {
	for _, f := range personaFields(&personas.Persona{}) {
		if slices.Contains(names, f.name) {
			listed = append(listed, setting{f.label, values.Get(f.name)})
		}
	}
	return listed
}
