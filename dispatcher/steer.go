package dispatcher

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"

	"agenticmail/hosts"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// steering is what a turn knows of the replies that come while it runs.
//
// A reply stays pending while it is offered to the host. Only when the host
// confirms that it is in the history does it join the turn, so whatever ends
// the turn before that leaves it for the next.
type steering struct {
	// written holds the follow-ups by delivery, since a mail's files can be saved only once.
	written map[int64]hosts.FollowUp
	// delivered are the deliveries that the host has confirmed. Those from marked on are not yet marked as shown.
	delivered []int64
	marked    int
	// overtook is set once a reply has joined after the agent asked a person for something.
	overtook bool
}

// runHost runs the CLI, and feeds it the thread's replies if it can take them.
func (t *turnRun) runHost(ctx context.Context, turn hosts.Turn, listen func(hosts.Event)) {
	host := t.opts.Hosts[t.turn.Host]
	steerer, ok := host.(hosts.Steerer)
	if !ok || !t.config.Live(t.turn.Host) || t.account.Persona.NoSteer || t.request.ID == 0 {
		host.Run(ctx, turn, listen)
		return
	}
	followUps := make(chan hosts.FollowUp)
	feeding, stop := context.WithCancel(ctx)
	var feeder sync.WaitGroup
	feeder.Go(func() { t.feed(feeding, turn.Workspace, followUps) })
	steerer.RunLive(ctx, turn, followUps, listen)
	stop()
	feeder.Wait()
}

// feed offers each reply that may join the turn, once and in order, until ctx ends.
func (t *turnRun) feed(ctx context.Context, workspace string, followUps chan<- hosts.FollowUp) {
	changed, unsubscribe := t.store.Subscribe(store.MailOf(t.account.Name))
	defer unsubscribe()
	for offered := map[int64]bool{}; len(offered) < maxBurst; {
		item, err := store.Get(ctx, t.store, func(tx *store.Tx) store.Item { return t.nextReply(tx, offered) })
		var f hosts.FollowUp
		if err == nil && item.ID != 0 {
			f, err = t.followUp(ctx, item, workspace)
		}
		if err != nil {
			if ctx.Err() == nil {
				slog.Warn("replies wait for the next turn", "turn", t.turn.ID, "error", err)
			}
			return
		}
		offer := followUps
		if item.ID == 0 {
			offer = nil
		}
		select {
		case offer <- f:
			offered[item.ID], t.given = true, append(t.given, item.Mail)
		case <-changed: // the reply may have been cancelled
		case <-ctx.Done():
			return
		}
	}
}

// nextReply gives the oldest pending mail that would have been merged with the
// turn's, had it come earlier, and that has not been offered.
func (t *turnRun) nextReply(tx *store.Tx, offered map[int64]bool) store.Item {
	for _, item := range tx.PendingInThread(t.lane, t.turn.Thread, maxBurst) {
		if !offered[item.ID] && t.mayJoin(tx, item) {
			return item
		}
	}
	return store.Item{}
}

func (t *turnRun) mayJoin(tx *store.Tx, item store.Item) bool {
	turn, _ := tx.Turn(t.turn.ID)
	current, _ := tx.Request(turn.Request)
	reply, _ := tx.Request(item.Request)
	asked, _ := tx.Mail(current.Mail)
	if current.State != store.RequestRunning || reply.State != store.RequestQueued || item.Answer || !sameBurst(current, reply, asked, item.Mail) {
		return false
	}
	asker, _ := t.opts.Office.Account(tx, reply.Asker)
	session, _ := tx.Session(t.lane.Name, store.SessionScope(t.account.Persona, reply, reply.Thread))
	switch {
	case reply.Commit != "", len(tx.DeliveriesFor(reply.ID)) > 1: // it needs a turn's preparation, or is a burst of its own
		return false
	case asker.IsTeam(): // a team knows each of its tasks by its request
		return false
	case session.Lost != "" && session.ID == turn.SessionID: // as after /new
		return false
	default:
		return item.Released || t.opts.Office.OverDaily(tx, t.account, reply.BegunBy(), hosts.Usage{}) == ""
	}
}

// join records that the host has confirmed a follow-up.
func (t *turnRun) join(life context.Context, id string) {
	delivery, _ := strconv.ParseInt(id, 10, 64) // it is one of ours
	t.steering.delivered = append(t.steering.delivered, delivery)
	var lead store.Request
	var joined, overtook bool
	saved := t.persist(life, func(tx *store.Tx) error {
		turn, _ := tx.Turn(t.turn.ID)
		_, overtook = tx.BlockOn(turn.Request)
		lead, joined = work.Join(tx, t.turn.ID, delivery)
		return nil
	})
	if !saved || !joined {
		return
	}
	t.steering.overtook = t.steering.overtook || overtook
	t.transcript.add(t.turn.ID, hosts.Event{Kind: hosts.Delivered, Text: "a reply has joined the turn"})
	if t.branch != nil {
		t.branch.Join(lead, delivery)
	}
}

// markShown records that the session holds the confirmed follow-ups, and the
// mail before them, so that a further turn on them does not repeat them. A
// CLI confirms before it has saved its history, so this is called only once
// the model has gone on or the CLI has stopped in good order.
func (t *turnRun) markShown(life context.Context) {
	s := &t.steering
	if s.marked == len(s.delivered) {
		return
	}
	t.persist(life, func(tx *store.Tx) error {
		for _, item := range t.mail {
			tx.MarkShown(item.ID, t.session.ID)
		}
		for _, delivery := range s.delivered[s.marked:] {
			tx.MarkShown(delivery, t.session.ID)
		}
		return nil
	})
	s.marked = len(s.delivered)
}

// finalWords gives all that the agent meant as its answer. A reply that comes
// at the last moment can make it answer, and then go on.
func finalWords(outcome hosts.Outcome, schema string) string {
	var said []string
	messages := append(slices.Clone(outcome.Steered().Earlier), outcome.Text)
	if schema != "" {
		messages = []string{outcome.Text}
	}
	for _, message := range messages {
		if words := post.Spoken(message); strings.TrimSpace(words) != "" {
			said = append(said, words)
		}
	}
	if len(said) > 0 {
		return strings.Join(said, "\n\n")
	}
	return outcome.Text
}
