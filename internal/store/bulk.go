package store

import (
	"bytes"
	"context"
	"database/sql"
	"slices"
	"sync"
	"time"

	"agenticmail/internal/sys/large"
)

const (
	// minBulk is the most that a mail's own write takes in one row, and pieceSize what one write ahead of it takes.
	minBulk   = 256 << 10
	pieceSize = 1 << 20
	// stagingTime is how long the pieces that a crash has left are kept.
	stagingTime = time.Hour
)

// staging holds the bytes that are in the store for this node's mails that are yet to be committed, by their bulk's id.
type staging struct{ sync.Map }

// Stage stores a large mail's bytes, or its end, in many short writes, so that
// other mail gets in between. Until done is called, AddMail refers to them in
// place of writing them. If staging fails, AddMail writes them itself.
func (s *Store) Stage(ctx context.Context, data []byte) (done func()) {
	if len(data) <= minBulk {
		return func() {}
	}
	var id int64
	err := s.Apply(ctx, func(tx *Tx) {
		id = tx.engine.insert(tx, "INSERT INTO bulks (staged_until) VALUES ($1)", []any{tx.now.Add(stagingTime)})
	})
	if err != nil {
		return func() {}
	}
	for start := 0; start < len(data) && err == nil; start += pieceSize {
		err = s.exec(ctx, "INSERT INTO pieces (bulk, number, data) VALUES ($1, $2, $3)", id, start/pieceSize, data[start:min(start+pieceSize, len(data))])
	}
	if err == nil {
		s.staging.Store(id, data)
	}
	return func() {
		s.staging.Delete(id)
		// What fails here is left to FreeSpace.
		ctx := context.WithoutCancel(ctx)
		if s.exec(ctx, "UPDATE bulks SET staged_until = 0 WHERE id = $1", id) == nil {
			_ = s.deleteBulk(ctx, id)
		}
	}
}

func (s *Store) exec(ctx context.Context, query string, args ...any) error {
	return s.Apply(ctx, func(tx *Tx) { tx.exec(query, args...) })
}

// endOf gives the bulk that a mail's bytes end in, and its size. Both are 0 if there is none.
func (s *staging) endOf(raw []byte) (bulk int64, size int) {
	for id, staged := range s.Range {
		if data := staged.([]byte); bytes.HasSuffix(raw, data) {
			return id.(int64), len(data)
		}
	}
	return 0, 0
}

// addBody stores a mail's text and those of its bytes that are not staged.
func (tx *Tx) addBody(mail int64, raw []byte, text string) {
	const insert = "INSERT INTO bodies (mail, text, raw) VALUES ($1, $2, $3)"
	bulk, size := tx.staging.endOf(raw)
	if bulk == 0 || !value[bool](tx, "SELECT staged_until > $1 FROM bulks WHERE id = $2", tx.now, bulk) {
		tx.change(noLock, insert, mail, text, raw)
		return
	}
	tx.change(noLock, insert, mail, text, raw[:len(raw)-size])
	tx.change(noLock, "INSERT INTO body_bulks (mail, bulk) VALUES ($1, $2)", mail, bulk)
}

// Raw is a mail's bytes as they came. Unless it is known to be small, use LoadRaw.
func (tx *Tx) Raw(mail int64) (raw []byte) {
	var size int
	if !tx.scan([]any{&raw, &size}, "SELECT raw, size FROM bodies JOIN mails ON id = mail WHERE mail = $1", mail) || len(raw) >= size {
		return raw
	}
	raw = slices.Grow(raw, size-len(raw))
	tx.each(func(r row) error {
		var piece sql.RawBytes
		err := r.Scan(&piece)
		raw = append(raw, piece...)
		return err
	}, "SELECT data FROM pieces WHERE bulk = (SELECT bulk FROM body_bulks WHERE mail = $1) ORDER BY number", mail)
	return raw
}

// LoadRaw waits until there is memory for a mail, and gives its bytes: none if
// it has gone. Call done, even after an error, once they and what was parsed
// from them are no longer needed.
func (s *Store) LoadRaw(ctx context.Context, m Mail) (raw []byte, done func(), err error) {
	if done, err = large.Wait(ctx, m.Size); err == nil {
		raw, err = Get(ctx, s, func(tx *Tx) []byte { return tx.Raw(m.ID) })
	}
	return raw, done, err
}

const unusedBulks = "SELECT id FROM bulks WHERE staged_until <= $1 AND NOT EXISTS (SELECT 1 FROM body_bulks WHERE bulk = bulks.id)"

// deleteBulk deletes a bulk that no mail has, a few pieces to a write.
func (s *Store) deleteBulk(ctx context.Context, id int64) error {
	_, err := s.Repeat(ctx, func(tx *Tx) bool {
		unused := value[int64](tx, unusedBulks+" AND id = $2", tx.now, id) != 0
		if unused && tx.exec("DELETE FROM pieces WHERE bulk = $1 AND number IN (SELECT number FROM pieces WHERE bulk = $1 LIMIT 4)", id) == 0 {
			tx.exec("DELETE FROM bulks WHERE id = $1", id)
		}
		return unused
	})
	return err
}

// FreeSpace deletes, in short writes, the content of strangers' mail that is no
// longer held, and the pieces that no mail has.
func (s *Store) FreeSpace(ctx context.Context) error {
	if err := s.emptyRefused(ctx); err != nil {
		return err
	}
	unused, err := Get(ctx, s, func(tx *Tx) []int64 { return values[int64](tx, unusedBulks, tx.now) })
	for i := 0; i < len(unused) && err == nil; i++ {
		err = s.deleteBulk(ctx, unused[i])
	}
	return err
}
