package store

import "time"

// BranchState is what has become of a branch's changes. It is empty until there are any.
type BranchState string

// The states of a branch.
const (
	BranchOpen      BranchState = "open"
	BranchMerged    BranchState = "merged"
	BranchDiscarded BranchState = "discarded"
)

// Branch is the git branch of a thread's lane. Only the turn that holds the lane saves it.
type Branch struct {
	Lane    string
	Account string
	Thread  int64
	Repo    string
	Base    string
	// Name is chosen before git has the branch, and Made is set once it has.
	Name string
	Made bool
	// Source is the lane of another agent in the thread, whose work this branch follows.
	Source string

	State BranchState
	// Version is the work as it was last reported, and Files what it changes in Base.
	Version
	Files []string
	// OnBase is the last verification of the commit that the work starts from.
	OnBase Verification
	// Earlier holds the versions that undo goes back to, the latest last.
	Earlier []Version
	// Aside lists the side branches that hold the edits of unfinished turns.
	Aside []string

	// Request has work on the branch that is not reported yet, and Progress says how far that has come.
	Request  int64
	Progress Progress
	// DropUncommitted is set while all that is uncommitted in the worktree is a command's, and is to be dropped.
	DropUncommitted bool

	ChangedAt time.Time
	// UsedAt is zero while there is no worktree.
	UsedAt time.Time
	// RetryAt delays upkeep that has failed.
	RetryAt time.Time
}

// Version is a commit of a branch, with the branch's last verification by then.
type Version struct {
	Commit   string       `json:"commit"`
	Verified Verification `json:"verified,omitzero"`
}

// Verification is one run of an account's verify command.
type Verification struct {
	Commit  string `json:"commit"`
	Command string `json:"command"`
	Passed  bool   `json:"passed"`
	// Refused is set if the command could not be run. Output then says why.
	Refused bool `json:"refused,omitempty"`
	// Ending says how a run that did not pass ended.
	Ending string `json:"ending,omitempty"`
	Output string `json:"output,omitempty"`
}

// Stage is the step that a request's work on a branch is at.
type Stage string

// The stages.
const (
	// Editing is the model's part.
	Editing Stage = "editing"
	// Checking follows the model's answer: the daemon commits and verifies.
	Checking Stage = "checking"
	// Awaiting work is committed, and goes on when other agents have answered.
	Awaiting Stage = "awaiting"
	// Merging is a merge command's.
	Merging Stage = "merging"
	// SettingAside moves the work to a side branch, since it will not be finished.
	SettingAside Stage = "setting aside"

	// Attempting is the model's part of an improvement's attempt, and Scoring the daemon's.
	Attempting Stage = "attempting"
	Scoring    Stage = "scoring"
	// Judged is an attempt that the ledger has, while the branch and the worktree are put at the best commit.
	Judged          Stage = "judged"
	BetweenAttempts Stage = "between attempts"
)

// OfImprovement reports whether a stage is one of an improvement's.
func (s Stage) OfImprovement() bool {
	return s == Attempting || s == Scoring || s == Judged || s == BetweenAttempts
}

// Progress lets a turn go on from where a crash stopped the last.
type Progress struct {
	Stage Stage `json:"stage"`
	// Start is the branch before the work.
	Start Version `json:"start"`
	// Mail lists the deliveries that the model was given, and Words is its answer to them.
	Mail  []int64 `json:"mail,omitempty"`
	Words string  `json:"words,omitempty"`
	// Round counts the times that the work went back to the model. The last
	// time it was at the commit Returned, and the model was told Feedback.
	Round    int    `json:"round,omitempty"`
	Returned string `json:"returned,omitempty"`
	Feedback string `json:"feedback,omitempty"`
	// Candidate is the commit of an attempt that is being scored.
	Candidate string `json:"candidate,omitempty"`
}

func (*Branch) table() string { return "branches" }

func (b *Branch) columns() []column {
	return []column{
		{"lane", &b.Lane}, {"account", &b.Account}, {"thread", &b.Thread}, {"repo", &b.Repo}, {"base", &b.Base},
		{"name", &b.Name}, {"made", &b.Made}, {"source", &b.Source}, {"state", &b.State}, {"commit_id", &b.Commit},
		{"files", asJSON{&b.Files}}, {"verified", asJSON{&b.Verified}}, {"on_base", asJSON{&b.OnBase}},
		{"earlier", asJSON{&b.Earlier}}, {"aside", asJSON{&b.Aside}}, {"request", &b.Request}, {"progress", asJSON{&b.Progress}},
		{"littered", &b.DropUncommitted}, {"changed_at", &b.ChangedAt}, {"used_at", &b.UsedAt}, {"retry_at", &b.RetryAt},
	}
}

// Branch finds a lane's branch.
func (tx *Tx) Branch(lane string) (Branch, bool) { return find[Branch](tx, "WHERE lane = $1", lane) }

// SaveBranch adds or rewrites a branch.
func (tx *Tx) SaveBranch(b *Branch) { upsert(tx, b, 1) }

// MarkMerged records that a branch has reached its base by way of another, unless it has changed since it was read.
func (tx *Tx) MarkMerged(b Branch) {
	tx.exec("UPDATE branches SET state = 'merged' WHERE lane = $1 AND commit_id = $2 AND state = 'open'", b.Lane, b.Commit)
}

// ChangeSearch picks branches that have had changes. What is zero picks all.
type ChangeSearch struct {
	Viewer  Viewer
	Account string
	Thread  int64
	Window
}

// Changes lists branches that have had changes, the latest first.
func (tx *Tx) Changes(s ChangeSearch) []Branch {
	w := newWhere("state <> ''")
	w.seenBy(s.Viewer, "branches.thread")
	w.andIfSet("account = ?", s.Account)
	w.andIfSet("thread = ?", s.Thread)
	return listWindow[Branch](tx, w, order{rank: "changed_at", name: "lane", descending: true}, s.Window)
}

// Position is a branch's in Changes.
func (b Branch) Position() Position { return Position{Rank: millis(b.ChangedAt), Name: b.Lane} }

// ThreadBranches lists the branches that git has, or has had, for a thread: one account's, or everyone's.
func (tx *Tx) ThreadBranches(thread int64, account string) []Branch {
	return list[Branch](tx, "WHERE thread = $1 AND $2 IN ('', account) AND name <> '' ORDER BY account", thread, account)
}

// HelperBranches lists the open branches of a lane's thread, and those of the agents that it has asked for help.
func (tx *Tx) HelperBranches(b Branch) []Branch {
	return list[Branch](tx, `WHERE state = 'open' AND lane <> $1 AND lane IN (
		SELECT lane FROM branches WHERE thread = $2
		UNION SELECT sub.lane FROM requests r JOIN requests sub ON sub.parent = r.id AND sub.parent <> 0 WHERE r.thread = $2)`, b.Lane, b.Thread)
}

// Worktrees lists an account's branches that have a worktree on a node.
func (tx *Tx) Worktrees(account, node string) []Branch {
	return list[Branch](tx, "WHERE account = $1 AND used_at <> 0 AND (SELECT node FROM lanes WHERE lanes.name = branches.lane) IN ('', $2)", account, node)
}

// Report is a mail in which the daemon showed a branch.
type Report struct {
	Mail   int64
	Lane   string
	Commit string
	// Failed is set for an agent's answer whose work failed its verification.
	Failed bool
}

func (*Report) table() string { return "reports" }

func (r *Report) columns() []column {
	return []column{{"mail", &r.Mail}, {"lane", &r.Lane}, {"commit_id", &r.Commit}, {"failed", &r.Failed}}
}

// AddReport records what a mail showed.
func (tx *Tx) AddReport(r *Report) { upsert(tx, r, 1) }

// Report finds what a mail showed.
func (tx *Tx) Report(mail int64) (Report, bool) { return find[Report](tx, "WHERE mail = $1", mail) }

// LastReport finds the newest mail that showed a lane's branch.
func (tx *Tx) LastReport(lane string) (Report, bool) {
	return find[Report](tx, "WHERE lane = $1 ORDER BY mail DESC LIMIT 1", lane)
}

// ReportByID finds the mail with a message id that showed a lane's branch.
func (tx *Tx) ReportByID(lane, messageID string) (Report, bool) {
	return find[Report](tx, "WHERE mail IN (SELECT id FROM mails WHERE message_id = $2) AND lane = $1", lane, messageID)
}
