package mailbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/textproto"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"agenticmail/internal/config"
	"agenticmail/internal/email"
	"agenticmail/internal/sys/wait"
	"agenticmail/internal/version"
)

// folder is a mailbox's watched folder. It is opened read-only and read with
// BODY.PEEK, so the owner's flags never change.
type folder struct {
	*connection
	client *imapclient.Client
	// opened is the folder as it was then.
	opened *imap.SelectData
	// grown receives when the server announces mail.
	grown chan struct{}
}

// entry is a mail in a folder, without its body.
type entry struct {
	uid     imap.UID
	arrived time.Time
	size    int64
	header  []byte
	// fault is why nothing but the uid is known.
	fault error
}

// digest knows a mail again under another uid.
func (e entry) digest() string { return fmt.Sprintf("%.8x", sha256.Sum256(e.header)) }

func openFolder(ctx context.Context, box config.Mailbox, secret string, timeout time.Duration) (*folder, error) {
	c, err := dial(ctx, box.IMAP, box.CAFile, timeout)
	if err != nil {
		return nil, err
	}
	f := &folder{connection: c, grown: make(chan struct{}, 1)}
	if err := f.await(func() error { return f.open(box, secret) }); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *folder) open(box config.Mailbox, secret string) (err error) {
	options := &imapclient.Options{UnilateralDataHandler: &imapclient.UnilateralDataHandler{
		Mailbox: func(*imapclient.UnilateralDataMailbox) { wait.Signal(f.grown) },
	}}
	conn, greeting := f.stream, ""
	if f.startTLS != nil {
		if conn, err = startTLS(conn, f.startTLS); err != nil {
			return fmt.Errorf("STARTTLS: %w", err)
		}
		greeting = "* OK secured\r\n" // the library waits for one, and the server's has been read
	}
	f.client = imapclient.New(withoutFlags(conn, greeting), options)
	if err := f.client.WaitGreeting(); err != nil {
		return fmt.Errorf("no IMAP greeting: %w", err)
	}
	if box.UsesToken() {
		err = f.client.Authenticate(xoauth2{box.Username, secret})
	} else {
		err = f.client.Login(box.Username, secret).Wait()
	}
	if _, ok := errors.AsType[*imap.Error](err); ok {
		return refusedLogin(box, err)
	} else if err != nil {
		return err
	}
	if f.client.Caps().Has(imap.CapID) {
		// Some servers open no folder for a client without a name (RFC 2971).
		// Those that care say so below.
		_, _ = f.client.ID(&imap.IDData{Name: "agenticmail", Version: version.String()}).Wait()
	}
	if f.opened, err = f.client.Select(box.Folder, &imap.SelectOptions{ReadOnly: true}).Wait(); err != nil {
		if says(err, notConnected) {
			return refusedLogin(box, err)
		}
		return fmt.Errorf("cannot open the folder %q: %w", box.Folder, err)
	}
	return nil
}

// startTLS secures a new connection (RFC 9051, 6.2.1). The library's own would
// put TLS above the flagFilter. Whatever else came in the clear is dropped.
func startTLS(conn net.Conn, security *tls.Config) (net.Conn, error) {
	plain := textproto.NewConn(conn)
	said, err := plain.ReadLine()
	if err != nil {
		return nil, fmt.Errorf("no IMAP greeting: %w", err)
	}
	if !strings.HasPrefix(strings.ToUpper(said), "* OK") {
		return nil, fmt.Errorf("the server's greeting is %.300q", said)
	}
	for err = plain.PrintfLine("S STARTTLS"); err == nil && !strings.HasPrefix(said, "S "); {
		said, err = plain.ReadLine()
	}
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(strings.ToUpper(said), "S OK") {
		return nil, fmt.Errorf("the server answered %.300q", said)
	}
	secure := tls.Client(conn, security)
	return secure, secure.Handshake()
}

// search gives uids in ascending order.
func (f *folder) search(criteria imap.SearchCriteria) (uids []imap.UID, err error) {
	err = f.await(func() error {
		found, err := f.client.UIDSearch(&criteria, nil).Wait()
		if err == nil {
			uids = found.AllUIDs()
		}
		return err
	})
	slices.Sort(uids)
	return uids, err
}

// after lists the mail past a uid.
func (f *folder) after(last imap.UID) ([]imap.UID, error) {
	uids, err := f.search(imap.SearchCriteria{UID: []imap.UIDSet{{{Start: last + 1}}}})
	// A range up to * holds the newest mail whatever its start (RFC 9051, 6.4.9).
	return slices.DeleteFunc(uids, func(uid imap.UID) bool { return uid <= last }), err
}

// fetch gives mails in ascending order, less any that are gone, each with a section if asked.
func (f *folder) fetch(set imap.NumSet, section *imap.FetchItemBodySection) (entries []*imapclient.FetchMessageBuffer, err error) {
	options := &imap.FetchOptions{UID: true, InternalDate: true}
	if section != nil {
		options.RFC822Size, options.BodySection = true, []*imap.FetchItemBodySection{section}
	}
	err = f.await(func() error {
		entries, err = f.client.Fetch(set, options).Collect()
		return err
	})
	// What has no date is news of another client's flags.
	entries = slices.DeleteFunc(entries, func(m *imapclient.FetchMessageBuffer) bool { return m.InternalDate.IsZero() })
	slices.SortFunc(entries, func(a, b *imapclient.FetchMessageBuffer) int { return cmp.Compare(a.UID, b.UID) })
	return entries, err
}

// peek asks for a part of a mail, cut off just past a limit.
func peek(part imap.PartSpecifier, limit int64) *imap.FetchItemBodySection {
	return &imap.FetchItemBodySection{Specifier: part, Peek: true, Partial: &imap.SectionPartial{Size: limit + 1}}
}

func section(m *imapclient.FetchMessageBuffer) []byte {
	if len(m.BodySection) == 0 {
		return nil
	}
	return m.BodySection[0].Bytes
}

// entries gives mails' dates and, if asked, their headers. One that is missing is an error, as for whole.
func (f *folder) entries(uids []imap.UID, p part) ([]entry, error) {
	var wanted *imap.FetchItemBodySection
	if p == header {
		wanted = peek(imap.PartSpecifierHeader, email.MaxHeader)
	}
	found, err := f.fetch(imap.UIDSetNum(uids...), wanted)
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, m := range found {
		if p != header || m.RFC822Size == 0 || len(section(m)) > 0 {
			entries = append(entries, entry{uid: m.UID, arrived: m.InternalDate, size: m.RFC822Size, header: section(m)})
		}
	}
	if len(entries) < len(uids) {
		return nil, errors.New("the server lists a mail, and does not hand it over")
	}
	return entries, nil
}

// tryAnother fetches from a mail near one that failed, if there is any. The
// choice is random, since the next mail may be unreadable too. No more of it is
// read than of any mail: its header.
func (f *folder) tryAnother(failed mailPart) error {
	const near = 1000
	others, err := f.search(imap.SearchCriteria{UID: []imap.UIDSet{{{Start: failed.uid - min(failed.uid-1, near), Stop: failed.uid + near}}}})
	if others = slices.DeleteFunc(others, func(uid imap.UID) bool { return uid == failed.uid }); err != nil || len(others) == 0 {
		return err
	}
	_, err = f.entries([]imap.UID{others[rand.IntN(len(others))]}, min(failed.part, header)) //nolint:gosec // no secret depends on it
	return err
}

// whole gives a mail's bytes. One that was deleted meanwhile is an error too,
// since a server in trouble answers alike, and the next connection will tell.
func (f *folder) whole(uid imap.UID) ([]byte, error) {
	found, err := f.fetch(imap.UIDSetNum(uid), peek(imap.PartSpecifierNone, email.MaxSize))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 || len(section(found[0])) == 0 {
		return nil, fmt.Errorf("the server lists mail %d, and does not hand it over", uid)
	}
	return section(found[0]), nil
}

// idle returns when there may be new mail: when the server says so, or after
// the sweep, since IDLE may be missing or have died without a word.
func (f *folder) idle(sweep time.Duration) error {
	end := func() error { return f.client.Noop().Wait() }
	err := f.await(func() error {
		if !f.client.Caps().Has(imap.CapIdle) {
			return nil
		}
		idle, err := f.client.Idle()
		end = func() error { return cmp.Or(idle.Close(), idle.Wait()) }
		return err
	})
	if err != nil {
		return err
	}
	select {
	case <-f.grown:
	case <-time.After(sweep):
	case <-f.client.Closed():
		_ = end() // only to stop its goroutine
		return errors.New("the server closed the connection")
	}
	return f.await(end)
}
