package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// FileName is the SQLite file in a data folder.
const FileName = "payhook.db"

// sqliteConnections is the writer's one and the readers'.
const sqliteConnections = 5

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
	path := filepath.Join(dir, FileName)
	err = createPrivate(path)
	var db *sql.DB
	if err == nil {
		db, err = openSQLiteFile(ctx, path, "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)",
			"wal_autocheckpoint(4000)", "journal_size_limit(67108864)")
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

func (sqliteEngine) each(ctx context.Context, c *connection, query string, rows [][]any) ([]int64, error) {
	changed := make([]int64, len(rows))
	for i, args := range rows {
		var err error
		if changed[i], err = rowsAffected(c.ExecContext(ctx, query, args...)); err != nil {
			return nil, err
		}
	}
	return changed, nil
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

// A checkpoint lets the next commit reuse the write-ahead log instead of growing it.
func (sqliteEngine) reclaim(ctx context.Context, db *sql.DB) {
	_, _ = db.ExecContext(ctx, "PRAGMA wal_checkpoint(PASSIVE)")
}

func (sqliteEngine) listen(context.Context, func()) {}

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
