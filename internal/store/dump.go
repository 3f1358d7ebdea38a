package store

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"
)

// A dump is the same on both engines: lines of JSON under gzip, whose checksum
// shows any damage. After a dumpHead, each table is a tableHead, an array for
// each row, and null.
const dumpFormat = "agenticmail backup 1"

type dumpHead struct {
	Format     string    `json:"format"`
	TakenAt    time.Time `json:"takenAt"`
	Migrations []string  `json:"migrations"`
}

type tableHead struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
	LastID  int64    `json:"lastId,omitempty"`
}

// The faults of a file that is given as a backup.
var (
	ErrNotABackup = errors.New("it is not a file that `agenticmail backup` wrote")
	ErrDamaged    = errors.New("the backup is damaged or cut short")
)

// Dump writes the whole store, a row at a time.
func (tx *Tx) Dump(w io.Writer) error {
	applied, tables, err := tx.schema()
	if err != nil {
		return err
	}
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	lines := json.NewEncoder(zipped)
	lines.SetEscapeHTML(false)
	put := func(line any) {
		if tx.err == nil {
			tx.err = lines.Encode(line)
		}
	}
	put(dumpHead{dumpFormat, tx.now, applied})
	for _, t := range tables {
		head := tableHead{Table: t.name, Columns: t.columns}
		if t.generated {
			head.LastID = tx.engine.lastID(tx, t.name)
		}
		put(head)
		cells := t.cells()
		tx.each(func(r row) error {
			if err := r.Scan(cells...); err != nil {
				return err
			}
			return lines.Encode(cells)
		}, t.selection())
		put(nil)
	}
	if tx.err != nil {
		return tx.err
	}
	return zipped.Close()
}

func (t layout) selection() string {
	all := "SELECT " + strings.Join(t.columns, ", ") + " FROM " + t.name
	if len(t.key) == 0 {
		return all
	}
	return all + " ORDER BY " + strings.Join(t.key, ", ")
}

// cells makes the places for one row. Each points to a pointer, which is nil for NULL.
func (t layout) cells() []any {
	row := make([]any, len(t.types))
	for i, kind := range t.types {
		switch kind {
		case "BIGINT", "INTEGER":
			row[i] = new(*int64)
		case "BOOLEAN":
			row[i] = new(*bool)
		case "DOUBLE PRECISION":
			row[i] = new(*float64)
		case "BLOB":
			row[i] = new(*[]byte)
		default:
			row[i] = new(*string)
		}
	}
	return row
}

// Backup is a dump that is being read.
type Backup struct {
	head   dumpHead
	zipped io.Reader
	lines  *json.Decoder
}

// OpenBackup reads the start of a dump, and refuses one from a newer version.
func OpenBackup(r io.Reader) (*Backup, error) {
	zipped, err := gzip.NewReader(r)
	if err != nil {
		return nil, ErrNotABackup
	}
	b := &Backup{zipped: zipped, lines: json.NewDecoder(zipped)}
	err = b.lines.Decode(&b.head)
	if _, notJSON := errors.AsType[*json.SyntaxError](err); notJSON || err == nil && b.head.Format != dumpFormat {
		return nil, ErrNotABackup
	} else if err != nil {
		return nil, damaged(err)
	}
	return b, refuseNewer("the backup", b.head.Migrations)
}

// TakenAt is the time of the snapshot.
func (b *Backup) TakenAt() time.Time { return b.head.TakenAt }

// Check reads what is left of the dump, which proves all of it by its checksum.
func (b *Backup) Check() error {
	_, err := io.Copy(io.Discard, b.zipped)
	return damaged(err)
}

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w (%w)", ErrDamaged, err)
}

// row reads the next row of a table, or nil after its last.
func (b *Backup) row(t layout) ([]any, error) {
	var line []json.RawMessage
	if err := b.lines.Decode(&line); err != nil || line == nil {
		return nil, damaged(err)
	}
	row := t.cells()
	if len(line) != len(row) {
		return nil, damaged(fmt.Errorf("a row of %s has %d columns", t.name, len(line)))
	}
	for i, cell := range row {
		if err := json.Unmarshal(line[i], cell); err != nil {
			return nil, damaged(err)
		}
		row[i] = nil
		if held := reflect.ValueOf(cell).Elem(); !held.IsNil() {
			row[i] = held.Elem().Interface()
		}
	}
	return row, nil
}

// Load replaces whatever store the database holds with a backup's, and brings
// that up to this version's schema.
func (tx *Tx) Load(b *Backup) error {
	if err := tx.drop(); err != nil {
		return err
	}
	if err := tx.migrate(b.head.Migrations); err != nil {
		return err
	}
	_, tables, err := tx.schema()
	if err != nil {
		return err
	}
	for _, t := range tables {
		if err := tx.loadTable(b, t); err != nil {
			return err
		}
	}
	if err := b.Check(); err != nil {
		return err
	}
	if err := tx.migrate(knownMigrations()); err != nil {
		return err
	}
	// The daemons that were running then do not serve this copy.
	tx.exec("UPDATE nodes SET alive_until = 0")
	tx.exec("UPDATE leases SET expires_at = 0")
	return tx.err
}

// RenewFolders makes every folder a new one to mail clients. A store that has
// gone back in time hands out again the uids that they have cached.
func (tx *Tx) RenewFolders() {
	tx.exec("UPDATE folders SET created_at = $1", tx.now.Add(time.Second))
}

func (tx *Tx) loadTable(b *Backup, t layout) (err error) {
	var head tableHead
	if err := b.lines.Decode(&head); err != nil {
		return damaged(err)
	}
	if head.Table != t.name || !slices.Equal(head.Columns, t.columns) {
		return damaged(fmt.Errorf("it lacks the table %s as its migrations make it", t.name))
	}
	tx.script("DELETE FROM " + t.name) // a migration may have put rows there
	tx.engine.fill(tx, t, func() (row []any) {
		row, err = b.row(t)
		return row
	})
	if head.LastID > 0 {
		tx.engine.setLastID(tx, t.name, head.LastID)
	}
	return errors.Join(err, tx.err)
}
