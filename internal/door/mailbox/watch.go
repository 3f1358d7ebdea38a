package mailbox

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/emersion/go-imap/v2"

	"agenticmail/internal/email"
	"agenticmail/internal/flow/trigger"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/sys/large"
	"agenticmail/internal/sys/wait"
)

const (
	// batch is how many headers are fetched at once.
	batch = 100
	// maxTries bounds the tries at one mail's DKIM key, so that it blocks no other.
	maxTries   = 5
	dnsTimeout = 5 * time.Second
)

// watcher takes in one mailbox's new mail.
type watcher struct {
	duty
	lookupTXT func(ctx context.Context, name string) ([]string, error)

	folder *folder
	cursor store.MailboxCursor
	failed fetchFailures
}

// watch lasts for one connection.
func (w *watcher) watch(ctx context.Context) error {
	if err := w.claim(ctx); err != nil {
		return err
	}
	err := w.loadCursor(ctx)
	if err != nil {
		return err
	}
	sweep := time.Duration(w.config.Get().Dispatcher.Sweep)
	if w.folder, err = signIn(ctx, w.box, min(max(sweep, 5*time.Second), time.Minute), openFolder); err != nil {
		return err
	}
	defer w.folder.Close()
	if err := w.findPlace(ctx); err != nil {
		return err
	}
	if err := w.catchUp(ctx); err != nil {
		return err
	}
	for err = w.working(ctx); err == nil; err = w.catchUp(ctx) {
		if err := w.folder.idle(sweep); err != nil {
			return err
		}
	}
	return err
}

// catchUp deals with all mail past the cursor.
func (w *watcher) catchUp(ctx context.Context) error {
	if err := w.store.Read(ctx, w.held); err != nil {
		return err
	}
	uids, err := w.folder.after(imap.UID(w.cursor.UID))
	if err != nil {
		return err
	}
	if err = w.takeAll(ctx, uids, w.pass); err == nil {
		w.failed = fetchFailures{}
	}
	return err
}

// takeAll posts those of the mails that are for an account or a trigger, each in one commit
// with the cursor as passed leaves it. Other mail's bodies are never fetched.
func (w *watcher) takeAll(ctx context.Context, uids []imap.UID, passed func(entry)) error {
	for some := range slices.Chunk(uids, batch) {
		entries, err := w.entries(some, header)
		if err != nil {
			return err
		}
		for i, e := range entries {
			if err := w.take(ctx, e, passed, i == len(entries)-1); err != nil {
				return err
			}
		}
	}
	return nil
}

// take posts one mail if it is for an account. Otherwise only the last of a batch saves the cursor.
func (w *watcher) take(ctx context.Context, e entry, passed func(entry), last bool) error {
	ctx = large.Share(ctx)
	defer large.Done(ctx)
	raw, record, err := w.read(ctx, e)
	if err != nil {
		return err
	}
	if passed(e); record == nil && !last {
		return nil
	}
	defer w.store.Stage(ctx, raw)()
	return w.commit(ctx, record)
}

// commit saves the cursor, together with what record stores, if there is one.
func (w *watcher) commit(ctx context.Context, record func(*store.Tx) error) error {
	return w.write(ctx, func(tx *store.Tx) error {
		if tx.SaveMailboxCursor(&w.cursor); record == nil {
			return nil
		}
		return record(tx)
	})
}

// read fetches and checks a mail, and gives its bytes and the function that stores it or
// its refusal. There is none for mail that is not for us.
func (w *watcher) read(ctx context.Context, e entry) (raw []byte, record func(*store.Tx) error, err error) {
	if e.fault != nil {
		return nil, func(tx *store.Tx) error { return w.reportSkipped(tx, e) }, nil //nolint:nilerr // the fault is reported, and the watch goes on
	}
	l, tries := post.Letter{Raw: e.header, Mail: email.ParseHeader(e.header)}, 1
	var screening *trigger.Screening
	err = w.store.Read(ctx, func(tx *store.Tx) (err error) {
		l.Recipients, err = w.office.Addressees(tx, w.box, l.Mail)
		screening = trigger.Screen(tx, w.office, w.box, l)
		// A stranger's name server must not keep other mail waiting.
		if w.office.Welcome(tx, l) || screening.Wanted() {
			tries = maxTries
		}
		return err
	})
	switch {
	case err != nil, len(l.Recipients) == 0 && !screening.Concerns():
		return nil, nil, err
	case len(l.Recipients) == 0 && !screening.Wanted(): // only the miss is recorded
		return nil, func(tx *store.Tx) error { return w.post(tx, l, screening, nil) }, nil
	}
	fault, err := w.fill(&l, e)
	if err != nil {
		return nil, nil, err
	}
	l.Outside = w.authenticate(ctx, l.Raw, tries)
	// The server and the name server may be slow, so other large mail waits only from here on.
	if _, err := large.Wait(ctx, int64(len(l.Raw))); err != nil {
		return nil, nil, err
	}
	if fault == nil {
		var whole *email.Mail
		if whole, fault = email.Parse(l.Raw); fault == nil {
			l.Mail = whole
		}
	}
	w.office.Conceal(l.Mail)
	screening.Read(l, fault)
	return l.Raw, func(tx *store.Tx) error { return w.post(tx, l, screening, fault) }, ctx.Err()
}

// fill gives a letter its bytes, or says what fault of the mail prevents that.
func (w *watcher) fill(l *post.Letter, e entry) (fault, err error) {
	if fault := email.CheckSize(e.size); fault != nil {
		return fault, nil
	}
	return w.fetchOne(mailPart{e.uid, body}, func() error {
		raw, err := w.folder.whole(e.uid)
		if err == nil {
			l.Raw = raw
		}
		return err
	})
}

// post gives a letter to the triggers, and takes it in for its other recipients or refuses
// it for a fault. Only the store's own failure is an error, since the same letter would fail again.
func (w *watcher) post(tx *store.Tx, l post.Letter, screening *trigger.Screening, fault error) (err error) {
	if l.Recipients, err = screening.Record(tx, w.office, l.Recipients); err != nil || len(l.Recipients) == 0 {
		return err
	}
	if fault == nil {
		fault = tx.Attempt(func(tx *store.Tx) error { return w.office.Receive(tx, w.box, l) })
	}
	if fault == nil || errors.Is(fault, store.ErrUnavailable) {
		return fault
	}
	untold := tx.Attempt(func(tx *store.Tx) error { return w.office.Refuse(tx, w.box, l, fault) })
	if errors.Is(untold, store.ErrUnavailable) {
		return untold
	}
	slog.Warn("refused a mail", "mailbox", w.box.Address, "from", l.Mail.From.Addr, "error", errors.Join(fault, untold))
	return nil
}

// authenticate never fails: if DNS stays away, the mail is held with that as its reason.
func (w *watcher) authenticate(ctx context.Context, raw []byte, tries int) *post.Proof {
	for try := 1; ; try++ {
		verdict, err := email.Authenticate(raw, w.box.AuthservID, func(name string) ([]string, error) {
			ctx, cancel := context.WithTimeout(ctx, dnsTimeout)
			defer cancel()
			return w.lookupTXT(ctx, name)
		})
		if err == nil || try == tries {
			return &post.Proof{Authenticated: verdict.Proved, Failed: verdict.Failed, Why: verdict.Why}
		}
		wait.Sleep(ctx, w.backoff(0, dnsTimeout))
	}
}
