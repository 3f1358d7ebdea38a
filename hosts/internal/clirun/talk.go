package clirun

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"agenticmail/hosts"
)

// Talk runs the CLI in dir for as long as converse exchanges lines of JSON with it.
func Talk(ctx context.Context, opts hosts.Options, dir string, args []string, converse func(*json.Encoder, *json.Decoder) error) error {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	cmd, err := shortCommand(ctx, opts, dir, opts.Command, args)
	if err != nil {
		return err
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	// A child of the CLI could hold the pipe open after the CLI was stopped.
	context.AfterFunc(ctx, func() { _ = output.Close() })

	err = converse(json.NewEncoder(input), json.NewDecoder(output))
	_ = input.Close()
	_ = cmd.Wait() // The answers count, however the CLI then ends.
	if err != nil {
		return fmt.Errorf("%s %s: %w %s", opts.Command, args[0], cmp.Or(ctx.Err(), err), shorten(strings.TrimSpace(stderr.String())))
	}
	return nil
}
