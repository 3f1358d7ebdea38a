package supervisor

import (
	"encoding/gob"
	"net"
	"os"
	"syscall"
	"time"
)

// Command is a program to run. Its paths are absolute.
type Command struct {
	Path      string
	Args, Env []string
	Dir       string
	// Lock, if not empty, is locked for as long as any of the processes live.
	Lock string
	// Wrapper is set if SIGTERM is for the program's child.
	Wrapper bool
}

// Result is how a command ended.
type Result struct {
	// Code is the exit status, 128 plus a signal's number, or noCode.
	Code int
	// Stopped is true when the program was ended for any reason but Finish.
	Stopped bool
	// Trouble says what went wrong with the supervision itself.
	Trouble string
}

const noCode = -1

// An order goes from the daemon to a supervisor. One with a command comes with the
// command's three standard streams; the others concern the command in hand.
type order struct {
	// Job keeps its name on the wire: on macOS a running daemon may start a newer binary.
	Job    *Command
	Mark   mark
	Until  time.Time
	Finish bool
	Stop   bool

	stdio []int
}

// A report goes back: one with Started if the program starts, then a last one
// when the tree has gone.
type report struct {
	Started bool
	// Failure says why the program did not start.
	Failure string
	Result  Result
	// Leaving means that the supervisor takes no more commands.
	Leaving bool
}

// wire is one end of the socket between the daemon and a supervisor. It speaks
// gob, which unlike JSON keeps arguments that are not UTF-8.
type wire struct {
	conn *net.UnixConn
	enc  *gob.Encoder
	dec  *gob.Decoder
	// sending and received are the descriptors that travel beside the bytes.
	sending, received []int
}

// newWire takes over the descriptor fd.
func newWire(fd int) (*wire, error) {
	file := os.NewFile(uintptr(fd), "supervisor")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	unixConn, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return nil, syscall.EPROTOTYPE
	}
	w := &wire{conn: unixConn}
	w.enc, w.dec = gob.NewEncoder(w), gob.NewDecoder(w)
	return w, nil
}

func (w *wire) sendOrder(o order) error {
	w.sending = o.stdio
	return w.enc.Encode(o)
}

func (w *wire) readOrder() (order, error) {
	var o order
	err := w.dec.Decode(&o)
	if o.Job != nil {
		o.stdio, w.received = w.received, nil
	}
	return o, err
}

func (w *wire) Write(p []byte) (int, error) {
	if len(w.sending) == 0 {
		return w.conn.Write(p)
	}
	rights := syscall.UnixRights(w.sending...)
	w.sending = nil
	n, _, err := w.conn.WriteMsgUnix(p, rights, nil)
	if err != nil || n == len(p) {
		return n, err
	}
	more, err := w.conn.Write(p[n:])
	return n + more, err
}

func (w *wire) Read(p []byte) (int, error) {
	var control [64]byte
	n, controlLen, _, _, err := w.conn.ReadMsgUnix(p, control[:])
	if err != nil {
		return 0, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:controlLen])
	for _, message := range messages {
		fds, err := syscall.ParseUnixRights(&message)
		if err != nil {
			return n, err
		}
		w.received = append(w.received, fds...)
	}
	return n, err
}
