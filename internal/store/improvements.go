package store

import "slices"

// Improvement is a request that an agent attempts again and again on a branch,
// where only the attempts that score better are kept.
type Improvement struct {
	Lane string
	// Request began it. Replies may have been merged into that since.
	Request int64
	// Command prints the score, and Lower is set if less is better.
	Command string
	Lower   bool
	Rounds  int
	Ledger  []Attempt
}

// AttemptResult is what became of an attempt.
type AttemptResult string

// The results. Only a Baseline and a Kept attempt are on the branch.
const (
	// Baseline is no attempt: it scores a commit that attempts start from.
	Baseline   AttemptResult = "baseline"
	Kept       AttemptResult = "kept"
	NotBetter  AttemptResult = "not better"
	Unchanged  AttemptResult = "unchanged"
	Unverified AttemptResult = "unverified"
	Unscored   AttemptResult = "no score"
	Unfinished AttemptResult = "unfinished"
)

// Attempt is one line of an improvement's ledger.
type Attempt struct {
	// Number counts from 1, and is 0 for a baseline.
	Number int           `json:"number"`
	Result AttemptResult `json:"result"`
	// Score is null if there is none. Unit is set if it is a time, and Line is where the command printed it.
	Score *float64 `json:"score"`
	Unit  string   `json:"unit,omitempty"`
	Line  string   `json:"line,omitempty"`
	// Commit is set if the branch has had it.
	Commit string `json:"commit,omitempty"`
	// Summary is the agent's own, and Reason the daemon's for giving no score.
	Summary string `json:"summary,omitempty"`
	Reason  string `json:"reason,omitempty"`
	// ScoreFiles lists the files of the score itself that a kept attempt has changed.
	ScoreFiles []string `json:"scoreFiles,omitempty"`
	Turn       int64    `json:"turn"`
}

// Best gives the line with the score to beat. It is zero before the first baseline.
func (im Improvement) Best() Attempt {
	for _, a := range slices.Backward(im.Ledger) {
		if a.Commit != "" {
			return a
		}
	}
	return Attempt{}
}

// Made counts the attempts so far.
func (im Improvement) Made() (n int) {
	for _, a := range im.Ledger {
		n = max(n, a.Number)
	}
	return n
}

// ScoreFiles lists the score's own files that the kept attempts have changed.
func (im Improvement) ScoreFiles() (paths []string) {
	for _, a := range im.Ledger {
		paths = append(paths, a.ScoreFiles...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (*Improvement) table() string { return "improvements" }

func (im *Improvement) columns() []column {
	return []column{
		{"lane", &im.Lane}, {"request", &im.Request}, {"command", &im.Command}, {"lower_is_better", &im.Lower},
		{"rounds", &im.Rounds}, {"ledger", asJSON{&im.Ledger}},
	}
}

// SaveImprovement adds or rewrites an improvement.
func (tx *Tx) SaveImprovement(im *Improvement) {
	upsert(tx, im, 1)
	tx.Signal(Requests)
}

// Improvement finds the one that began a lane's branch.
func (tx *Tx) Improvement(lane string) (Improvement, bool) {
	return find[Improvement](tx, "WHERE lane = $1", lane)
}

// ImprovementFor finds the improvement that a request stands for: its own, or that of one merged into it.
func (tx *Tx) ImprovementFor(r Request) (Improvement, bool) {
	return find[Improvement](tx, "WHERE lane = $1 AND (request = $2 OR (SELECT merged_into FROM requests r WHERE r.id = improvements.request) = $2)", r.Lane, r.ID)
}

// OpenImprovements lists those of an account with a score command that have not ended.
func (tx *Tx) OpenImprovements(account, command string) []Improvement {
	return list[Improvement](tx, "WHERE request IN (SELECT id FROM requests WHERE account = $1 AND closed_at = 0) AND command = $2", account, command)
}

// SetImprovementSummary stores the summary of an improvement's best commit.
func (tx *Tx) SetImprovementSummary(lane, summary string) {
	tx.exec("UPDATE improvements SET summary = $2 WHERE lane = $1", lane, summary)
}

// ImprovementSummary gives what SetImprovementSummary has stored.
func (tx *Tx) ImprovementSummary(lane string) string {
	return value[string](tx, "SELECT summary FROM improvements WHERE lane = $1", lane)
}
