package main

import (
	"encoding/json"
	"flag"
	"fmt"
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
	"agenticmail/internal/testkit/model"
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

func TestTheManualListsEveryCommand(t *testing.T) {
	var page strings.Builder
	var describe func(*cobra.Command)
	describe = func(cmd *cobra.Command) {
		if !cmd.HasSubCommands() {
			fmt.Fprintf(&page, "\n### %s\n\n%s.\n", strings.Replace(cmd.CommandPath(), cmd.Root().Name()+" ", "", 1), cmd.Short)
			fmt.Fprintf(&page, "\n```sh\n%s\n```\n", strings.TrimSpace(cmd.UseLine()+"\n"+strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")))
			header := "\n| Flag | |\n|---|---|\n"
			cmd.Flags().VisitAll(func(f *pflag.Flag) {
				value, usage := pflag.UnquoteUsage(f)
				page.WriteString(header + tableRow("`"+strings.TrimPrefix(strings.TrimSpace("-"+f.Shorthand+", --"+f.Name+" "+strings.ToUpper(value)), "-, ")+"`", usage))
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

// The tools are those that a real session and a real turn are offered.
func TestTheManualListsEveryTool(t *testing.T) {
	need.CLIs(t)
	r := rig.Start(t, rig.Options{Script: model.Steps(model.Say("ok"))})
	r.Agent("vesper", "claudecode")
	r.Ask("vesper", "Hello")
	type tool struct{ description, schema, offered string }
	var names []string
	tools := map[string]tool{}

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
		names, tools[listed.Name] = append(names, listed.Name), tool{listed.Description, string(schema), " Sessions only."}
	}
	for _, listed := range gjson.Get(r.Model.Requests()[0].Body, "tools").Array() {
		name, ours := strings.CutPrefix(listed.Get("name").Str, "mcp__agenticmail_turn__")
		if both, ok := tools[name]; ours && ok {
			tools[name] = tool{both.description, both.schema, ""}
		} else if ours {
			names, tools[name] = append(names, name), tool{listed.Get("description").Str, listed.Get("input_schema").Raw, " Turns only."}
		}
	}

	rows := []string{"\n| Tool | Does | Arguments |\n|---|---|---|\n"}
	for _, name := range slices.Sorted(slices.Values(names)) {
		schema := gjson.Parse(tools[name].schema)
		var arguments []string
		for argument, property := range schema.Get("properties").Map() {
			text := "`" + argument + "`"
			if schema.Get(`required.#(=="` + argument + `")`).Exists() {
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
		rows = append(rows, tableRow("`"+name+"`", tools[name].description+tools[name].offered, strings.Join(arguments, ", ")))
	}
	wantGenerated(t, "tools.md", strings.Join(rows, ""))
}

func TestTheManualsLinksAndCommandsExist(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	links, commands := regexp.MustCompile(`\]\(([^):#]+)[)#]`), regexp.MustCompile("(?m)(?:^|`)agenticmail ([a-z][^`\n\"#|]*)")
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range links.FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s links to %s, which is not there", page, link[1])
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
