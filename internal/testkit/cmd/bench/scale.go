package main

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"agenticmail/internal/testkit/rig"
)

// scale compares two daemons side by side, whose stores differ only in size.
func scale(t rig.T) []row {
	small, large := seeded(t), seeded(t)
	enlarge(large)
	compare := func(measure string, timer func(*rig.Rig) func() time.Duration) row {
		times := interleave(100, timer(large), timer(small))
		return atMost(1.5, measure+" at 1,000,000 mails", times[0], "at 1,000", times[1])
	}
	return []row{
		compare("Wake latency", func(r *rig.Rig) func() time.Duration {
			w := waker{r, r.SMTP("operator")}
			return func() time.Duration {
				took, _ := w.wake("assistant", "")
				return took
			}
		}),
		compare("Mail hook's digest", func(r *rig.Rig) func() time.Duration {
			return func() time.Duration {
				time.Sleep(10 * time.Millisecond)
				return runHook(r, rand.Text())
			}
		}),
		compare("Inbox listing", func(r *rig.Rig) func() time.Duration { return commandTimer(r, "", "inbox") }),
		quickCommand(large, "Search for a rare word at 1,000,000 mails", 50*time.Millisecond, 100, rareWord, "search", rareWord),
	}
}

// rareWord is in one old mail of a multiplied store.
const rareWord = "antidisestablishment"

// quickCommand times a command, which must print want, beside one that only starts.
func quickCommand(r *rig.Rig, measure string, target time.Duration, n int, want string, args ...string) row {
	times := interleave(n, commandTimer(r, want, args...), commandTimer(r, "", "version"))
	median := times[0].median()
	return row{measure, ms(median), "starting the command " + ms(times[1].median()), target.String(), median <= target}
}

// commandTimer gives a function that times a command, which must print want.
func commandTimer(r *rig.Rig, want string, args ...string) func() time.Duration {
	return func() time.Duration {
		out, took := timed(r.T, r.Command("agenticmail", args...))
		if !strings.Contains(out, want) {
			r.T.Fatalf("%s printed no %q: %s", args[0], want, out)
		}
		return took
	}
}

// enlarge takes a seeded daemon to a million mails, and waits until it has
// indexed them, which would otherwise go on during the measures.
func enlarge(r *rig.Rig) {
	r.Stop()
	multiply(r, 1000)
	r.Serve()
	db, err := sql.Open("sqlite", r.Home.Store()+"?_pragma=busy_timeout(10000)")
	check(r.T, err)
	defer db.Close()
	for done := false; !done; time.Sleep(time.Second) {
		check(r.T, db.QueryRow("SELECT EXISTS (SELECT 1 FROM search_index WHERE rowid = (SELECT MAX(id) FROM mails))").Scan(&done))
	}
}

// seedMails is half unread mail to a bridge, and half requests with their answers.
const seedMails = 1000

func seeded(t rig.T) *rig.Rig {
	r := rig.Start(t, instant)
	fillBridge(r, seedMails/2)
	r.Run("account", "stop", "assistant")
	rate(seedMails/4, 16, func(int, int) { r.Send("assistant", "Say ok.") })
	r.Run("account", "resume", "assistant")
	r.Settle()
	return r
}

// multiply copies every mail of a stopped daemon, with its thread, request and
// turn, under new ids. Sending them all would take most of an hour.
func multiply(r *rig.Rig, times int) {
	db, err := sql.Open("sqlite", r.Home.Store())
	check(r.T, err)
	defer db.Close()
	// Each copy's turns get an hour of their own, in the past.
	const hour, stride = 3_600_000, 2 * seedMails
	var script strings.Builder
	fmt.Fprintf(&script, `PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF; PRAGMA cache_size = -1000000;
		UPDATE turns SET started_at = started_at - %[1]d, ended_at = ended_at - %[1]d;
		UPDATE folders SET next_uid = next_uid + %[2]d;`, times*hour, times*stride)
	for _, table := range []string{"threads", "message_ids", "mails", "bodies", "deliveries", "copies", "requests", "turns"} {
		var list string
		check(r.T, db.QueryRow("SELECT group_concat(name) FROM pragma_table_info($1)", table).Scan(&list))
		columns := strings.Split(list, ",")
		for i, c := range columns {
			switch {
			case slices.Contains(strings.Fields("id uid thread mail delivery request turn"), c), table == "requests" && c == "answer":
				columns[i] = fmt.Sprintf("%[1]s + SIGN(%[1]s) * n * %d", c, stride)
			case c == "message_id", c == "in_reply_to", c == "root":
				columns[i] = "n || " + c
			case c == "started_at", c == "ended_at":
				columns[i] = fmt.Sprint(c, " + n * ", hour)
			}
		}
		fmt.Fprintf(&script, `CREATE TEMP TABLE seed AS SELECT * FROM %[1]s;
			WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n + 1 < %[2]d)
			INSERT INTO %[1]s SELECT %[3]s FROM copy CROSS JOIN seed; DROP TABLE seed;`, table, times, strings.Join(columns, ", "))
	}
	fmt.Fprintf(&script, "UPDATE bodies SET text = text || ' %s' WHERE mail = (SELECT MIN(id) FROM mails WHERE id > %d)", rareWord, 2*stride)
	_, err = db.Exec(script.String())
	check(r.T, err)
	var mails int
	if check(r.T, db.QueryRow("SELECT COUNT(*) FROM mails").Scan(&mails)); mails < times*seedMails {
		r.T.Fatalf("the store has %d mails", mails)
	}
}
