package team

import (
	"regexp"
	"strings"
	"time"

	"agenticmail/internal/email"
	"agenticmail/internal/store"
)

// These match the whole of a reply's words, in lower case and parted by single spaces.
var (
	goOn   = regexp.MustCompile(`^(please )?(retry|resume|continue|try again|go on)( please)?$`)
	noTask = regexp.MustCompile(`^((yes|no|ok|okay|thanks|thank you|thx|great|good|nice|perfect|looks good|lgtm)( |$))*$`)
)

// Reply acts on the operator's reply to a team's report, and gives the answer.
func Reply(tx *store.Tx, report store.Notice, reply *email.Mail) string {
	t, ok := teamOf(tx, report.Account, report.At)
	if !ok {
		return text("team gone", t.Name)
	}
	said := reply.Text
	words := strings.Join(email.Words(strings.Join(email.OwnLines(said), " ")), " ")
	_, isCommand := email.ReadCommand("", said)
	switch {
	case goOn.MatchString(words):
		said = ""
	case isCommand, noTask.MatchString(words):
		return text("no task", t)
	case len(reply.FullText) <= maxText && !t.Planning():
		said = reply.FullText // whoever gets the task has not seen the report, which may have answers in it
	}
	if err := Resume(tx, t, said); err != nil {
		return text("not resumed", err)
	}
	return text("resumed", t)
}

// teamOf finds the team that had an account at some time, and not a later one of its name.
func teamOf(tx *store.Tx, account string, at time.Time) (store.Team, bool) {
	name, _, _ := strings.Cut(account, ".")
	if t, ok := tx.Team(name); ok && !t.StartedAt.After(at) {
		return t, true
	}
	return store.Team{Name: name}, false
}
