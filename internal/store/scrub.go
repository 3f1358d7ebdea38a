package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
)

// unscrubbed is the setting that is set while the files may hold traces of deleted mail.
const unscrubbed = "unscrubbed"

// ErrLogInUse says that traces of deleted mail are left for a later Scrub.
var ErrLogInUse = errors.New("a backup or another long read keeps deleted mail in the store's log for now")

// Scrub clears the traces of purged mail from the store's files, if there may be any.
func (s *Store) Scrub(ctx context.Context) error {
	mark, err := Get(ctx, s, func(tx *Tx) string { return tx.Setting(unscrubbed) })
	if err != nil || mark == "" {
		return err
	}
	// PostgreSQL's files are left to the server's own vacuum, and to the expiry of its log.
	steps := []func(context.Context) error{s.FreeSpace}
	if !s.Shared() { // secure_delete has overwritten the rows themselves
		steps = append(steps, s.mergeIndex, s.clearGaps, s.emptyLog)
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return s.exec(ctx, "DELETE FROM settings WHERE name = $1 AND value = $2", unscrubbed, mark)
}

// mergeIndex makes the search index drop the terms of deleted mail. A negative count
// of pages begins to merge all of it, and a step that has done any work changes two rows.
func (s *Store) mergeIndex(ctx context.Context) error {
	pages := -50
	_, err := s.Repeat(ctx, func(tx *Tx) bool {
		before := value[int64](tx, "SELECT total_changes()")
		tx.exec("INSERT INTO search_index (search_index, rank) VALUES ('merge', $1)", pages)
		pages = 50
		return value[int64](tx, "SELECT total_changes()") >= before+2
	})
	return err
}

// clearGaps zeroes the unused middle of each page. When SQLite moves a row to
// another page, it can leave a copy there, which outlasts the row's deletion.
func (s *Store) clearGaps(ctx context.Context) (err error) {
	// Past this many pages, the number that begins an overflow page could pass for a b-tree's header.
	const mostPages, pagesPerWrite = 1 << 25, 256
	for next, last := int64(2), int64(2); next <= last && err == nil; {
		err = s.Apply(ctx, func(tx *Tx) {
			if last = value[int64](tx, "PRAGMA page_count"); last >= mostPages {
				last = 0
			}
			for end := min(next+pagesPerWrite, last+1); next < end; next++ {
				page := value[[]byte](tx, "SELECT data FROM sqlite_dbpage WHERE pgno = $1", next)
				if gap := gapOf(page); bytes.Count(gap, []byte{0}) < len(gap) {
					clear(gap)
					tx.exec("UPDATE sqlite_dbpage SET data = $2 WHERE pgno = $1", next, page)
				}
			}
		})
	}
	return err
}

// gapOf gives the "unallocated region" of a b-tree page, as SQLite's file format
// names it: from the end of the cell pointers to the start of the cells.
func gapOf(page []byte) []byte {
	if len(page) == 0 {
		return nil
	}
	header := map[byte]int{2: 12, 5: 12, 10: 8, 13: 8}[page[0]]
	start, end := header+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if header == 0 || start > end || end > len(page) {
		return nil
	}
	return page[start:end]
}

// emptyLog keeps the writer out while it waits for readers, so it waits briefly and tries again.
func (s *Store) emptyLog(ctx context.Context) error {
	c := &connection{db: s.db}
	defer c.close()
	if err := c.connect(ctx); err != nil {
		return err
	}
	if _, err := c.conn.ExecContext(ctx, "PRAGMA busy_timeout = 50; PRAGMA wal_checkpoint(PASSIVE)"); err != nil {
		return err
	}
	for range 10 {
		var busy, frames, copied int
		if err := c.conn.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &frames, &copied); err != nil || busy == 0 {
			return err
		}
		sleep(ctx, reconnectPause, nil)
	}
	return ErrLogInUse
}

// clearFreeSpace rewrites, once, a SQLite file that was used without secure_delete:
// its free space holds copies of rows that no purge would find.
func (s *Store) clearFreeSpace(ctx context.Context) {
	c := &connection{db: s.db}
	defer c.close()
	var cleared bool
	err := c.connect(ctx)
	if err == nil {
		err = c.conn.QueryRowContext(ctx, "PRAGMA user_version").Scan(&cleared)
	}
	if err == nil && !cleared {
		_, err = c.conn.ExecContext(ctx, "PRAGMA temp_store = FILE; VACUUM; PRAGMA user_version = 1")
	}
	if err != nil {
		slog.Warn("cannot clear the store's free space, so a purge may leave traces; the next start tries again", "error", err)
	}
}
