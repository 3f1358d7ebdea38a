package clirun

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/sys/fspath"
)

// Mode is what a sandbox lets a turn do with a path.
type Mode int

// The modes, from the strictest.
const (
	Hide Mode = iota
	Read
	Write
)

// Rule gives a path, and all under it, another mode than what is around it.
type Rule struct {
	Path         string
	Mode, Around Mode
}

// Rules describe a sandbox's files, each folder before what is in it. What no
// rule covers can be read.
type Rules []Rule

// RulesOf gives the rules of a checked turn.
func RulesOf(turn hosts.Turn) Rules {
	all := Rules{{Path: turn.Workspace, Mode: Read}}
	if turn.Access != hosts.ReadOnly {
		all[0].Mode = Write
	}
	for mode, paths := range map[Mode][]string{Hide: turn.Hidden, Read: turn.Readable, Write: turn.Writable} {
		for _, path := range paths {
			all = append(all, Rule{Path: path, Mode: mode})
		}
	}
	return all.simplify()
}

// simplify sorts rules, and drops those that change nothing: a sandbox does not
// start if it must cover a file inside a folder that it has covered.
func (r Rules) simplify() Rules {
	slices.SortFunc(r, func(a, b Rule) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Mode, b.Mode)) })
	var kept Rules
	modes := map[string]Mode{}
	for _, rule := range slices.CompactFunc(r, func(a, b Rule) bool { return a.Path == b.Path }) {
		if rule.Around = modeAt(modes, rule.Path); rule.Around != rule.Mode {
			kept, modes[rule.Path] = append(kept, rule), rule.Mode
		}
	}
	return kept
}

// At gives the mode of a real path.
func (r Rules) At(path string) Mode {
	modes := map[string]Mode{}
	for _, rule := range r {
		modes[rule.Path] = rule.Mode
	}
	return modeAt(modes, path)
}

func modeAt(modes map[string]Mode, path string) Mode {
	for ; ; path = filepath.Dir(path) {
		if mode, ok := modes[path]; ok {
			return mode
		}
		if path == filepath.Dir(path) {
			return Read
		}
	}
}

// PartlyReadable lists the hidden folders that show a read-only path.
func (r Rules) PartlyReadable() (folders []string) {
	for _, folder := range r {
		if folder.Mode == Hide && slices.ContainsFunc(r, func(rule Rule) bool {
			return rule.Mode == Read && rule.Around == Hide && fspath.Within(folder.Path, rule.Path)
		}) {
			folders = append(folders, folder.Path)
		}
	}
	return folders
}

// HideByEntry is for a sandbox that cannot show a read-only path inside a hidden
// folder. The folders that lead to such a path become readable, and each of
// their other entries is hidden. Entries that appear later are not.
func (r Rules) HideByEntry() Rules {
	byPath := map[string]Rule{}
	for _, rule := range r {
		byPath[rule.Path] = rule
	}
	var leading []string
	for _, rule := range r {
		if rule.Mode != Read || rule.Around != Hide {
			continue
		}
		for dir := filepath.Dir(rule.Path); r.At(dir) == Hide && !slices.Contains(leading, dir); dir = filepath.Dir(dir) {
			leading, byPath[dir] = append(leading, dir), Rule{Path: dir, Mode: Read}
		}
	}
	for _, dir := range leading {
		entries, _ := os.ReadDir(dir) // what we cannot list, a turn cannot either
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			// A rule for a link would fall on its target.
			if _, ruled := byPath[path]; !ruled && entry.Type() != os.ModeSymlink {
				byPath[path] = Rule{Path: path, Mode: Hide}
			}
		}
	}
	return Rules(slices.Collect(maps.Values(byPath))).simplify()
}

// Protect adds the rules for a CLI's own folder, whatever the caller has asked:
// its sign-in file is hidden, and its settings cannot be changed. A CLI that is
// installed there stays readable, because it runs parts of itself in the sandbox.
func Protect(turn hosts.Turn, opts hosts.Options, dir, signIn string) hosts.Turn {
	turn.Hidden, turn.Readable = slices.Clip(turn.Hidden), slices.Clip(turn.Readable)
	if _, err := os.Stat(signIn); err == nil {
		turn.Hidden = append(turn.Hidden, fspath.Real(signIn))
	}
	if RulesOf(turn).At(dir) == Write {
		turn.Readable = append(turn.Readable, dir)
	}
	if program, err := opts.LookPath(opts.Command); err == nil {
		if inside, ok := strings.CutPrefix(fspath.Real(program), dir+"/"); ok {
			top, _, _ := strings.Cut(inside, "/")
			turn.Readable = append(turn.Readable, filepath.Join(dir, top))
		}
	}
	return turn
}
