package store

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// awaitRow returns once there is such a row. rows is all that follows FROM.
func awaitRow(t *testing.T, s *Store, rows string, args ...any) {
	t.Helper()
	found := func(tx *Tx) bool { return tx.count(rows, args...) > 0 }
	for end := time.Now().Add(time.Minute); !look(t, s, found); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting for a row of %s", rows)
		}
	}
}

// lockWaits has a row for each transaction in the database that waits for an advisory lock.
const lockWaits = "pg_locks WHERE locktype = 'advisory' AND NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"

// startWrite runs fn in a WriteIn, and leaves that open until commit is called.
func startWrite(t *testing.T, s *Store, scope Scope, fn func(*Tx)) (commit func()) {
	t.Helper()
	ran, release, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- s.WriteIn(t.Context(), scope, func(tx *Tx) error {
			if !tx.scoped {
				return errors.New("the write left its scope")
			}
			fn(tx)
			tx.flush()
			close(ran)
			select {
			case <-release:
			case <-t.Context().Done():
			}
			return nil
		})
	}()
	await(t, ran, "the write")
	return func() {
		close(release)
		must(t, <-ended)
	}
}

// onStatement gives a Trace that calls fn once, before the first round trip in which a statement has some text.
func onStatement(text string, fn func()) func([]string) {
	once := sync.OnceFunc(fn)
	return func(statements []string) {
		if slices.ContainsFunc(statements, func(s string) bool { return strings.Contains(s, text) }) {
			once()
		}
	}
}

func TestTwoFirstMailsToAPersonGetUIDsOfTheirOwn(t *testing.T) {
	s := open(t, emptyPostgres(t))
	t.Parallel()
	change(t, s, func(tx *Tx) {
		tx.SaveAccount(&Account{Name: "ada", Kind: Person})
		// This stops a write just after it has looked for the inbox, for as long as another has lock 1.
		tx.script(`CREATE FUNCTION pause() RETURNS TRIGGER LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NULL; END';
			CREATE TRIGGER pause AFTER UPDATE ON folders EXECUTE FUNCTION pause()`)
	})
	deliver := func(tx *Tx) int64 {
		var thread Thread
		tx.SaveThread(&thread)
		m := Mail{Thread: thread.ID}
		tx.AddMail(&m, []byte("raw"), "")
		d := Delivery{Account: "ada", Lane: "ada", Mail: m.ID, Wake: Skipped, Reason: "to a person"}
		tx.AddDelivery(&d)
		return d.UID
	}
	var first, second int64
	commit := startWrite(t, s, Scope{}, func(tx *Tx) {
		first = deliver(tx)
		tx.send("SELECT pg_advisory_xact_lock(1)")
	})
	ended := make(chan error, 1)
	go func() {
		ended <- s.WriteIn(t.Context(), Scope{}, func(tx *Tx) error {
			second = deliver(tx)
			return nil
		})
	}()
	awaitRow(t, s, lockWaits)
	commit()
	if err := <-ended; err != nil || first != 1 || second != 2 {
		t.Errorf("the uids are %d and %d: %v", first, second, err)
	}
}

func TestTheIndexSkipsNoMailThatCommitsAfterANewerOne(t *testing.T) {
	opts := emptyPostgres(t)
	t.Parallel()
	other := open(t, opts)
	var commit func()
	opts.Trace = onStatement("READ ONLY", func() { // the index has learnt how far it may go
		commit = startWrite(t, other, Scope{}, func(tx *Tx) { addText(tx, "slow") })
		startWrite(t, other, Scope{}, func(tx *Tx) { addText(tx, "quick") })()
	})
	s := open(t, opts)
	must(t, s.FillIndex(t.Context()))
	commit()
	must(t, s.FillIndex(t.Context()))
	if found := look(t, s, func(tx *Tx) []Thread { return tx.SearchThreads(Viewer{}, []string{"slow"}, Window{}) }); len(found) != 1 {
		t.Errorf("the search finds %d threads, want 1", len(found))
	}
}

func TestOneNodeAtATimeAddsToTheIndex(t *testing.T) {
	opts := emptyPostgres(t)
	t.Parallel()
	other, locked := open(t, opts), false
	change(t, other, func(tx *Tx) { addText(tx, "words") })
	opts.Trace = onStatement("INSERT INTO search_index", func() {
		locked = look(t, other, func(tx *Tx) bool {
			return value[bool](tx, "SELECT NOT pg_try_advisory_xact_lock($1)", int64(indexLock))
		})
	})
	if must(t, open(t, opts).FillIndex(t.Context())); !locked {
		t.Error("the index was written without its lock")
	}
}

func TestTheTimeOfTheLastHeartbeatNeverGoesBack(t *testing.T) {
	s := open(t, emptyPostgres(t))
	t.Parallel()
	change(t, s, func(tx *Tx) { tx.Beat(time.Hour) })
	// The first has read the clock and written nothing, so only the lock can hold up the second.
	scope, beat := Scope{Heartbeats: true}, make(chan struct{})
	holding, ended := make(chan struct{}), make(chan error, 2)
	var times [2]time.Time
	for i := range times {
		go func() {
			ended <- s.WriteIn(t.Context(), scope, func(tx *Tx) error {
				if i == 0 {
					close(holding)
					select {
					case <-beat:
					case <-t.Context().Done():
					}
				}
				tx.Beat(time.Hour)
				times[i] = tx.Now()
				return nil
			})
		}()
		await(t, holding, "the first heartbeat")
	}
	awaitRow(t, s, lockWaits)
	close(beat)
	must(t, errors.Join(<-ended, <-ended))
	if last := look(t, s, (*Tx).LastBeat); !last.Equal(times[1]) || last.Before(times[0]) {
		t.Errorf("the last beat is %v, after beats at %v", last, times)
	}
}
