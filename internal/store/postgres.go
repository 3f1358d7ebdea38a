package store

import (
	"cmp"
	"context"
	"database/sql"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// postgres is the engine for several machines. Writers take turns on one
// advisory lock; claims share that lock and keep apart by row locks.
type postgres struct {
	config *pgx.ConnConfig
}

const (
	// patience bounds one transaction, so that a server that has silently
	// gone becomes an error.
	patience = 30 * time.Second
	// writeLock is the advisory lock's key: "agml".
	writeLock = "1634168172"
	clock     = "(EXTRACT(EPOCH FROM clock_timestamp()) * 1000)::BIGINT"
)

func openPostgres(opts Options) (*sql.DB, engine, error) {
	config, err := pgx.ParseConfig(opts.Location)
	if err != nil {
		return nil, nil, err
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 5*time.Second)
	// A node that freezes inside a transaction must let go of the write lock
	// before the other nodes' leases run out.
	config.RuntimeParams["idle_in_transaction_session_timeout"] = strconv.FormatInt((opts.Lease / 4).Milliseconds(), 10)
	return stdlib.OpenDB(*config), postgres{config}, nil
}

func (postgres) begin(tx *Tx, mode mode) {
	switch mode {
	case reading:
		tx.exec("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
		tx.now = value[time.Time](tx, "SELECT "+clock)
	case writing:
		tx.exec("BEGIN ISOLATION LEVEL READ COMMITTED")
		tx.now = value[time.Time](tx, "SELECT "+clock+" FROM pg_advisory_xact_lock("+writeLock+")")
	case claiming:
		tx.exec("BEGIN ISOLATION LEVEL READ COMMITTED")
		tx.now = value[time.Time](tx, "SELECT "+clock+" FROM pg_advisory_xact_lock_shared("+writeLock+")")
	}
}

func (postgres) bound() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), patience)
}

func (postgres) schema(sql string) string { return sql }

func (postgres) skipLocked() string { return " FOR UPDATE SKIP LOCKED" }

func (postgres) announce(tx *Tx) {
	if len(tx.topics) > 0 {
		tx.exec("SELECT pg_notify('agenticmail', topic) FROM json_array_elements_text($1::TEXT::JSON) AS topic", asJSON{tx.topics})
	}
}

func (p postgres) listen(ctx context.Context, to *signals) {
	for ctx.Err() == nil {
		p.relay(ctx, to)
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
		}
	}
}

// relay passes on notifications for as long as one connection lasts.
func (p postgres) relay(ctx context.Context, to *signals) {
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
		to.send(Topic(n.Payload))
	}
}
