package hostcheck

import (
	"bytes"
	"io"
	"net/http"
	"sync"

	"agenticmail/hosts"
)

// maxRequest is far above a request's usual 50 KB.
const maxRequest = 16 << 20

// model is the scripted model. In each turn it runs one command, and then answers.
// A request holds the session's history, so a search for a random word tells how
// far the turn has come, whichever API the CLI speaks.
type model struct {
	answer func(http.ResponseWriter, *http.Request, hosts.Step)

	mu sync.Mutex
	// name is a random word in command, and is also the final message.
	name, command string
	request       []byte
}

// expect prepares for the next turn.
func (m *model) expect(name, command string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.name, m.command, m.request = name, command, nil
}

// history gives the longest request of the turn, since a CLI may make short ones on the side.
func (m *model) history() []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.request
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	m.mu.Lock()
	if len(body) > len(m.request) {
		m.request = body
	}
	step := hosts.Step{Command: m.command}
	if bytes.Contains(body, []byte(m.name)) {
		step = hosts.Step{Text: m.name}
	}
	m.mu.Unlock()
	m.answer(w, r, step)
}
