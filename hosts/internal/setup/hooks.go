package setup

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agenticmail/internal/setup/jsonedit"
	"agenticmail/internal/text/shell"
)

// Hook is a command that a host runs on an event.
type Hook struct {
	Event   string `json:"-" toml:"-"`
	Type    string `json:"type" toml:"type"`
	Command string `json:"command" toml:"command"`
	// Timeout is in seconds.
	Timeout int `json:"timeout" toml:"timeout"`
	// AsyncRewake runs the command in the background, and lets it wake the session.
	AsyncRewake bool `json:"asyncRewake,omitempty" toml:"-"`
}

// Position is a hook's place in the file of hooks.
type Position struct {
	Event        string
	Group, Index int
}

func (at Position) path() jsonedit.Path {
	return jsonedit.Path{"hooks", at.Event, strconv.Itoa(at.Group), "hooks", strconv.Itoa(at.Index)}
}

// Removal is a hook that was taken out, so that those after it moved up.
type Removal struct {
	Position
	// WholeGroup is true if its group went with it.
	WholeGroup bool
}

// The hook gives up by itself within a second; this is for a machine under load.
const hookTimeout = 10

// MailHooks returns the hooks that every host gets.
func (p *Planner) MailHooks() (hooks []Hook) {
	program := shell.Quote(p.Hook)
	if p.Hook == "" {
		program = shell.Quote(p.Program) + " mail-hook"
	}
	command := program + " --host " + p.Layout.Host + " --home " + shell.Quote(p.Home)
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "Stop"} {
		hooks = append(hooks, Hook{Event: event, Type: "command", Command: command, Timeout: hookTimeout})
	}
	return hooks
}

// shellWord matches what shell.Quote writes.
const shellWord = `(?:[^\s'\\;&|]|'[^']*'|\\')+`

var (
	ourHook      = regexp.MustCompile(`^(` + shellWord + `)( mail-hook)? --host (\S+) --home ` + shellWord + `( --wait)?$`)
	originalHook = regexp.MustCompile(`@agenticmail/\S*mail-hook\.js`)
)

// hookProgram returns the binary that a command runs, if the command is one
// that we write, wherever our binaries and home were at the time.
func (p *Planner) hookProgram(command string) (program string, ours bool) {
	match := ourHook.FindStringSubmatch(command)
	if match == nil || match[3] != p.Layout.Host {
		return "", false
	}
	program = strings.NewReplacer(`'\''`, "'", "'", "").Replace(match[1])
	return program, match[2] != "" || strings.HasSuffix(program, "/agenticmail-mail-hook")
}

// OwnsHook says whether a hook's command is one of ours.
func (p *Planner) OwnsHook(command string) bool {
	_, ours := p.hookProgram(command)
	return ours
}

type placedHook struct {
	Hook
	at Position
}

// hooksIn lists a file's hooks in order.
func hooksIn(file *jsonedit.Document) (hooks []placedHook) {
	for _, event := range file.Names(jsonedit.Path{"hooks"}) {
		for group, name := range file.Names(jsonedit.Path{"hooks", event}) {
			for index := range file.Names(jsonedit.Path{"hooks", event, name, "hooks"}) {
				found := placedHook{Hook{Event: event}, Position{event, group, index}}
				file.Get(found.at.path(), &found.Hook)
				hooks = append(hooks, found)
			}
		}
	}
	return hooks
}

// SetHooks makes wanted our only hooks. Those already there keep their places
// and new ones go last, since a host may know a hook by its position. It
// returns the removals in the order in which they were made. With nil, as for
// an uninstall, the original AgenticMail's hooks are left alone.
func (p *Planner) SetHooks(wanted []Hook) (removals []Removal) {
	file := p.openHooks(p.Layout.Hooks)
	missing := slices.Clone(wanted)
	var surplus []Position
	for _, found := range hooksIn(file.view()) {
		i := slices.IndexFunc(missing, func(h Hook) bool { return h.Event == found.Event && h.AsyncRewake == found.AsyncRewake })
		switch ours := p.OwnsHook(found.Command); {
		case ours && i >= 0:
			if found.Command != missing[i].Command {
				file.Put(found.at.path().With("command"), missing[i].Command)
			}
			missing = slices.Delete(missing, i, i+1)
		case ours:
			surplus = append(surplus, found.at)
		case wanted != nil && originalHook.MatchString(found.Command):
			p.foreign = append(p.foreign, "the "+found.Event+" hook in "+p.Layout.Hooks)
			surplus = append(surplus, found.at)
		}
	}
	for _, at := range slices.Backward(surplus) {
		path := at.path()
		alone := len(file.view().Names(path[:4])) == 1
		if alone {
			path = path[:3]
		}
		file.Drop(path)
		removals = append(removals, Removal{at, alone})
	}
	for _, hook := range missing {
		file.addGroup(hook)
	}
	file.Save()
	return removals
}
