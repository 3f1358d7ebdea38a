package store

import (
	"context"
	"errors"
	"net"

	"github.com/jackc/pgx/v5"
)

var errPooled = errors.New("the database's address is that of a pooler that shares server connections between clients, " +
	"where notifications and prepared statements go astray: connect to PostgreSQL itself, or give the pooler `pool_mode = session`")

var errPoolFull = errors.New("the database has greeted a connection but does not answer on it, as a pooler does when it is full: " +
	"give that a `default_pool_size` of 11 for each node, and 2 more for commands")

// checkPooler refuses a pooler that is full, or in transaction or statement mode. A database that
// cannot be reached is left for the first transaction to report.
func (s *Store) checkPooler(ctx context.Context) error {
	p, ok := s.engine.(postgres)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.config.ConnectTimeout)
	defer cancel()
	if err := p.checkPooler(ctx); errors.Is(err, errPooled) || errors.Is(err, errPoolFull) {
		return err
	}
	return nil
}

// checkPooler gives errPooled if one client meets two server processes, or two clients meet one.
func (p postgres) checkPooler(ctx context.Context) error {
	// Nothing is dialled past the deadline. The driver would do so to cancel the query, which can crash PgBouncer 1.18.
	config := p.config.Copy()
	config.DialFunc = func(_ context.Context, network, address string) (net.Conn, error) {
		return p.config.DialFunc(ctx, network, address)
	}
	one, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer one.Close(ctx)
	first, err := serverProcess(ctx, one)
	if err != nil || first == one.PgConn().PID() { // a pooler makes up the id that it greets with
		return err
	}
	two, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer two.Close(ctx)
	again, err := serverProcess(ctx, one)
	if err != nil {
		return err
	}
	other, err := serverProcess(ctx, two)
	if err == nil && (again != first || other == first) {
		return errPooled
	}
	return err
}

func serverProcess(ctx context.Context, conn *pgx.Conn) (id uint32, err error) {
	err = conn.QueryRow(ctx, "SELECT pg_backend_pid()", pgx.QueryExecModeSimpleProtocol).Scan(&id)
	// A full pooler greets a client, and then keeps its first query waiting.
	if errors.Is(err, context.DeadlineExceeded) {
		return 0, errPoolFull
	}
	return id, err
}
