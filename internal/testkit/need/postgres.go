package need

import (
	"testing"

	"agenticmail/internal/testkit/postgres"
)

// Postgres needs the PostgreSQL server's programs.
func Postgres(t testing.TB) {
	t.Helper()
	if _, err := postgres.Bin(); err != nil {
		Missing(t, err)
	}
}
