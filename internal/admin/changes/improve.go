package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agenticmail/hosts"
	"agenticmail/internal/admin"
	"agenticmail/internal/admin/mails"
	"agenticmail/internal/email"
	"agenticmail/internal/flow/branch"
	"agenticmail/internal/post"
	"agenticmail/internal/store"
)

// The number of attempts, and the length of a score command in bytes.
const (
	DefaultRounds   = 10
	MaxRounds       = 200
	maxScoreCommand = 8 << 10
)

// NewImprovement is a goal that an agent is to attempt again and again.
type NewImprovement struct {
	Account string `json:"account"`
	Goal    string `json:"goal"`
	// Score is a shell command. The last number that it prints is the score, and Lower is set if less is better.
	Score string `json:"score"`
	Lower bool   `json:"lower,omitempty"`
	// Rounds is the number of attempts.
	Rounds int `json:"rounds,omitempty"`
}

func (in NewImprovement) check() error {
	switch {
	case strings.TrimSpace(in.Goal) == "":
		return errors.New("the goal is empty: say what is to get better")
	case strings.TrimSpace(in.Score) == "":
		return errors.New("there is no score: give a shell command whose output ends in a number")
	case len(in.Score) > maxScoreCommand || strings.ContainsRune(in.Score, 0):
		return fmt.Errorf("the score command must be text of at most %d KiB: put it in a script in the repository", maxScoreCommand>>10)
	case in.Rounds < 0 || in.Rounds > MaxRounds:
		return fmt.Errorf("the rounds must be from 1 to %d, not %d", MaxRounds, in.Rounds)
	default:
		return nil
	}
}

// Improve mails an agent a goal, in a new thread, and has it attempted until the rounds are spent.
func Improve(ctx context.Context, a *admin.Admin, in NewImprovement) (mails.Sent, error) {
	if err := in.check(); err != nil {
		return mails.Sent{}, err
	}
	d := email.Draft{Subject: post.SubjectOf(in.Goal), Text: in.Goal}
	line, _ := email.ReadCommand("", in.Goal)
	if slices.ContainsFunc(a.Office.Commands, func(c post.Command) bool { return c.Name == line.Name }) {
		return mails.Sent{}, errors.New("the goal would be taken for a command by mail: begin it with other words")
	}
	return admin.WriteWith(ctx, a, &d, func(tx *store.Tx) (mails.Sent, error) {
		agent, err := a.Office.Account(tx, in.Account)
		switch {
		case err != nil:
			return mails.Sent{}, err
		case agent.Persona.Repo == "":
			return mails.Sent{}, fmt.Errorf("%s is not an agent with a repository: `agenticmail account set AGENT --repo DIR` gives an agent one", agent.Name)
		case agent.Persona.Access == hosts.ReadOnly:
			return mails.Sent{}, fmt.Errorf("%[1]s may only read, so it cannot improve anything: `agenticmail account set %[1]s --access workspace-write` changes that", agent.Name)
		}
		im := store.Improvement{Command: strings.TrimSpace(strings.ReplaceAll(in.Score, "\r\n", "\n")), Lower: in.Lower, Rounds: cmp.Or(in.Rounds, DefaultRounds)}
		if thread := underWay(tx, agent.Name, im, d.Content.Text); thread != 0 {
			return mails.Sent{}, fmt.Errorf("%s is attempting this already, in thread %d: wait for its ledger, or stop it there", agent.Name, thread)
		}
		d.To = post.Addresses(agent.Name)
		receipt, err := a.Office.Send(tx, admin.CallerOf(ctx).Sender(), d, post.Terms{Presence: store.Away})
		if err != nil {
			return mails.Sent{}, err
		}
		r, _ := tx.RequestOpenedBy(receipt.Mail.ID, agent.Name)
		im.Lane, im.Request = r.Lane, r.ID
		tx.SaveImprovement(&im)
		return mails.SentOf(a, tx, receipt.Mail), nil
	})
}

// underWay gives the thread in which an agent has the same goal and score, so that a form that is posted twice spends nothing twice.
func underWay(tx *store.Tx, agent string, im store.Improvement, goal string) int64 {
	for _, other := range tx.OpenImprovements(agent, im.Command) {
		if r, _ := tx.Request(other.Request); other.Lower == im.Lower && tx.Text(r.Mail) == goal {
			return r.Thread
		}
	}
	return 0
}

// Improvement is how the attempts at a score stand.
type Improvement struct {
	Command string `json:"command"`
	Lower   bool   `json:"lower"`
	Rounds  int    `json:"rounds"`
	// Running is set while attempts are still to come, and Standing says in words how far they are.
	Running  bool            `json:"running"`
	Standing string          `json:"standing"`
	Best     store.Attempt   `json:"best"`
	Ledger   []store.Attempt `json:"ledger"`
	// ScoreFiles lists the score's own files that the kept attempts have changed.
	ScoreFiles []string `json:"scoreFiles,omitempty"`
}

// describeImprovement gives nil for a branch that no improvement began.
func describeImprovement(tx *store.Tx, lane string) *Improvement {
	im, ok := tx.Improvement(lane)
	if !ok || len(im.Ledger) == 0 {
		return nil
	}
	r, _ := tx.Request(im.Request)
	return &Improvement{
		Command: im.Command, Lower: im.Lower, Rounds: im.Rounds, Running: r.Outcome() == store.StillOpen,
		Standing: branch.Standing(im), Best: im.Best(), Ledger: im.Ledger, ScoreFiles: im.ScoreFiles(),
	}
}
