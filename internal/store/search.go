package store

// SearchThreads lists a viewer's threads, most recently active first, that have each
// of the words in the sender, recipients, subject or text of one mail.
func (tx *Tx) SearchThreads(v Viewer, words []string, window Window) []Thread {
	w := &where{}
	if len(words) > 0 {
		w.matching(words)
		w.and("mails.thread = threads.id")
		w.terms = []string{"EXISTS (SELECT 1 FROM mails JOIN bodies b ON b.mail = mails.id " + w.String() + ")"}
	}
	if few, args, ok := tx.mayHold(words...); ok {
		w.and("id IN (SELECT thread FROM mails WHERE id IN ("+few+"))", args...)
	}
	w.seenBy(v, "threads.id")
	return listWindow[Thread](tx, w, order{rank: "active_at", id: "id", descending: true}, window)
}

// FirstMatch finds a thread's oldest mail that has all of some words.
func (tx *Tx) FirstMatch(thread int64, words []string) (Mail, bool) {
	w := newWhere("mails.thread = ?", thread)
	w.matching(words)
	return find[Mail](tx, "JOIN bodies b ON b.mail = mails.id "+w.String()+" ORDER BY mails.id LIMIT 1", w.args...)
}

func (w *where) matching(words []string) {
	for _, word := range words {
		w.contains("mails.sender || ' ' || "+recipientsOf("mails")+" || ' ' || mails.subject || ' ' || b.text", word)
	}
}
