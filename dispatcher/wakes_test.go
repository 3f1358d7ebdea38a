package dispatcher

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agenticmail/hosts"
	"agenticmail/internal/config"
	"agenticmail/internal/email"
	"agenticmail/internal/home"
	"agenticmail/internal/post"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/emptystore"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/postgres"
)

// Every run of the suite tries the same histories: 200 on SQLite, and a
// tenth as many on PostgreSQL, where each costs far more. These flags try others:
//
//	go test ./dispatcher -run AnyHistory -rapid.seed=0 -rapid.checks=1000
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.steps": "30", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
}

var (
	worldAgents = []string{"ada", "bob", "cyd"}
	worldPeople = []string{store.Operator, "pat"}
	// Only ada and bob allow the guest, and nobody the stranger.
	worldOutsiders = []string{"guest@far.test", "stranger@far.test", "me@near.test"}
)

// world plays the people, their sessions, outside senders, the operator and the models against the real store,
// post, claim and settle.
type world struct {
	*Dispatcher
	office       *post.Office
	firstRequest int64
	// turns are all that were ever claimed. One that has ended may still try to act.
	turns   []int64
	mails   []string
	retried map[int64]bool
	// away is set while no session of the bridge is open.
	away bool
}

func TestAnyHistoryEndsWithEveryRequestAnsweredOnce(t *testing.T) {
	t.Run("sqlite", func(t *testing.T) {
		tryHistories(t, func() string {
			file := filepath.Join(t.TempDir(), "store.db")
			noError(t, emptystore.Put(file))
			return file
		})
	})
	t.Run("postgres", func(t *testing.T) {
		need.Postgres(t)
		checks := flag.Lookup("rapid.checks").Value
		all := checks.(flag.Getter).Get().(int)
		noError(t, checks.Set(strconv.Itoa(max(1, all/10))))
		defer func() { noError(t, checks.Set(strconv.Itoa(all))) }()
		tryHistories(t, func() string { return postgres.Database(t) })
	})
}

// historiesPerStore share a store, since opening one costs more than a history
// does, and checking one costs more as it grows.
const historiesPerStore = 10

// tryHistories plays them one after another. Each ends with all its work done.
func tryHistories(test *testing.T, newLocation func() string) {
	var s *store.Store
	dir, histories := home.Dir(test.TempDir()), 0
	rapid.Check(test, func(t *rapid.T) {
		if histories++; histories%historiesPerStore == 1 {
			opened, err := store.Open(test.Context(), store.Options{Location: newLocation(), Lease: time.Hour})
			noError(t, err)
			test.Cleanup(func() { opened.Close() })
			s = opened
		}
		w := newWorld(t, s, dir)
		t.Repeat(map[string]func(*rapid.T){
			"a person writes": w.step(w.personWrites), "a person writes again": w.step(w.personWrites),
			"claim": w.claimAll, "claim again": w.claimAll, "the daemon crashes": w.restart,
			"a turn asks": w.turnStep(w.asks), "a turn asks again": w.turnStep(w.asks),
			"a turn replies": w.turnStep(w.replies), "a turn takes an answer": w.turnStep(w.takes),
			"a turn finishes": w.turnStep(w.finishes), "a turn finishes too": w.turnStep(w.finishes),
			"a turn fails": w.turnStep(w.fails), "a turn's processes go": w.turnStep(w.goes),
			"the operator steers a turn": w.turnStep(w.steer), "the operator reviews held mail": w.step(w.review),
			"a session acts": w.step(w.sessionActs), "an outsider writes": w.step(w.outsiderWrites),
			"something rare": w.step(w.rarely),
		})
		w.step(func(t *rapid.T, tx *store.Tx) error { return verify(t, tx) })(t)
		w.drain(t)
		w.step(w.countAnswers)(t)
		if histories%historiesPerStore == 0 {
			w.step(func(t *rapid.T, tx *store.Tx) error { return verify(t, tx) })(t)
		}
	})
}

func newWorld(t *rapid.T, s *store.Store, dir home.Dir) *world {
	cfg := config.Default([]string{"host"})
	cfg.OperatorEmail, cfg.Mailboxes = "me@near.test", []config.Mailbox{{Address: "me@near.test"}}
	// Nothing waits for the clock, and agents soon run into a budget.
	cfg.Dispatcher.Backoff, cfg.Dispatcher.Patience, cfg.Dispatcher.MaxWakesPerOrigin = 0, -1e9, 2
	cfg.Dispatcher.BridgeWake, cfg.Dispatcher.MaxAnswersPerHour = config.BridgeResume, math.MaxInt
	live := config.NewLive(cfg)
	w := &world{office: post.New(live), retried: map[int64]bool{}, firstRequest: 1}
	w.Dispatcher = &Dispatcher{opts: Options{
		Store: s, Config: live, Office: w.office, Home: dir, Hosts: map[string]hosts.Host{"host": installed{}},
		Unattended: func(*store.Tx, string) (store.Session, bool) { return store.Session{ID: "theirs"}, w.away },
	}}
	w.restart(t)
	w.step(func(t *rapid.T, tx *store.Tx) error {
		for _, name := range append(slices.Clone(worldAgents), "host") {
			noError(t, settle.Dismiss(tx, w.office, name)) // a history that failed left work behind
		}
		for _, name := range worldPeople {
			tx.SaveAccount(&store.Account{Name: name, Kind: store.Person})
		}
		for _, name := range worldAgents {
			addAgent(tx, name)
		}
		tx.SaveAccount(&store.Account{Name: "host", Kind: store.Bridge, Host: "host", PromptedAt: tx.Now()})
		for _, last := range tx.Tasks(store.TaskSearch{Limit: 1}) {
			w.firstRequest = last.ID + 1
		}
		return nil
	})(t)
	return w
}

// installed is a host that is found. The world runs no turn on it.
type installed struct{ hosts.Host }

func (installed) Probe(context.Context) hosts.Readiness { return hosts.Readiness{Found: true} }

func addAgent(tx *store.Tx, name string) {
	agent := store.Account{Name: name, Kind: store.Agent, Host: "host"}
	if name != "cyd" {
		agent.Persona.Allow = worldOutsiders[:1]
	}
	tx.SaveAccount(&agent)
}

func noError(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// step makes an action that is one write. rapid unwinds by panicking, which
// has to be carried out of the writer's goroutine.
func (w *world) step(act func(*rapid.T, *store.Tx) error) func(*rapid.T) {
	return func(t *rapid.T) {
		var unwinding any
		err := w.opts.Store.Write(context.Background(), func(tx *store.Tx) error {
			defer func() { unwinding = recover() }()
			return act(t, tx)
		})
		if unwinding != nil {
			panic(unwinding)
		}
		if !errors.Is(err, post.ErrTurnOver) && !errors.Is(err, post.ErrAnswered) {
			noError(t, err)
		}
	}
}

// turnStep is step for one of the latest turns.
func (w *world) turnStep(act func(*rapid.T, *store.Tx, store.Turn) error) func(*rapid.T) {
	return w.step(func(t *rapid.T, tx *store.Tx) error {
		if len(w.turns) == 0 {
			t.Skip()
		}
		turn, _ := tx.Turn(w.turns[len(w.turns)-1-rapid.IntRange(0, min(len(w.turns)-1, 3)).Draw(t, "turns ago")])
		t.Logf("turn %d of %s on request %d is %s", turn.ID, turn.Account, turn.Request, turn.State)
		tx.LoadTurn(turn.ID)
		checkCache(t, tx, turn)
		tx.LoadTurn(turn.ID)
		err := act(t, tx, turn)
		checkCache(t, tx, turn)
		return err
	})
}

// checkCache wants the same answers about a turn from the store's cache as from its tables.
func checkCache(t *rapid.T, tx *store.Tx, turn store.Turn) {
	ask := func() string {
		stored, _ := tx.Turn(turn.ID)
		r, _ := tx.Request(turn.Request)
		opened, _ := tx.RequestOpenedBy(r.Mail, r.Account)
		thread, _ := tx.Thread(turn.Thread)
		return fmt.Sprint(stored, r, opened, thread, tx.DeliveriesFor(r.ID), tx.DeliveriesIn(turn.ID), tx.PendingItems(r.ID), tx.SubRequests(r.ID), tx.Merged(r.ID),
			tx.BlocksOf(r.ID), tx.Grants(turn.Thread), tx.HostWaits(), tx.PendingInThread(store.Lane{Name: turn.Lane, Account: turn.Account}, turn.Thread, maxBurst))
	}
	cached := ask()
	tx.SetSetting("any change", "empties the cache")
	if stored := ask(); cached != stored {
		t.Fatalf("the cache has\n%s\nand the tables\n%s", cached, stored)
	}
}

func (w *world) restart(t *rapid.T) {
	var err error
	w.Dispatcher, err = Join(context.Background(), w.opts)
	noError(t, err)
}

func (w *world) claimAll(t *rapid.T) {
	runs, _, err := w.claim(context.Background())
	noError(t, err)
	slices.SortFunc(runs, func(a, b *turnRun) int { return cmp.Compare(a.account.Name, b.account.Name) })
	for _, run := range runs {
		if len(run.mail) == 0 {
			t.Fatalf("turn %d has no mail", run.turn.ID)
		}
		w.turns = append(w.turns, run.turn.ID)
		run.session.ID = cmp.Or(run.session.ID, fmt.Sprint("session ", run.turn.ID))
		w.step(func(_ *rapid.T, tx *store.Tx) error { run.keepSession(tx); return nil })(t)
	}
}

func (w *world) draft(t *rapid.T, from string) (d email.Draft, to []string) {
	others := slices.DeleteFunc(slices.Clone(worldAgents), func(name string) bool { return name == from })
	to = rapid.SliceOfNDistinct(rapid.SampledFrom(others), 1, 2, rapid.ID).Draw(t, "to")
	d = email.Draft{To: post.Addresses(to...), Subject: rapid.SampledFrom([]string{"Work", "More", "[DONE]"}).Draw(t, "subject"), Text: "Please"}
	if len(w.mails) > 0 && rapid.Bool().Draw(t, "in a thread") {
		d.InReplyTo = w.mails[rapid.IntRange(0, len(w.mails)-1).Draw(t, "after mail")]
	}
	return d, to
}

func (w *world) write(t *rapid.T, tx *store.Tx, from post.Sender, terms post.Terms) error {
	d, _ := w.draft(t, from.Account)
	receipt, err := w.office.Send(tx, from, d, terms)
	if err == nil {
		w.mails = append(w.mails, receipt.Mail.MessageID)
	}
	return err
}

func (w *world) personWrites(t *rapid.T, tx *store.Tx) error {
	return w.write(t, tx, post.Sender{Account: rapid.SampledFrom(worldPeople).Draw(t, "from")}, post.Terms{})
}

// sessionActs is a person's own session, which writes for their bridge.
func (w *world) sessionActs(t *rapid.T, tx *store.Tx) error {
	session := post.Sender{Account: "host", Bridge: "host"}
	switch w.away = rapid.Bool().Draw(t, "then closes"); rapid.IntRange(0, 3).Draw(t, "act") {
	case 0:
		tx.MarkPrompted("host")
	case 1:
		for _, d := range tx.OldestPending("host", 2) {
			session.Take(tx, d.ID)
		}
	default:
		return w.write(t, tx, session, post.Terms{})
	}
	return nil
}

func (w *world) outsiderWrites(t *rapid.T, tx *store.Tx) error {
	d, to := w.draft(t, "")
	d.From.Addr, d.MessageID = rapid.SampledFrom(worldOutsiders).Draw(t, "from"), email.NewMessageID("far.test")
	for i, name := range to {
		d.To[i].Addr = "me+" + name + "@near.test"
	}
	raw, err := email.Compose(d)
	noError(t, err)
	m, err := email.Parse(raw)
	noError(t, err)
	w.mails = append(w.mails, m.MessageID)
	l := post.Letter{Outside: &post.Proof{Authenticated: rapid.IntRange(0, 3).Draw(t, "proof") > 0}, Recipients: to, Raw: raw, Mail: m}
	// A mailbox can hand in the same mail twice.
	box := w.opts.Config.Get().Mailboxes[0]
	return errors.Join(w.office.Receive(tx, box, l), w.office.Receive(tx, box, l))
}

func (w *world) asks(t *rapid.T, tx *store.Tx, turn store.Turn) error {
	err := w.write(t, tx, post.Sender{Account: turn.Account, Turn: turn.ID}, post.Terms{NoAnswer: rapid.IntRange(0, 4).Draw(t, "terms") == 4})
	if turn.State != store.TurnRunning && err == nil {
		t.Fatalf("turn %d sent mail after its end", turn.ID)
	}
	return err
}

func (w *world) replies(t *rapid.T, tx *store.Tx, turn store.Turn) error {
	r, ok := tx.Request(turn.Request)
	if !ok {
		return nil
	}
	m, _ := tx.Mail(r.Mail)
	d := w.office.ReplyTo(tx, turn.Account, m, true)
	if d.Text = "By my own hand"; rapid.Bool().Draw(t, "only a note") {
		d.Marks.Kind = email.KindNote
	}
	_, err := w.office.Send(tx, post.Sender{Account: turn.Account, Turn: turn.ID}, d, post.Terms{})
	return err
}

func (w *world) takes(_ *rapid.T, tx *store.Tx, turn store.Turn) error {
	for _, d := range tx.OldestPending(turn.Lane, 100) {
		post.Sender{Account: turn.Account, Turn: turn.ID}.Take(tx, d.ID)
	}
	return nil
}

func (w *world) finishes(t *rapid.T, tx *store.Tx, turn store.Turn) error {
	err := settle.Success(tx, w.office, turn.ID, saying(t, rapid.SampledFrom([]string{"Done", "NO_REPLY", ""}).Draw(t, "text")))
	if err != nil || rapid.Bool().Draw(t, "lingers") {
		return err
	}
	return w.goes(t, tx, turn)
}

func saying(t *rapid.T, message string) settle.Answer {
	final, err := post.NewFinal(message, post.Outbox{}, post.Frame{}, false)
	noError(t, err)
	return settle.Answer{Final: final}
}

func (w *world) fails(t *rapid.T, tx *store.Tx, turn store.Turn) error {
	kinds := []hosts.FailureKind{hosts.Transient, hosts.Rejected, hosts.Limited, hosts.Unavailable, hosts.SessionLost, settle.Timeout, settle.Stopped}
	err := settle.Failure(tx, w.office, turn.ID, hosts.Failure{Kind: rapid.SampledFrom(kinds).Draw(t, "kind"), Message: "it failed"})
	settle.ResumeHosts(tx, func(store.HostWait) bool { return true })
	return errors.Join(err, w.goes(t, tx, turn))
}

func (w *world) goes(_ *rapid.T, tx *store.Tx, turn store.Turn) error {
	return settle.Free(tx, w.office, turn, "its processes have gone")
}

func (w *world) steer(t *rapid.T, tx *store.Tx, turn store.Turn) error {
	r, _ := tx.Request(turn.Request)
	if turn.State == store.TurnRunning || r.ID != 0 && r.Outcome() == store.StillOpen && rapid.Bool().Draw(t, "cancel") {
		return settle.CancelTurn(tx, w.office, turn)
	}
	if settle.Retry(tx, w.office, turn) == nil {
		w.retried[turn.Request] = true
	}
	return nil
}

func (w *world) review(t *rapid.T, tx *store.Tx) error {
	held := tx.OpenDecisions(store.Window{})
	if len(held) == 0 {
		t.Skip()
	}
	d := held[rapid.IntRange(0, len(held)-1).Draw(t, "held")]
	return w.office.Decide(tx, d, post.Ruling{Yes: !rapid.Bool().Draw(t, "drop"), By: post.ByOperator})
}

func (w *world) rarely(t *rapid.T, tx *store.Tx) error {
	if rapid.Bool().Draw(t, "patience runs out") {
		return w.office.Nudge(tx)
	}
	name := rapid.SampledFrom(worldAgents).Draw(t, "removed and added again")
	err := settle.Dismiss(tx, w.office, name)
	tx.DeleteAccount(name)
	addAgent(tx, name)
	return err
}

// drain releases all that is held and lets every turn succeed, until none starts.
func (w *world) drain(t *rapid.T) {
	w.away = true
	for range 200 {
		w.step(func(t *rapid.T, tx *store.Tx) (err error) {
			for _, turn := range tx.BusyTurns() {
				err = errors.Join(err, settle.Success(tx, w.office, turn.ID, saying(t, "Done")), w.goes(t, tx, turn))
			}
			for held := tx.OpenDecisions(store.Window{Limit: 1}); len(held) > 0 && err == nil; held = tx.OpenDecisions(store.Window{Limit: 1}) {
				err = w.office.Decide(tx, held[0], post.Ruling{Yes: true, By: post.ByOperator})
			}
			return err
		})(t)
		before := len(w.turns)
		if w.claimAll(t); len(w.turns) == before {
			return
		}
	}
	t.Fatalf("the agents wake each other for ever")
}

func verify(t rapid.TB, tx *store.Tx) error {
	if broken := store.Broken(tx.VerifyRows()); len(broken) > 0 {
		t.Fatalf("not true: %v", broken)
	}
	return nil
}

// countAnswers wants one answer to each request. Only the operator's retry, or
// news from a sub-request that was still out, may add a follow-up.
func (w *world) countAnswers(t *rapid.T, tx *store.Tx) error {
	if waiting := tx.Backlogs(); len(waiting) > 0 {
		t.Fatalf("mail is left pending: %+v", waiting)
	}
	for id := w.firstRequest; ; id++ {
		r, ok := tx.Request(id)
		if !ok {
			return nil
		}
		asked, _ := tx.Mail(r.Mail)
		answers := slices.DeleteFunc(tx.ThreadMails(r.Thread), func(m store.Mail) bool {
			return m.Kind != email.KindAnswer || m.Account != r.Account || m.InReplyTo != asked.MessageID
		})
		lead := r.Lead()
		mail := tx.DeliveriesFor(lead) // none, if the account was removed
		followed := w.retried[r.ID] || w.retried[lead] || len(mail) == 0 || slices.ContainsFunc(mail, func(d store.Delivery) bool {
			return d.Answer && (d.Mail > r.Answer || !r.State.Succeeded())
		})
		// Running out of patience sends word of its own.
		nudged := r.Parent != 0 && r.Reply != store.ReplyAwaited
		// A stranger whose mail was never let through is told nothing.
		stranger := asked.Outside && len(tx.TurnsFor(r)) == 0
		switch {
		case r.Outcome() == store.StillOpen:
			t.Fatalf("request %d is never closed: %+v", id, r)
		case r.Owed() && r.Outcome() != store.NoReply && r.Answer == 0 && !stranger:
			t.Fatalf("request %d is closed in silence: %+v", id, r)
		case len(answers) > 1 && !followed && !nudged:
			t.Fatalf("request %d has %d answers: %+v\n%+v\n%+v", id, len(answers), r, answers, mail)
		}
	}
}
