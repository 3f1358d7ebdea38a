package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"agenticmail/hosts"
	"agenticmail/internal/config"
	"agenticmail/internal/email"
	"agenticmail/internal/home"
	"agenticmail/internal/post"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/postgres"
	"agenticmail/personas"
)

// cluster is some nodes on one database, each with a store of its own. It has
// the agents of worldAgents, the people of worldPeople and the bridge "host".
type cluster struct {
	t        *testing.T
	location string
	nodes    []*Dispatcher
	office   *post.Office
}

func onPostgres(t *testing.T, configure func(*config.Dispatcher)) *cluster {
	need.Postgres(t)
	location := postgres.Database(t) // before Parallel, so that one server lasts through all tests
	t.Parallel()
	return newCluster(t, store.Options{Location: location}, 3, configure)
}

func newCluster(t *testing.T, opts store.Options, nodes int, configure func(*config.Dispatcher)) *cluster {
	c := &cluster{t: t, location: opts.Location}
	opts.Lease = time.Hour
	for i := range nodes {
		s, err := store.Open(t.Context(), opts)
		noError(t, err)
		t.Cleanup(func() { s.Close() })
		cfg := config.Default([]string{"host"})
		cfg.Node, cfg.Mailboxes, cfg.Dispatcher.Lease = fmt.Sprint("node", i), []config.Mailbox{{Address: "me@near.test"}}, personas.Duration(opts.Lease)
		if configure != nil {
			configure(&cfg.Dispatcher)
		}
		live, dir := config.NewLive(cfg), home.Dir(t.TempDir())
		noError(t, dir.Make())
		c.office = post.New(live)
		d, err := Join(t.Context(), Options{Store: s, Config: live, Office: c.office, Home: dir, Hosts: map[string]hosts.Host{"host": instant{}}})
		noError(t, err)
		c.nodes = append(c.nodes, d)
	}
	c.write(func(tx *store.Tx) error {
		for _, name := range worldAgents {
			tx.SaveAccount(&store.Account{Name: name, Kind: store.Agent, Host: "host", Persona: personas.Persona{Allow: worldOutsiders[:1], Access: hosts.Full}})
		}
		for _, name := range worldPeople {
			tx.SaveAccount(&store.Account{Name: name, Kind: store.Person})
		}
		tx.SaveAccount(&store.Account{Name: "host", Kind: store.Bridge, Host: "host"})
		tx.AddFolder(store.Operator, store.InboxFolder)
		return nil
	})
	t.Cleanup(func() {
		noError(t, c.nodes[0].store.Read(context.Background(), func(tx *store.Tx) error { return verify(t, tx) }))
	})
	return c
}

// instant is a host that answers at once.
type instant struct{ installed }

func (instant) Variables() []string { return nil }

func (instant) Run(_ context.Context, _ hosts.Turn, emit func(hosts.Event)) {
	emit(hosts.Event{Kind: hosts.SessionKnown, Text: "session"})
	emit(hosts.Event{Kind: hosts.Message, Text: "Done."})
	emit(hosts.Event{Kind: hosts.Finished, Outcome: &hosts.Outcome{Text: "Done.", Usage: hosts.Usage{InputTokens: 10}}})
}

type action = func(*store.Tx) error

func (c *cluster) write(actions ...action) {
	c.t.Helper()
	for _, act := range actions {
		noError(c.t, c.nodes[0].store.Write(c.t.Context(), act))
	}
}

func see[T any](c *cluster, fn func(*store.Tx) T) T {
	c.t.Helper()
	found, err := store.Get(c.t.Context(), c.nodes[0].store, fn)
	noError(c.t, err)
	return found
}

// mail posts a mail as a door does. A sender with an @ is outside. headers are further lines.
func (c *cluster) mail(from, to, id string, headers ...string) action {
	l := post.Letter{From: post.Sender{Account: from}, Recipients: []string{to}}
	address := c.office.Address(from)
	if _, local := c.office.Local(from); !local {
		l.From, l.Outside, address = post.Sender{}, &post.Proof{Authenticated: true}, from
	}
	for _, line := range append(headers, "From: "+address, "To: "+c.office.Address(to), "Message-ID: <"+id+"@test>", "Subject: About "+id, "", "Hello.") {
		l.Raw = append(l.Raw, line+"\r\n"...)
	}
	return func(tx *store.Tx) (err error) {
		if l.Mail, err = email.Parse(l.Raw); err == nil {
			_, err = c.office.Post(tx, l)
		}
		return err
	}
}

// turns claims all that is ready, on the first node, and gives the turns by their accounts.
func (c *cluster) turns() map[string]store.Turn {
	c.t.Helper()
	runs, _, err := c.nodes[0].claim(c.t.Context())
	noError(c.t, err)
	turns := map[string]store.Turn{}
	for _, run := range runs {
		turns[run.account.Name] = run.turn
	}
	return turns
}

// answer ends a turn as the dispatcher does.
func (c *cluster) answer(turn store.Turn) action {
	return func(tx *store.Tx) error {
		tx.Lock(store.Scope{Thread: turn.Thread, Accounts: []string{turn.Account}})
		tx.LoadTurn(turn.ID)
		final, err := post.NewFinal("Done.", post.Outbox{}, post.Frame{}, false)
		return errors.Join(err, settle.Success(tx, c.office, turn.ID, settle.Answer{Final: final}))
	}
}

// in makes a WriteIn on one node.
func (c *cluster) in(node int, act action) func() error {
	return func() error { return c.nodes[node].store.WriteIn(c.t.Context(), store.Scope{}, act) }
}

// overlap runs first in a WriteIn, and keeps that from committing until second
// has ended or waits for a lock. It reports whether second had to wait.
func (c *cluster) overlap(first action, second func() error) (waited bool) {
	c.t.Helper()
	conn, err := pgx.Connect(c.t.Context(), c.location)
	noError(c.t, err)
	defer conn.Close(c.t.Context())
	ended := make(chan error, 1)
	hold := sync.OnceValue(func() (err error) {
		go func() { ended <- second() }()
		for len(ended) == 0 && !waited && err == nil {
			time.Sleep(2 * time.Millisecond)
			err = conn.QueryRow(c.t.Context(), "SELECT EXISTS (SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event IN ('advisory', 'transactionid'))").Scan(&waited)
		}
		return err
	})
	noError(c.t, c.in(1, func(tx *store.Tx) error {
		if err := first(tx); err != nil {
			return err
		}
		// This query takes the queued changes with it. It finds nothing if the write is about to run again.
		if len(tx.Nodes()) == 0 {
			return nil
		}
		return hold()
	})())
	noError(c.t, <-ended)
	return waited
}
