package acp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"agenticmail/hosts"
	"agenticmail/hosts/internal/clirun"
)

const (
	// pollWait bounds a question while the turn runs, and finalWait one that decides something.
	pollWait, finalWait = 500 * time.Millisecond, 20 * time.Second
	// maxRetries and maxRetryWait bound OpenCode's own retries, since the dispatcher retries too.
	maxRetries, maxRetryWait = 2, time.Minute
	maxAnswer                = 64 << 20
	monitorUser              = "opencode"
)

// monitor asks the HTTP server that `opencode acp` always starts for what the
// protocol does not tell: the tokens of every step but the last, the retries of the
// model's service, and whether the model has seen a follow-up. Other CLIs have a nil monitor, which does nothing.
type monitor struct {
	// password keeps other agents and users from the server, which runs any command.
	port, password string
	workspace      string

	session sdk.SessionId
	// before is what the session had used when the turn began.
	before hosts.Usage
	began  time.Time
	// busy is set once the session has taken the prompt.
	busy    bool
	retried time.Time
	// followUp is the one that is sent and not yet confirmed.
	followUp *followUp
	// earlier are the final messages after which a follow-up made the agent go on.
	earlier []string
}

type followUp struct {
	id, text string
	sent     time.Time
}

// newMonitor picks a free port. If another program takes it first, the CLI does not start, and the turn is tried again.
func newMonitor(workspace string) (*monitor, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return &monitor{port: port, password: rand.Text(), workspace: workspace}, err
}

// direct uses no proxy, follows no redirect, and keeps no connection to a process that is about to end.
var direct = &http.Transport{DisableKeepAlives: true}

func (m *monitor) get(wait time.Duration, path string, query url.Values, into any) error {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	query.Set("directory", m.workspace)
	address := url.URL{Scheme: "http", Host: "127.0.0.1:" + m.port, Path: path, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	request.SetBasicAuth(monitorUser, m.password)
	response, err := direct.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", path, response.Status)
	}
	return json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(into)
}

// begin is called before the prompt. It fails a turn that would silently lack its tools.
func (m *monitor) begin(session sdk.SessionId, tools bool) (err error) {
	if m == nil {
		return nil
	}
	m.session, m.began = session, time.Now()
	if m.before, err = m.used(finalWait); err != nil {
		return fmt.Errorf("OpenCode does not say what its session has used: %w", err)
	}
	var servers map[string]struct{ Status, Error string }
	if tools && m.get(finalWait, "/mcp", url.Values{}, &servers) == nil && servers[clirun.ToolsServer].Status != "connected" {
		return fmt.Errorf("OpenCode could not reach the MCP server %s: %v", clirun.ToolsServer, servers[clirun.ToolsServer])
	}
	return nil
}

// used is what the session has used since before.
func (m *monitor) used(wait time.Duration) (hosts.Usage, error) {
	var session struct {
		Cost   float64
		Tokens struct {
			Input, Output, Reasoning int64
			Cache                    struct{ Read, Write int64 }
		}
	}
	err := m.get(wait, "/session/"+string(m.session), url.Values{}, &session)
	t := session.Tokens
	return hosts.Usage{
		InputTokens: t.Input + t.Cache.Read + t.Cache.Write, CachedTokens: t.Cache.Read, OutputTokens: t.Output + t.Reasoning, CostUSD: session.Cost,
	}.Less(m.before), err
}

// poll reports what is new, and gives a failure if the turn should end. A question that fails is asked again at the next poll.
func (m *monitor) poll(stream *clirun.Stream, live *clirun.Live) *hosts.Failure {
	if m == nil {
		return nil
	}
	var all map[sdk.SessionId]struct {
		Type, Message string
		Attempt       int
		Next          int64
	}
	if m.get(pollWait, "/session/status", url.Values{}, &all) != nil {
		return nil //nolint:nilerr // a busy CLI is no failure of the turn
	}
	if used, err := m.used(pollWait); err == nil {
		stream.CountStep(used)
	}
	m.confirm(pollWait, live, false)
	status := all[m.session]
	m.busy = m.busy || status.Type == "busy"
	next := time.UnixMilli(status.Next)
	if status.Type != "retry" || next.Equal(m.retried) {
		return nil
	}
	m.retried = next
	failure := &hosts.Failure{Kind: retryCause(status.Message), Message: status.Message}
	if time.Until(next) > maxRetryWait {
		failure.ResetAt = next
	} else if status.Attempt <= maxRetries {
		stream.Retrying(failure.Kind, fmt.Sprintf("retry %d: %s", status.Attempt, status.Message))
		return nil
	}
	return failure
}

// end settles the turn's follow-up, and completes its outcome.
func (m *monitor) end(live *clirun.Live, outcome *hosts.Outcome, failed bool) {
	if m == nil {
		return
	}
	m.confirm(finalWait, live, failed)
	if earlier := slices.DeleteFunc(m.earlier, func(said string) bool { return said == "" || said == outcome.Text }); len(earlier) > 0 {
		outcome.Steering = &hosts.Steering{Earlier: earlier}
	}
	if used, err := m.used(finalWait); err == nil {
		outcome.Usage = used
	}
}

// steerable allows one follow-up at a time, and none before the prompt, which keeps them in order.
func (m *monitor) steerable() bool { return m != nil && m.busy && m.followUp == nil }

func (m *monitor) expect(id, text string) {
	m.followUp = &followUp{id, text, time.Now().Truncate(time.Millisecond)}
}

// storedMessage is an entry of a session's history.
type storedMessage struct {
	Info struct {
		ID, Role, ParentID string
		Agent, Finish      string
		Time               struct{ Created int64 }
		Error              struct{ Data struct{ StatusCode int } }
	}
	Parts []storedPart
}

type storedPart struct{ Type, Text string }

// finalText is empty unless the model ended its turn with this message.
func (s storedMessage) finalText() string {
	var text strings.Builder
	for _, part := range s.Parts {
		if part.Type == "text" && s.Info.Finish == "stop" && s.Info.Agent != "compaction" {
			text.WriteString(part.Text)
		}
	}
	return strings.TrimSpace(text.String())
}

func (m *monitor) latest(wait time.Duration) (messages []storedMessage) {
	_ = m.get(wait, "/session/"+string(m.session)+"/message", url.Values{"limit": {"50"}}, &messages) // then none is known
	return messages
}

// confirm reports the follow-up once a step of the model's answers it. OpenCode
// can store one and end the turn without having read it. In a turn that has
// failed, it is enough that it is in the history.
func (m *monitor) confirm(wait time.Duration, live *clirun.Live, failed bool) {
	if m.followUp == nil {
		return
	}
	messages := m.latest(wait)
	i := slices.IndexFunc(messages, func(s storedMessage) bool {
		return s.Info.Role == "user" && s.Info.Time.Created >= m.followUp.sent.UnixMilli() && slices.Contains(s.Parts, storedPart{"text", m.followUp.text})
	})
	if i < 0 {
		return
	}
	answer := slices.IndexFunc(messages, func(s storedMessage) bool { return s.Info.ParentID == messages[i].Info.ID })
	if answer < 0 && !failed {
		return
	}
	m.earlier = append(m.earlier, m.lastStep(messages[:max(answer, 0)]).finalText())
	live.Confirm(m.followUp.id)
	m.followUp = nil
}

// lastStep finds this turn's last message from the model, or gives an empty one.
func (m *monitor) lastStep(messages []storedMessage) storedMessage {
	for _, message := range slices.Backward(messages) {
		if message.Info.Role == "assistant" && message.Info.Time.Created >= m.began.UnixMilli() {
			return message
		}
	}
	return storedMessage{}
}

// status gives the HTTP status with which the model's service refused this turn's last step, or 0.
func (m *monitor) status() int {
	if m == nil {
		return 0
	}
	return m.lastStep(m.latest(finalWait)).Info.Error.Data.StatusCode
}
