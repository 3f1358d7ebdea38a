package sandbox

import (
	"regexp"
	"slices"
	"strings"

	"agenticmail/hosts"
)

var (
	// settingsPath matches the files that Claude Code lets no agent change below full access.
	settingsPath = regexp.MustCompile(`(?:^|[\s'"/])((?:\.claude|\.vscode|\.idea)/[\w./-]*\w|\.mcp\.json|\.gitmodules)`)
	refusal      = regexp.MustCompile(`(?i)read-only file system|resource busy|permission|sensitive file`)
)

// AppendRefused adds to paths the further settings files that a turn's event shows
// it was kept from changing. Git cannot see an edit that was never made.
func AppendRefused(paths []string, kind hosts.EventKind, text string) []string {
	if kind != hosts.Trouble && kind != hosts.Output {
		return paths
	}
	for line := range strings.Lines(text) {
		// Permissions are also what such a file is about, so only a failure's words count.
		said := refusal.MatchString(line) && (kind == hosts.Trouble || strings.Contains(line, "Read-only file system"))
		if found := settingsPath.FindStringSubmatch(line); said && found != nil && !slices.Contains(paths, found[1]) {
			paths = append(paths, found[1])
		}
	}
	return paths
}
