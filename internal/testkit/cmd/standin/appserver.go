package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"
)

// appServer is `codex app-server` for one turn.
type appServer struct {
	settings

	mu      sync.Mutex
	session string
	running bool
	// accepted are the follow-ups that are not yet in the history.
	accepted []gjson.Result
}

// serveApp answers requests until its input ends.
func serveApp(s settings) {
	a := &appServer{settings: s}
	for lines := bufio.NewReader(os.Stdin); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		if request := gjson.Parse(line); request.Get("id").Exists() {
			a.answer(request.Get("id").Raw, request.Get("method").Str, request.Get("params"))
		}
	}
}

func (a *appServer) answer(id, method string, params gjson.Result) {
	a.mu.Lock()
	defer a.mu.Unlock()
	result := "{}"
	switch method {
	case "thread/start", "thread/resume":
		a.session = cmp.Or(params.Get("threadId").Str, uuid.NewString())
		result = fmt.Sprintf(`{"thread":{"id":%q},"activePermissionProfile":{"id":%s}}`, a.session, params.Get("permissions").Raw)
	case "thread/delete":
		check(os.RemoveAll(sessionFile(params.Get("threadId").Str)))
	case "turn/start":
		a.running, result = true, `{"turn":{"id":"turn"}}`
		go converse(a.settings, a.record(params), a)
	case "turn/steer":
		if !a.running {
			fmt.Printf(`{"id":%s,"error":{"code":-32600,"message":"no active turn to steer"}}`+"\n", id)
			return
		}
		a.accepted = append(a.accepted, params)
	case "turn/interrupt":
		a.end("interrupted")
	}
	fmt.Printf(`{"id":%s,"result":%s}`+"\n", id, result)
}

func sessionFile(session string) string {
	return filepath.Join(os.Getenv("CODEX_HOME"), "sessions", "2000", "01", "01", "rollout-standin-"+session+".jsonl")
}

// record adds a request's input to the session's file, and gives its text.
func (a *appServer) record(params gjson.Result) string {
	text := params.Get(`input.#(type=="text").text`)
	check(os.MkdirAll(filepath.Dir(sessionFile(a.session)), 0o700))
	file := must(os.OpenFile(sessionFile(a.session), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600))
	defer file.Close()
	must(fmt.Fprintf(file, `{"type":"response_item","payload":{"role":"user","content":[{"text":%s}]}}`+"\n", text.Raw))
	return text.Str
}

// takeFollowUps confirms those that have come since the last step. Like Codex, it does so before it saves them.
func (a *appServer) takeFollowUps() (texts string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, params := range a.accepted {
		notify("item/completed", `{"item":{"type":"userMessage","clientId":%s}}`, params.Get("clientUserMessageId").Raw)
		texts += "\n\n" + a.record(params)
	}
	a.accepted = nil
	return texts
}

// finish prints a final message, and ends the turn unless a follow-up has come meanwhile.
func (a *appServer) finish(text string) (ended bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	notify("item/completed", `{"item":{"type":"agentMessage","text":%s}}`, must(json.Marshal(text)))
	if len(a.accepted) == 0 {
		a.end("completed")
	}
	return !a.running
}

func (a *appServer) end(status string) {
	if a.running {
		a.running, a.accepted = false, nil
		notify("turn/completed", `{"turn":{"id":"turn","status":%q}}`, status)
	}
}

func notify(method, params string, args ...any) {
	fmt.Printf(`{"method":%q,"params":%s}`+"\n", method, fmt.Sprintf(params, args...))
}
