// Package tools is what a model can do with mail, served over MCP: by HTTP to
// turns, and by standard input and output to interactive sessions.
//
// The tools hold no rules about mail. They find out who calls, keep to what
// that caller may see, and hand the rest to post.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agenticmail/internal/admin"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/version"
)

// Dispatcher is what the tools need of the turns that run on this node.
type Dispatcher interface {
	Sender(token string) (post.Sender, bool)
	Lend(turn int64) (reclaim func())
}

// Server holds the tools.
type Server struct {
	admin      *admin.Admin
	office     *post.Office
	dispatcher Dispatcher
	tools      []tool
}

// New returns a server with the mail tools. Add more before it serves.
func New(a *admin.Admin, d Dispatcher) *Server {
	s := &Server{admin: a, office: a.Office, dispatcher: d}
	s.addSending()
	s.addReading()
	s.addWaiting()
	s.addTasks()
	s.addWatching()
	s.addMemory()
	s.addManaging()
	return s
}

// Spec describes a tool.
type Spec struct {
	Name, Description string
	// Turns and Sessions say who is offered the tool.
	Turns, Sessions bool
	Effect          Effect
}

// Effect is the most that a tool does. Hosts go by it when they ask for approval.
type Effect int

const (
	// Sends sets others to work, who may be outside.
	Sends Effect = iota
	// Reads changes nothing.
	Reads
	// Records changes only our own store, and loses nothing.
	Records
	// Destroys ends or deletes something.
	Destroys
)

func (e Effect) annotations() *mcp.ToolAnnotations {
	a := &mcp.ToolAnnotations{ReadOnlyHint: e == Reads, OpenWorldHint: new(e == Sends)}
	if e != Reads {
		a.DestructiveHint = new(e == Destroys)
	}
	return a
}

type tool struct {
	Spec
	in  reflect.Type
	run func(context.Context, Caller, arguments) (string, error)
}

// Add registers a tool. In is a struct: its json tags name the arguments, which
// are required unless omitempty; a jsonschema tag describes one, and an alias
// tag gives it a second name. An error goes to the model as the tool's result.
func Add[In any](s *Server, spec Spec, run func(context.Context, Caller, In) (string, error)) {
	s.tools = append(s.tools, tool{spec, reflect.TypeFor[In](), func(ctx context.Context, c Caller, args arguments) (string, error) {
		var in In
		if err := args.decode(reflect.ValueOf(&in).Elem()); err != nil {
			return "", err
		}
		return run(ctx, c, in)
	}})
}

func (t tool) offered(toSession bool) bool { return toSession && t.Sessions || !toSession && t.Turns }

// Result is what a call gives the model.
type Result struct {
	Text   string `json:"text"`
	Failed bool   `json:"failed"`
}

func result(text string, err error) Result {
	if err != nil {
		return Result{err.Error(), true}
	}
	return Result{Text: text}
}

// call runs a tool for a caller who has only been authenticated so far.
func (s *Server) call(ctx context.Context, c Caller, name string, raw json.RawMessage) (string, error) {
	i := slices.IndexFunc(s.tools, func(t tool) bool { return t.Name == name && t.offered(c.Turn == 0) })
	if i < 0 {
		return "", fmt.Errorf("the daemon has no tool %q: if it is an older version, `agenticmail stop` and start it again", name)
	}
	args, err := parseArguments(raw)
	if err != nil {
		return "", err
	}
	if c, err = s.identify(ctx, c, args.take(accountArgument)); err != nil {
		return "", err
	}
	return s.tools[i].run(ctx, c, args)
}

// protocol offers the turns' or the sessions' tools, and has call run them.
func (s *Server) protocol(toSession bool, instructions string, call func(ctx context.Context, name string, args json.RawMessage) Result) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "agenticmail", Version: version.String()}, &mcp.ServerOptions{
		Instructions: instructions, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, t := range s.tools {
		if !t.offered(toSession) {
			continue
		}
		listed := &mcp.Tool{Name: t.Name, Description: t.Description, InputSchema: schemaOf(t.in, toSession), Annotations: t.Effect.annotations()}
		server.AddTool(listed, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			r := call(ctx, t.Name, request.Params.Arguments)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: r.Text}}, IsError: r.Failed}, nil
		})
	}
	return server
}

// step is a tool that does its work in one transaction.
type step[In any] func(*store.Tx, Caller, In) (string, error)

// forAll describes a tool that turns and sessions both have.
func forAll(name string, effect Effect, description string) Spec {
	return Spec{Name: name, Description: description, Turns: true, Sessions: true, Effect: effect}
}

// addStep offers a step to turns and sessions alike.
func addStep[In any](s *Server, name string, effect Effect, description string, run step[In]) {
	Add(s, forAll(name, effect, description), func(ctx context.Context, c Caller, in In) (text string, err error) {
		transact := s.office.Store.Write
		if effect == Reads {
			transact = s.office.Store.Read
		}
		err = transact(ctx, func(tx *store.Tx) error {
			text, err = run(tx, c, in)
			return err
		})
		return text, err
	})
}
