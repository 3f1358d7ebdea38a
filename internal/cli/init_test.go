package cli

import "testing"

func TestADraftLosesOnlyTheFenceAroundIt(t *testing.T) {
	const draft = "# Shop\n\n```sh\nmake test\n```\n\n```markdown\n# An example\n```"
	for answer, want := range map[string]string{
		draft:                           draft,
		"```\n" + draft + "\n```":       draft,
		"````md\n" + draft + "\n````\n": draft,
		"I cannot read this folder.":    "",
		"```markdown\n```":              "",
		"Here is `AGENTS.md`:\r\n\r\n```Markdown\r\n" + draft + "\n```\n\nIt uses `make`.": draft,
	} {
		if got := document(answer); got != want {
			t.Errorf("%q gives %q", answer, got)
		}
	}
}
