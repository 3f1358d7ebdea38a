package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// loadedHook is a hook as Codex sees it.
type loadedHook struct {
	Key         string `json:"key"`
	Command     string `json:"command"`
	Enabled     bool   `json:"enabled"`
	CurrentHash string `json:"currentHash"`
	TrustStatus string `json:"trustStatus"`
}

type hooksListing struct {
	Data []struct {
		Hooks    []loadedHook `json:"hooks"`
		Warnings []string     `json:"warnings"`
	} `json:"data"`
}

const appServerPatience = 30 * time.Second

// listHooks asks `codex app-server` which hooks a session in dir would have.
func (h *Host) listHooks(ctx context.Context, dir string) (hooks []loadedHook, warnings []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, appServerPatience)
	defer cancel()
	cmd, err := h.opts.Dialogue(ctx, "app-server")
	if err != nil {
		return nil, nil, err
	}
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	// A child of the CLI could hold the pipe open after the CLI was stopped.
	context.AfterFunc(ctx, func() { _ = output.Close() })

	listing, err := askForHooks(input, output, dir)
	_ = input.Close()
	_ = cmd.Wait() // The answer counts, however the server then ends.
	if err != nil {
		return nil, nil, fmt.Errorf("%s app-server: %s", h.opts.Command, cmp.Or(strings.TrimSpace(stderr.String()), cmp.Or(ctx.Err(), err).Error()))
	}
	for _, folder := range listing.Data {
		hooks, warnings = append(hooks, folder.Hooks...), append(warnings, folder.Warnings...)
	}
	return hooks, warnings, nil
}

func askForHooks(input io.Writer, output io.Reader, dir string) (listing hooksListing, err error) {
	type request struct {
		ID     int    `json:"id,omitempty"`
		Method string `json:"method"`
		Params any    `json:"params,omitempty"`
	}
	requests, responses := json.NewEncoder(input), json.NewDecoder(output)
	call := func(r request, result any) error {
		if err := requests.Encode(r); err != nil || r.ID == 0 {
			return err
		}
		for {
			var response struct {
				ID     int
				Result json.RawMessage
				Error  *struct{ Message string }
			}
			switch err := responses.Decode(&response); {
			case err != nil:
				return err
			case response.Error != nil:
				return errors.New(response.Error.Message)
			case response.ID == r.ID:
				return json.Unmarshal(response.Result, result)
			}
		}
	}
	if err := call(request{1, "initialize", json.RawMessage(`{"clientInfo":{"name":"agenticmail","version":"1"}}`)}, new(struct{})); err != nil {
		return listing, err
	}
	if err := call(request{Method: "initialized"}, nil); err != nil {
		return listing, err
	}
	err = call(request{2, "hooks/list", map[string][]string{"cwds": {dir}}}, &listing)
	return listing, err
}
