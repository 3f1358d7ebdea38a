// Package terminal lets a person continue an agent's session in the host's own
// CLI. The daemon says what to run, and holds the agent's lane for as long as
// the connection lasts. So a terminal that is closed or killed frees the lane,
// and a daemon that dies ends the CLI.
package terminal

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"agenticmail/dispatcher"
	"agenticmail/hosts"
	"agenticmail/internal/door/api"
	"agenticmail/internal/sys/wait"
)

// Request picks the session to open.
type Request struct {
	Account string `json:"account"`
	Thread  int64  `json:"thread"`
}

// Step is what the daemon tells a terminal. It has one field set.
type Step struct {
	// Waiting is a turn that has to end first.
	Waiting int64    `json:"waiting,omitempty"`
	Program *Program `json:"program,omitempty"`
	// End says why the session cannot be opened, or has to be closed.
	End string `json:"end,omitempty"`
}

// Program is what the terminal is to run.
type Program struct {
	Path string   `json:"path"`
	Args []string `json:"args"`
	Env  []string `json:"env"`
	Dir  string   `json:"dir"`
}

// Route hands out the host's environment, with its keys. It is served on the
// socket alone, and so is not among the API's routes.
var Route = api.Stream[Request, Step]{Endpoint: api.Endpoint{Method: http.MethodPost, Path: "/open"}}

// grace is how long a program has to exit once it is told to.
const grace = 5 * time.Second

// Handler serves Route, and closes every session when life ends.
func Handler(life context.Context, d *dispatcher.Dispatcher) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in Request
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
			api.Refuse(w, http.StatusBadRequest, err.Error())
			return
		}
		ctx, stop := context.WithCancelCause(r.Context())
		defer stop(nil)
		defer context.AfterFunc(life, func() { stop(errors.New("the daemon is stopping")) })()
		tell := func(step Step) {
			_ = errors.Join(json.NewEncoder(w).Encode(step), http.NewResponseController(w).Flush()) // ctx ends if the terminal has gone
		}
		err := d.Open(ctx, dispatcher.Terminal{
			Account: in.Account, Thread: in.Thread,
			Waiting: func(turn int64) { tell(Step{Waiting: turn}) },
			Run: func(ctx context.Context, p hosts.Program) {
				path, err := hosts.Options{Env: p.Env}.LookPath(p.Path)
				if err != nil {
					tell(Step{End: err.Error()})
					return
				}
				tell(Step{Program: &Program{path, p.Args, p.Env, p.Dir}})
				<-ctx.Done()
				tell(Step{End: context.Cause(ctx).Error()})
				wait.Sleep(r.Context(), grace+time.Second)
			},
		})
		if err != nil {
			tell(Step{End: err.Error()})
		}
	})
}
