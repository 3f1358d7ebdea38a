package dispatcher

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"agenticmail/internal/store"
	"agenticmail/internal/testkit/emptystore"
	"agenticmail/internal/testkit/need"
	"agenticmail/internal/testkit/postgres"
)

// bookkeeping matches the statements that touch no table: a transaction's
// bounds and, on PostgreSQL, its clock, its locks and its signals.
var bookkeeping = regexp.MustCompile(`^(BEGIN|COMMIT|SET)|clock_timestamp|pg_notify`)

// tally collects the round trips to a database.
type tally struct {
	mu    sync.Mutex
	trips [][]string
}

func (t *tally) add(statements []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.trips = append(t.trips, statements)
}

// during gives the round trips that fn makes.
func (t *tally) during(fn func()) [][]string {
	t.trips = nil
	fn()
	return t.trips
}

// A plain turn resumes a session for one mail from a person, reports one event and its tokens, and answers.
func TestAPlainTurnTakesFewStatements(t *testing.T) {
	// The writes are the claim, the end with its answer, and the release. The reads are for the prompt.
	const inWrites, inReads = 30, 9
	count := func(t *testing.T, location string, roundTrips int) {
		var sent tally
		c := newCluster(t, store.Options{Location: location, Trace: sent.add}, 1, nil)
		var writes, reads [][]string
		for _, id := range []string{"first", "second"} {
			c.write(c.mail("operator", "ada", id))
			var run *turnRun
			writes = sent.during(func() {
				runs, _, err := c.nodes[0].claim(t.Context())
				noError(t, err)
				run = runs[0]
			})
			// The steps of run, less the timers, which would make the count depend on the machine.
			var r result
			reads = sent.during(func() { r = run.work(t.Context(), t.Context()) })
			writes = append(writes, sent.during(func() {
				run.settle(t.Context(), r)
				run.release(t.Context(), func() {})
			})...)
		}
		if len(c.inbox("operator", "")) != 2 {
			t.Fatal("the mail was not answered")
		}
		for most, trips := range map[int][][]string{inWrites: writes, inReads: reads} {
			all := slices.Concat(trips...)
			counted := slices.DeleteFunc(slices.Clone(all), bookkeeping.MatchString)
			t.Logf("%d statements on tables, %d in all, in %d round trips", len(counted), len(all), len(trips))
			if len(counted) > most {
				t.Errorf("want at most %d:\n%s", most, strings.Join(counted, "\n"))
			}
		}
		if len(writes) > roundTrips {
			t.Errorf("the writes took %d round trips, want at most %d", len(writes), roundTrips)
		}
		if slices.ContainsFunc(slices.Concat(writes...), regexp.MustCompile(`pg_advisory_xact_lock\(\d`).MatchString) {
			t.Error("a write took the whole store")
		}
	}
	t.Run("sqlite", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "store.db")
		noError(t, emptystore.Put(file))
		count(t, file, inWrites)
	})
	t.Run("postgres", func(t *testing.T) {
		need.Postgres(t)
		count(t, postgres.Database(t), 16)
	})
}
