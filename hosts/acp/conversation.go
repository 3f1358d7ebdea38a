package acp

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	sdk "github.com/coder/acp-go-sdk"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
)

// startLimit bounds the wait for a session. A CLI that wants a person to sign in may wait for ever.
const startLimit = 3 * time.Minute

// conversation is the client's side of one turn: initialize, a new or loaded
// session, its options, and the prompt.
//
// The messages are the SDK's, and the lines are carried by clirun. The SDK's own
// connection closes at a line of 10 MB or at 1,024 queued updates, and loading a
// long session replays more than that.
type conversation struct {
	*launch
	live    *clirun.Live
	started time.Time

	// waiting holds what to do with the answer to each request, by its id.
	waiting      map[string]func(json.RawMessage, *sdk.RequestError)
	lastID       int
	capabilities sdk.AgentCapabilities

	// prompted is set once the prompt is sent, and prompts counts those without a result.
	prompted        bool
	prompts         int
	stopping, ended bool
	report          report
}

// message is one line of JSON-RPC, in which a payload is of type T.
type message[T any] struct {
	Version string            `json:"jsonrpc"`
	ID      json.RawMessage   `json:"id,omitempty"`
	Method  string            `json:"method,omitempty"`
	Params  T                 `json:"params,omitempty"`
	Result  T                 `json:"result,omitempty"`
	Error   *sdk.RequestError `json:"error,omitempty"`
}

// begin offers no files and no terminal, so that the CLI uses its own, inside the jail.
func begin(l *launch, live *clirun.Live) *conversation {
	c := &conversation{launch: l, live: live, started: time.Now(), waiting: map[string]func(json.RawMessage, *sdk.RequestError){}}
	c.report = report{stream: l.stream, calls: map[sdk.ToolCallId]*toolCall{}, estimates: l.monitor == nil}
	call(c, sdk.AgentMethodInitialize, sdk.InitializeRequest{ProtocolVersion: sdk.ProtocolVersionNumber}, c.refused, c.open)
	return c
}

func (c *conversation) send(m message[any]) {
	m.Version = "2.0"
	c.live.Write(m)
}

// call sends a request, whose answer goes to one of the two functions.
func call[T any](c *conversation, method string, params any, failed func(*sdk.RequestError), done func(T)) {
	c.lastID++
	id := strconv.Itoa(c.lastID)
	c.waiting[id] = func(result json.RawMessage, refusal *sdk.RequestError) {
		var value T
		if refusal != nil {
			failed(refusal)
		} else if err := json.Unmarshal(result, &value); err != nil && len(result) > 0 {
			c.stream.Abort(fmt.Errorf("%s's answer to %s cannot be read: %w", c.host.cli.Title, method, err))
		} else {
			done(value)
		}
	}
	c.send(message[any]{ID: json.RawMessage(id), Method: method, Params: params})
}

func (c *conversation) Line(line []byte) {
	m, ok := clirun.Decode[message[json.RawMessage]](line)
	switch {
	case !ok:
	case m.Method == "":
		if answered := c.waiting[string(m.ID)]; answered != nil {
			delete(c.waiting, string(m.ID))
			answered(m.Result, m.Error)
		}
	case m.Method == sdk.ClientMethodSessionUpdate:
		// Until the prompt, updates replay the history of a loaded session.
		if update, ok := clirun.Decode[sdk.SessionNotification](m.Params); ok && c.prompted && update.SessionId == c.session.Theirs {
			c.report.update(update.Update)
		}
	case m.Method == sdk.ClientMethodSessionRequestPermission:
		request, _ := clirun.Decode[sdk.RequestPermissionRequest](m.Params) // one without options is cancelled
		c.send(message[any]{ID: m.ID, Result: sdk.RequestPermissionResponse{Outcome: c.permit(request)}})
	case m.ID != nil:
		c.send(message[any]{ID: m.ID, Error: sdk.NewMethodNotFound(m.Method)})
	}
}

// permit allows everything, because the jail sets the limits, and some CLIs end
// the turn at a refusal. It prefers the option that the CLI does not remember.
func (c *conversation) permit(request sdk.RequestPermissionRequest) sdk.RequestPermissionOutcome {
	for _, kind := range []sdk.PermissionOptionKind{sdk.PermissionOptionKindAllowOnce, sdk.PermissionOptionKindAllowAlways} {
		if i := slices.IndexFunc(request.Options, func(o sdk.PermissionOption) bool { return o.Kind == kind }); i >= 0 && !c.stopping {
			c.report.permitted(request.ToolCall)
			return sdk.NewRequestPermissionOutcomeSelected(request.Options[i].OptionId)
		}
	}
	return sdk.NewRequestPermissionOutcomeCancelled()
}

func (c *conversation) open(hello sdk.InitializeResponse) {
	title, servers := c.host.cli.Title, []sdk.McpServer{}
	c.capabilities = hello.AgentCapabilities
	switch {
	case c.turn.ToolsURL == "":
	case !c.capabilities.McpCapabilities.Http:
		c.stream.Emit(hosts.Warning, title+" cannot reach an MCP server over HTTP, so the agent has no mail tools")
	default:
		servers = append(servers, sdk.McpServer{Http: &sdk.McpServerHttpInline{
			Type: "http", Name: clirun.ToolsServer, Url: c.turn.ToolsURL, Headers: []sdk.HttpHeader{{Name: "Authorization", Value: "Bearer " + c.turn.ToolsToken}},
		}})
	}
	id, cwd := c.session.Theirs, c.turn.Workspace
	loaded := func(r sdk.LoadSessionResponse) { c.opened(id, r.ConfigOptions) }
	switch {
	case hello.ProtocolVersion != sdk.ProtocolVersionNumber:
		c.stream.Abort(clirun.Reject("Update agenticmail, or use another version of the CLI.", "%s speaks version %d of the Agent Client Protocol, and we speak %d", title, hello.ProtocolVersion, sdk.ProtocolVersionNumber))
	case id == "":
		call(c, sdk.AgentMethodSessionNew, sdk.NewSessionRequest{Cwd: cwd, McpServers: servers}, c.refused, func(r sdk.NewSessionResponse) { c.opened(r.SessionId, r.ConfigOptions) })
	case c.capabilities.SessionCapabilities.Resume != nil: // it replays nothing
		call(c, sdk.AgentMethodSessionResume, sdk.ResumeSessionRequest{SessionId: id, Cwd: cwd, McpServers: servers}, c.notLoaded, loaded)
	case c.capabilities.LoadSession:
		call(c, sdk.AgentMethodSessionLoad, sdk.LoadSessionRequest{SessionId: id, Cwd: cwd, McpServers: servers}, c.notLoaded, loaded)
	default:
		c.stream.Abort(lost("%s cannot continue a session", title))
	}
}

func (c *conversation) refused(err *sdk.RequestError) { c.stream.Abort(c.host.classify(err)) }

// notLoaded gives a session a second chance, since the CLIs have one error for a lost session and for a temporary fault.
func (c *conversation) notLoaded(err *sdk.RequestError) {
	failure := c.host.classify(err)
	switch {
	case slices.Contains([]hosts.FailureKind{hosts.Unavailable, hosts.Limited, hosts.Outage}, failure.Kind):
	case c.session.FailedToLoad:
		failure = lost("%s", failure.Message)
	default:
		c.session.FailedToLoad = true
		failure = &hosts.Failure{Kind: hosts.Transient, Message: failure.Message}
		if err := c.session.save(); err != nil {
			c.stream.Abort(err)
			return
		}
	}
	c.stream.Abort(failure)
}

func (c *conversation) opened(id sdk.SessionId, options []sdk.SessionConfigOption) {
	if id == "" {
		c.stream.Abort(fmt.Errorf("%s gave its session no id", c.host.cli.Title))
		return
	}
	if c.session.Theirs == "" || c.session.FailedToLoad {
		c.session.Theirs, c.session.FailedToLoad = id, false
		if err := c.session.save(); err != nil {
			c.stream.Abort(err)
			return
		}
	}
	c.stream.Emit(hosts.SessionKnown, c.session.id)
	// The efforts on offer depend on the model.
	c.choose(options, sdk.SessionConfigOptionCategoryModel, "model", c.turn.Model, func(options []sdk.SessionConfigOption) {
		c.choose(options, sdk.SessionConfigOptionCategoryThoughtLevel, "effort", c.turn.Effort, func([]sdk.SessionConfigOption) { c.start() })
	})
}

// choose sets the session's option of a category, and goes on with the options as they then are.
func (c *conversation) choose(options []sdk.SessionConfigOption, category sdk.SessionConfigOptionCategory, what, value string, next func([]sdk.SessionConfigOption)) {
	i := slices.IndexFunc(options, func(o sdk.SessionConfigOption) bool {
		return o.Select != nil && o.Select.Category != nil && *o.Select.Category == category
	})
	if value != "" && i < 0 {
		c.stream.Emit(hosts.Warning, fmt.Sprintf("%s offers no choice of %s, so %q is not used", c.host.cli.Title, what, value))
	}
	if value == "" || i < 0 || string(options[i].Select.CurrentValue) == value {
		next(options)
		return
	}
	choice := sdk.SetSessionConfigOptionValueId{SessionId: c.session.Theirs, ConfigId: options[i].Select.Id, Value: sdk.SessionConfigValueId(value)}
	call(c, sdk.AgentMethodSessionSetConfigOption, sdk.SetSessionConfigOptionRequest{ValueId: &choice}, func(err *sdk.RequestError) {
		provider, _, hasProvider := strings.Cut(value, "/")
		refusal := fmt.Sprintf("%s does not take the %s %q: %s", c.host.cli.Title, what, value, errorText(err))
		switch {
		case category != sdk.SessionConfigOptionCategoryModel: // roles name an effort whatever the model
			c.stream.Emit(hosts.Warning, refusal)
			next(options)
		case err.Code != invalidParams:
			c.refused(err)
		case hasProvider && !offers(options[i].Select.Options, provider+"/"): // OpenCode lists only those that it is signed in to
			c.stream.Abort(&hosts.Failure{
				Kind: hosts.Unavailable, Message: fmt.Sprintf("%s offers no model of the provider %q", c.host.cli.Title, provider),
				Fix: c.host.cli.SignInFix() + " Or correct the model of " + c.turn.Account + ".",
			})
		default:
			c.stream.Abort(clirun.Reject(clirun.SettingsFix, "%s", refusal))
		}
	}, func(r sdk.SetSessionConfigOptionResponse) { next(r.ConfigOptions) })
}

// offers reports whether one of the choices begins with prefix.
func offers(choices sdk.SessionConfigSelectOptions, prefix string) bool {
	all := orZero(choices.Ungrouped)
	for _, group := range orZero(choices.Grouped) {
		all = append(all, group.Options...)
	}
	return slices.ContainsFunc(all, func(o sdk.SessionConfigSelectOption) bool { return strings.HasPrefix(string(o.Value), prefix) })
}

func (c *conversation) start() {
	if err := c.monitor.begin(c.session.Theirs, c.turn.ToolsURL != ""); err != nil {
		c.stream.Abort(err)
		return
	}
	text := c.turn.Prompt
	if c.turn.Instructions != "" { // the protocol has no channel for them
		text = c.turn.Instructions + "\n\n---\n\n" + text
	}
	c.prompted = true
	c.prompt(asText(text), c.stream.Images(c.turn))
}

// asText keeps a CLI from running a prompt as a command, as they do one that starts with / or $.
func asText(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if first, _ := utf8.DecodeRuneInString(strings.TrimSpace(text)); unicode.IsLetter(first) || first == '[' {
		return text
	}
	return "Message:\n" + text
}

func (c *conversation) prompt(text string, images []clirun.Image) {
	blocks := []sdk.ContentBlock{sdk.TextBlock(text)}
	if len(images) > 0 && !c.capabilities.PromptCapabilities.Image {
		images = nil
		c.stream.Emit(hosts.Warning, c.host.cli.Title+" takes no pictures, so none is shown to the model")
	}
	for _, image := range images {
		blocks = append(blocks, sdk.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.MediaType))
	}
	c.prompts++
	call(c, sdk.AgentMethodSessionPrompt, sdk.PromptRequest{SessionId: c.session.Theirs, Prompt: blocks}, func(err *sdk.RequestError) {
		err.Code = cmp.Or(c.monitor.status(), err.Code)
		c.finish(nil, c.host.classify(err))
	}, func(result sdk.PromptResponse) {
		c.prompts--
		if failure := c.host.classifyStop(result.StopReason, c.report.text.String()); failure != nil || c.prompts == 0 {
			c.finish(result.Usage, failure)
		}
	})
}

func (c *conversation) finish(usage *sdk.Usage, failure *hosts.Failure) {
	if c.ended {
		return
	}
	if c.ended, c.prompts = true, 0; c.stopping {
		failure = clirun.Stopped()
	}
	outcome := c.report.outcome(usage)
	c.monitor.end(c.live, &outcome, failure != nil)
	if outcome.Failure = failure; failure != nil {
		outcome.Text = ""
	}
	for _, remark := range c.guard.setAside() { // before the caller commits the workspace
		c.stream.Emit(hosts.Warning, remark)
	}
	c.stream.Finish(outcome)
	if c.live.Close(); c.slowToExit && failure == nil {
		c.stream.Abort(clirun.Stopped()) // after the outcome, this only ends the program
	}
}

func (c *conversation) Poll() {
	if !c.prompted && time.Since(c.started) > startLimit {
		c.stream.Abort(&hosts.Failure{
			Kind: hosts.Unavailable, Message: fmt.Sprintf("%s did not open a session within %s", c.host.cli.Title, startLimit), Fix: c.host.cli.SignInFix(),
		})
	}
	if c.prompts <= 0 || c.stopping {
		return
	}
	if failure := c.monitor.poll(c.stream, c.live); failure != nil {
		c.cancel()
		c.finish(nil, failure)
	}
}

func (c *conversation) Exited(exit hosts.Exit) *hosts.Failure {
	return &hosts.Failure{Kind: hosts.Transient, Message: clirun.LastWords(c.host.cli, exit)}
}

// Steerable needs a monitor: in the protocol alone, a second prompt may cancel the first, and has no receipt.
func (c *conversation) Steerable() bool { return c.prompts > 0 && c.monitor.steerable() }

func (c *conversation) Steer(id, text string, images []clirun.Image) {
	text = asText(text)
	c.monitor.expect(id, text)
	c.prompt(text, images)
}

func (c *conversation) Interrupt() bool {
	if c.stopping = true; c.prompts > 0 {
		c.cancel()
	}
	return c.prompts > 0
}

func (c *conversation) cancel() {
	c.send(message[any]{Method: sdk.AgentMethodSessionCancel, Params: sdk.CancelNotification{SessionId: c.session.Theirs}})
}

func orZero[T any](p *T) T { return *cmp.Or(p, new(T)) }
