package main

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agenticmail/internal/email"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
	"agenticmail/internal/testkit/rig"
)

// answer is a mail in the operator's inbox. note is set if it closes no request.
type answer struct {
	inReplyTo, text string
	note            bool
}

// isAnswer counts the daemon's word on a verdict too, which closes no request.
func isAnswer(kind, from, inReplyTo string) bool {
	return kind == email.KindAnswer || from == post.DaemonName+"@localhost" && strings.HasSuffix(inReplyTo, "@soak")
}

// audit reads what the operator got. It goes by the words of the answers, and
// not by the daemon's own record of which requests it has closed.
func (f *figures) audit(t rig.T, c *cluster, w *workload) {
	f.verify = c.nodes[0].Try("verify")
	var answers []answer
	check(t, store.ReadSnapshot(context.Background(), c.nodes[0].Store(), func(tx *store.Tx) error {
		for _, item := range tx.Inbox(store.Search{Account: store.Operator, OldestFirst: true}) {
			m := item.Mail
			answers = append(answers, answer{m.InReplyTo, tx.Text(m.ID), !isAnswer(m.Kind, m.From, m.InReplyTo)})
		}
		for _, j := range w.jobs {
			f.auditCopies(j, len(tx.MailsByMessageID(j.messageID())))
		}
		f.auditTurns(tx.Turns("", 0))
		return nil
	}))
	f.auditAnswers(w.jobs, answers)

	f.outcomes = map[outcome]int{}
	byRepo := make([][]*story, len(c.nodes))
	for _, stories := range w.stories {
		for _, st := range stories {
			if f.outcomes[st.outcome]++; st.outcome != "" && st.branch != "" {
				byRepo[st.repo] = append(byRepo[st.repo], st)
			}
		}
	}
	for i, n := range c.nodes {
		f.auditRepo(n.Rig, n.repo, byRepo[i])
		f.auditFiles(t, n.Dir)
		if f.auditLog(n.Log()); n.link != nil {
			f.lostReplies += n.link.lostReplies.Load()
		}
	}
}

// auditCopies judges how often a job's mail is stored. Two copies that one turn takes get one answer, which hides the second.
func (f *figures) auditCopies(j *job, stored int) {
	if j.story != nil && j.story.outcome == purged && stored > 0 {
		f.unpurged = append(f.unpurged, j.messageID())
	} else if stored > 1 {
		f.storedTwice = append(f.storedTwice, j.number)
	}
}

var named = regexp.MustCompile(`(?m)^Done: ([ \d]+)\.`)

// namedIn gives the jobs that a turn says it has done. One that is steered at the last moment has two final messages.
func namedIn(text string) (numbers []int) {
	for _, match := range named.FindAllStringSubmatch(text, -1) {
		for word := range strings.FieldsSeq(match[1]) {
			n, _ := strconv.Atoi(word)
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// auditAnswers takes the operator's mail oldest first.
func (f *figures) auditAnswers(jobs []*job, answers []answer) {
	byID, counts := map[string]*job{}, make([]int, len(jobs))
	for _, j := range jobs {
		byID[j.messageID()] = j
	}
	for _, a := range answers {
		var answered []int
		switch j := byID[a.inReplyTo]; {
		case a.note:
			// The final message of a turn that ran for a closed request is a note. A job
			// with a step may rightly have one, since what it asked for wakes it again.
			for _, n := range namedIn(a.text) {
				if counts[n] > 0 && jobs[n].step == nil {
					counts[n]++
				}
			}
			continue
		case j != nil && j.stops != nil && strings.HasPrefix(a.text, "Stopped the work"):
			answered = []int{j.number, j.stops.number}
		case j != nil && j.byDaemon:
			answered = []int{j.number}
		default:
			answered = namedIn(a.text)
		}
		if slices.Sort(answered); len(answered) == 0 {
			f.gaveUp = append(f.gaveUp, a)
		}
		for _, n := range slices.Compact(answered) {
			counts[n]++
		}
	}
	for n, j := range jobs {
		if !j.acknowledged.Load() {
			continue
		}
		if f.acknowledged++; j.story != nil {
			counts[n] += j.story.answered
		}
		if counts[n] == 0 {
			f.lost = append(f.lost, n)
		} else if counts[n] > 1 {
			f.doubled = append(f.doubled, n)
		}
	}
}

func (f *figures) auditTurns(newestFirst []store.Turn) {
	f.turns = map[store.TurnState]int{}
	last := map[string]store.Turn{}
	for _, turn := range slices.Backward(newestFirst) {
		if f.turns[turn.State]++; turn.State != store.TurnDone {
			f.note("turn " + string(turn.State) + ": " + cmp.Or(turn.Error, "its cause was purged"))
			continue
		}
		before, ok := last[turn.Lane]
		if ok && before.EndedAt.After(turn.StartedAt) {
			f.overlapping = append(f.overlapping, turn.ID)
		}
		if ok && before.Node != turn.Node {
			f.moved++
		}
		last[turn.Lane] = turn
	}
}

// auditFiles looks for the words of purged mail in a node's store, sessions and workspaces.
func (f *figures) auditFiles(t rig.T, dir string) {
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if at := bytes.Index(data, []byte(secret)); at >= 0 {
			f.unpurged = append(f.unpurged, path+": "+strconv.Quote(string(data[at:min(len(data), at+20)])))
		}
		return err
	}))
}

var logged = regexp.MustCompile(`(?m)\b(?:ERROR|WARN) .*`)

func (f *figures) auditLog(log string) {
	for _, line := range logged.FindAllString(log, -1) {
		f.note(line)
	}
}

// particulars tell apart two mishaps of one kind.
var particulars = regexp.MustCompile(`\b(?:turn|account|lane|host|node|took)=\S+ ?|(?:test_|/tmp/)\S+|\d+`)

func (f *figures) note(mishap string) {
	if f.mishaps == nil {
		f.mishaps = map[string]int{}
	}
	if before, _, away := strings.Cut(mishap, store.ErrUnavailable.Error()); away {
		mishap = before + store.ErrUnavailable.Error()
	}
	f.mishaps[particulars.ReplaceAllString(mishap, "")]++
}
