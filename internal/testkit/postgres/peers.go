package postgres

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

// Standby starts a copy of the server that streams its changes.
func (s *Server) Standby() *Server {
	s.t.Helper()
	dir, err := os.MkdirTemp("", "postgres")
	check(s.t, err)
	standby := &Server{t: s.t, bin: s.bin, dir: dir, port: freePort(), password: s.password, owner: s.owner}
	s.t.Cleanup(standby.remove)
	if s.owner != nil {
		check(s.t, os.Chown(dir, int(s.owner.Uid), int(s.owner.Gid)))
	}
	backup := standby.command(filepath.Join(s.bin, "pg_basebackup"), "-d", s.url(""), "-D", "data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	if out, err := backup.CombinedOutput(); err != nil {
		s.t.Fatalf("pg_basebackup: %v\n%s", err, out)
	}
	standby.Serve()
	return standby
}

// Promote makes a standby take writes, and returns once it does.
func (s *Server) Promote() {
	s.t.Helper()
	Exec(s.t, s.url("postgres"), "SELECT pg_promote()")
}

// WithStandby adds a standby to a database's URL, so that clients use whichever server takes writes.
func WithStandby(database string, standby *Server) string {
	u, err := url.Parse(database)
	check(standby.t, err)
	u.Host += fmt.Sprint(",127.0.0.1:", standby.port)
	return u.String() + "&target_session_attrs=read-write"
}

// Pooler starts PgBouncer with a pool of some size before the server, and gives a database's URL by way of it.
func (s *Server) Pooler(program, mode string, size int, database string) string {
	s.t.Helper()
	u, err := url.Parse(database)
	check(s.t, err)
	port := freePort()
	u.Host = fmt.Sprint("127.0.0.1:", port)
	settings := fmt.Sprintf("[databases]\n* = host=127.0.0.1 port=%d\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\n"+
		"unix_socket_dir =\nauth_type = plain\nauth_file = users\npool_mode = %s\ndefault_pool_size = %d\n", s.port, port, mode, size)
	check(s.t, os.WriteFile(filepath.Join(s.dir, mode+".ini"), []byte(settings), 0o644))
	check(s.t, os.WriteFile(filepath.Join(s.dir, "users"), fmt.Appendf(nil, "\"agenticmail\" %q\n", s.password), 0o644))
	pooler := s.command(program, mode+".ini")
	check(s.t, pooler.Start())
	s.t.Cleanup(func() {
		_ = pooler.Process.Kill() // it may have exited
		_ = pooler.Wait()
	})
	for deadline := time.Now().Add(patience); runSQL(u.String(), "SELECT") != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("PgBouncer did not start")
		}
	}
	return u.String()
}
