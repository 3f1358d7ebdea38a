// Package migrations holds the store's schema as numbered SQL files, written
// for PostgreSQL in the subset that SQLite also runs. A released file is
// never edited: a change to the schema is a new file.
package migrations

import "embed"

// Files are named NNNN_topic.sql and apply in that order.
//
//go:embed *.sql
var Files embed.FS
