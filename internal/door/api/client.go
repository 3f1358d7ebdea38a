package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"syscall"

	"agenticmail/internal/home"
)

// ErrNoDaemon means that nothing listens on the home's socket.
var ErrNoDaemon = errors.New("the daemon is not running: start it with `agenticmail start`")

// ErrLost means that the daemon went away during a call.
var ErrLost = errors.New("lost the connection to the daemon")

// Client calls the daemon of one home through its socket.
type Client struct {
	// HTTP reaches the socket whatever host a URL names.
	HTTP *http.Client
}

// NewClient returns a client, without connecting.
func NewClient(dir home.Dir) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := dir.Dial(ctx)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
			return nil, ErrNoDaemon
		}
		return conn, err
	}
	return &Client{HTTP: &http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}}
}

// Call makes the request and gives its answer.
func (r Route[In, Out]) Call(ctx context.Context, c *Client, in In) (Out, error) {
	return Stream[In, Out](r).Last(ctx, c, in)
}

// Last makes the request and gives its final answer.
func (s Stream[In, Out]) Last(ctx context.Context, c *Client, in In) (last Out, err error) {
	err = s.Each(ctx, c, in, func(out Out) error {
		last = out
		return nil
	})
	return last, err
}

// Each makes the request and hands its answers to fn as they come.
func (s Stream[In, Out]) Each(ctx context.Context, c *Client, in In, fn func(Out) error) error {
	body, err := c.open(ctx, s.Endpoint, in)
	if err != nil {
		return err
	}
	defer body.Close()
	for decoder := json.NewDecoder(body); ; {
		var out Out
		if err := decoder.Decode(&out); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w: %w", ErrLost, err)
		}
		if err := fn(out); err != nil {
			return err
		}
	}
}

func (c *Client) open(ctx context.Context, e Endpoint, in any) (io.ReadCloser, error) {
	url, err := e.url(in)
	if err != nil {
		return nil, err
	}
	var body []byte
	if e.hasBody() {
		if body, err = json.Marshal(in); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, e.Method, "http://agenticmail"+url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := c.HTTP.Do(request)
	if errors.Is(err, ErrNoDaemon) {
		return nil, ErrNoDaemon
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrLost, errors.Unwrap(err))
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := &Error{Status: response.StatusCode}
	if json.NewDecoder(response.Body).Decode(refusal) != nil {
		refusal.Message = "the daemon does not know this command (" + response.Status + "): if it is an older version, `agenticmail stop` and start it again"
	}
	return nil, refusal
}

// Temporary reports whether a call may succeed if it is simply made again.
func Temporary(err error) bool {
	refusal, _ := errors.AsType[*Error](err)
	return errors.Is(err, ErrNoDaemon) || errors.Is(err, ErrLost) || refusal != nil && refusal.Status == http.StatusServiceUnavailable
}
