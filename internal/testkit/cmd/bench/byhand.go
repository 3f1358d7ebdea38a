package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agenticmail/internal/testkit/clis"
	"agenticmail/internal/testkit/rig"
)

// recordTurn stands in for the CLI %[2]q. It writes a turn's arguments and
// variables into the folder %[1]q, and then waits, so that the files which
// describe the sandbox stay.
const recordTurn = `#!/bin/sh
case $AGENTICMAIL_ACCOUNT:$1 in by-hand-*:exec | by-hand-*:--print)
	to=%[1]q/$AGENTICMAIL_ACCOUNT
	env -0 >"$to.env" && printf '%%s\0' "$@" >"$to.new" && mv "$to.new" "$to.args" && exec sleep 3600
esac
exec %[2]q "$@"
`

var programs = map[string]string{"codex": "codex", "claudecode": "claude"}

// recorder is an installation that shows which sandbox the daemon gives a CLI.
type recorder struct {
	*rig.Rig
	records, bin string
}

func startRecorder(t rig.T) recorder {
	bin, err := clis.Bin()
	check(t, err)
	records := scratch(t)
	var config strings.Builder
	for host, program := range programs {
		wrapper := filepath.Join(records, program)
		check(t, os.WriteFile(wrapper, fmt.Appendf(nil, recordTurn, records, filepath.Join(bin, program)), 0o700))
		fmt.Fprintf(&config, "[hosts.%s]\ncommand = %q\nlive = false\n", host, wrapper)
	}
	return recorder{rig.Start(t, rig.Options{Config: config.String(), Dispatcher: "drain = '1ms'"}), records, bin}
}

// byHand gives a function that times one turn of a CLI with an agent's
// settings, but with no daemon, tools or instructions.
func (r recorder) byHand(host, access string) func() time.Duration {
	agent := "by-hand-" + host + "-" + access
	r.Run("account", "add", agent, "--host", host, "--access", access)
	r.Send(agent, "Say ok.")
	read := func(extension string) (words []string) {
		r.Until("the turn's "+extension, func() bool {
			text, err := os.ReadFile(filepath.Join(r.records, agent+"."+extension))
			words = strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
			return err == nil
		})
		return words
	}
	args, env := sandboxOnly(read("args")), read("env")
	var session string
	return func() time.Duration {
		cmd := exec.Command(filepath.Join(r.bin, programs[host]), args...)
		if session != "" {
			cmd.Args = append(cmd.Args, map[string]string{"codex": "resume", "claudecode": "--resume"}[host], session)
		}
		cmd.Env, cmd.Dir, cmd.Stdin = env, r.Home.Workspace(agent), strings.NewReader("Say ok.")
		out, took := timed(r.T, cmd)
		if session = gjson.Get(out, "thread_id").Str + gjson.Get(out, "session_id").Str; session == "" {
			r.T.Fatalf("%s named no session: %s", host, out)
		}
		return took
	}
}

// sandboxOnly takes the daemon's tools, instructions and input format out of a turn's arguments.
func sandboxOnly(args []string) (kept []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--mcp-config", arg == "--append-system-prompt-file",
			arg == "-c" && (strings.HasPrefix(args[i+1], "mcp_servers=") || strings.HasPrefix(args[i+1], "developer_instructions=")):
			i++
		case arg != "-" && arg != "--input-format=stream-json" && arg != "--include-partial-messages":
			kept = append(kept, arg)
		}
	}
	return kept
}
