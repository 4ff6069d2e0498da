package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// FileName is the SQLite file in a data folder.
const FileName = "payhook.db"

// sqliteConnections is the writer's one and the readers'.
const sqliteConnections = 8

type sqliteEngine struct{ lock *flock.Flock }

func openSQLite(ctx context.Context, dir string) (engine, *sql.DB, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, nil, fmt.Errorf("create the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "payhook.lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, nil, fmt.Errorf("lock the data folder: %w", err)
	}
	if !locked {
		return nil, nil, fmt.Errorf("the data folder %s is in use by another payhook process: stop that one, or use PostgreSQL for several replicas", dir)
	}
	// As durable as fsync, without waiting for timestamps. Where it is not available, fsync stays.
	_, _ = sqlite.Fdatasync(true)
	path := filepath.Join(dir, FileName)
	err = createPrivate(path)
	var db *sql.DB
	if err == nil {
		db, err = openSQLiteFile(ctx, path, "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)",
			"wal_autocheckpoint(12000)", "journal_size_limit(67108864)")
	}
	if err != nil {
		return nil, nil, errors.Join(err, lock.Unlock())
	}
	return sqliteEngine{lock}, db, nil
}

// createPrivate makes an empty file for its owner alone. SQLite would let
// everyone read it, and gives its side files the same mode.
func createPrivate(path string) error {
	f, err := os.OpenFile(filepath.Clean(path), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

func fileURI(path string, pragmas ...string) (string, error) {
	abs, err := filepath.Abs(path)
	query := url.Values{"mode": {"rw"}, "_pragma": append(pragmas, "busy_timeout(10000)")}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/"), RawQuery: query.Encode()}
	return uri.String(), err
}

func openSQLiteFile(ctx context.Context, path string, pragmas ...string) (*sql.DB, error) {
	uri, err := fileURI(path, pragmas...)
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", uri)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(sqliteConnections)
	db.SetMaxIdleConns(sqliteConnections)
	if err := db.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return db, nil
}

func (sqliteEngine) shared() bool { return false }

func (sqliteEngine) begin(ctx context.Context, c *connection, _ bool) (time.Time, int64, error) {
	_, err := c.ExecContext(ctx, "BEGIN IMMEDIATE")
	return time.Time{}, 0, err
}

func (sqliteEngine) commit(ctx context.Context, c *connection, _ bool) error {
	_, err := c.ExecContext(ctx, "COMMIT")
	return err
}

func (sqliteEngine) rollback(ctx context.Context, c *connection) bool {
	// This fails only when SQLite has already rolled back by itself.
	_, _ = c.ExecContext(ctx, "ROLLBACK")
	return true
}

// The driver starts a goroutine for each statement whose context can end.
func (sqliteEngine) writeContext() (context.Context, context.CancelFunc) {
	return context.Background(), func() {}
}

// each calls the driver itself: database/sql's conversions and locks cost a quarter as much again as a small write.
func (sqliteEngine) each(ctx context.Context, c *connection, query string, rows [][]any) ([]int64, error) {
	changed := make([]int64, len(rows))
	err := c.conn.Raw(func(raw any) error {
		stmt, err := c.direct(raw, query)
		if err != nil {
			return err
		}
		args := make([]driver.NamedValue, len(stmt.order))
		for i, row := range rows {
			for n, from := range stmt.order {
				args[n] = driver.NamedValue{Ordinal: n + 1, Value: row[from]}
			}
			if changed[i], err = rowsAffected(stmt.ExecContext(ctx, args)); err != nil {
				return err
			}
		}
		return nil
	})
	return changed, err
}

// directStatement is the driver's statement, with its parameters written as ?,
// which the driver binds without looking up their names.
type directStatement struct {
	driverStatement
	// order is the index of the argument that each parameter takes.
	order []int
}

type driverStatement interface {
	driver.Stmt
	driver.StmtExecContext
}

var parameter = regexp.MustCompile(`\$\d+`)

func (c *connection) direct(raw any, query string) (stmt directStatement, err error) {
	if stmt, ok := c.directs[query]; ok {
		return stmt, nil
	}
	conn, ok := raw.(driver.Conn)
	if !ok {
		return stmt, fmt.Errorf("unexpected driver connection %T", raw)
	}
	prepared, err := conn.Prepare(parameter.ReplaceAllStringFunc(query, func(name string) string {
		n, _ := strconv.Atoi(name[1:])
		stmt.order = append(stmt.order, n-1)
		return "?"
	}))
	if err != nil {
		return stmt, err
	}
	if stmt.driverStatement, ok = prepared.(driverStatement); !ok {
		return stmt, fmt.Errorf("unexpected driver statement %T", prepared)
	}
	c.directs[query] = stmt
	return stmt, nil
}

func (sqliteEngine) indexedBy(index string) string { return " INDEXED BY " + index }

func (sqliteEngine) skipLocked() string { return "" }

func (sqliteEngine) outage(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return false
	}
	switch e.Code() & 0xff {
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY,
		sqlite3.SQLITE_BUSY, sqlite3.SQLITE_NOMEM, sqlite3.SQLITE_CORRUPT:
		return true
	default:
		return false
	}
}

const checkpointInterval = 300 * time.Millisecond

// tend copies the write-ahead log into the database beside the writer, whose own
// checkpoints then have little left to hold traffic up for. On a full disk it
// also lets the next commit reuse the log instead of growing it.
func (sqliteEngine) tend(ctx context.Context, db *sql.DB, _ func()) {
	tick := time.NewTicker(checkpointInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			_, _ = db.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)") // the writer reports any fault
		}
	}
}

func (e sqliteEngine) close() error { return e.lock.Unlock() }

// copyPages copies a database, as of one moment, into an empty file.
func copyPages(ctx context.Context, db *sql.DB, target string) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	uri, err := fileURI(target, "journal_mode(OFF)", "synchronous(OFF)")
	if err != nil {
		return err
	}
	return conn.Raw(func(raw any) error {
		source, ok := raw.(interface {
			NewBackup(uri string) (*sqlite.Backup, error)
		})
		if !ok {
			return fmt.Errorf("unexpected driver connection %T", raw)
		}
		backup, err := source.NewBackup(uri)
		if err != nil {
			return err
		}
		// In one step, or each write of the gateway would start it over.
		_, err = backup.Step(-1)
		return errors.Join(err, backup.Finish())
	})
}
