package store

import (
	"errors"
	"testing"
)

func TestAFaultInAWriteShowsNoDetails(t *testing.T) {
	onEachEngine(t, func(t *testing.T, opts Options) {
		s := open(t, opts)
		for name, fault := range map[string]func(*Tx){
			"a panic":           func(*Tx) { panic("secret") },
			"a bad statement":   func(tx *Tx) { tx.exec("DELETE FROM secret") },
			"a mistyped column": func(tx *Tx) { value[int](tx, "SELECT 'secret'") },
		} {
			err := s.Write(t.Context(), func(tx *Tx) error {
				fault(tx)
				return nil
			})
			if !errors.Is(err, ErrInternal) || err.Error() != ErrInternal.Error() {
				t.Errorf("%s: %v", name, err)
			}
		}
		must(t, s.CheckWritable(t.Context()))
	})
}

func TestConnectionsToAServerThatBecameReadOnlyAreReplaced(t *testing.T) {
	s := open(t, emptyPostgres(t))
	const listeners = "pg_stat_activity WHERE datname = current_database() AND query LIKE 'LISTEN%'"
	awaitRow(t, s, listeners)
	old := look(t, s, func(tx *Tx) int64 { return value[int64](tx, "SELECT pid FROM "+listeners) })
	demote := func(tx *Tx) bool {
		tx.script("SET default_transaction_read_only = on")
		return true
	}
	for range readers {
		look(t, s, demote)
	}
	change(t, s, func(tx *Tx) { demote(tx) })
	if err := s.CheckWritable(t.Context()); !errors.Is(err, ErrUnavailable) {
		t.Fatalf("a write to the old server: %v", err)
	}
	must(t, s.CheckWritable(t.Context()))
	for range readers {
		if look(t, s, func(tx *Tx) string { return value[string](tx, "SHOW default_transaction_read_only") }) != "off" {
			t.Error("a connection to the old server is still in use")
		}
	}
	awaitRow(t, s, listeners+" AND pid <> $1", old)
}
