package store

import "time"

// Job marks a temporary account as one that serves a delegated job.
type Job struct {
	Account string
	// Asker is the operator, or the bridge of the session that asked.
	Asker string
}

func (*Job) table() string { return "jobs" }

func (j *Job) columns() []column { return []column{{"account", &j.Account}, {"asker", &j.Asker}} }

// AddJob records a job. It goes when its account does.
func (tx *Tx) AddJob(j *Job) { upsert(tx, j, 1) }

// Job finds a job by its account.
func (tx *Tx) Job(account string) (Job, bool) { return find[Job](tx, "WHERE account = $1", account) }

// Jobs lists the jobs, newest first. A limit of 0 is none.
func (tx *Tx) Jobs(limit int) []Job {
	return list[Job](tx, "JOIN accounts ON accounts.name = jobs.account ORDER BY accounts.created_at DESC, accounts.name LIMIT $1", orNoLimit(limit))
}

// JobRequest gives the latest request made of a job, other than by a turn.
func (tx *Tx) JobRequest(account string) Request {
	r, _ := find[Request](tx, `JOIN deliveries d ON d.mail = requests.mail AND d.account = requests.account
		WHERE d.account = $1 AND requests.parent = 0 ORDER BY d.uid DESC LIMIT 1`, account)
	return r
}

// IdleJobs lists the accounts of jobs that have nothing to do, and whose last
// turn began before a time. A job stays while it has a worktree or unmerged work.
func (tx *Tx) IdleJobs(before time.Time) []string {
	return values[string](tx, `SELECT a.name FROM jobs JOIN accounts a ON a.name = jobs.account WHERE a.created_at < $1
		AND NOT EXISTS (SELECT 1 FROM lanes WHERE lanes.account = a.name AND (last_turn_at >= $1 OR queued OR NOT `+idle+`))
		AND NOT EXISTS (SELECT 1 FROM branches WHERE branches.account = a.name AND (used_at <> 0 OR state = 'open'))
		AND NOT EXISTS (SELECT 1 FROM requests WHERE requests.account = a.name AND closed_at = 0) LIMIT 200`, before)
}
