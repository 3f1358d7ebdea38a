package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// postgres is the engine for several machines. Its locks are advisory ones,
// which end with their transaction.
type postgres struct {
	config *pgx.ConnConfig
	// lockTimeout is how long this node may hold locks while it sends nothing.
	lockTimeout time.Duration
	// instanceID begins this store's notifications, so that it can skip its own.
	instanceID string
}

const (
	// transactionTimeout bounds one transaction, so that a server that has silently
	// gone becomes an error.
	transactionTimeout = 30 * time.Second
	// writeLock is the key of the lock on the whole store: "agml".
	writeLock = "1634168172"
	clock     = "(EXTRACT(EPOCH FROM clock_timestamp()) * 1000)::BIGINT"
	// planByIndex has each statement planned once, to use indexes and join in the order written. A WriteIn looks up a few
	// rows in queues, whose size changes faster than the server's statistics. Plans that trusted those read whole tables.
	planByIndex = `SET plan_cache_mode = force_generic_plan; SET join_collapse_limit = 1;
		SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off`
)

func openPostgres(opts Options) (*sql.DB, engine, error) {
	config, err := pgx.ParseConfig(opts.Location)
	if err != nil {
		return nil, nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 5*time.Second)
	// A node can freeze with both a Write and several WriteIns in line for their locks.
	// They must all be over well before the other nodes' leases run out.
	return stdlib.OpenDB(*config), postgres{config: config, lockTimeout: opts.Lease / 5, instanceID: rand.Text()}, nil
}

func (p postgres) begin(tx *Tx, mode mode) {
	const snapshot, latest = "REPEATABLE READ READ ONLY", "READ COMMITTED"
	const alone, together = " FROM pg_advisory_xact_lock(" + writeLock + ")", " FROM pg_advisory_xact_lock_shared(" + writeLock + ")"
	how := [...]struct {
		isolation, lock string
		// silence is how long the server waits for us, to speak or to listen; 0 is for ever.
		silence time.Duration
	}{
		reading:      {snapshot, "", transactionTimeout},
		writing:      {latest, alone, p.lockTimeout},
		sharing:      {latest, together, p.lockTimeout},
		renewing:     {latest, "", p.lockTimeout},
		snapshotting: {snapshot, "", 0},
		rebuilding:   {latest, alone, 0},
	}[mode]
	if !tx.connection.configured {
		// On tables without statistics, the server can spend seconds compiling a query that takes milliseconds.
		settings := fmt.Sprintf("SET jit = off; SET idle_in_transaction_session_timeout = %d; SET tcp_user_timeout = %[1]d;", how.silence.Milliseconds())
		if mode == sharing {
			settings += planByIndex
		}
		_, err := tx.connection.conn.ExecContext(tx.ctx, settings)
		tx.fail(err)
		tx.connection.configured = err == nil
	}
	tx.queue(call{sql: "BEGIN ISOLATION LEVEL " + how.isolation})
	tx.queue(call{sql: "SELECT " + clock + how.lock, visit: func(r row) error { return r.Scan(asMillis{&tx.now}) }})
	if mode == sharing {
		// A frozen node's WriteIns give up on one another, or each in turn would get a lock and keep it.
		// None gives up on a Write, since it would become one too, and make the others wait longer.
		tx.queue(call{sql: fmt.Sprint("SET LOCAL lock_timeout = ", p.lockTimeout.Milliseconds()/2)})
	}
	p.lock(tx, tx.locks, true)
}

func (postgres) lock(tx *Tx, locks []lock, wait bool) (taken []lock) {
	from := " FROM pg_try_advisory_xact_lock($1) AS free WHERE free"
	if wait {
		from = " FROM pg_advisory_xact_lock($1)"
	}
	for _, l := range locks {
		tx.queue(call{sql: "SELECT " + clock + from, args: []any{int64(l)}, visit: func(r row) error {
			taken = append(taken, l)
			return r.Scan(asMillis{&tx.now})
		}})
	}
	tx.flush()
	return taken
}

// send makes one round trip. The server skips all that follows a failure, a
// COMMIT too, so a change that must find its row fails there, by dividing by zero.
func (postgres) send(tx *Tx, calls []call) error {
	var batch pgx.Batch
	for _, c := range calls {
		if c.stale != nil {
			c.sql = "WITH changed AS (" + c.sql + " RETURNING 1) SELECT 1 / COUNT(*) FROM changed"
		}
		batch.Queue(c.sql, c.args...)
	}
	return tx.connection.conn.Raw(func(conn any) error {
		results := conn.(*stdlib.Conn).Conn().SendBatch(tx.ctx, &batch)
		for _, c := range calls {
			if err := receive(tx, c, results); c.stale != nil && hasCode(err, "22012") {
				tx.abort(c.stale)
			} else {
				tx.fail(err)
			}
		}
		return results.Close()
	})
}

func receive(tx *Tx, c call, results pgx.BatchResults) error {
	if c.visit == nil {
		tag, err := results.Exec()
		if c.result != nil {
			c.result.changed = tag.RowsAffected()
		}
		return err
	}
	rows, _ := results.Query() // rows has the error too
	for tx.err == nil && rows.Next() {
		tx.abort(c.visit(rows))
	}
	rows.Close()
	return rows.Err()
}

func (postgres) bound() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), transactionTimeout)
}

func (postgres) schema(sql string) string { return sql }

func (postgres) insert(tx *Tx, statement string, args []any) (id int64) {
	tx.scan([]any{&id}, statement+" RETURNING id", args...)
	return id
}

func (postgres) skipLocked() string { return " FOR UPDATE SKIP LOCKED" }

func (postgres) temporary(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	// The classes of SQLSTATE for bad data, a broken constraint, bad SQL and a program limit.
	return !ok || !slices.Contains([]string{"22", "23", "42", "54"}, refusal.Code[:2])
}

func (postgres) readOnly(err error) bool { return hasCode(err, "25006") }

// contended knows the codes for lock_timeout, a deadlock and a duplicate key.
func (postgres) contended(err error) bool { return hasCode(err, "55P03", "40P01", "23505") }

func hasCode(err error, codes ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, refusal.Code)
}

func (postgres) hasTable(tx *Tx, table string) bool {
	// A query, unlike to_regclass, sees a table that was made while we waited for the lock.
	return value[bool](tx, "SELECT EXISTS (SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = $1)", table)
}

func (postgres) lastID(tx *Tx, table string) int64 {
	return value[int64](tx, "SELECT COALESCE(pg_sequence_last_value(pg_get_serial_sequence($1, 'id')), 0)", table)
}

func (postgres) setLastID(tx *Tx, table string, id int64) {
	tx.exec("SELECT setval(pg_get_serial_sequence($1, 'id'), $2)", table, id)
}

func (postgres) fill(tx *Tx, t layout, next func() []any) {
	if tx.flush(); tx.err != nil {
		return
	}
	tx.fail(tx.connection.conn.Raw(func(conn any) error {
		rows := pgx.CopyFromFunc(func() ([]any, error) { return next(), nil })
		_, err := conn.(*stdlib.Conn).Conn().CopyFrom(tx.ctx, pgx.Identifier{t.name}, t.columns, rows)
		return err
	}))
}

// damage finds nothing: the files are the server's to check, with pg_amcheck.
func (postgres) damage(*Tx) []string { return nil }

func (postgres) indexSchema() string {
	return "CREATE TABLE search_index (rowid BIGINT PRIMARY KEY, terms TSVECTOR NOT NULL); CREATE INDEX search_index_terms ON search_index USING GIN (terms)"
}

func (postgres) indexValue() string { return "array_to_tsvector(string_to_array($2, ' '))" }

func (postgres) indexMatch(prefixes []string) (condition, pattern string) {
	return "terms @@ ?::TEXT::TSQUERY", "'" + strings.Join(prefixes, "':* & '") + "':* | '" + anyTerm + "'"
}

func (p postgres) announce(tx *Tx) {
	if len(tx.topics) > 0 {
		tx.change(noLock, "SELECT pg_notify('agenticmail', $1 || topic) FROM json_array_elements_text($2::TEXT::JSON) AS topic", p.instanceID+" ", asJSON{tx.topics})
	}
}

// listen passes on notifications for as long as one connection lasts.
func (p postgres) listen(ctx context.Context, to *signals) {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, "LISTEN agenticmail"); err != nil {
		return
	}
	to.sendAll() // anything may have happened while nobody listened
	for {
		n, err := conn.WaitForNotification(ctx)
		if err != nil {
			return
		}
		if sender, topic, _ := strings.Cut(n.Payload, " "); sender != p.instanceID {
			to.send(Topic(topic))
		}
	}
}
