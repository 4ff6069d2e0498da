package store

import (
	"context"
	"database/sql"
	"time"
)

// engine is what differs between SQLite and PostgreSQL.
type engine interface {
	shared() bool
	// begin starts a write transaction; an exclusive one excludes every other,
	// on all replicas. A shared engine also returns its clock and the newest
	// revision of the configuration.
	begin(ctx context.Context, c *connection, exclusive bool) (now time.Time, revision int64, err error)
	commit(ctx context.Context, c *connection, notify bool) error
	// rollback reports whether the connection is still fit for use.
	rollback(ctx context.Context, c *connection) bool
	// writeContext bounds one write transaction.
	writeContext() (context.Context, context.CancelFunc)
	// each runs one statement for every row of arguments, and returns how
	// many rows each run changed. Arguments are int64, string, []byte or nil.
	each(ctx context.Context, c *connection, query string, rows [][]any) ([]int64, error)
	// indexedBy follows a table's name to pin the index of a query.
	indexedBy(index string) string
	// skipLocked ends a SELECT that takes rows of messages, as m, from the queue.
	skipLocked() string
	// outage tells an error of the database itself from one of a statement.
	outage(err error) bool
	// tend does the engine's background work until ctx ends. A shared engine
	// calls changed after each Update of any replica.
	tend(ctx context.Context, db *sql.DB, changed func())
	close() error
}

func openEngine(ctx context.Context, dir, databaseURL string) (engine, *sql.DB, error) {
	if databaseURL != "" {
		return openPostgres(ctx, databaseURL)
	}
	return openSQLite(ctx, dir)
}

// querier is a pool, or the writer's connection.
type querier interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// connection is the writer's connection. As a querier it prepares each
// statement once, so it is for constant SQL only.
type connection struct {
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	directs    map[string]directStatement
}

func newConnection(conn *sql.Conn) *connection {
	return &connection{conn: conn, statements: map[string]*sql.Stmt{}, directs: map[string]directStatement{}}
}

func (c *connection) prepared(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := c.statements[query]; ok {
		return stmt, nil
	}
	stmt, err := c.conn.PrepareContext(ctx, query)
	if err == nil {
		c.statements[query] = stmt
	}
	return stmt, err
}

func (c *connection) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	stmt, err := c.prepared(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.ExecContext(ctx, args...)
}

func (c *connection) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	stmt, err := c.prepared(ctx, query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(ctx, args...)
}

func (c *connection) close() {
	for _, stmt := range c.statements {
		_ = stmt.Close()
	}
	for _, stmt := range c.directs {
		_ = stmt.Close()
	}
	_ = c.conn.Close()
}
