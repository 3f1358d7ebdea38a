package httpd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"time"

	"agenticmail/internal/sys/large"
)

// serve runs the handler under one permit for large mail, which it never holds
// while it waits for the client.
func (s Server) serve(w http.ResponseWriter, r *http.Request) {
	c := r.Context().Value(connKey{}).(*conn)
	r = r.WithContext(large.Share(r.Context()))
	in := &body{ReadCloser: r.Body, ctx: r.Context(), conn: c, limit: s.MaxBody, spool: large.Spool{Dir: s.SpoolDir}}
	out := &response{ResponseWriter: w, ctx: r.Context(), spool: large.Spool{Dir: s.SpoolDir}}
	if r.Body == http.NoBody {
		c.served.Store(true)
	} else {
		// This also bounds net/http's own reading of a body that the handler leaves.
		_ = c.SetReadDeadline(time.Now().Add(maxSilence)) // if it is closed, Read says so
		r.Body = in
	}
	defer func() {
		large.Done(r.Context())
		in.spool.Close()
		out.spool.Close()
		c.markActive()
		c.served.Store(false)
		out.handlePanic(r, recover())
	}()
	s.Handler.ServeHTTP(out, r)
	if out.drain() != nil {
		panic(http.ErrAbortHandler)
	}
}

// body takes in all of a request's body when the handler first reads it, and so
// only for a client that the handler has let in.
type body struct {
	io.ReadCloser
	ctx   context.Context
	conn  *conn
	limit int64
	spool large.Spool

	whole io.Reader
	err   error
}

// LimitBody lowers the server's MaxBody for a request whose body is still unread.
func LimitBody(r *http.Request, limit int64) {
	if b, ok := r.Body.(*body); ok {
		b.limit = min(b.limit, limit)
	}
}

func (b *body) Read(p []byte) (int, error) {
	if b.whole == nil && b.err == nil {
		b.err = b.receive()
		b.whole = b.spool.Reader()
	}
	if b.err != nil {
		return 0, b.err
	}
	return b.whole.Read(p)
}

func (b *body) receive() error {
	_, err := io.Copy(&b.spool, io.LimitReader(upload{b.ReadCloser, b.conn, time.Now().Add(maxUpload)}, b.limit+1))
	if err != nil {
		return err
	}
	if b.spool.Size() > b.limit {
		return &http.MaxBytesError{Limit: b.limit}
	}
	b.conn.served.Store(true)
	_ = b.conn.SetReadDeadline(time.Time{}) // or it would end a stream
	_, err = large.Wait(b.ctx, b.spool.Size())
	return err
}

// upload reads from a client that must keep sending, and be done by end.
type upload struct {
	io.Reader
	conn *conn
	end  time.Time
}

func (u upload) Read(p []byte) (int, error) {
	u.conn.markActive()
	_ = u.conn.SetReadDeadline(time.Now().Add(min(maxSilence, time.Until(u.end)))) // if it is closed, Read says so
	n, err := u.Reader.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the client is past the limit of %s of silence, or of %s in all", maxSilence, maxUpload)
	}
	return n, err
}

// response keeps what the handler writes under a permit, and sends it once the permit is released.
type response struct {
	http.ResponseWriter
	ctx   context.Context
	spool large.Spool
	begun bool
	err   error
}

func (w *response) WriteHeader(status int) {
	w.begun = true
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(p []byte) (n int, err error) {
	if w.begun = true; !large.Held(w.ctx) && w.spool.Size() == 0 {
		return w.ResponseWriter.Write(p)
	}
	if w.err == nil {
		n, w.err = w.spool.Write(p)
	}
	return n, w.err
}

func (w *response) drain() error {
	large.Done(w.ctx)
	if w.err == nil && w.spool.Size() > 0 {
		_, w.err = io.Copy(w.ResponseWriter, w.spool.Reader())
	}
	w.spool.Close()
	return w.err
}

// FlushError is what http.ResponseController calls.
func (w *response) FlushError() error {
	w.begun = true
	if err := w.drain(); err != nil {
		return err
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

func (w *response) Flush() { _ = w.FlushError() } // the next Write fails too

// handlePanic answers for a handler that panicked, and keeps the details for the log.
func (w *response) handlePanic(r *http.Request, panicked any) {
	if panicked == nil {
		return
	}
	if err, _ := panicked.(error); !errors.Is(err, http.ErrAbortHandler) {
		slog.Error("panic in a request", "path", r.URL.Path, "error", panicked, "stack", string(debug.Stack()))
		if !w.begun {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusInternalServerError)
			fmt.Fprintln(w.ResponseWriter, `{"error":"internal error: the daemon's log has the details"}`)
			return
		}
	}
	panic(http.ErrAbortHandler)
}
