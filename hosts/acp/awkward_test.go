package acp_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"
)

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "--be-awkward") || slices.Contains(os.Args, "acp") {
		serveAsOpenCode()
		fmt.Println("Welcome! This line is not JSON.")
		a := &awkward{cancelled: make(chan struct{}), ready: make(chan struct{})}
		a.conn = sdk.NewAgentSideConnection(a, os.Stdout, os.Stdin)
		close(a.ready)
		<-a.conn.Done()
		return
	}
	os.Exit(m.Run())
}

// serveAsOpenCode answers at --port for a session whose last step was refused long ago.
func serveAsOpenCode() {
	for _, arg := range os.Args {
		if port, ok := strings.CutPrefix(arg, "--port="); ok {
			listener, err := net.Listen("tcp", "127.0.0.1:"+port)
			if err != nil {
				panic(err)
			}
			go func() {
				_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if strings.HasSuffix(r.URL.Path, "/message") {
						fmt.Fprint(w, `[{"info": {"role": "assistant", "time": {"created": 1}, "error": {"data": {"statusCode": 404}}}}]`)
					} else {
						fmt.Fprint(w, "{}")
					}
				}))
			}()
		}
	}
}

// failAt fails the request that the test has named, as OpenCode does under load.
func failAt(request string) error {
	if os.Getenv("AWKWARD_FAILS") != request {
		return nil
	}
	return &sdk.RequestError{Code: -32603, Message: cmp.Or(os.Getenv("AWKWARD_SAYS"), "Internal error: OpenCode service failure")}
}

// awkward is an agent, on the SDK's own connection, with the habits that were seen
// in Copilot CLI and others. The last line of a prompt says what it is to do.
type awkward struct {
	sdk.Agent
	conn             *sdk.AgentSideConnection
	ready, cancelled chan struct{}

	session sdk.SessionId
	servers []sdk.McpServer
	model   sdk.SessionConfigValueId
}

func (a *awkward) file(name string) string { return filepath.Join(os.Getenv("HOME"), ".awkward", name) }

func (a *awkward) Initialize(context.Context, sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	<-a.ready
	can := sdk.AgentCapabilities{LoadSession: os.Getenv("AWKWARD_FORGETS") == "", McpCapabilities: sdk.McpCapabilities{Http: true}}
	return sdk.InitializeResponse{ProtocolVersion: sdk.ProtocolVersionNumber, AgentCapabilities: can}, nil
}

func (a *awkward) options() []sdk.SessionConfigOption {
	offered := sdk.SessionConfigSelectOptionsUngrouped{{Name: "Usual", Value: "usual"}, {Name: "Small", Value: "small"}, {Name: "Far", Value: "known/far"}}
	return []sdk.SessionConfigOption{{Select: &sdk.SessionConfigOptionSelect{
		Id: "brain", Name: "Brain", Type: "select", Category: new(sdk.SessionConfigOptionCategoryModel), CurrentValue: a.model,
		Options: sdk.SessionConfigSelectOptions{Ungrouped: &offered},
	}}}
}

func (a *awkward) NewSession(_ context.Context, r sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	if _, err := os.Stat(a.file("login.json")); err != nil {
		return sdk.NewSessionResponse{}, sdk.NewAuthRequired(nil)
	}
	a.session, a.servers, a.model = sdk.SessionId("not a UUID "+rand.Text()), r.McpServers, "usual"
	return sdk.NewSessionResponse{SessionId: a.session, ConfigOptions: a.options()}, cmp.Or(failAt("new"), os.WriteFile(a.file(string(a.session)), nil, 0o600))
}

// LoadSession replays more updates than the SDK's connection would queue.
func (a *awkward) LoadSession(ctx context.Context, r sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	a.session, a.servers = r.SessionId, r.McpServers
	for range 3000 {
		a.send(ctx, sdk.UpdateAgentMessageText("An old answer."))
	}
	_, err := os.Stat(a.file(string(a.session)))
	return sdk.LoadSessionResponse{}, cmp.Or(failAt("load"), err)
}

func (a *awkward) SetSessionConfigOption(_ context.Context, r sdk.SetSessionConfigOptionRequest) (sdk.SetSessionConfigOptionResponse, error) {
	if a.model = r.ValueId.Value; r.ValueId.ConfigId != "brain" || a.model != "small" {
		return sdk.SetSessionConfigOptionResponse{}, sdk.NewInvalidParams(nil)
	}
	return sdk.SetSessionConfigOptionResponse{ConfigOptions: a.options()}, failAt("option")
}

func (a *awkward) Cancel(context.Context, sdk.CancelNotification) error {
	close(a.cancelled)
	return nil
}

func (a *awkward) send(ctx context.Context, update sdk.SessionUpdate) {
	_ = a.conn.SessionUpdate(ctx, sdk.SessionNotification{SessionId: a.session, Update: update})
}

func (a *awkward) Prompt(ctx context.Context, r sdk.PromptRequest) (sdk.PromptResponse, error) {
	text := r.Prompt[0].Text.Text
	result := sdk.PromptResponse{StopReason: sdk.StopReasonEndTurn, Usage: &sdk.Usage{InputTokens: 100, CachedReadTokens: new(int64(20)), OutputTokens: 10, TotalTokens: 110}}
	say := func(text string) { a.send(ctx, sdk.UpdateAgentMessageText(text)) }
	verb, rest, _ := strings.Cut(text[strings.LastIndex(text, "\n")+1:], " ")
	switch {
	case strings.HasPrefix(strings.TrimLeft(text, " \n\uFEFF"), "/"):
		say("Permission requests are off.")
	case verb == "say":
		say(rest)
	case verb == "run":
		say("Let me see.")
		say(a.run(ctx, rest))
	case verb == "tidy":
		say(rest)
		a.run(ctx, "true")
	case verb == "count":
		return result, json.Unmarshal([]byte(rest), result.Usage)
	case verb == "stop":
		result.StopReason = sdk.StopReason(rest)
	case verb == "flood":
		a.send(ctx, sdk.StartToolCall("big", "read", sdk.WithStartRawOutput(strings.Repeat("x", 12<<20))))
		for range 3000 {
			say("la")
		}
	case verb == "wait":
		a.send(ctx, sdk.StartToolCall("slow", "sleep", sdk.WithStartKind(sdk.ToolKindExecute), sdk.WithStartStatus(sdk.ToolCallStatusInProgress)))
		if <-a.cancelled; rest == "for ever" {
			select {}
		}
		result.StopReason = sdk.StopReasonCancelled
	case verb == "crash":
		say("Done.")
		fmt.Fprintln(os.Stderr, "last words")
		os.Exit(0)
	default:
		_, err := a.conn.ReadTextFile(ctx, sdk.ReadTextFileRequest{SessionId: a.session, Path: a.file("login.json")})
		say(fmt.Sprintf("%s; %d blocks; model %s; read refused: %v", text, len(r.Prompt), a.model, err != nil))
		for _, server := range a.servers {
			say(fmt.Sprint("; ", server.Http.Name, " ", server.Http.Headers[0].Value))
		}
	}
	return result, failAt("prompt")
}

// run asks first, with options whose ids say nothing, and ends the turn at a refusal.
func (a *awkward) run(ctx context.Context, command string) string {
	a.send(ctx, sdk.StartToolCall("1", "Running a command", sdk.WithStartKind(sdk.ToolKindExecute), sdk.WithStartRawInput(map[string]string{"command": command})))
	answer, err := a.conn.RequestPermission(ctx, sdk.RequestPermissionRequest{SessionId: a.session, ToolCall: sdk.ToolCallUpdate{ToolCallId: "1"}, Options: []sdk.PermissionOption{
		{OptionId: "a", Kind: sdk.PermissionOptionKindRejectOnce}, {OptionId: "b", Kind: sdk.PermissionOptionKindAllowAlways}, {OptionId: "c", Kind: sdk.PermissionOptionKindAllowOnce},
	}})
	if err != nil || answer.Outcome.Selected == nil || answer.Outcome.Selected.OptionId != "c" {
		return ""
	}
	output, _ := exec.CommandContext(ctx, "/bin/sh", "-c", command).CombinedOutput()
	a.send(ctx, sdk.UpdateToolCall("1", sdk.WithUpdateStatus(sdk.ToolCallStatusCompleted), sdk.WithUpdateContent([]sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(string(output)))})))
	return "It printed: " + string(output)
}
