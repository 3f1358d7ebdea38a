package supervisor

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

const (
	// processName is a supervisor's whole command line, by which it knows itself.
	processName = "agenticmail-supervisor"
	// daemonFD is where it finds its socket.
	daemonFD = 3
)

// A process that was started as a supervisor becomes one here, never to return.
// That spares it the time and memory that the program's later packages take to start.
func init() {
	if len(os.Args) != 1 || os.Args[0] != processName {
		return
	}
	if err := serve(); err != nil {
		fmt.Fprintln(os.Stderr, processName+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// server is the state of a supervisor process, owned by its main goroutine.
type server struct {
	daemon *wire
	// unfit is why no command can be run, which each is told: nobody reads what a supervisor prints.
	unfit error
	// orders is closed when the daemon has gone.
	orders  chan order
	exits   chan os.Signal
	quit    chan os.Signal
	leaving bool
}

// serve runs commands, one at a time, for as long as the daemon lives.
func serve() error {
	// The parent-death signal is sent when the thread that forked ends.
	runtime.LockOSThread()
	daemon, err := newWire(daemonFD)
	if err != nil {
		return err
	}
	s := &server{daemon: daemon, unfit: becomeSupervisor(), orders: make(chan order), exits: make(chan os.Signal, 1), quit: make(chan os.Signal, 1)}
	signal.Notify(s.exits, syscall.SIGCHLD)
	signal.Notify(s.quit, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go listen(daemon, s.orders)

	for !s.leaving {
		select {
		case <-s.quit:
			return nil
		case o, ok := <-s.orders:
			if !ok {
				return nil
			}
			// Any other order was meant for a command that has ended since.
			if o.Job != nil {
				rep := s.supervise(o)
				rep.Leaving = s.leaving
				s.tell(rep)
			}
		}
	}
	return nil
}

func listen(daemon *wire, orders chan<- order) {
	defer close(orders)
	for {
		o, err := daemon.readOrder()
		if err != nil {
			return
		}
		orders <- o
	}
}

func (s *server) tell(rep report) {
	_ = s.daemon.enc.Encode(rep) // If the daemon has died, listen sees it.
}
