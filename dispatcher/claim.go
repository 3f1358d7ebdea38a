package dispatcher

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"agenticmail/internal/config"
	"agenticmail/internal/settle"
	"agenticmail/internal/store"
	"agenticmail/internal/work"
)

// maxBurst bounds the mails that are merged into one turn.
const maxBurst = 100

// maxClaims bounds the turns that one write starts. A write that needs the whole
// store waits for it to end, and every later write waits for that one.
const maxClaims = 4

// round is one look for work, and what it has found.
type round struct {
	*Dispatcher
	config *config.Config
	asked  time.Time
	// sessions are those that may be continued, by their bridges.
	sessions map[string]store.Session

	runs []*turnRun
	// spent is a lane whose mail a daily limit has to hold.
	spent *turnRun
	// pause is how long it can be until more work is ready without a signal.
	pause time.Duration
	// skipped are accounts that may have work, but that another write had locked.
	skipped []string
}

// claim starts turns in ready lanes, as far as there are free slots, and
// says how long it can be until more work is ready without a signal.
func (d *Dispatcher) claim(ctx context.Context) (runs []*turnRun, pause time.Duration, err error) {
	cfg := d.opts.Config.Get()
	pause = time.Duration(cfg.Dispatcher.Sweep)
	sessions, err := d.unattended(ctx, cfg)
	if err != nil {
		return nil, pause, err
	}
	var r round
	asked := time.Now()
	// A claim never waits for an account once it has one. So it begins with one that it has skipped twice.
	// Most that are skipped once are in another node's claim, and to wait for those would make the nodes take turns.
	err = d.store.WriteIn(ctx, store.Scope{Accounts: d.skippedTwice[:min(1, len(d.skippedTwice))]}, func(tx *store.Tx) error {
		r = round{Dispatcher: d, config: cfg, asked: asked, sessions: sessions, pause: pause}
		r.search(tx)
		return nil
	})
	d.skippedTwice = slices.DeleteFunc(d.skipped, func(account string) bool { return !slices.Contains(r.skipped, account) })
	if d.skipped = r.skipped; err != nil {
		return nil, pause, err
	}
	if t := r.spent; t != nil {
		return r.runs, 0, d.store.Write(ctx, func(tx *store.Tx) error { return d.opts.Office.HoldSpent(tx, t.account, t.lane.Name) })
	}
	return r.runs, r.pause, nil
}

func (r *round) search(tx *store.Tx) {
	o := tx.Outlook(r.config.Node, min(r.freeSlots(), maxClaims))
	if !o.Joined.Equal(r.joined) { // another daemon has taken this node's name
		return
	}
	if o.Chores {
		r.claimWithoutModel(tx)
	}
	if o.Paused {
		return
	}
	if o.Checks {
		r.claimChecks(tx)
	}
	if o.Queued > 0 {
		r.claimModels(tx, o)
	}
}

// newRun gives a turn in a lane, which is yet to be started.
func (r *round) newRun(tx *store.Tx, lane store.Lane) *turnRun {
	account, _ := tx.Account(lane.Account)
	turn := store.Turn{Account: lane.Account, Lane: lane.Name, Node: r.config.Node}
	return &turnRun{Dispatcher: r.Dispatcher, config: r.config, claimed: r.asked, account: account, lane: lane, turn: turn}
}

// claimModels starts a turn in each of the lanes that are next, as many as the outlook counts.
func (r *round) claimModels(tx *store.Tx, o store.Outlook) {
	claimant := store.Claimant{Node: r.config.Node, Hosts: r.attempted(tx), Bridges: slices.Collect(maps.Keys(r.sessions)), NoThreads: !o.Threads}
	if o.Waits {
		settle.HoldBack(tx, r.config, &claimant)
	}
	if !o.Due.IsZero() {
		r.pause = min(r.pause, o.Due.Sub(tx.Now()))
	}
	for left := o.Queued; left > 0; {
		lanes := tx.NextLanes(claimant, left)
		if len(lanes) == 0 {
			break
		}
		for _, lane := range lanes {
			tx.LoadNext(lane.Name)
			t := r.newRun(tx, lane)
			if r.opts.Office.Spent(tx, t.account, lane.Name) {
				r.spent, claimant.Limited = t, append(claimant.Limited, lane.Account)
				continue
			}
			left--
			t.begin(tx, r.sessions[lane.Account])
			r.runs = append(r.runs, t)
		}
	}
	if r.skipped = tx.SkippedAccounts(); len(r.skipped) > 0 || len(r.runs) >= maxClaims {
		r.pause = 0
	}
}

// claimWithoutModel starts the daemon's own work in this node's lanes. That
// takes no slot, and goes on while turns are paused or a host waits.
func (r *round) claimWithoutModel(tx *store.Tx) {
	unusedSince := tx.Now().Add(-time.Duration(r.config.Dispatcher.KeepWorktrees))
	for upkeep := r.freeUpkeep(); ; {
		lane, ok := tx.NextLaneWithoutModel(r.config.Node, unusedSince, upkeep > 0)
		if !ok {
			return
		}
		t := r.newRun(tx, lane)
		if t.beginWithoutModel(tx); t.request.ID == 0 {
			upkeep--
		}
		r.runs = append(r.runs, t)
	}
}

// beginWithoutModel starts a turn for the lane's next command or, if there is none, for upkeep.
func (t *turnRun) beginWithoutModel(tx *store.Tx) {
	if command, ok := tx.NextCommand(t.lane.Name); ok {
		t.request, t.mail = command, tx.PendingItems(command.ID)
	}
	t.turn.Request, t.turn.Thread = t.request.ID, cmp.Or(t.request.Thread, t.lane.Thread)
	t.start(tx)
}

// unattended gives the sessions that may be continued now, by their bridges. It
// looks at processes, so it runs before the claim.
func (d *Dispatcher) unattended(ctx context.Context, cfg *config.Config) (map[string]store.Session, error) {
	bridges := slices.DeleteFunc(slices.Clone(cfg.Dispatcher.Hosts), func(host string) bool { return cfg.BridgeWake(host) != config.BridgeResume })
	if len(bridges) == 0 || d.opts.Unattended == nil {
		return nil, nil
	}
	return store.Get(ctx, d.store, func(tx *store.Tx) map[string]store.Session {
		sessions := map[string]store.Session{}
		for _, bridge := range bridges {
			if session, ok := d.opts.Unattended(tx, bridge); ok {
				sessions[bridge] = session
			}
		}
		return sessions
	})
}

// begin takes the lane's next mail, chooses the session, and starts the turn.
// unattended is the person's session, if the lane is a bridge's.
func (t *turnRun) begin(tx *store.Tx, unattended store.Session) {
	if t.request, t.mail = nextMail(tx, t.account, t.lane); t.request.Command != "" { // it came during this claim
		t.beginWithoutModel(tx)
		return
	}
	t.mail = slices.DeleteFunc(t.mail, func(item store.Item) bool { return !item.IsFor(unattended.Workspace) })
	for _, granted := range work.GrantsFor(tx, t.request) {
		t.granted = append(t.granted, granted.Access)
	}
	t.turn.Request, t.turn.Thread = t.request.ID, t.request.Thread
	t.turn.Host, t.turn.Model = t.account.Host, t.config.Model(t.account.Host, t.account.Persona)
	var before int64
	for _, item := range t.mail {
		t.turn.Thread, before = cmp.Or(t.turn.Thread, item.Mail.Thread), max(before, item.Turn)
	}
	if before != 0 {
		t.before, _ = tx.Turn(before)
	}
	person, _ := tx.Account(t.request.BegunBy())
	t.ownBudget = person.Persona.DailyTokens > 0
	t.chooseSession(tx, unattended)
	t.start(tx)
}

// nextMail gives a lane's oldest ready mail with all that belongs in the same
// turn, and the request that the turn works on.
func nextMail(tx *store.Tx, account store.Account, lane store.Lane) (store.Request, []store.Item) {
	oldest, _ := tx.OldestReady(lane.Name)
	request, ok := tx.Request(oldest.Request)
	switch {
	case account.Kind == store.Bridge:
		return store.Request{}, tx.Inbox(store.Search{Account: account.Name, Wake: store.Pending, OldestFirst: true, Limit: maxBurst})
	case !ok:
		return store.Request{}, []store.Item{oldest}
	case oldest.Answer, request.State != store.RequestQueued:
		return request, tx.PendingItems(request.ID)
	}
	for _, item := range tx.PendingInThread(lane, request.Thread, maxBurst) {
		other, _ := tx.Request(item.Request)
		if item.Answer || other.ID == request.ID || other.State != store.RequestQueued || !sameBurst(request, other, oldest.Mail, item.Mail) {
			continue
		}
		if other.ID > request.ID {
			request, other = other, request
		}
		work.Merge(tx, other.ID, request.ID)
	}
	return request, tx.PendingItems(request.ID)
}

// sameBurst reports whether one answer can serve two requests in a thread.
func sameBurst(a, b store.Request, mailA, mailB store.Mail) bool {
	recipients := func(m store.Mail) []string { return slices.Sorted(slices.Values(slices.Concat(m.To, m.Cc))) }
	return a.Command+b.Command == "" && a.Asker == b.Asker && a.AnswerTo == b.AnswerTo && a.Parent == b.Parent && a.Outsider == b.Outsider &&
		a.Trigger == b.Trigger && a.Owed() == b.Owed() && a.OutputSchema == b.OutputSchema && slices.Equal(recipients(mailA), recipients(mailB))
}
