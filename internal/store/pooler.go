package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

var errPooled = errors.New("the database's address is that of a pooler that shares server connections between clients, " +
	"where notifications and prepared statements go astray: connect to PostgreSQL itself, or give the pooler `pool_mode = session`")

// checkPooler refuses a pooler in transaction or statement mode. A database that
// cannot be reached is left for the first transaction to report.
func (s *Store) checkPooler(ctx context.Context) error {
	p, ok := s.engine.(postgres)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.config.ConnectTimeout)
	defer cancel()
	if pooled, _ := p.pooled(ctx); pooled {
		return errPooled
	}
	return nil
}

// pooled reports whether one client meets two server processes, or two clients meet one.
func (p postgres) pooled(ctx context.Context) (bool, error) {
	process := func(conn *pgx.Conn) (id uint32, err error) {
		err = conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeSimpleProtocol).Scan(&id)
		return id, err
	}
	one, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return false, err
	}
	defer one.Close(ctx)
	first, err := process(one)
	if err != nil || first == one.PgConn().PID() { // a pooler makes up the id that it greets with
		return false, err
	}
	two, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return false, err
	}
	defer two.Close(ctx)
	again, err := process(one)
	if err != nil || again != first {
		return err == nil, err
	}
	other, err := process(two)
	return err == nil && other == first, err
}
