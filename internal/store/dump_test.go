package store

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"agenticmail/hosts"
)

func dump(t *testing.T, opts Options) []byte {
	t.Helper()
	var out bytes.Buffer
	must(t, ReadSnapshot(t.Context(), opts, func(tx *Tx) error { return tx.Dump(&out) }))
	return out.Bytes()
}

func load(t *testing.T, opts Options, dump []byte) error {
	backup, err := OpenBackup(bytes.NewReader(dump))
	if err != nil {
		return err
	}
	return Rebuild(t.Context(), opts, func(tx *Tx) error { return tx.Load(backup) })
}

// tablesOf gives a dump's text without the line that holds its time.
func tablesOf(t *testing.T, dump []byte) string {
	t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(dump))
	must(t, err)
	text, err := io.ReadAll(unzipped)
	must(t, err)
	_, tables, _ := strings.Cut(string(text), "\n")
	return tables
}

// fillEveryTable puts one row into each table, whatever the migrations have made.
// All ids and all names are the same, so every reference holds.
func fillEveryTable(t *testing.T, tx *Tx) {
	_, tables, err := tx.schema()
	must(t, err)
	sample := map[string]any{
		"BIGINT": int64(1<<53 + 1), "INTEGER": int64(1<<53 + 1), "BOOLEAN": true, "DOUBLE PRECISION": 0.1,
		"BLOB": []byte{0, 255, '\n'}, "TEXT": "é \"\\\n\t007",
	}
	for _, table := range tables {
		var row []any
		for _, kind := range table.types {
			if sample[kind] == nil {
				t.Fatalf("%s has a column of type %s, which a backup does not know", table.name, kind)
			}
			row = append(row, sample[kind])
		}
		tx.engine.fill(tx, table, func() (next []any) {
			next, row = row, nil
			return next
		})
	}
	tx.script("UPDATE nodes SET alive_until = 0; UPDATE leases SET expires_at = 0") // as loading leaves them
}

func TestEveryTableSurvivesTheWayToPostgresAndBack(t *testing.T) {
	there := emptyPostgres(t)
	t.Parallel()
	here, back := emptySQLite(t), emptySQLite(t)
	change(t, open(t, here), func(tx *Tx) { fillEveryTable(t, tx) })
	want := dump(t, here)
	must(t, load(t, there, want))
	must(t, load(t, back, dump(t, there)))
	if got, want := tablesOf(t, dump(t, back)), tablesOf(t, want); got != want || !strings.Contains(got, "9007199254740993") {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestLoadingIsAllOrNothingAndNeverReusesAnID(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		s := open(t, opts)
		var gone Delivery
		change(t, s, func(tx *Tx) {
			tx.script("CREATE TABLE someone_elses (id BIGINT)")
			mailAgent(tx, "ada")
			gone = mailAgent(tx, "bob")
			tx.DeleteAccount("bob")
		})
		good := dump(t, opts)
		change(t, s, func(tx *Tx) { mailAgent(tx, "ada") })

		if err := load(t, opts, good[:len(good)-1]); !errors.Is(err, ErrDamaged) || look(t, s, (*Tx).Contents).Mails != 3 {
			t.Errorf("a backup that is cut short changed the store, or gave %v", err)
		}
		must(t, load(t, opts, good))
		change(t, s, func(tx *Tx) {
			if d := mailAgent(tx, "ada"); d.ID != gone.ID+1 || d.UID != 2 || !tx.engine.hasTable(tx, "someone_elses") {
				t.Errorf("after loading, the next delivery is %d with uid %d, or another's table has gone", d.ID, d.UID)
			}
		})
	})
}

func TestABackupOfAnOlderSchemaIsUpgraded(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		must(t, Rebuild(t.Context(), opts, func(tx *Tx) error {
			err := tx.migrate(knownMigrations()[:1])
			tx.SetPaused(true)
			return err
		}))
		must(t, load(t, opts, dump(t, opts)))
		must(t, ReadSnapshot(t.Context(), opts, func(tx *Tx) error {
			if !tx.Paused() {
				t.Error("the backup's contents are lost")
			}
			_, err := tx.Verify()
			return err
		}))
	})
}

func TestVerifyFindsEachKindOfFault(t *testing.T) {
	faults := map[string]string{
		"bytes":             "UPDATE mails SET size = 1",
		"mail's thread":     "UPDATE mails SET thread = 99",
		"delivery's turn":   "UPDATE deliveries SET turn = 99",
		"request's thread":  "UPDATE requests SET answer = 99",
		"uid again":         "UPDATE folders SET next_uid = 2",
		"id again":          "UPDATE turns SET id = 99 WHERE id = 2",
		"wake state":        "UPDATE deliveries SET wake = 'lost'",
		"queue":             "UPDATE lanes SET queued = FALSE",
		"running mail":      "UPDATE deliveries SET wake = 'running', turn = 1",
		"holds its lane":    "DELETE FROM leases",
		"lane of its":       "UPDATE deliveries SET lane = 'other'",
		"state agrees":      "UPDATE requests SET state = 'held'",
		"overlap":           "UPDATE turns SET ended_at = ended_at + 1 WHERE id = 1",
		"open request":      "UPDATE deliveries SET wake = 'done'",
		"merged":            "UPDATE requests SET merged_into = 2 WHERE id = 1; UPDATE requests SET state = 'failed', closed_at = 1 WHERE id = 2",
		"answered mail":     "UPDATE requests SET state = 'answered'",
		"answered a mail t": "UPDATE mails SET kind = 'answer', turn = 1, in_reply_to = '1@test'",
	}
	onEachEngine(t, func(t *testing.T, opts Options) {
		change(t, open(t, opts), func(tx *Tx) {
			mailAgent(tx, "ada")
			mailAgent(tx, "ada")
			ended := Turn{Account: "ada", Lane: "ada", Request: 1}
			tx.StartTurn(&ended, time.Hour)
			tx.EndTurn(ended, TurnFailed, hosts.Failure{})
			tx.EndLease(ended)
			tx.StartTurn(&Turn{Account: "ada", Lane: "ada"}, time.Hour)
			_, tables, err := tx.schema()
			must(t, err)
			if broken := Broken(tx.check(tables)); len(broken) > 0 {
				t.Errorf("a sound store fails: %v", broken)
			}
			for check, fault := range faults {
				_ = tx.Attempt(func(tx *Tx) error {
					tx.script(fault)
					if broken := fmt.Sprint(Broken(tx.check(tables))); !strings.Contains(broken, check) {
						t.Errorf("after %s, verify found %s (%v)", fault, broken, tx.err)
					}
					return errors.New("undo it")
				})
			}
		})
	})
}
