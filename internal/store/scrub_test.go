package store

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
)

// Deleting in a random order makes SQLite move rows between pages.
func TestNoTraceOfErasedMailStaysInTheFile(t *testing.T) {
	t.Parallel()
	const mails = 600
	opts, random := emptySQLite(t), rand.New(rand.NewPCG(2, 2))
	s := open(t, opts)
	word := func(i int) string { return fmt.Sprintf("zq%06dx", i) }
	change(t, s, func(tx *Tx) {
		for i := range mails {
			addText(tx, strings.Repeat(word(i)+" ", 1+random.IntN(150)))
		}
	})
	must(t, s.FillIndex(t.Context()))
	order := random.Perm(mails)
	change(t, s, func(tx *Tx) {
		for _, i := range order[mails/10:] {
			for tx.MarkForPurge(int64(i + 1)); tx.EraseSome(int64(i + 1)); {
				continue
			}
		}
	})
	must(t, s.Scrub(t.Context()))
	data, err := os.ReadFile(opts.Location)
	must(t, err)
	left := map[string]bool{}
	for _, found := range regexp.MustCompile(`zq\d{6}x`).FindAll(data, -1) {
		left[string(found)] = true
	}
	for n, i := range order {
		if kept := n < mails/10; left[word(i)] != kept {
			t.Errorf("%s: kept is %v, and in the file is %v", word(i), kept, !kept)
		}
	}
	if damage := look(t, s, s.engine.damage); len(damage) > 0 {
		t.Errorf("the file is damaged: %v", damage)
	}
	if found := look(t, s, func(tx *Tx) []Thread { return tx.SearchThreads(Viewer{}, []string{word(order[0])}, Window{}) }); len(found) != 1 {
		t.Errorf("a mail that was kept is found in %d threads", len(found))
	}
}

func TestWhatAnEarlierVersionDeletedLeavesTheFile(t *testing.T) {
	t.Parallel()
	opts := Options{Location: t.TempDir() + "/store.db"}
	db, err := sql.Open("sqlite", opts.Location)
	must(t, err)
	_, err = db.ExecContext(t.Context(), "CREATE TABLE old (text); INSERT INTO old VALUES ('a secret'); DELETE FROM old WHERE text <> ''")
	must(t, err)
	must(t, db.Close())
	holdsSecret := func() bool {
		data, err := os.ReadFile(opts.Location)
		must(t, err)
		return bytes.Contains(data, []byte("a secret"))
	}
	before := holdsSecret()
	must(t, open(t, opts).emptyLog(t.Context()))
	if after := holdsSecret(); !before || after {
		t.Errorf("the file holds the words before the upgrade: %v, and after it: %v", before, after)
	}
}
