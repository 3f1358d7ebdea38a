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
	"log/slog"
	"reflect"
	"runtime/debug"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agenticmail/internal/admin"
	"agenticmail/internal/config"
	"agenticmail/internal/door/access"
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
	store      *store.Store
	config     *config.Live
	office     *post.Office
	dispatcher Dispatcher
	tools      []tool
}

// New returns the tools of a running daemon.
func New(a *admin.Admin, d Dispatcher) *Server {
	s := catalogue()
	s.admin, s.store, s.config, s.office, s.dispatcher = a, a.Store, a.Config, a.Office, d
	return s
}

// catalogue gives the tools, which can be listed without a daemon to call them in.
func catalogue() *Server {
	s := &Server{}
	s.addSending()
	s.addReading()
	s.addWaiting()
	s.addTasks()
	s.addWatching()
	s.addMemory()
	s.addNotebook()
	s.addManaging()
	s.addDelegation()
	s.addTeamwork()
	s.addBlocking()
	return s
}

// Names lists all the tools.
func Names() []string { return admin.Each(catalogue().tools, func(t tool) string { return t.Name }) }

// spec describes a tool.
type spec struct {
	Name, Description string
	// Turns and Sessions say who is offered the tool.
	Turns, Sessions bool
	Effect          effect
}

// effect is the most that a tool does. Hosts go by it when they ask for approval.
type effect int

const (
	// sends sets others to work, who may be outside.
	sends effect = iota
	// reads changes nothing.
	reads
	// records changes only our own store, and loses nothing.
	records
	// destroys ends or deletes something.
	destroys
)

func (e effect) annotations() *mcp.ToolAnnotations {
	a := &mcp.ToolAnnotations{ReadOnlyHint: e == reads, OpenWorldHint: new(e == sends)}
	if e != reads {
		a.DestructiveHint = new(e == destroys)
	}
	return a
}

type tool struct {
	spec
	in  reflect.Type
	run func(context.Context, caller, arguments) (string, error)
}

// add registers a tool. In is a struct: its json tags name the arguments, which
// are required unless omitempty; a jsonschema tag describes one, and an alias
// tag gives it a second name. An error goes to the model as the tool's result.
func add[In any](s *Server, what spec, run func(context.Context, caller, In) (string, error)) {
	s.tools = append(s.tools, tool{what, reflect.TypeFor[In](), func(ctx context.Context, c caller, args arguments) (string, error) {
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
func (s *Server) call(ctx context.Context, c caller, name string, raw json.RawMessage) (text string, err error) {
	// The SDK calls from a goroutine of its own, where a panic would end the daemon.
	defer func() {
		if p := recover(); p != nil {
			slog.Error("panic in a tool", "tool", name, "error", p, "stack", string(debug.Stack()))
			err = store.ErrInternal
		}
	}()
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
	if !access.MayUse(c.work.Lineage, name) {
		return "", fmt.Errorf("%s is only for work that an admin began, and %s began this", name, c.work.Outsider)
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
type step[In any] func(*store.Tx, caller, In) (string, error)

// forAll describes a tool that turns and sessions both have.
func forAll(name string, most effect, description string) spec {
	return spec{Name: name, Description: description, Turns: true, Sessions: true, Effect: most}
}

// addStep offers a step to turns and sessions alike.
func addStep[In any](s *Server, name string, most effect, description string, run step[In]) {
	addStepAs(s, forAll(name, most, description), run)
}

// addStepAs offers a step to those whom what names.
func addStepAs[In any](s *Server, what spec, run step[In]) {
	add(s, what, func(ctx context.Context, c caller, in In) (text string, err error) {
		transact := s.store.Write
		if what.Effect == reads {
			transact = s.store.Read
		}
		err = transact(ctx, func(tx *store.Tx) error {
			text, err = run(tx, c, in)
			return err
		})
		return text, err
	})
}
