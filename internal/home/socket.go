package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"runtime"
	"sync"
	"syscall"
)

const (
	socketName = "daemon.sock"
	// maxAddress leaves room for the final zero byte.
	maxAddress = len(syscall.RawSockaddrUnix{}.Path) - 1
)

// Listen opens the socket, in place of any that a dead daemon left behind.
// The caller must hold the lock on LockFile.
func (d Dir) Listen() (net.Listener, error) {
	address, release, err := d.address()
	if err != nil {
		return nil, err
	}
	defer release()
	if err := os.Remove(d.Socket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	socket, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", d.Socket(), err)
	}
	// A short address may stand for another folder by the time of Close.
	socket.SetUnlinkOnClose(false)
	return listener{socket, sync.OnceValue(func() error {
		return errors.Join(os.Remove(d.Socket()), socket.Close())
	})}, nil
}

type listener struct {
	net.Listener
	close func() error
}

func (l listener) Close() error { return l.close() }

// Dial connects to the daemon. When none runs, the error is fs.ErrNotExist
// or syscall.ECONNREFUSED.
func (d Dir) Dial(ctx context.Context) (net.Conn, error) {
	address, release, err := d.address()
	if err != nil {
		return nil, err
	}
	defer release()
	return new(net.Dialer).DialContext(ctx, "unix", address)
}

// address names the socket within the length that the kernel allows, until
// release is called. On Linux an open folder has a short name under /proc.
func (d Dir) address() (address string, release func(), err error) {
	if len(d.Socket()) <= maxAddress {
		return d.Socket(), func() {}, nil
	}
	if runtime.GOOS != "linux" {
		return "", nil, fmt.Errorf("%s is longer than the %d bytes that a socket's path may have; set %s to a shorter path, or to a short symbolic link",
			d.Socket(), maxAddress, Env)
	}
	folder, err := os.Open(d.Private())
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketName), func() { _ = folder.Close() }, nil
}
