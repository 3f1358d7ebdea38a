package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"agenticmail/internal/config"
	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

func (c *cluster) inbox(account string, wake store.Wake) []store.Item {
	return see(c, func(tx *store.Tx) []store.Item {
		return tx.Inbox(store.Search{Account: account, Wake: wake, OldestFirst: true})
	})
}

func (c *cluster) heldCount() int { return see(c, (*store.Tx).HeldCount) }

// claimOn claims on a node for as long as it is told to look again at once.
func (c *cluster) claimOn(node int, started *int) func() error {
	return func() error {
		for {
			runs, pause, err := c.nodes[node].claim(c.t.Context())
			if *started += len(runs); err != nil || pause > 0 {
				return err
			}
		}
	}
}

func TestWritesWithNothingInCommonDoNotWaitForEachOther(t *testing.T) {
	c := onPostgres(t, nil)
	if c.overlap(c.mail("operator", "ada", "a"), c.in(2, c.mail("operator", "bob", "b"))) {
		t.Error("one agent's mail waited for another's")
	}
	turns, started := c.turns(), 0
	if c.overlap(c.answer(turns["ada"]), func() error { return errors.Join(c.in(2, c.mail("operator", "cyd", "c"))(), c.claimOn(2, &started)()) }) || started != 1 {
		t.Errorf("one agent's mail or claim waited for another's answer: %d turns started", started)
	}
	if !c.overlap(c.answer(turns["bob"]), func() error { return c.nodes[2].store.Write(t.Context(), func(*store.Tx) error { return nil }) }) {
		t.Error("a write that declares nothing ran beside an answer")
	}
}

func TestAMailThatComesToTwoNodesAtOnceIsStoredOnce(t *testing.T) {
	c := onPostgres(t, nil)
	for _, to := range []string{"operator", "ada"} {
		c.overlap(c.mail("operator", to, to), c.in(2, c.mail("operator", to, to)))
		if got := len(c.inbox(to, "")); got != 1 {
			t.Errorf("%s has the mail %d times", to, got)
		}
	}
}

func TestRepliesThatComeAtOnceToAnUnknownMailShareAThread(t *testing.T) {
	c := onPostgres(t, nil)
	const cites = "In-Reply-To: <unknown@test>"
	c.overlap(c.mail("operator", "ada", "a", cites), c.in(2, c.mail("operator", "bob", "b", cites)))
	if a, b := c.inbox("ada", "")[0].Mail, c.inbox("bob", "")[0].Mail; a.Thread != b.Thread {
		t.Errorf("they are in threads %d and %d", a.Thread, b.Thread)
	}
}

func TestAnOutsideSendersBudgetIsExactAcrossNodes(t *testing.T) {
	c := onPostgres(t, func(d *config.Dispatcher) { d.MaxAnswersPerHour = 1 })
	c.overlap(c.mail(worldOutsiders[0], "ada", "a"), c.in(2, c.mail(worldOutsiders[0], "bob", "b")))
	if held := c.heldCount(); held != 1 {
		t.Errorf("%d of two mails are held, with a budget for one", held)
	}
}

func TestAnOriginsBudgetIsExactAcrossNodes(t *testing.T) {
	c := onPostgres(t, func(d *config.Dispatcher) { d.MaxWakesPerOrigin = 1 })
	send := func(from post.Sender, to ...string) action {
		return func(tx *store.Tx) error {
			_, err := c.office.Send(tx, from, email.Draft{To: post.Addresses(to...), Text: "Help."}, post.Terms{})
			return err
		}
	}
	c.write(func(tx *store.Tx) error { addAgent(tx, "dan"); return nil }, send(post.Sender{Account: "operator"}, "ada", "bob"))
	turns := c.turns()
	c.overlap(send(post.Sender{Account: "ada", Turn: turns["ada"].ID}, "cyd"), c.in(2, send(post.Sender{Account: "bob", Turn: turns["bob"].ID}, "dan")))
	if held := c.heldCount(); held != 1 {
		t.Errorf("%d of two mails are held, with a budget for one", held)
	}
}

func TestAnswersToOnePersonGetTheirUIDsInTheOrderOfTheirCommits(t *testing.T) {
	c := onPostgres(t, nil)
	c.write(c.mail("operator", "ada", "a"), c.mail("operator", "bob", "b"))
	turns := c.turns()
	if !c.overlap(c.answer(turns["ada"]), c.in(2, c.answer(turns["bob"]))) {
		t.Error("the later uid was committed first")
	}
	if got := c.inbox("operator", ""); len(got) != 2 || got[0].UID != 1 || got[0].Mail.Account != "ada" || got[1].UID != 2 {
		t.Errorf("the inbox is %+v", got)
	}
}

func TestAnswersToAPersonWithoutAnInboxAreStoredOnce(t *testing.T) {
	c := onPostgres(t, nil)
	c.write(c.mail("pat", "ada", "a"), c.mail("pat", "bob", "b"))
	turns := c.turns()
	var runs [2]int
	for i, agent := range []string{"ada", "bob"} {
		noError(t, c.in(1, func(tx *store.Tx) error { runs[i]++; return c.answer(turns[agent])(tx) })())
	}
	if runs != [2]int{2, 1} {
		t.Errorf("the answers ran %v times, but only the first has to make the INBOX", runs)
	}
	items, copies := c.inbox("pat", ""), see(c, func(tx *store.Tx) []store.Copy {
		f, _ := tx.FolderNamed("pat", store.InboxFolder)
		return tx.Copies(f.ID, 1, 100)
	})
	standsFor := func(c store.Copy, i store.Item) bool {
		return c.UID == i.UID && c.Mail == i.Mail.ID && c.Delivery == i.ID
	}
	if len(items) != 2 || items[1].UID != 2 || !slices.EqualFunc(copies, items, standsFor) {
		t.Errorf("the inbox is %+v, and its copies are %+v", items, copies)
	}
	if mails := see(c, (*store.Tx).Contents).Mails; mails != 4 {
		t.Errorf("the store has %d mails for two questions and their answers", mails)
	}
}

func TestMailThatComesDuringAClaimStaysQueued(t *testing.T) {
	c := onPostgres(t, nil)
	c.write(c.mail("operator", "ada", "a"))
	read := c.inbox("ada", "")[0].Delivery // or marking it would make the claim wait for the folder
	c.write(func(tx *store.Tx) error { tx.MarkSeen(read, true); return nil })
	started := 0
	c.overlap(c.mail("operator", "ada", "b"), c.claimOn(2, &started))
	if started != 1 || !see(c, func(tx *store.Tx) bool { return len(store.Broken(tx.VerifyRows())) == 0 }) {
		t.Errorf("%d turns started, or the lane has left the queue", started)
	}
}

func TestALaneThatTwoNodesClaimAtOnceGetsOneTurn(t *testing.T) {
	c := onPostgres(t, nil)
	c.write(c.mail("operator", "ada", "a"), c.mail("operator", "ada", "b"))
	started := 0
	c.overlap(func(tx *store.Tx) error {
		r := round{Dispatcher: c.nodes[1], config: c.nodes[1].opts.Config.Get()}
		r.search(tx)
		return nil
	}, c.claimOn(2, &started))
	if running := len(c.inbox("ada", store.Running)); started != 0 || running != 1 {
		t.Errorf("the second node started %d turns, and %d mails run", started, running)
	}
}

func TestOnlyTheThirdClaimWaitsForAnAccountThatStaysLocked(t *testing.T) {
	c := onPostgres(t, nil)
	c.write(c.mail("operator", "ada", "a"))
	var claims []string
	claim := func() error {
		runs, pause, err := c.nodes[2].claim(t.Context())
		var started []string
		for _, run := range runs {
			started = append(started, run.account.Name)
		}
		claims = append(claims, fmt.Sprint(started, " again at once: ", pause == 0))
		return err
	}
	waited := c.overlap(func(tx *store.Tx) error { tx.Lock(store.Scope{Accounts: []string{"ada"}}); return nil }, func() error {
		return errors.Join(c.in(2, c.mail("operator", "bob", "b"))(), claim(), c.in(2, c.mail("operator", "cyd", "c"))(), claim(), claim())
	})
	if want := []string{"[bob] again at once: true", "[cyd] again at once: true", "[ada] again at once: false"}; !waited || !slices.Equal(claims, want) {
		t.Errorf("the claims started %q, want %q; one waited: %t", claims, want, waited)
	}
}

func TestATurnDoesNotStartBeforeTheLastInItsLaneEnded(t *testing.T) {
	c := onPostgres(t, nil)
	c.write(c.mail("operator", "ada", "a"), c.mail("operator", "ada", "b"))
	last := c.turns()["ada"]
	r := round{Dispatcher: c.nodes[0], config: c.nodes[0].opts.Config.Get()}
	noError(t, c.in(0, func(tx *store.Tx) error {
		time.Sleep(2 * time.Millisecond) // the clock counts milliseconds
		err := errors.Join(c.in(1, c.answer(last))(), c.in(1, func(tx *store.Tx) error { work.Free(tx, last); return nil })())
		r.search(tx)
		return err
	})())
	last = see(c, func(tx *store.Tx) store.Turn { return tx.Turns("ada", 0)[1] })
	if next := r.runs[0].turn; next.StartedAt.Before(last.EndedAt) {
		t.Errorf("it started %s before", last.EndedAt.Sub(next.StartedAt))
	}
}

func TestAGrantEndsWhenAThreadsLastTwoRequestsCloseAtOnce(t *testing.T) {
	c := onPostgres(t, nil)
	c.write(c.mail("operator", "ada", "a"), c.mail("operator", "bob", "b", "In-Reply-To: <a@test>"))
	turns := c.turns()
	c.write(func(tx *store.Tx) error {
		tx.AddBlock(&store.Block{Kind: store.AccessBlock, Account: "ada", Thread: turns["ada"].Thread, Request: turns["ada"].Request, State: store.BlockGranted})
		return nil
	})
	// With no mail, neither changes a row that the other does.
	closing := func(turn store.Turn) action {
		return func(tx *store.Tx) error {
			tx.Lock(store.Scope{Thread: turn.Thread, Accounts: []string{turn.Account}})
			r, _ := tx.Request(turn.Request)
			work.Close(tx, r, store.NoReply, 0)
			return nil
		}
	}
	c.overlap(closing(turns["ada"]), c.in(2, closing(turns["bob"])))
	if left := see(c, func(tx *store.Tx) []store.Block { return tx.Grants(0) }); len(left) > 0 {
		t.Error("the grant has outlasted the work")
	}
}

func TestTheSearchIndexMissesNoMailThatCommitsLate(t *testing.T) {
	c := onPostgres(t, nil)
	index := c.nodes[2].store.FillIndex
	c.overlap(c.mail("operator", "ada", "earlier"), func() error { return errors.Join(c.in(2, c.mail("operator", "bob", "later"))(), index(t.Context())) })
	noError(t, index(t.Context()))
	if found := see(c, func(tx *store.Tx) []store.Item { return tx.Inbox(store.Search{Account: "ada", Subject: "earlier"}) }); len(found) != 1 {
		t.Errorf("the search finds %d mails", len(found))
	}
}

// cursors list, by the account that they follow, the uids after the highest that they have seen.
var cursors = map[string]func(tx *store.Tx, after int64) []int64{
	"host": func(tx *store.Tx, after int64) (uids []int64) { // the hook's
		for _, d := range tx.Unheard(store.BridgeSession{Bridge: "host", Heard: after}, 1000) {
			uids = append(uids, d.UID)
		}
		return uids
	},
	store.Operator: func(tx *store.Tx, after int64) []int64 { // an IMAP client's
		f, _ := tx.FolderNamed(store.Operator, store.InboxFolder)
		return tx.UIDsFrom(f.ID, after+1)
	},
}

func TestACursorMissesNoMailThatCommitsLate(t *testing.T) {
	c := onPostgres(t, nil)
	c.write(func(tx *store.Tx) error { tx.AddFolder("host", store.InboxFolder); return nil })
	for account, next := range cursors {
		seen := []int64{0}
		follow := func() error {
			news, err := store.Get(t.Context(), c.nodes[0].store, func(tx *store.Tx) []int64 { return next(tx, slices.Max(seen)) })
			seen = append(seen, news...)
			return err
		}
		c.overlap(c.mail("operator", account, account+"1"), func() error { return errors.Join(c.in(2, c.mail("operator", account, account+"2"))(), follow()) })
		if noError(t, follow()); len(seen[1:]) != 2 {
			t.Errorf("of %s's two mails, the cursor has seen %v", account, seen[1:])
		}
	}
}

func TestThreeNodesAnswerEachMailOnceAndCursorsMissNone(t *testing.T) {
	const rounds = 20
	c := onPostgres(t, nil)
	ctx, stop := context.WithTimeout(t.Context(), 2*time.Minute)
	var nodes, busy sync.WaitGroup
	defer nodes.Wait()
	defer stop()
	for i, d := range c.nodes {
		nodes.Go(func() { d.Run(ctx) })
		busy.Go(func() {
			for n := range rounds {
				for _, to := range []string{worldAgents[(n+i)%len(worldAgents)], "host"} {
					if err := c.in(i, c.mail("operator", to, fmt.Sprint(to, i, "-", n)))(); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	for account, next := range cursors {
		busy.Go(func() {
			for seen := []int64{0}; len(seen) <= rounds*len(c.nodes); time.Sleep(time.Millisecond) {
				news, err := store.Get(ctx, c.nodes[0].store, func(tx *store.Tx) []int64 { return next(tx, slices.Max(seen)) })
				if seen = append(seen, news...); err != nil || slices.Max(seen) != int64(len(seen)-1) {
					t.Errorf("the cursor on %s has seen %v: %v", account, seen[1:], err)
					return
				}
			}
		})
	}
	busy.Wait()
	if turns := len(see(c, func(tx *store.Tx) []store.Turn { return tx.Turns("", 0) })); turns != rounds*len(c.nodes) {
		t.Errorf("%d turns for %d mails", turns, rounds*len(c.nodes))
	}
}
