// Command standin takes the place of the Codex CLI where a test needs very many
// turns, or a fault that the real CLI cannot be made to show.
//
// It prints Codex's events and asks the scripted model for each step, but has
// no sandbox and remembers no earlier turn. Beside Say, Tool and Shell it obeys
// model.Builtin("print", line), which prints a line as it is, and
// model.Builtin("exit", code). With STANDIN_INSTANT set, it asks no model,
// and answers at once with the time at which it started. With STANDIN_LIVE set,
// it has an app-server too, and so takes replies while it runs.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"
	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"
)

// settings are the parts of Codex's config, and of its -c arguments, that matter here.
type settings struct {
	Instructions string `toml:"developer_instructions"`
	Servers      map[string]struct {
		URL      string `toml:"url"`
		TokenEnv string `toml:"bearer_token_env_var"`
	} `toml:"mcp_servers"`
	Shell struct {
		Set map[string]string `toml:"set"`
	} `toml:"shell_environment_policy"`
	Providers map[string]struct {
		URL string `toml:"base_url"`
	} `toml:"model_providers"`
}

// item is an entry of the conversation, or a step in an event.
type item struct {
	Type    string `json:"type"`
	Role    string `json:"role,omitempty"`
	Content string `json:"content,omitempty"`
	Output  string `json:"output,omitempty"`
	Text    string `json:"text,omitempty"`
	Tool    string `json:"tool,omitempty"`
	Command string `json:"command,omitempty"`
}

func main() {
	args, started := os.Args[1:], time.Now()
	if len(args) > 0 && args[0] == "sandbox" {
		end := slices.Index(args, "--")
		runCommand(readSettings(args[:end]), args[end+1:])
	}
	if len(args) > 0 && args[0] == "app-server" && os.Getenv("STANDIN_LIVE") != "" {
		serveApp(readSettings(args))
		return
	}
	if len(args) == 0 || args[0] != "exec" {
		fmt.Println("codex-cli 999.0.0")
		return
	}
	prompt := must(io.ReadAll(os.Stdin))
	session := uuid.NewString()
	if i := slices.Index(args, "resume"); i >= 0 {
		session = args[i+1]
	}
	fmt.Printf(`{"type":"thread.started","thread_id":%q}`+"\n", session)
	text := fmt.Sprintf("I started at %d.", started.UnixMicro())
	if os.Getenv("STANDIN_INSTANT") == "" {
		text = converse(readSettings(args), string(prompt), nil)
	}
	report("item.completed", item{Type: "agent_message", Text: text})
	fmt.Println(`{"type":"turn.completed","usage":{"input_tokens":100,"output_tokens":10}}`)
}

// runCommand is `codex sandbox`, with the shell's variables and no sandbox.
func runCommand(s settings, command []string) {
	for name, value := range s.Shell.Set {
		check(os.Setenv(name, value))
	}
	check(syscall.Exec(must(exec.LookPath(command[0])), command, os.Environ()))
}

func readSettings(args []string) (s settings) {
	check(toml.Unmarshal(must(os.ReadFile(os.Getenv("CODEX_HOME")+"/config.toml")), &s))
	for i, arg := range args {
		if arg == "-c" {
			check(toml.Unmarshal([]byte(args[i+1]), &s))
		}
	}
	return s
}

// converse takes the model's steps until it gives a final message. The model
// sees a follow-up as a further part of the prompt. Only live may be nil.
func converse(s settings, prompt string, live *appServer) string {
	input := []item{{Type: "message", Role: "developer", Content: s.Instructions}, {Type: "message", Role: "user", Content: prompt}}
	for {
		if live != nil {
			input[1].Content += live.takeFollowUps()
		}
		step := post(s.Providers["scripted"].URL+"/responses", "", fmt.Appendf(nil, `{"input":%s}`, must(json.Marshal(input)))).Get("item")
		name, arguments, output := step.Get("name").Str, step.Get("arguments").Str, ""
		switch {
		case step.Get("type").Str == "message":
			if text := step.Get("content.0.text").Str; live == nil || live.finish(text) {
				return text
			}
			continue
		case name == "print":
			fmt.Println(step.Get("input").Str)
		case name == "exit":
			os.Exit(must(strconv.Atoi(step.Get("input").Str)))
		case name == "exec_command":
			command := gjson.Get(arguments, "cmd").Str
			report("item.started", item{Type: "command_execution", Command: command})
			out, _ := exec.Command("sh", "-c", command).CombinedOutput() // the model sees what it printed
			output = string(out)
		default:
			report("item.started", item{Type: "mcp_tool_call", Tool: name})
			server := s.Servers["agenticmail_turn"]
			answer := post(server.URL, os.Getenv(server.TokenEnv),
				fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, name, arguments))
			output = answer.Get("result.content.0.text").Str + answer.Get("error.message").Str
		}
		input = append(input, item{Type: "function_call_output", Output: output})
	}
}

// post gives a JSON response, or the first event of a stream. A refusal fails the turn.
func post(url, token string, body []byte) gjson.Result {
	request := must(http.NewRequest(http.MethodPost, url, bytes.NewReader(body)))
	request.Header = http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	text := string(must(io.ReadAll(response.Body)))
	if response.StatusCode != http.StatusOK {
		check(fmt.Errorf("unexpected status %s: %s", response.Status, text))
	}
	if _, data, stream := strings.Cut(text, "\ndata: "); stream {
		text = data
	}
	return gjson.Parse(text)
}

func report(kind string, step item) {
	fmt.Printf(`{"type":%q,"item":%s}`+"\n", kind, must(json.Marshal(step)))
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		fmt.Printf(`{"type":"turn.failed","error":{"message":%s}}`+"\n", must(json.Marshal(err.Error())))
		os.Exit(1)
	}
}
