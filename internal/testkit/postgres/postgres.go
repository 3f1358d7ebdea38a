// Package postgres runs a real PostgreSQL server on loopback, in a temporary
// folder, for tests, the soak and the benchmarks.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

// T is the part of testing.TB that a server needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// patience bounds the wait for a server to start.
const patience = 2 * time.Minute

// Bin returns the folder of the server's programs, or says how to install them.
func Bin() (string, error) {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		return "", fmt.Errorf("PostgreSQL is not installed, which `make test` does on Debian: %w", err)
	}
	return filepath.Dir(initdb), nil
}

// Server is one PostgreSQL server. It keeps its port and data across restarts.
type Server struct {
	t        T
	bin, dir string
	port     int
	password string
	// owner runs the server for root, whom PostgreSQL refuses.
	owner *syscall.Credential

	process *exec.Cmd
	input   io.WriteCloser
}

// Start runs a server of t's own, which t may stop and start.
func Start(t T) *Server {
	t.Helper()
	s, err := launch()
	check(t, err)
	s.t = t
	t.Cleanup(s.remove)
	return s
}

// Database makes an empty database, and gives its URL.
func (s *Server) Database() string {
	s.t.Helper()
	url, err := s.create()
	check(s.t, err)
	return url
}

// Stop shuts the server down cleanly, ending every connection.
func (s *Server) Stop() { s.end("INT") }

// Crash ends the server without a checkpoint, so that it starts with recovery.
func (s *Server) Crash() { s.end("QUIT") }

// Serve starts a stopped server, and returns once it takes connections.
func (s *Server) Serve() {
	s.t.Helper()
	check(s.t, s.serve())
}

// Restart is Stop and then Serve.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.Serve()
}

func launch() (s *Server, err error) {
	s = &Server{password: rand.Text(), port: freePort()}
	if s.bin, err = Bin(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "postgres"); err != nil {
		return nil, err
	}
	if err = s.initialise(); err == nil {
		err = s.serve()
	}
	if err != nil {
		s.remove()
	}
	return s, err
}

func (s *Server) initialise() error {
	if os.Getuid() == 0 {
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		s.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		if err := os.Chown(s.dir, uid, gid); err != nil {
			return err
		}
	}
	// The folder's mode guards the file.
	if err := os.WriteFile(filepath.Join(s.dir, "password"), []byte(s.password), 0o644); err != nil {
		return err
	}
	out, err := s.command(filepath.Join(s.bin, "initdb"), "-D", "data", "-U", "agenticmail", "--pwfile=password",
		"--auth=password", "--encoding=UTF8", "--locale=C", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return nil
}

// stopOnInput ends the server with the signal that its input names, or when that
// input closes, so that not even a test that is killed leaves one running.
const stopOnInput = `"$@" >>log 2>&1 & read -r signal; kill -"${signal:-QUIT}" $!; wait`

func (s *Server) serve() (err error) {
	process := s.command("/bin/sh", "-c", stopOnInput, "sh", filepath.Join(s.bin, "postgres"), "-D", "data", "-h", "127.0.0.1",
		"-p", strconv.Itoa(s.port), "-k", "", "-c", "max_connections=200", "-c", "shared_buffers=64MB")
	if s.input, err = process.StdinPipe(); err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err = runSQL(s.url("postgres"), "SELECT"); err == nil {
			return nil
		} else if time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
			return fmt.Errorf("PostgreSQL did not start: %w\n%s", err, log)
		}
	}
}

func (s *Server) end(signal string) {
	if s.process != nil {
		fmt.Fprintln(s.input, signal)
		_ = s.process.Wait() // however it ended, it has
		s.process = nil
	}
}

func (s *Server) remove() {
	s.Crash()
	os.RemoveAll(s.dir)
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, []string{"PATH=/usr/bin:/bin", "LC_ALL=C"}, &syscall.SysProcAttr{Credential: s.owner}
	return cmd
}

func (s *Server) url(database string) string {
	return fmt.Sprintf("postgres://agenticmail:%s@127.0.0.1:%d/%s?sslmode=disable", s.password, s.port, database)
}

func (s *Server) create() (url string, err error) {
	name := "test_" + strings.ToLower(rand.Text())
	return s.url(name), runSQL(s.url("postgres"), "CREATE DATABASE "+name)
}

// Exec runs SQL in the database at url.
func Exec(t T, url, sql string) {
	t.Helper()
	check(t, runSQL(url, sql))
}

func runSQL(url, sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, sql)
	return errors.Join(err, conn.Close(ctx))
}

// freePort picks a port below those that the kernel hands out, so that nothing
// else takes it while the server is stopped.
func freePort() int {
	for {
		port := 20000 + mathrand.IntN(10000)
		if l, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			l.Close()
			return port
		}
	}
}

func check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
