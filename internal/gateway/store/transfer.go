package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"
)

// Backup writes a consistent copy of the SQLite store in dir to a new file,
// while a gateway may be using it. Secrets stay encrypted in the copy.
func Backup(ctx context.Context, dir, target string) (err error) {
	source, err := ExistingFile(dir)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(target); err == nil {
		return fmt.Errorf("%s already exists, and a backup never overwrites: name a new file", target)
	}
	db, err := openSQLiteFile(ctx, source, "synchronous(FULL)")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	// The copy gets its name only when whole, so a cut-off one is never taken for a backup.
	partial, err := os.CreateTemp(filepath.Dir(target), filepath.Base(target)+".partial-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	if err := errors.Join(copyPages(ctx, db, partial.Name()), partial.Sync(), partial.Close()); err != nil {
		return fmt.Errorf("write %s: %w", target, err)
	}
	return os.Rename(partial.Name(), target)
}

// ExistingFile returns the path of the SQLite file in dir, which must be there.
func ExistingFile(dir string) (string, error) {
	path := filepath.Join(dir, FileName)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("there is no SQLite store in %s: name the gateway's data folder (%w)", dir, err)
	}
	return path, nil
}

// CopyToPostgres copies the whole SQLite store in dir, which no gateway may be
// using, into a PostgreSQL database that holds nothing of Payhook's. It is one
// transaction, and leaves the SQLite store as it was, in the current format.
// It returns the number of rows of each table.
func CopyToPostgres(ctx context.Context, dir, databaseURL string) (counts map[string]int64, err error) {
	if _, err := ExistingFile(dir); err != nil {
		return nil, err
	}
	var dbs [2]*sql.DB
	for i, url := range []string{"", databaseURL} {
		eng, db, openErr := openEngine(ctx, dir, url)
		if openErr != nil {
			return nil, openErr
		}
		defer func() { err = errors.Join(err, db.Close(), eng.close()) }()
		if err := migrate(ctx, eng, db); err != nil {
			return nil, err
		}
		dbs[i] = db
	}
	from, counts := &View{ctx: ctx, db: dbs[0]}, map[string]int64{}
	err = from.query(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> $1`,
		[]any{formatTable}, func(scan scanner) error {
			var table string
			err := scan(&table)
			counts[table] = 0
			return err
		})
	if err != nil {
		return nil, err
	}
	conn, err := dbs[1].Conn(ctx)
	if err != nil {
		return nil, err
	}
	to := newConnection(conn)
	defer to.close()
	return counts, native(to, func(conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) (err error) {
			for table := range counts {
				if counts[table], err = copyTable(ctx, dbs[0], tx, table); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func copyTable(ctx context.Context, from *sql.DB, to pgx.Tx, table string) (copied int64, err error) {
	name := pgx.Identifier{table}
	var used bool
	if err := to.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM `+name.Sanitize()+`)`).Scan(&used); err != nil {
		return 0, err
	}
	if used {
		return 0, errors.New("a gateway has already used the PostgreSQL database: nothing was copied; name an empty database")
	}
	rows, err := from.QueryContext(ctx, `SELECT * FROM `+name.Sanitize()) //nolint:gosec // a quoted name from the schema
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	columns, err := rows.Columns()
	if err != nil {
		return 0, err
	}
	values, dest := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		dest[i] = &values[i]
	}
	copied, err = to.CopyFrom(ctx, name, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		err := rows.Scan(dest...)
		for i, value := range values {
			if blob, ok := value.([]byte); ok && blob == nil {
				values[i] = []byte{} // the driver reads an empty blob as nil, which would be NULL
			}
		}
		return values, err
	}))
	if err == nil {
		_, err = to.Exec(ctx, `ANALYZE `+name.Sanitize())
	}
	return copied, err
}
