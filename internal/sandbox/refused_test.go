package sandbox

import (
	"slices"
	"testing"

	"agenticmail/hosts"
)

func TestEachRefusedSettingsFileIsNamedOnce(t *testing.T) {
	var paths []string
	for _, e := range []hosts.Event{
		{Kind: hosts.Output, Text: "sh: .mcp.json: Read-only file system"},
		{Kind: hosts.Command, Text: "cat .gitmodules # Read-only file system"},
		{Kind: hosts.Output, Text: ".vscode/tasks.json sets a permission"},
		{Kind: hosts.Trouble, Text: "no permission to edit .mcp.json\nno permission to edit /work/.claude/settings.json"},
	} {
		paths = AppendRefused(paths, e.Kind, e.Text)
	}
	if want := []string{".mcp.json", ".claude/settings.json"}; !slices.Equal(paths, want) {
		t.Errorf("got %q, want %q", paths, want)
	}
}
