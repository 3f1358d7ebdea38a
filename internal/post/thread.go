package post

import (
	"cmp"
	"slices"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
)

// maxReferences bounds the ids kept of one mail, and so the work that one mail can cause.
const maxReferences = 200

// trimReferences keeps the first id, which names the thread, and the latest.
func trimReferences(ids []string) []string {
	if len(ids) <= maxReferences {
		return ids
	}
	return slices.Concat(ids[:1], ids[len(ids)-maxReferences+1:])
}

// ids lists a mail's ids, the nearest relative first and its own last.
func ids(m store.Mail) []string {
	all := slices.Concat([]string{m.MessageID}, m.References, []string{m.InReplyTo})
	slices.Reverse(all)
	return slices.Compact(without(all, ""))
}

// lockThread finds the mail's thread, unless that is given, and locks what the mail may change.
func (p *posting) lockThread(thread int64) {
	if thread == 0 {
		p.tx.Lock(store.Scope{MessageIDs: ids(p.mail)})
		thread = p.findThread()
	}
	scope := store.Scope{Thread: thread}
	for _, address := range append([]string{p.sender.Name}, p.Recipients...) {
		if a, err := p.Account(p.tx, address); err == nil && a.Kind != store.Person {
			scope.Accounts = append(scope.Accounts, a.Name)
		}
	}
	p.tx.Lock(scope)
	p.thread, _ = p.tx.Thread(thread)
}

// findThread finds the mail that this one replies to, and gives the thread that
// any of its ids belongs to, or 0. Subjects and dates play no part.
func (p *posting) findThread() int64 {
	if p.Outside != nil && p.Outside.repliesTo.ID != 0 {
		p.cited = []store.Mail{p.Outside.repliesTo}
		return p.Outside.repliesTo.Thread
	}
	all := ids(p.mail)
	if len(all) > 1 {
		p.cited = p.tx.MailsByMessageID(all[0])
	}
	if len(p.cited) == 0 && len(all) > 2 && p.Outside != nil {
		// A relay gave our mail a new id. Ours went with it, as the last of its References.
		p.cited = p.tx.MailsByMessageID(all[1])
	}
	// Of several mails with one id, a turn means the one that it works on.
	if i := slices.IndexFunc(p.cited, func(m store.Mail) bool { return m.Thread == p.turn.Thread }); i >= 0 {
		p.cited[0], p.cited[i] = p.cited[i], p.cited[0]
	}
	if len(p.cited) > 0 {
		return p.cited[0].Thread
	}
	for _, id := range all {
		if thread, ok := p.tx.ThreadOf(id); ok && (id != p.mail.MessageID || !p.reusesID()) {
			return thread.ID
		}
	}
	return 0
}

// reusesID reports whether the mail's id is already that of a different mail.
func (p *posting) reusesID() bool {
	return len(p.tx.MailsByMessageID(p.mail.MessageID)) > 0 && len(p.tx.Repeats(p.mail)) == 0
}

// closes reports whether the mail closes its thread.
func (p *posting) closes() bool { return p.byAgent() && email.Closes(p.mail.Subject) }

// joinThread puts the mail into its thread. Mail that nobody gets to see
// changes nothing there, and a stranger's ids draw no later mail in.
func (p *posting) joinThread(visible bool) {
	if visible && p.closes() {
		p.thread.Closed = true
	}
	if visible && !p.byAgent() && p.Mail.Automated == "" && !p.fromDaemon() {
		reopen(p.tx, &p.thread)
	}
	if visible || p.thread.ID == 0 {
		p.thread.Subject, p.thread.ActiveAt = cmp.Or(p.thread.Subject, p.mail.Subject), p.tx.Now()
		p.tx.SaveThread(&p.thread)
	}
	p.mail.Thread = p.thread.ID
	if p.mail.Accepted {
		p.tx.AddMessageIDs(ids(p.mail), p.mail.Thread)
	}
}

func (p *posting) fromDaemon() bool { return p.Outside == nil && p.sender.Name == "" }

// reopen is what a person's accepted mail does to a thread.
func reopen(tx *store.Tx, t *store.Thread) { t.Closed, t.ResetAt = false, tx.Now() }
