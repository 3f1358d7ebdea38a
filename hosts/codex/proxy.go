package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"agenticmail/hosts"
	"agenticmail/internal/text/shell"
)

const (
	// proxyFeature is experimental. Without it, Codex ignores a profile's
	// domains and opens the whole network.
	proxyFeature = "network_proxy"

	// proxyCheckLife bounds how long a check stands for a CLI behind a wrapper,
	// whose update does not show in the file that we start.
	proxyCheckLife    = 5 * time.Minute
	proxyCheckTimeout = 30 * time.Second

	// proxyProbe is a bash script that tries the port $1 of the machine's
	// loopback, directly and then through the proxy, and prints the proxy's answer.
	proxyProbe = `(: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null && { echo the machine can be reached; exit; }
[ -n "$HTTP_PROXY" ] || { echo there is no proxy; exit; }
exec 3<>"/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}"
printf 'CONNECT 127.0.0.1:%s HTTP/1.1\r\nHost: 127.0.0.1:%s\r\n\r\n' "$1" "$1" >&3
read -r _ status _ <&3
echo "the proxy answers $status"`
	proxyRefuses = "the proxy answers 403"
)

// proxyCheck is the latest result of CheckNetwork, and the program that it is for.
type proxyCheck struct {
	mu      sync.Mutex
	program os.FileInfo
	at      time.Time
	err     error
}

// needProxy is CheckNetwork for a turn that needs it, and reuses a recent result.
func (h *Host) needProxy(ctx context.Context, turn hosts.Turn) error {
	if turn.Network {
		return nil
	}
	path, err := h.opts.LookPath(h.opts.Command)
	if err != nil {
		return err
	}
	program, err := os.Stat(path)
	if err != nil {
		return err
	}
	last := &h.proxy
	last.mu.Lock()
	defer last.mu.Unlock()
	if time.Since(last.at) < proxyCheckLife && os.SameFile(program, last.program) && program.ModTime().Equal(last.program.ModTime()) {
		return last.err
	}
	err = h.CheckNetwork(ctx)
	if ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
		last.program, last.at, last.err = program, time.Now(), err
	}
	return err
}

// CheckNetwork implements [hosts.NetworkChecker].
func (h *Host) CheckNetwork(ctx context.Context) error {
	err := h.tryProxy(ctx)
	// A failure stands for minutes, so it must not be chance, such as the
	// sandbox's own loopback using the same port as the listener.
	if err != nil && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
		err = h.tryProxy(ctx)
	}
	if err != nil {
		return fmt.Errorf("Codex's %s feature does not limit the network (%w), so its agents get no domains and no loopback. %s", //nolint:staticcheck // a name
			proxyFeature, err, cli.UpdateFix())
	}
	return nil
}

// tryProxy has a sandboxed command try to reach a listener of ours that is not on its list.
func (h *Host) tryProxy(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, proxyCheckTimeout)
	defer cancel()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close()
	scratch, err := os.MkdirTemp("", "agenticmail-check")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	turn := hosts.Turn{Workspace: "/", Scratch: scratch, Access: hosts.ReadOnly, Domains: []string{"listed.invalid"}}
	script := fmt.Sprintf("/bin/bash -c %s bash %d", shell.Quote(proxyProbe), listener.Addr().(*net.TCPAddr).Port)
	var output strings.Builder
	_, err = h.runCommand(ctx, turn, true, script, &output)
	if said := strings.TrimSpace(output.String()); err == nil && said != proxyRefuses {
		err = cmp.Or(ctx.Err(), errors.New(said))
	}
	return err
}
