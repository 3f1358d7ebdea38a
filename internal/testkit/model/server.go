// Package model is a scripted language model on loopback. It speaks the
// Responses API to Codex, the Messages API to Claude Code, Google's API to Gemini
// CLI and Chat Completions to OpenCode, so that one script drives any of them.
// It is for tests, demos and benchmarks only.
package model

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// The values of Request.Host.
const (
	Codex    = "codex"
	Claude   = "claudecode"
	Gemini   = "gemini"
	OpenCode = "opencode"
)

// Request is one call that a CLI made to the model.
type Request struct {
	Host   string
	Header http.Header
	// Path is that of the URL, where Google's API names the model.
	Path string
	// Body is the raw JSON, which holds the session's whole history.
	Body string
	// Prompt is the latest user prompt, without the context that the CLI adds.
	Prompt string
	// Instructions is the system and developer text.
	Instructions string
	// Results are the outputs of the tools called since Prompt, in order, so
	// that their count is the number of the step.
	Results []string

	ctx context.Context
}

// Context ends when the CLI hangs up or the server closes. A script may block on it.
func (r Request) Context() context.Context { return r.ctx }

// Server is a running model.
type Server struct {
	// URL is the base address, without /v1.
	URL string

	script func(Request) Reply
	http   *httptest.Server

	mu       sync.Mutex
	requests []Request
}

// dialect is one of the APIs.
type dialect struct {
	read   func(body string) Request
	answer func(w http.ResponseWriter, request Request, reply Reply)
	refuse func(reply Reply) refusal
}

// Start serves script, which is called concurrently when turns overlap.
func Start(script func(Request) Reply) *Server {
	s := &Server{script: script}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/responses", s.handler(dialect{readResponses, answerResponses, refuseResponses}))
	mux.Handle("POST /v1/messages", s.handler(dialect{readMessages, answerMessages, refuseMessages}))
	mux.HandleFunc("POST /v1/messages/count_tokens", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, object{"input_tokens": InputTokens})
	})
	mux.Handle("POST /v1/chat/completions", s.handler(dialect{readCompletions, answerCompletions, refuseCompletions}))
	mux.HandleFunc("POST /v1beta/models/{call}", func(w http.ResponseWriter, r *http.Request) {
		switch _, method, _ := strings.Cut(r.PathValue("call"), ":"); method {
		case "streamGenerateContent":
			s.handler(dialect{readGemini, answerGemini, refuseGemini})(w, r)
		case "countTokens":
			writeJSON(w, object{"totalTokens": InputTokens})
		default:
			http.NotFound(w, r)
		}
	})
	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL
	return s
}

// Close ends the context of every open request and waits for its script.
func (s *Server) Close() {
	_ = s.http.Listener.Close() // first, so that a retry cannot slip in
	s.http.CloseClientConnections()
	s.http.Close()
}

// Requests returns every request so far, including those still unanswered.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) handler(api dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		request := api.read(string(body))
		request.Header, request.Path, request.ctx = r.Header, r.URL.Path, r.Context()
		s.mu.Lock()
		s.requests = append(s.requests, request)
		s.mu.Unlock()

		reply := s.script(request)
		maps.Copy(w.Header(), reply.header)
		if reply.kind < failing {
			api.answer(w, request, reply)
			return
		}
		no := refusal{status: reply.status, body: reply.text}
		if reply.kind != failing {
			no = api.refuse(reply)
		}
		for name, value := range no.header {
			w.Header().Set(name, value)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(no.status)
		_, _ = io.WriteString(w, no.body)
	}
}

// refusal is an HTTP error as one API words it.
type refusal struct {
	status int
	header map[string]string
	body   string
}

// object is a JSON literal on its way to the wire.
type object map[string]any

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("model: the script's reply is not JSON: %v", err))
	}
	return string(data)
}

// A write fails only when the CLI has hung up, and then nobody is left to tell.
func writeJSON(w http.ResponseWriter, v object) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, encode(v))
}

func writeEvents(w http.ResponseWriter, events ...object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], encode(event))
	}
}

// writeData writes events that have no names.
func writeData(w http.ResponseWriter, events ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

// texts returns the text of content, which the APIs give as a string or as blocks.
func texts(content gjson.Result) []string {
	if content.Type == gjson.String {
		return []string{content.Str}
	}
	var all []string
	for _, text := range content.Get("#.text").Array() {
		all = append(all, text.Str)
	}
	return all
}
