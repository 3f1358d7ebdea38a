package acp

import (
	"cmp"
	"encoding/json"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
)

// maxMessage bounds one message of the agent's, in bytes, as clirun bounds a line.
const maxMessage = 8 << 20

// report turns a session's updates into events, and keeps what the outcome needs.
type report struct {
	stream *clirun.Stream
	calls  map[sdk.ToolCallId]*toolCall

	// text is what the agent has said since its last tool call, in the message messageID.
	text      strings.Builder
	messageID sdk.MessageId
	thinking  bool
	// last is the latest message that has ended.
	last string

	// estimates takes the context's size at each step for that step's tokens, until
	// the result has the true count. step is the current one's, and steps the others'.
	estimates   bool
	step, steps int64
}

// toolCall is a call that has not ended. Its input may come in a later update than its title.
type toolCall struct {
	title     string
	kind      sdk.ToolKind
	input     json.RawMessage
	announced bool
}

func (r *report) update(u sdk.SessionUpdate) {
	switch {
	case u.AgentMessageChunk != nil:
		r.say(u.AgentMessageChunk)
	case u.AgentThoughtChunk != nil:
		r.think(textOf(u.AgentThoughtChunk.Content))
	case u.ToolCall != nil:
		t := u.ToolCall
		r.tool(t.ToolCallId, toolCall{title: t.Title, kind: t.Kind, input: t.RawInput}, t.Status, t.Content)
	case u.ToolCallUpdate != nil:
		t := u.ToolCallUpdate
		news := toolCall{title: orZero(t.Title.Ptr()), kind: orZero(t.Kind.Ptr()), input: orZero(t.RawInput.Ptr())}
		r.tool(t.ToolCallId, news, orZero(t.Status.Ptr()), orZero(t.Content.Ptr()))
	case u.UsageUpdate != nil && r.estimates:
		r.step = u.UsageUpdate.Used
		r.stream.Count(hosts.Usage{InputTokens: r.steps + r.step})
	}
}

func (r *report) say(chunk *sdk.SessionUpdateAgentMessageChunk) {
	if id := orZero(chunk.MessageId); id != r.messageID {
		r.flush()
		r.messageID = id
	}
	// Gemini CLI begins a message again when its stream has broken.
	if string(chunk.Meta["reset"]) == "true" {
		r.text.Reset()
	}
	if r.thinking = false; r.text.Len() < maxMessage {
		if r.text.WriteString(textOf(chunk.Content)); r.text.Len() >= maxMessage {
			r.text.WriteString("\n\n(agenticmail: the text is cut here, at the limit of 8 MiB)")
		}
	}
}

// think reports only the first piece of a thought, which may come word by word.
func (r *report) think(text string) {
	if strings.HasPrefix(text, "[Retry ") { // Gemini CLI's way to say so
		r.stream.Retrying(retryCause(text), text)
	} else if !r.thinking {
		r.thinking = true
		r.stream.Emit(hosts.Thinking, text)
	}
}

// flush reports the message that has ended.
func (r *report) flush() {
	said := strings.TrimSpace(r.text.String())
	if r.text.Reset(); said != "" {
		r.last = said
		r.stream.Emit(hosts.Message, said)
	}
}

func (r *report) permitted(t sdk.ToolCallUpdate) {
	news := toolCall{title: orZero(t.Title.Ptr()), kind: orZero(t.Kind.Ptr()), input: orZero(t.RawInput.Ptr())}
	r.tool(t.ToolCallId, news, sdk.ToolCallStatusInProgress, nil)
}

func (r *report) tool(id sdk.ToolCallId, news toolCall, status sdk.ToolCallStatus, content []sdk.ToolCallContent) {
	ended := status == sdk.ToolCallStatusCompleted || status == sdk.ToolCallStatusFailed
	t := r.calls[id]
	if t == nil {
		r.flush()
		t, r.thinking = &toolCall{}, false
		r.step, r.steps = 0, r.steps+r.step
		r.calls[id] = t
	}
	t.title, t.kind = cmp.Or(t.title, news.title), cmp.Or(t.kind, news.kind)
	if len(news.input) > 0 {
		t.input = news.input
	}
	if !t.announced && (ended || status == sdk.ToolCallStatusInProgress) {
		t.announced = true
		r.stream.Emit(t.event())
	}
	if !ended {
		return
	}
	delete(r.calls, id)
	var output []string
	for _, part := range content {
		if part.Content != nil {
			output = append(output, textOf(part.Content.Content))
		}
	}
	if text := strings.Join(output, "\n"); status == sdk.ToolCallStatusFailed {
		r.stream.Emit(hosts.Trouble, cmp.Or(text, t.title+" failed"))
	} else if text != "" {
		r.stream.Emit(hosts.Output, text)
	}
}

// event describes a call. Gemini CLI gives a command only as the title.
func (t *toolCall) event() (hosts.EventKind, string) {
	if t.kind == sdk.ToolKindExecute {
		input, _ := clirun.Decode[struct{ Command string }](t.input)
		return hosts.Command, cmp.Or(input.Command, t.title)
	}
	return hosts.Tool, strings.TrimSpace(strings.TrimPrefix(t.title, clirun.ToolsServer+"_") + " " + string(t.input))
}

// outcome takes the result's usage for the turn's: a CLI that counts from its own start has run no other.
func (r *report) outcome(usage *sdk.Usage) hosts.Outcome {
	r.flush()
	outcome := hosts.Outcome{Text: r.last}
	if usage != nil {
		outcome.Usage = usageOf(*usage)
	}
	return outcome
}

// usageOf goes by the total to tell whether a CLI counts cached tokens as input, and thought as output.
func usageOf(u sdk.Usage) hosts.Usage {
	used := hosts.Usage{InputTokens: u.InputTokens, CachedTokens: orZero(u.CachedReadTokens), OutputTokens: u.OutputTokens}
	cached, thought := used.CachedTokens+orZero(u.CachedWriteTokens), orZero(u.ThoughtTokens)
	if apart := u.TotalTokens - used.Tokens(); apart == cached || apart >= cached+thought {
		used.InputTokens += cached
	}
	if u.TotalTokens != used.Tokens() {
		used.OutputTokens += thought
	}
	return used
}

func textOf(block sdk.ContentBlock) string { return orZero(block.Text).Text }
