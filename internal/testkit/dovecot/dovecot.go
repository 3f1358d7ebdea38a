// Package dovecot runs a real Dovecot on loopback, in a temporary folder, and
// a scripted submission server in front of it: together, a mail provider.
package dovecot

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"text/template"
	"time"

	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/emersion/go-smtp"

	"agenticmail/internal/sys/large"
	"agenticmail/internal/testkit/rig"
)

// Program is where Debian installs the server. Tests pass it to need.Program.
const Program = "/usr/sbin/dovecot"

// Password signs in any user, as a password or as an XOAUTH2 token.
const Password = "correct-horse"

// Options say how the server differs from the usual one.
type Options struct {
	// Imitate is Vouching by default.
	Imitate Provider
	// Fsync makes a delivery wait for the disk.
	Fsync bool
	// NoIdle leaves IDLE out of the server's capabilities.
	NoIdle bool
	// MaxConnections bounds one user's IMAP connections.
	MaxConnections int
	// HangUp ends the connection at a mail that cannot be read, in place of answering NO.
	HangUp bool
}

// Server is a running Dovecot. Every address has a mailbox there, which also
// gets the mail for its plus-addresses.
type Server struct {
	// IMAP offers STARTTLS, and IMAPS begins with TLS. All three are host:port.
	IMAP, IMAPS, LMTP string
	// CAFile is the server's own certificate, which is for 127.0.0.1.
	CAFile   string
	Provider Provider
	// Authority is set for Microsoft365.
	Authority *Authority

	t   rig.T
	dir string
	// owner runs the server, since Dovecot keeps no mail as root.
	owner    *user.User
	uid, gid int
	process  *exec.Cmd
	exited   chan struct{}
}

//go:embed dovecot.conf.tmpl
var configSource string

// Start runs a server until t ends.
func Start(t rig.T, opts Options) *Server {
	t.Helper()
	s := &Server{t: t, Provider: opts.Imitate}
	var err error
	s.dir, err = os.MkdirTemp("", "dovecot")
	s.check(err)
	t.Cleanup(func() {
		if s.Stop(); t.Failed() {
			t.Logf("Dovecot's log:\n%s", s.log())
		}
		os.RemoveAll(s.dir)
	})
	if s.owner, err = user.Current(); os.Getuid() == 0 {
		s.owner, err = user.Lookup("nobody")
	}
	s.check(err)
	s.uid, _ = strconv.Atoi(s.owner.Uid)
	s.gid, _ = strconv.Atoi(s.owner.Gid)
	s.check(os.Chown(s.dir, s.uid, s.gid))
	s.CAFile = filepath.Join(s.dir, "cert.pem")
	cert, key := s.selfSigned()
	s.write("cert.pem", cert)
	s.write("key.pem", key)
	if s.Provider == Microsoft365 {
		s.Authority = s.startAuthority()
		s.write("oauth2.conf", []byte("tokeninfo_url = "+s.Authority.URL+"/tokeninfo?access_token=\n"))
	}

	// Dovecot cannot be given port 0, and another process may take a port that we found free.
	for range 5 {
		s.IMAP, s.IMAPS, s.LMTP = s.freePort(), s.freePort(), s.freePort()
		if s.configure(opts); s.launch() {
			return s
		}
	}
	t.Fatalf("Dovecot does not start")
	return nil
}

func (s *Server) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("dovecot: %v", err)
	}
}

// write paces a large file, since this provider, unlike a real one, shares its disk with the daemon.
func (s *Server) write(name string, data []byte) {
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	s.check(err)
	_, err = large.Paced(file).Write(data)
	s.check(errors.Join(err, file.Chown(s.uid, s.gid), file.Close()))
}

func (s *Server) log() string {
	log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
	return string(log[max(0, len(log)-3000):])
}

func (s *Server) freePort() string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	defer l.Close()
	return l.Addr().String()
}

func (s *Server) configure(opts Options) {
	group, err := user.LookupGroupId(s.owner.Gid)
	s.check(err)
	port := func(address string) (string, error) {
		_, port, err := net.SplitHostPort(address)
		return port, err
	}
	var config bytes.Buffer
	s.check(template.Must(template.New("").Funcs(template.FuncMap{"port": port}).Parse(configSource)).Execute(&config, struct {
		*Server
		Options
		Dir, User, Group, Password string
	}{s, opts, s.dir, s.owner.Username, group.Name, Password}))
	s.write("dovecot.conf", config.Bytes())
}

// launch reports whether the server came up.
func (s *Server) launch() bool {
	log, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	s.check(err)
	defer log.Close()
	s.check(log.Chown(s.uid, s.gid))
	process, exited := exec.Command(Program, "-F", "-c", filepath.Join(s.dir, "dovecot.conf")), make(chan struct{})
	process.Env, process.Dir, process.Stderr = []string{}, s.dir, log
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Getuid() == 0 {
		process.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(s.uid), Gid: uint32(s.gid)}
	}
	pidFile := filepath.Join(s.dir, "run", "master.pid")
	os.Remove(pidFile)
	s.check(process.Start())
	go func() {
		_ = process.Wait() // the log says why
		close(exited)
	}()
	s.process, s.exited = process, exited
	// It writes the file once it has its ports.
	for deadline := time.Now().Add(rig.Patience); time.Now().Before(deadline); {
		select {
		case <-exited:
			s.process = nil
			return false
		case <-time.After(5 * time.Millisecond):
		}
		if _, err := os.Stat(pidFile); err == nil {
			return true
		}
	}
	s.t.Fatalf("Dovecot hangs at its start")
	return false
}

// Stop kills the server with all its connections.
func (s *Server) Stop() {
	if s.process == nil {
		return
	}
	_ = syscall.Kill(-s.process.Process.Pid, syscall.SIGKILL) // it may have exited
	<-s.exited
	s.process = nil
}

// Deliver hands a mail to LMTP for each recipient, with no report on its sender.
func (s *Server) Deliver(from string, to []string, raw []byte) error {
	conn, err := net.Dial("tcp", s.LMTP)
	if err != nil {
		return err
	}
	client := smtp.NewClientLMTP(conn)
	defer client.Close()
	if err := client.SendMail(from, to, bytes.NewReader(raw)); err != nil {
		return fmt.Errorf("deliver to %v: %w", to, err)
	}
	return nil
}

// Open gives an IMAP client that is signed in as an address. It cannot be used at Microsoft365.
func (s *Server) Open(address string) *imapclient.Client {
	s.t.Helper()
	client, err := imapclient.DialInsecure(s.IMAP, nil)
	s.check(err)
	s.t.Cleanup(func() { client.Close() })
	s.check(client.Login(address, Password).Wait())
	return client
}
