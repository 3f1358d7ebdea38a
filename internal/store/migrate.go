package store

import (
	"context"
	"fmt"
	"io/fs"
	"slices"

	"agenticmail/migrations"
)

// migrate applies the migrations that the database lacks. It is one write, so
// nodes that start together take turns, and a crash leaves the old schema.
func (s *Store) migrate(ctx context.Context) error {
	known, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return err
	}
	l := &link{db: s.db}
	defer l.close()
	return s.transact(ctx, l, writing, func(tx *Tx) error {
		tx.script("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)")
		applied := values[string](tx, "SELECT name FROM migrations")
		for _, name := range applied {
			if !slices.Contains(known, name) {
				return fmt.Errorf("the store was written by a newer version (it has migration %s) and is left untouched: upgrade agenticmail", name)
			}
		}
		for _, name := range known {
			if slices.Contains(applied, name) {
				continue
			}
			sql, err := migrations.Files.ReadFile(name)
			if err != nil {
				return err
			}
			tx.script(s.engine.schema(string(sql)))
			tx.exec("INSERT INTO migrations (name) VALUES ($1)", name)
		}
		return nil
	})
}
