package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	postgresConnections = 10
	postgresWriteLimit  = 20 * time.Second

	// writeLock is the advisory lock that traffic shares and an Update holds alone.
	writeLock = "7881980436"

	// Every query here is written for an index, and a plan cached while a table
	// was small must not outlive that. A frozen replica must let go of writeLock.
	// An acknowledged event must be on disk whatever the server's default.
	sessionSettings = `SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
		SET default_transaction_isolation = 'read committed';
		SET idle_in_transaction_session_timeout = '10s';
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`
)

type postgresEngine struct{ config *pgx.ConnConfig }

func openPostgres(ctx context.Context, databaseURL string) (engine, *sql.DB, error) {
	config, err := pgx.ParseConfig(databaseURL)
	if err != nil {
		// The parser's message can hold the password.
		return nil, nil, errors.New("the database URL cannot be read: write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	db := stdlib.OpenDB(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	}))
	db.SetMaxOpenConns(postgresConnections)
	db.SetMaxIdleConns(postgresConnections)
	if err := db.PingContext(ctx); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("connect to PostgreSQL: %w", err), db.Close())
	}
	return postgresEngine{config}, db, nil
}

// native runs use on the driver's own connection.
func native(c *connection, use func(*pgx.Conn) error) error {
	return c.conn.Raw(func(raw any) error {
		conn, ok := raw.(*stdlib.Conn)
		if !ok {
			return fmt.Errorf("unexpected driver connection %T", raw)
		}
		return use(conn.Conn())
	})
}

func (postgresEngine) shared() bool { return true }

func (postgresEngine) begin(ctx context.Context, c *connection, exclusive bool) (now time.Time, revision int64, err error) {
	var batch pgx.Batch
	batch.Queue("BEGIN")
	if exclusive {
		batch.Queue("SELECT pg_advisory_xact_lock(" + writeLock + ")")
	} else {
		batch.Queue("SELECT pg_advisory_xact_lock_shared(" + writeLock + ")")
	}
	// A statement of its own, so that it sees what was committed during the wait for the lock.
	batch.Queue("SELECT clock_timestamp(), coalesce(max(revision), 0) FROM resources").
		QueryRow(func(row pgx.Row) error { return row.Scan(&now, &revision) })
	err = native(c, func(conn *pgx.Conn) error { return conn.SendBatch(ctx, &batch).Close() })
	return now, revision, err
}

func (postgresEngine) commit(ctx context.Context, c *connection, notify bool) error {
	statement := "COMMIT"
	if notify {
		statement = "NOTIFY payhook; COMMIT"
	}
	return native(c, func(conn *pgx.Conn) error {
		tag, err := conn.Exec(ctx, statement)
		if err == nil && tag.String() == "ROLLBACK" {
			return pgx.ErrTxCommitRollback
		}
		return err
	})
}

func (postgresEngine) rollback(ctx context.Context, c *connection) bool {
	return native(c, func(conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, "ROLLBACK"); err != nil {
			return driver.ErrBadConn // makes the pool discard it
		}
		return nil
	}) == nil
}

func (postgresEngine) writeContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), postgresWriteLimit)
}

// each sends all the rows in one round trip.
func (postgresEngine) each(ctx context.Context, c *connection, query string, rows [][]any) ([]int64, error) {
	changed := make([]int64, len(rows))
	var batch pgx.Batch
	for i, args := range rows {
		batch.Queue(query, args...).Exec(func(tag pgconn.CommandTag) error {
			changed[i] = tag.RowsAffected()
			return nil
		})
	}
	return changed, native(c, func(conn *pgx.Conn) error { return conn.SendBatch(ctx, &batch).Close() })
}

func (postgresEngine) indexedBy(string) string { return "" }

func (postgresEngine) skipLocked() string { return " FOR UPDATE OF m SKIP LOCKED" }

func (postgresEngine) outage(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch e.Code[:2] {
		case "08", "25", "53", "57", "58": // connection, read-only, resources, shutdown, I/O
			return true
		default:
			return false
		}
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) ||
		errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func (e postgresEngine) tend(ctx context.Context, _ *sql.DB, changed func()) {
	for {
		e.listen(ctx, changed)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
}

// listen returns when its connection fails. Notices missed meanwhile only
// cost time: every transaction checks the revision, and the queue is polled.
func (e postgresEngine) listen(ctx context.Context, changed func()) {
	conn, err := pgx.ConnectConfig(ctx, e.config)
	if err != nil {
		return
	}
	defer func() { _ = conn.Close(ctx) }()
	for _, err = conn.Exec(ctx, "LISTEN payhook"); err == nil; _, err = conn.WaitForNotification(ctx) {
		changed()
	}
}

func (postgresEngine) close() error { return nil }
