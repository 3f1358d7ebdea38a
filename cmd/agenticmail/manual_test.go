package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"

	"agenticmail/cmd/internal/known"
	"agenticmail/internal/cli"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/rig"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the manual")

const generatedMark = "<!-- The rest is generated: make docs -->\n"

// wantGenerated compares the end of a page with what the code says now.
func wantGenerated(t *testing.T, page, want string) {
	name := filepath.Join("../../docs", page)
	text, err := os.ReadFile(name)
	head, got, marked := strings.Cut(string(text), generatedMark)
	switch {
	case err != nil || !marked:
		t.Fatalf("%s has no generated part: %v", page, err)
	case *update:
		if err := os.WriteFile(name, []byte(head+generatedMark+want), 0o666); err != nil {
			t.Fatal(err)
		}
	case got != want:
		t.Errorf("docs/%s is out of date: run make docs", page)
	}
}

func tableRow(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func flagRow(f *pflag.Flag) string {
	value, usage := pflag.UnquoteUsage(f)
	if !strings.Contains(value, "|") { // choices are typed as they stand
		value = strings.ToUpper(value)
	}
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) && !strings.Contains(usage, "default") {
		usage += " (default: " + f.DefValue + ")"
	}
	return tableRow("`"+strings.TrimPrefix(strings.TrimSpace("-"+f.Shorthand+", --"+f.Name+" "+value), "-, ")+"`", usage)
}

func TestTheManualListsEveryCommand(t *testing.T) {
	var page strings.Builder
	var describe func(*cobra.Command)
	describe = func(cmd *cobra.Command) {
		if !cmd.HasSubCommands() || cmd.HasParent() && cmd.HasLocalFlags() {
			fmt.Fprintf(&page, "\n### %s\n\n%s.\n", strings.Replace(cmd.CommandPath(), cmd.Root().Name()+" ", "", 1), cmd.Short)
			fmt.Fprintf(&page, "\n```sh\n%s\n```\n", strings.TrimSpace(cmd.UseLine()+"\n"+strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")))
			header := "\n| Flag | |\n|---|---|\n"
			cmd.Flags().VisitAll(func(f *pflag.Flag) {
				page.WriteString(header + flagRow(f))
				header = ""
			})
		}
		for _, sub := range cmd.Commands() {
			describe(sub)
		}
	}
	root := cli.Root(known.Hosts)
	for _, group := range root.Groups() {
		fmt.Fprintf(&page, "\n## %s\n", strings.TrimSuffix(group.Title, ":"))
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				describe(cmd)
			}
		}
	}
	page.WriteString("\n## agenticmail-codex and agenticmail-claudecode\n")
	describe(cli.Installer(known.Hosts, "HOST"))
	wantGenerated(t, "commands.md", page.String())
}

// tool is one of the MCP tools, as a model is offered it.
type tool struct {
	description string
	schema      gjson.Result
}

// offeredTools gives, by name, the tools of a real session and of a real turn.
func offeredTools(t *testing.T, r *rig.Rig) (ofSession, ofTurn map[string]tool) {
	r.Agent("vesper", "claudecode")
	r.Ask("vesper", "Hello")
	ofSession, ofTurn = map[string]tool{}, map[string]tool{}
	client := mcp.NewClient(&mcp.Implementation{Name: "manual"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: r.Command("agenticmail", "mcp", "--host", "codex")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	for listed, err := range session.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		schema, _ := json.Marshal(listed.InputSchema)
		ofSession[listed.Name] = tool{listed.Description, gjson.ParseBytes(schema)}
	}
	for _, listed := range gjson.Get(r.Model.Requests()[0].Body, "tools").Array() {
		if name, ours := strings.CutPrefix(listed.Get("name").Str, "mcp__agenticmail_turn__"); ours {
			ofTurn[name] = tool{listed.Get("description").Str, listed.Get("input_schema")}
		}
	}
	return ofSession, ofTurn
}

func (t tool) requires(argument string) bool {
	return t.schema.Get(`required.#(=="` + argument + `")`).Exists()
}

func TestTheManualListsEveryTool(t *testing.T) {
	need.CLIs(t)
	ofSession, ofTurn := offeredTools(t, rig.Start(t, rig.Options{}))
	tools := maps.Clone(ofTurn)
	maps.Copy(tools, ofSession)
	rows := []string{"\n| Tool | Does | Arguments |\n|---|---|---|\n"}
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		does := tools[name].description
		if _, ok := ofTurn[name]; !ok {
			does += " Sessions only."
		} else if _, ok := ofSession[name]; !ok {
			does += " Turns only."
		}
		var arguments []string
		for argument, property := range tools[name].schema.Get("properties").Map() {
			text := "`" + argument + "`"
			if tools[name].requires(argument) {
				text = "**" + text + "**"
			}
			if about := property.Get("description").Str; about != "" {
				text += " (" + about + ")"
			}
			if argument != "_account" {
				arguments = append(arguments, text)
			}
		}
		slices.Sort(arguments)
		rows = append(rows, tableRow("`"+name+"`", does, strings.Join(arguments, ", ")))
	}
	wantGenerated(t, "tools.md", strings.Join(rows, ""))
}

var (
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// hasAnchor reports whether a page has a heading to which GitHub gives this anchor.
func hasAnchor(page, anchor string) bool {
	text, _ := os.ReadFile(page) // what cannot be read has no heading
	return slices.ContainsFunc(heading.FindAllStringSubmatch(string(text), -1), func(match []string) bool {
		return anchor == strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
	})
}

func TestTheManualsLinksAndCommandsExist(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	links, commands := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile("(?m)(?:^|`)agenticmail ([a-z][^`\n\"#|]*)")
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range links.FindAllStringSubmatch(string(text), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page))), link[2]
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is not there", page, target)
			} else if anchor != "" && !hasAnchor(target, anchor) {
				t.Errorf("%s links to #%s, which %s lacks", page, anchor, target)
			}
		}
		for _, line := range commands.FindAllStringSubmatch(string(text), -1) {
			root := cli.Root(known.Hosts)
			root.InitDefaultCompletionCmd()
			cmd, args, err := root.Find(strings.Fields(line[1]))
			for _, arg := range args {
				name, isFlag := strings.CutPrefix(strings.Split(arg, "=")[0], "--")
				if isFlag && name != "help" && !cmd.DisableFlagParsing && cmd.Flags().Lookup(name) == nil {
					err = fmt.Errorf("no flag %s", arg)
				}
			}
			if err != nil {
				t.Errorf("%s: agenticmail %s: %v", page, line[1], err)
			}
		}
	}
}
