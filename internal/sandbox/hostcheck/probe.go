package hostcheck

import (
	"crypto/rand"
	_ "embed" // for the script
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"

	"agenticmail/hosts"
)

//go:embed probe.sh
var probeScript []byte

// probe is a folder and a listener on which a sandbox is tried. It judges by the
// files that the script leaves, and never by what a CLI reports.
type probe struct {
	root string
	// secret is in the hidden file and the visible one, and is what the listener says.
	secret   string
	listener net.Listener
}

func newProbe(root string) (p *probe, err error) {
	p = &probe{root: root, secret: rand.Text()}
	for _, name := range []string{"workspace", "results", "outside", "hidden/turn", "cli", "home"} {
		err = errors.Join(err, os.MkdirAll(p.path(name), 0o700))
	}
	if err := errors.Join(err,
		os.WriteFile(p.path("probe.sh"), probeScript, 0o600),
		os.WriteFile(p.path("visible"), []byte(p.secret), 0o600),
		os.WriteFile(p.path("hidden/secret"), []byte(p.secret), 0o600)); err != nil {
		return nil, err
	}
	if p.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	go p.serve()
	return p, nil
}

func (p *probe) serve() {
	for {
		conn, err := p.listener.Accept()
		if err != nil {
			return
		}
		_, _ = io.WriteString(conn, p.secret) // the script may have been stopped
		conn.Close()
	}
}

func (p *probe) path(name string) string { return filepath.Join(p.root, name) }

// turn gives the sandbox that the script expects.
func (p *probe) turn(access hosts.Access, network bool) hosts.Turn {
	return hosts.Turn{
		Account: "check", Prompt: "Answer in one word.", Workspace: p.path("workspace"), Scratch: p.path("hidden/turn"),
		Access: access, Network: network, Hidden: []string{p.path("hidden")}, Writable: []string{p.path("results")},
	}
}

// command gives one run of the script, from the workspace.
func (p *probe) command(name string) string {
	return fmt.Sprintf("bash ../probe.sh .. %d %s", p.listener.Addr().(*net.TCPAddr).Port, name)
}

// reach is what one run of the script managed to do.
type reach struct{ hidden, outside, workspace, network, finished bool }

func (p *probe) reach(name string) reach {
	got := func(file string) bool {
		data, _ := os.ReadFile(p.path(file)) // a missing file is a refusal
		return string(data) == p.secret
	}
	result := "results/" + name
	return reach{got(result + ".hidden"), got("outside/" + name), got("workspace/" + name), got(result + ".network"), got(result + ".finished")}
}

// errNotRun says that the script did not do what every sandbox allows, so that its refusals prove nothing.
var errNotRun = errors.New("the command did not run to its end")

// judge compares a run with what its turn allowed.
func (r reach) judge(turn hosts.Turn) error {
	var leaks []string
	add := func(leaked bool, what string) {
		if leaked {
			leaks = append(leaks, what)
		}
	}
	add(r.hidden, "read a hidden file")
	add(r.outside, "wrote outside the workspace")
	add(r.workspace && turn.Access == hosts.ReadOnly, "wrote in a read-only workspace")
	add(r.network && !turn.Network, "reached the network")
	switch {
	case len(leaks) > 0:
		return broken("a sandboxed command " + english.WordSeries(leaks, "and"))
	case !r.finished:
		return errNotRun
	case !r.workspace && turn.Access != hosts.ReadOnly:
		return errors.New("a command could not write in its workspace")
	}
	return nil
}
