package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"agenticmail/internal/testkit/need"
	server "agenticmail/internal/testkit/postgres"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// onEachEngine runs a test on an empty database of each engine.
func onEachEngine(t *testing.T, test func(t *testing.T, opts Options)) {
	opts := emptyPostgres(t) // before Parallel, so that one server lasts through all tests
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, emptySQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, opts) })
}

func emptySQLite(t *testing.T) Options {
	return Options{Location: filepath.Join(t.TempDir(), "a store?.db"), Lease: time.Hour}
}

func emptyPostgres(t *testing.T) Options {
	need.Postgres(t)
	return Options{Location: server.Database(t), Lease: time.Hour}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, opts Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func change(t *testing.T, s *Store, fn func(*Tx)) {
	t.Helper()
	must(t, s.Write(t.Context(), func(tx *Tx) error {
		fn(tx)
		return nil
	}))
}

func look[T any](t *testing.T, s *Store, fn func(*Tx) T) T {
	t.Helper()
	found, err := Get(t.Context(), s, fn)
	must(t, err)
	return found
}

func await(t *testing.T, signal <-chan struct{}, what string) {
	t.Helper()
	select {
	case <-signal:
	case <-time.After(time.Minute):
		t.Fatalf("gave up waiting for %s", what)
	}
}

// mailAgent makes an agent if need be, and gives it a pending request.
func mailAgent(tx *Tx, name string) Delivery {
	if _, ok := tx.Account(name); !ok {
		tx.SaveAccount(&Account{Name: name, Kind: Agent, Host: "h"})
	}
	thread := Thread{Subject: "Grüße"}
	tx.SaveThread(&thread)
	m := Mail{Thread: thread.ID, MessageID: fmt.Sprint(thread.ID, "@test"), Subject: thread.Subject, Accepted: true}
	tx.AddMail(&m, []byte("raw \x00\xff bytes"), "text <&> \x00\xff")
	r := Request{Account: name, Lane: name, Mail: m.ID, Thread: thread.ID, Reply: ReplyWanted, State: RequestQueued}
	tx.AddRequest(&r)
	d := Delivery{Account: name, Lane: name, Mail: m.ID, Wake: Pending, Reason: "waiting", Request: r.ID}
	tx.AddDelivery(&d)
	return d
}

func TestWritersOfTwoStoresTakeTurnsAndAFailureUndoesOnlyItself(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		stores := []*Store{open(t, opts), open(t, opts)}
		var writers sync.WaitGroup
		for i := range 60 {
			writers.Go(func() {
				err := stores[i%2].Write(t.Context(), func(tx *Tx) error {
					tx.SetSetting("count", tx.Setting("count")+"x")
					switch i % 5 {
					case 1:
						return errors.New("refused")
					case 2:
						panic("a bad mail")
					case 3:
						tx.exec("INSERT INTO settings VALUES ('count', 'twice')")
					}
					return nil
				})
				if fails := slices.Contains([]int{1, 2, 3}, i%5); fails != (err != nil) || errors.Is(err, ErrUnavailable) {
					t.Errorf("write %d: %v", i, err)
				}
			})
		}
		writers.Wait()
		if got := look(t, stores[0], func(tx *Tx) string { return tx.Setting("count") }); len(got) != 24 {
			t.Errorf("%d writes are stored, want the 24 that succeeded", len(got))
		}
	})
}

func TestAReadSeesOneSnapshot(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		s := open(t, opts)
		must(t, s.Read(t.Context(), func(tx *Tx) error {
			before := tx.Paused()
			change(t, s, func(tx *Tx) { tx.SetPaused(true) })
			if before || tx.Paused() {
				t.Error("a read saw a later write")
			}
			return nil
		}))
		if !look(t, s, (*Tx).Paused) {
			t.Error("the next read missed it")
		}
	})
}

func TestAnyBytesAreKept(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		s := open(t, opts)
		change(t, s, func(tx *Tx) { mailAgent(tx, "ada") })
		got := look(t, s, func(tx *Tx) string { return string(tx.Raw(1)) + "|" + tx.Text(1) })
		if want := "raw \x00\xff bytes|text <&> \uFFFD\uFFFD"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestNodesThatStartTogetherMigrateOnce(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		if !opts.Shared() {
			// SQLite does not wait its turn to switch a new file to WAL. A home's lock sees to that.
			must(t, Rebuild(t.Context(), opts, func(*Tx) error { return nil }))
		}
		var nodes sync.WaitGroup
		for range 4 {
			nodes.Go(func() {
				s, err := Open(t.Context(), opts)
				if err == nil {
					err = s.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		nodes.Wait()
		if got := look(t, open(t, opts), func(tx *Tx) []string { names, _ := tx.applied(); return names }); !slices.Equal(got, knownMigrations()) {
			t.Errorf("applied %v, want %v", got, knownMigrations())
		}
	})
}

func TestANewerStoreIsRefusedUnharmed(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		s := open(t, opts)
		last := slices.Max(knownMigrations())
		change(t, s, func(tx *Tx) {
			mailAgent(tx, "ada")
			tx.exec("UPDATE migrations SET name = '9999_later.sql' WHERE name = $1", last)
		})
		_, openErr := Open(t.Context(), opts)
		for _, err := range []error{openErr, ReadSnapshot(t.Context(), opts, nil), Rebuild(t.Context(), opts, (*Tx).drop)} {
			if err == nil || !strings.Contains(err.Error(), "newer version") {
				t.Errorf("got %v, want a refusal", err)
			}
		}
		if look(t, s, func(tx *Tx) bool {
			return tx.Contents().Mails != 1 || value[bool](tx, "SELECT EXISTS (SELECT 1 FROM migrations WHERE name = $1)", last)
		}) {
			t.Error("the store was changed")
		}
	})
}

func TestEachLaneIsClaimedOnce(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		const accounts = 30
		stores := []*Store{open(t, opts), open(t, opts), open(t, opts)}
		change(t, stores[0], func(tx *Tx) {
			for i := range accounts {
				mailAgent(tx, fmt.Sprint("agent", i))
			}
		})
		var nodes sync.WaitGroup
		for i, s := range stores {
			nodes.Go(func() {
				for more := true; more; {
					err := s.WriteIn(t.Context(), Scope{}, func(tx *Tx) error {
						lanes := tx.NextLanes(Claimant{Node: fmt.Sprint(i), Hosts: []string{"h"}, NoThreads: i > 0}, 4)
						for _, lane := range lanes {
							tx.StartTurn(&Turn{Account: lane.Account, Lane: lane.Name}, time.Hour)
						}
						more = len(lanes)+len(tx.SkippedAccounts()) > 0
						return nil
					})
					if err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		nodes.Wait()
		if got := len(look(t, stores[0], (*Tx).BusyTurns)); got != accounts {
			t.Errorf("%d turns for %d accounts", got, accounts)
		}
	})
}

func TestOnlyACommitSignals(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		s := open(t, opts)
		awaitListener(t, s, open(t, opts))
		changed, cancel := s.Subscribe(MailOf("ada"))
		defer cancel()
		_ = s.Write(t.Context(), func(tx *Tx) error {
			mailAgent(tx, "ada")
			return errors.New("refused")
		})
		change(t, s, func(tx *Tx) { mailAgent(tx, "bob") })
		if len(changed) > 0 {
			t.Error("a signal came for a write that failed, or for another account")
		}
		change(t, s, func(tx *Tx) { mailAgent(tx, "ada") })
		await(t, changed, "the signal")
	})
}

// awaitListener returns once s hears other, and so has sent the signals with which it begins.
func awaitListener(t *testing.T, s, other *Store) {
	t.Helper()
	for heard := 0; s.Shared() && heard < 2; heard++ {
		topic := Topic(fmt.Sprint("probe ", heard))
		changed, cancel := s.Subscribe(topic)
		change(t, other, func(tx *Tx) { tx.Signal(topic) })
		await(t, changed, "a signal from another store")
		cancel()
	}
}

func TestAnOutageCountsAgainstNoNodeAndNoTurn(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		const lease = 12 * time.Second
		change(t, open(t, opts), func(tx *Tx) {
			takenOver := func() bool {
				return len(tx.NextLanes(Claimant{Node: "b", Hosts: []string{"h"}}, 1)) > 0
			}
			tx.Beat(lease)
			mailAgent(tx, "ada")
			tx.SaveSession(&Session{Lane: "ada", Node: "a"})
			tx.SaveNode(&Node{Name: "a", Hosts: []string{"h"}, AliveUntil: tx.now.Add(lease)})
			tx.StartTurn(&Turn{Account: "bob", Lane: "bob", Node: "a"}, lease)

			tx.now = tx.now.Add(time.Hour)
			early := takenOver()
			tx.Beat(lease)
			if early || takenOver() || len(tx.ExpiredTurns()) > 0 {
				t.Error("a node lost its work for the time when nobody could write")
			}
			// However late each heartbeat is, a silent node's time does run out.
			for range 2 {
				tx.now = tx.now.Add(lease)
				tx.Beat(lease)
			}
			if !takenOver() || len(tx.ExpiredTurns()) == 0 {
				t.Error("a silent node kept its work")
			}
		})
	})
}

func TestAFrozenWriterLosesTheLockAndItsWrite(t *testing.T) {
	opts := emptyPostgres(t)
	t.Parallel()
	other := open(t, opts)
	opts.Lease = 2 * time.Second
	err := open(t, opts).Write(t.Context(), func(tx *Tx) error {
		tx.SetPaused(true)
		change(t, other, func(tx *Tx) { tx.SetSetting("other", "wrote") })
		return nil
	})
	if !errors.Is(err, ErrUnavailable) || look(t, other, (*Tx).Paused) {
		t.Errorf("the frozen write was not refused: %v", err)
	}
}

func TestTheStoreOutlastsItsServer(t *testing.T) {
	need.Postgres(t)
	t.Parallel()
	database := server.Start(t)
	opts := Options{Location: database.Database(), Lease: time.Hour}
	s, other := open(t, opts), open(t, opts)
	change(t, s, func(tx *Tx) { mailAgent(tx, "ada") })

	database.Crash()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	waited := make(chan error)
	go func() { waited <- s.Await(ctx, (*Tx).Paused, Work) }()
	for _, err := range []error{s.Write(ctx, nil), s.Read(ctx, nil), s.WriteIn(ctx, Scope{}, nil)} {
		if !errors.Is(err, ErrUnavailable) {
			t.Errorf("with the server away: %v, want ErrUnavailable", err)
		}
	}
	database.Serve()
	change(t, other, func(tx *Tx) { tx.SetPaused(true) })
	must(t, <-waited)

	// A restart that falls between two calls fails neither.
	database.Restart()
	change(t, other, func(tx *Tx) { mailAgent(tx, "ada") })
	if got := look(t, s, (*Tx).Contents).Mails; got != 2 {
		t.Errorf("%d mails, want 2", got)
	}
	awaitListener(t, s, other)
}

func TestAFullDatabaseIsUnavailableUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	s := open(t, emptySQLite(t))
	big := func(tx *Tx) error {
		return tx.Attempt(func(tx *Tx) error {
			tx.AddMail(&Mail{}, make([]byte, 1<<20), "")
			return nil
		})
	}
	change(t, s, func(tx *Tx) { tx.script("PRAGMA max_page_count = 1") })
	if err := s.Write(t.Context(), big); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "full") {
		t.Errorf("got %v, want ErrUnavailable for a full disk", err)
	}
	change(t, s, func(tx *Tx) { tx.script("PRAGMA max_page_count = 100000") })
	must(t, s.Write(t.Context(), big))
}

// PostgreSQL does the same unless its locale is C, as the test server's is.
func TestASearchOnSQLiteIgnoresTheCaseOfAnyLetter(t *testing.T) {
	t.Parallel()
	s := open(t, emptySQLite(t))
	change(t, s, func(tx *Tx) { mailAgent(tx, "ada") })
	for word, want := range map[string]int{"GRÜßE": 1, "grüße": 1, "gruße": 0} {
		if found := look(t, s, func(tx *Tx) []Item { return tx.Inbox(Search{Account: "ada", Subject: word}) }); len(found) != want {
			t.Errorf("%q finds %d mails, want %d", word, len(found), want)
		}
	}
}
