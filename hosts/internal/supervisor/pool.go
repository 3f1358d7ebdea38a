package supervisor

import (
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
)

// maxIdle is how long idle supervisors beyond the one spare are kept.
const maxIdle = 2 * time.Second

// child is a supervisor as the daemon sees it.
type child struct {
	*wire
	cmd *exec.Cmd
}

func spawn() (*child, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	fds, err := socketPair()
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(fds[1]), "daemon")
	defer theirs.Close()
	w, err := newWire(fds[0])
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{
		Path: self,
		Args: []string{processName},
		// None of our environment, which a turn could read from its parent.
		Env:        []string{"GOMAXPROCS=1"},
		Dir:        "/",
		ExtraFiles: []*os.File{theirs},
		// Out of reach of Ctrl-C, and of a signal to the daemon's group.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		w.conn.Close()
		return nil, err
	}
	return &child{wire: w, cmd: cmd}, nil
}

// socketPair holds off forks, because macOS cannot create the sockets
// close-on-exec, and a stray copy of ours would hide the daemon's death.
func socketPair() ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	return fds, os.NewSyscallError("socketpair", err)
}

func (c *child) dismiss() {
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
	c.conn.Close()
}

// pool holds the supervisors that have no command. It needs no closing: they exit
// when this process does.
type pool struct {
	mu sync.Mutex
	// idle is a stack, so that those not needed sink and are dismissed.
	idle []idleChild
}

type idleChild struct {
	*child
	since time.Time
}

var spares pool

// assign gives the command in o to an idle supervisor, or else to a new one.
func (p *pool) assign(o order) (*child, error) {
	for c := p.take(); c != nil; c = p.take() {
		if c.sendOrder(o) == nil {
			return c, nil
		}
		c.dismiss() // It was killed while it waited.
	}
	c, err := spawn()
	if err != nil {
		return nil, err
	}
	if err := c.sendOrder(o); err != nil {
		c.dismiss()
		return nil, err
	}
	return c, nil
}

func (p *pool) take() *child {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	top := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return top.child
}

func (p *pool) put(c *child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, idleChild{c, time.Now()})
	if len(p.idle) > 1 {
		time.AfterFunc(maxIdle, p.shrink)
	}
}

// restock starts a spare if there is none. A failure is left for the next command
// to meet and report.
func (p *pool) restock() {
	p.mu.Lock()
	empty := len(p.idle) == 0
	p.mu.Unlock()
	if !empty {
		return
	}
	if c, err := spawn(); err == nil {
		p.put(c)
	}
}

func (p *pool) shrink() {
	p.mu.Lock()
	n := 0
	for n < len(p.idle)-1 && time.Since(p.idle[n].since) >= maxIdle {
		n++
	}
	surplus := slices.Clone(p.idle[:n])
	p.idle = slices.Delete(p.idle, 0, n)
	p.mu.Unlock()
	for _, c := range surplus {
		c.dismiss()
	}
}
