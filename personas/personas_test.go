package personas

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agenticmail/hosts"
)

var everyField = Persona{
	Name: "007", Description: "One: two\n---\nthree", Role: "writer", Host: "alpha", Model: "Big-1", Effort: "high", Tier: "fast",
	ServiceTier: "flex", Workspace: "/a b", Access: hosts.Full, Network: true, MCP: []string{"Docs"},
	Domains: []string{"go", "*.example.test"}, Writable: []string{"/a, b"}, Readable: []string{"~/.aws"}, Env: []string{"A=1, b: c"},
	Session: SessionPerThread,
	Timeout: Duration(70 * time.Minute), WakeOnCc: true, DailyTokens: 5, Allow: []string{"*@a.b"}, AllowAutomated: []string{"ci@a.b"},
	OnlyFor: []string{"ada"}, Emails: []string{"ada@a.b"}, Admin: true, OutputSchema: `{"type": "array"}`,
	Text: "---\n# Text",
}

func TestParse(t *testing.T) {
	for _, c := range []struct {
		file, text string
		want       Persona
	}{
		{"plain.md", "\n# Hi\n\n---\nrule\n", Persona{Text: "# Hi\n\n---\nrule"}},
		{"empty.md", "---\n# nothing\nmodel:\n---", Persona{}},
		{"windows.md", "\uFEFF\r\n--- \r\nName: Ves\r\nAccess: Read Only\r\nwakeOnCc: YES\r\ntimeout: 5M\r\n---\r\nA\r\nB\r\n",
			Persona{Name: "ves", Access: hosts.ReadOnly, WakeOnCc: true, Timeout: Duration(5 * time.Minute), Text: "A\nB"}},
		{"schema.md", "---\noutput_schema: {\"type\": \"array\", maxItems: 2}\n---\n", Persona{OutputSchema: `{"maxItems":2,"type":"array"}`}},
		{"cr.md", "---\raccess: read-only\r---\rA", Persona{Access: hosts.ReadOnly, Text: "A"}},
		{"pasted.md", "---\nrole:\u00A0writer\ntier: fast\n---\n", Persona{Role: "writer", Tier: "fast"}},
		{"lists.md", "---\nallow: *@A.b, c@d.e\nmcp:\n  - One\n---\n", Persona{Allow: []string{"*@a.b", "c@d.e"}, MCP: []string{"One"}}},
		{"agent.md", "---\nname: Code Reviewer\ndescription: Use it. Example: user: \"hi\"\\n\ntools: Read, Grep, Bash(git diff:*)\nmodel: inherit\ncolor: red\nbrandNewKey: 1\nmcpServers:\n  - own: {command: x}\n---\nReview.",
			Persona{Name: "code-reviewer", Description: `Use it. Example: user: "hi"\n`, Access: hosts.ReadOnly, Text: "Review."}},
		{"ragged.md", "---\nname: a\ndescription: Use it. Examples:\\n<example>\nContext: A shelf\nuser: \"Row 4\"\\nassistant: \"Yes.\"\n\n</example>\ncolor: green\ntools: Read\n---\nLabel.",
			Persona{Name: "a", Description: "Use it. Examples:\\n<example>\nContext: A shelf\nuser: \"Row 4\"\\nassistant: \"Yes.\"\n\n</example>", Access: hosts.ReadOnly, Text: "Label."}},
		{"quotes.md", "---\ndescription: \"Fast\" labels: use it\nname: a\n---\n", Persona{Name: "a", Description: `"Fast" labels: use it`}},
		{"dialogue.md", "---\nname: a\ndescription: Use it\nuser: one\nuser: two\n---\n", Persona{Name: "a", Description: "Use it"}},
		{"bypass.md", "---\ntools: [Read, Write]\npermissionMode: bypassPermissions\n---\n", Persona{}},
		{"plan.md", "---\npermissionMode: plan\n---\n", Persona{Access: hosts.ReadOnly}},
		{"denied.md", "---\ndisallowedTools: Write, Edit\n---\n", Persona{Access: hosts.ReadOnly}},
		{"agent.TOML", "name = 'Scout'\ndescription = 'd'\nmodel = 'm'\nmodel_reasoning_effort = 'Low'\nsandbox_mode = 'read-only'\nservice_tier = 'priority'\nnickname_candidates = ['a']\ndeveloper_instructions = '''\nLook.\n'''\n[mcp_servers.x]\nurl = 'u'",
			Persona{Name: "scout", Description: "d", Model: "m", Effort: "low", Access: hosts.ReadOnly, ServiceTier: "fast", Text: "Look."}},
	} {
		if got, err := Parse(c.file, []byte(c.text)); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s gives %+v, %v\nwant %+v", c.file, got, err, c.want)
		}
	}
}

func TestAFaultNamesItsLineAndItsCure(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{"p.md", "\n---\nname: a\ndescription: b\nacess: read-only\n---", "p.md: line 5: unknown key acess; did you mean access?"},
		{"p.md", "---\nname: a\ndescription: b\n<example>\nuser: c\nacess: read-only\n---", "line 6: unknown key acess"},
		{"p.md", "---\nname: a\ndescription: b\n<example>\ntools: [Read\n---", "must be YAML"},
		{"p.md", "---\nsandbox: read-only\n---", "line 2: unknown key sandbox; use one of name,"},
		{"p.md", "---\naccess: readonly\n---", `line 2: access cannot be "readonly"; did you mean read-only?`},
		{"p.md", "---\naccess: full\nAccess: read-only\n---", "line 3: Access is given twice"},
		{"p.md", "---\ntimeout: 30\n---", `line 2: "30" is not a duration`},
		{"p.md", "---\nnetwork: maybe\n---", "line 2: network must be true or false"},
		{"p.md", "---\nnetwork: [true]\n---", "line 2: network must be true or false"},
		{"p.md", "---\ndaily_tokens: 1.5\n---", "line 2: daily_tokens must be a whole number"},
		{"p.md", "---\nmodel: --help\n---", "line 2: model cannot be"},
		{"p.md", "---\nname: ../x\n---", "line 2: name: \"../x\" is not a valid name"},
		{"p.md", "---\nrole: a\nallow: [*@x]\n---", "line 3"},
		{"p.md", "---\nname: a\n", "never ends"},
		{"p.md", "---\njust words\n---", "line 2: the front matter must be"},
		{"p.md", "Caf\xe9\n", "line 1: not UTF-8"},
		{"p.md", " \n", "is empty"},
		{"p.md", "```md\n---\naccess: read-only\n---\n```", "line 2: the front matter must come first"},
		{"p.toml", "\nname =\u00A0'a'", "line 2: not valid TOML: column 7 is a no-break space"},
		{"p.toml", "name = 'a'", "developer_instructions is missing"},
		{"p.toml", "developer_instructions = 'a'\nsandbox_mod = 'read-only'", "line 2: unknown key sandbox_mod; did you mean sandbox_mode?"},
		{"p.toml", "developer_instructions = 'a'\nsandbox_mode = 'none'", "line 2: sandbox_mode cannot be"},
		{"p.toml", "\nmodel = 5", "line 2: model must be text"},
	} {
		if _, err := Parse(c.file, []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gives %v\nwant %s", c.text, err, c.want)
		}
	}
}

var awkwardText = rapid.Map(
	rapid.SliceOf(rapid.SampledFrom([]string{"a", " ", "\n", "\t", "---", "-", `"""`, `"`, "'''", `\`, "#", ": ", "🦉", "{{"})),
	func(parts []string) string { return strings.Join(parts, "") })

func TestMarkdownRoundTrips(t *testing.T) {
	check := func(t rapid.TB, p Persona) {
		if got, err := Parse("p.md", p.Markdown()); err != nil || !reflect.DeepEqual(got, p) {
			t.Fatalf("%s\ngives %+v, %v", p.Markdown(), got, err)
		}
	}
	check(t, everyField)
	rapid.Check(t, func(t *rapid.T) {
		check(t, Persona{Description: awkwardText.Draw(t, "description"), Text: awkwardText.Draw(t, "text")}.Normalized())
	})
}

func TestAgentFilesHoldAnyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := Persona{Name: "ves", Description: "a" + awkwardText.Draw(t, "description"), Text: awkwardText.Draw(t, "text")}.Normalized()
		markdown := p.AgentMarkdown("mark")
		for file, data := range map[string][]byte{"a.md": markdown, "a.toml": p.AgentTOML("mark")} {
			got, err := Parse(file, data)
			if err != nil || got.Name != "agenticmail-ves" || got.Description != oneLine(p.Description) ||
				!strings.HasPrefix(got.Text, p.Text) || !strings.Contains(got.Text, `_account: "ves"`) {
				t.Fatalf("%s\ngives %+v, %v", data, got, err)
			}
		}
		if front := strings.Split(string(markdown), "---")[1]; !strings.HasSuffix(front, "\"\n") {
			t.Fatalf("a host would end the front matter early: %s", markdown)
		}
	})
}

func TestOverCopiesListsAndLeavesTheFileBehind(t *testing.T) {
	base := Persona{Allow: []string{"x"}, File: "role.md"}
	got := Persona{Allow: []string{}}.Over(base)
	base.Allow[0] = "changed"
	if !reflect.DeepEqual(got, Persona{Allow: []string{"x"}}) {
		t.Errorf("got %+v", got)
	}
}

func TestOverFillsEveryEmptyField(t *testing.T) {
	if got := (Persona{}).Over(everyField); !reflect.DeepEqual(got, everyField) {
		t.Errorf("got %+v", got)
	}
	if got := everyField.Over(Persona{Access: hosts.ReadOnly, Allow: []string{"x"}, Text: "x"}); !reflect.DeepEqual(got, everyField) {
		t.Errorf("got %+v", got)
	}
}

func TestValidName(t *testing.T) {
	for name, want := range map[string]string{"Ves.per_2-x": "ves.per_2-x", "": "", ".": "", "..": "", "a/b": "", "é": "", "a\n": "", strings.Repeat("a", 65): ""} {
		if got, err := ValidName(name); got != want || (err == nil) != (want != "") {
			t.Errorf("ValidName(%q) = %q, %v", name, got, err)
		}
	}
}

func TestBuiltInRolesAreCompleteAndInTheManual(t *testing.T) {
	roles, err := Roles(filepath.Join(t.TempDir(), "absent"))
	if err != nil || len(roles) != 16 {
		t.Fatalf("%d roles, %v", len(roles), err)
	}
	manual, err := os.ReadFile("../docs/personas.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, r := range roles {
		var ok bool
		switch name {
		case "custom", BridgeRole:
			ok = r.Text == ""
		case DefaultRole:
			ok = r.Access == hosts.WorkspaceWrite && r.Effort == "" && r.Timeout == 0
		default:
			row := strings.Join([]string{"`" + name + "`", string(r.Access), r.Effort, r.Timeout.String(), r.Tier, r.Description}, " | ")
			ok = r.Text != "" && strings.Contains(string(manual), row)
		}
		if !ok || r.Description == "" || r.File != "" {
			t.Errorf("%s: %+v", name, r)
		}
	}
}

func TestOwnRolesOverrideTheBuiltInOnes(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("Reviewer.md", "Be kind.")
	write("scout.toml", "developer_instructions = 'Look.'")
	write("._scout.md", "\x00\xff")
	write("notes.txt", "---")
	roles, err := Roles(dir)
	if r := roles["reviewer"]; err != nil || r.Text != "Be kind." || r.Access != hosts.ReadOnly || r.File != filepath.Join(dir, "Reviewer.md") || roles["scout"].Text != "Look." {
		t.Errorf("got %+v, %v", r, err)
	}
	write("scout.md", "Look again.")
	if _, err := Roles(dir); err == nil || !strings.Contains(err.Error(), "both the role scout") {
		t.Errorf("got %v", err)
	}
}
