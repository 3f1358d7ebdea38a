package store

import "crypto/rand"

// What one write deletes, so that other mail gets its turn.
const erasedMails, erasedTurns, erasedEvents = 10, 20, 500

// EraseSome deletes a part of a thread's marked mail, or of what was made from
// it, and reports whether it found any. It finds none while the thread has open
// work or a turn. The turns stay, without their words, since budgets add them up.
func (tx *Tx) EraseSome(thread int64) bool {
	mails := list[Mail](tx, "WHERE id IN (SELECT mail FROM purging WHERE thread = $1 ORDER BY mail DESC LIMIT $2)", thread, erasedMails)
	busy := value[bool](tx, "SELECT EXISTS (SELECT 1 FROM leases WHERE (SELECT thread FROM turns WHERE id = leases.turn) = $1 AND $1 <> 0)", thread)
	if len(mails) == 0 || busy || tx.HasOpenWork(thread) {
		return false
	}
	tx.SetSetting(unscrubbed, rand.Text())
	if turns := tx.turnsThatSaw(thread, mails); len(turns) > 0 {
		tx.eraseTurns(turns)
		return true
	}
	for _, m := range mails {
		tx.eraseMail(m)
	}
	tx.exec("DELETE FROM memories WHERE thread = $1", thread)
	tx.deleteEntries("thread = $1 AND thread <> 0", thread)
	if thread != 0 && !value[bool](tx, "SELECT EXISTS (SELECT 1 FROM mails WHERE thread = $1)", thread) {
		tx.eraseThread(thread)
	}
	return true
}

// turnsThatSaw lists some turns, not yet erased, that ran in a thread, or that sent or took one of its mails.
func (tx *Tx) turnsThatSaw(thread int64, mails []Mail) []Turn {
	turns := list[Turn](tx, "WHERE thread = $1 AND thread <> 0 AND purged = '' LIMIT $2", thread, erasedTurns)
	for i := 0; i < len(mails) && len(turns) == 0; i++ {
		turns = list[Turn](tx, "WHERE id IN (SELECT turn FROM deliveries WHERE mail = $1 UNION SELECT turn FROM mails WHERE id = $1) AND purged = ''", mails[i].ID)
	}
	return turns
}

// eraseTurns deletes transcripts, and leaves the files of each turn that has none left to its node.
func (tx *Tx) eraseTurns(turns []Turn) {
	room := int64(erasedEvents)
	for _, t := range turns {
		if room -= tx.exec("DELETE FROM events WHERE id IN (SELECT id FROM events WHERE turn = $1 LIMIT $2)", t.ID, room); room == 0 {
			return
		}
		tx.eraseNotices("turn = $1 AND turn <> 0", t.ID)
		// A bridge's session is a person's own, or holds a copy of that.
		if account, _ := tx.Account(t.Account); account.Kind == Bridge {
			t.SessionID = ""
		} else {
			tx.LoseSession(t.Lane, t.SessionID, "mail in the last session was deleted")
		}
		tx.exec("UPDATE turns SET purged = CASE host WHEN '' THEN 'done' ELSE 'files' END, session_id = $2, error = '', fresh_reason = '' WHERE id = $1", t.ID, t.SessionID)
	}
	tx.Signal(Transcripts)
}

func (tx *Tx) eraseMail(m Mail) {
	for _, r := range list[Request](tx, "WHERE mail = $1", m.ID) {
		tx.eraseRequest(r)
	}
	for _, d := range list[Decision](tx, "WHERE mail = $1", m.ID) {
		tx.eraseDecision(d)
	}
	// An ended team repeats the words of its report.
	tx.exec("DELETE FROM teams WHERE ended_at <> 0 AND report IN (SELECT text FROM notices WHERE mail = $1 AND mail <> 0 AND kind = 'team')", m.ID)
	tx.deleteNotices("mail = $1 AND mail <> 0", m.ID)
	tx.eraseNotices("about = $1 AND about <> 0", m.ID)
	if m.Thread != 0 {
		tx.markForPurge("message_id = $1 AND thread = 0", m.MessageID) // as a client saves what it has sent
	}
	if m.Accepted {
		tx.rememberPurged(m)
	}
	if m.Outside { // a trigger's last miss may give its subject
		tx.exec("UPDATE triggers SET missed = '', missed_at = 0 WHERE missed_at = $1", m.StoredAt)
	}
	deliveries := tx.DeliveriesOf(m.ID)
	for _, c := range list[Copy](tx, "WHERE mail = $1", m.ID) {
		f, _ := tx.Folder(c.Folder)
		tx.RemoveCopies(f, []Copy{c})
	}
	for _, statement := range []string{
		"UPDATE requests SET answer = 0 WHERE answer = $1 AND answer <> 0",
		"DELETE FROM outgoing WHERE mail = $1",
		"DELETE FROM deliveries WHERE mail = $1",
		"DELETE FROM search_index WHERE rowid = $1",
		"DELETE FROM bodies WHERE mail = $1",
		"DELETE FROM mails WHERE id = $1",
	} {
		tx.exec(statement, m.ID)
	}
	for _, d := range deliveries {
		if d.Wake == Pending {
			tx.requeue(d.Lane, Skipped)
		}
	}
}

// eraseRequest deletes a closed request. An ended team and its report go with its first, since they repeat the words.
func (tx *Tx) eraseRequest(r Request) {
	for _, d := range list[Decision](tx, "WHERE id IN (SELECT decision FROM blocks WHERE request = $1)", r.ID) {
		tx.eraseDecision(d)
	}
	for _, t := range list[Team](tx, "WHERE name IN (SELECT team FROM team_tasks WHERE request = $1)", r.ID) {
		tx.eraseNotices("kind = 'team' AND text = $1", t.Report)
		tx.DeleteTeam(t.Name)
	}
	tx.exec("UPDATE turns SET request = 0 WHERE thread = $1 AND request = $2", r.Thread, r.ID)
	for _, statement := range []string{
		"DELETE FROM blocks WHERE request = $1",
		"UPDATE schedules SET request = 0 WHERE request = $1",
		"UPDATE triggers SET request = 0, matched = '', matched_at = 0, missed = '', missed_at = 0 WHERE request = $1",
		"UPDATE mails SET request = 0 WHERE request = $1 AND request <> 0",
		"UPDATE deliveries SET request = 0 WHERE request = $1 AND request <> 0",
		"UPDATE requests SET parent = 0 WHERE parent = $1 AND parent <> 0",
		"UPDATE requests SET merged_into = 0 WHERE merged_into = $1 AND merged_into <> 0",
		"DELETE FROM requests WHERE id = $1",
	} {
		tx.exec(statement, r.ID)
	}
}

// eraseNotices marks the threads in which the notices were told too.
func (tx *Tx) eraseNotices(condition string, arg any) {
	tx.markForPurge("thread IN (SELECT thread FROM mails WHERE id IN (SELECT mail FROM notices WHERE "+condition+"))", arg)
	tx.deleteNotices(condition, arg)
}

// deleteNotices deletes their unsent notifications too, which would have nothing to say.
func (tx *Tx) deleteNotices(condition string, arg any) {
	tx.exec("DELETE FROM notifications WHERE notice IN (SELECT id FROM notices WHERE "+condition+")", arg)
	tx.exec("DELETE FROM notices WHERE "+condition, arg)
}

// eraseDecision marks the decision's question too, which quotes its subject.
func (tx *Tx) eraseDecision(d Decision) {
	tx.markForPurge("thread = $1 AND thread <> 0", d.AskedIn)
	tx.exec("DELETE FROM decisions WHERE id = $1", d.ID)
}

// eraseThread deletes a thread that has no mail left. Its worktrees become so
// old that their nodes remove them, and DeletePurgedLanes does the rest.
func (tx *Tx) eraseThread(thread int64) {
	for _, statement := range []string{
		"UPDATE branches SET purged = TRUE, state = '', retry_at = 0, used_at = CASE used_at WHEN 0 THEN 0 ELSE 1 END WHERE thread = $1",
		"UPDATE turns SET thread = 0 WHERE thread = $1",
		"DELETE FROM members WHERE thread = $1",
		"DELETE FROM message_ids WHERE thread = $1",
		"DELETE FROM threads WHERE id = $1",
	} {
		tx.exec(statement, thread)
	}
	tx.Signal(Work)
}
