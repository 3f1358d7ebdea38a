package model

import (
	"net/http"
	"time"
)

// What every successful reply reports as used. InputTokens includes CachedTokens.
const (
	InputTokens  = 100
	CachedTokens = 20
	OutputTokens = 10
)

type replyKind int

// The kinds from failing on are errors.
const (
	saying replyKind = iota
	calling
	running
	failing
	limited
	noCredit
	tooLong
)

// Reply is what the model does in one step.
type Reply struct {
	kind         replyKind
	text         string
	server, tool string
	args         any
	status       int
	resetAt      time.Time
	header       http.Header
}

// Say ends the turn with a final message.
func Say(text string) Reply { return Reply{kind: saying, text: text} }

// Tool calls one of the daemon's tools.
func Tool(name string, args any) Reply { return ServerTool("agenticmail_turn", name, args) }

// ServerTool calls a tool of any MCP server.
func ServerTool(server, name string, args any) Reply {
	if args == nil {
		args = object{}
	}
	return Reply{kind: calling, server: server, tool: name, args: args}
}

// Builtin calls one of the CLI's own tools, such as Claude Code's Read. For a
// Codex tool that takes free text, such as apply_patch, args is a string.
// One in a namespace is named with a dot, such as collaboration.spawn_agent.
func Builtin(name string, args any) Reply { return ServerTool("", name, args) }

// Shell runs a command with the CLI's shell tool. Codex waits 30 s for it at most.
func Shell(cmd string) Reply { return Reply{kind: running, text: cmd} }

// Fail answers with an HTTP error.
func Fail(status int, body string) Reply { return Reply{kind: failing, status: status, text: body} }

// UsageLimit refuses as a subscription does when it is used up. Claude Code
// reports resetAt only when it is signed in by subscription; Codex reports it
// to the minute.
func UsageLimit(resetAt time.Time) Reply { return Reply{kind: limited, resetAt: resetAt} }

// NoCredit refuses as the service does when an API key's balance is spent.
func NoCredit() Reply { return Reply{kind: noCredit} }

// TooLong refuses a conversation that does not fit the model's context.
func TooLong() Reply { return Reply{kind: tooLong} }

// WithHeader adds an HTTP header to the reply.
func (r Reply) WithHeader(name, value string) Reply {
	r.header = r.header.Clone()
	if r.header == nil {
		r.header = http.Header{}
	}
	r.header.Add(name, value)
	return r
}

// Steps is a script that gives the replies in order in every turn, and repeats the last.
func Steps(replies ...Reply) func(Request) Reply {
	return func(r Request) Reply { return replies[min(len(r.Results), len(replies)-1)] }
}
