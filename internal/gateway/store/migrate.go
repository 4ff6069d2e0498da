package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"strings"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

// A released migration is never edited: add the next number instead.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// forPostgres turns the migrations' SQLite into PostgreSQL.
var forPostgres = strings.NewReplacer(
	" INTEGER PRIMARY KEY", " BIGINT PRIMARY KEY",
	" BLOB", " BYTEA",
	" TEXT", ` TEXT COLLATE "C"`,
	" WITHOUT ROWID", "",
)

// migrate brings the schema up to date, and refuses one from a newer release.
func migrate(ctx context.Context, eng engine, db *sql.DB) error {
	provider, err := migrator(eng, db)
	if err != nil {
		return err
	}
	// This takes the lock first, so replicas that start together do not race to create goose's table.
	if _, err := provider.Status(ctx); err != nil {
		return fmt.Errorf("read the database's format: %w", err)
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the database's format: %w", err)
	}
	if current > known {
		return fmt.Errorf("the database has format %d, from a newer release; this one knows formats up to %d: run the newer release, or restore a backup made before the upgrade", current, known)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	return nil
}

func migrator(eng engine, db *sql.DB) (*goose.Provider, error) {
	files, err := migrationFiles.ReadDir("migrations")
	if err != nil {
		return nil, err
	}
	dialect, adapt := goose.DialectSQLite3, strings.NewReplacer()
	options := []goose.ProviderOption{goose.WithDisableGlobalRegistry(true), goose.WithTableName(formatTable)}
	if eng.shared() {
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 600))
		if err != nil {
			return nil, err
		}
		dialect, adapt = goose.DialectPostgres, forPostgres
		options = append(options, goose.WithSessionLocker(locker))
	}
	for _, file := range files {
		version, err := goose.NumericComponent(file.Name())
		if err != nil {
			return nil, err
		}
		script, err := migrationFiles.ReadFile("migrations/" + file.Name())
		if err != nil {
			return nil, err
		}
		up := &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, adapt.Replace(string(script)))
			return err
		}}
		options = append(options, goose.WithGoMigrations(goose.NewGoMigration(version, up, nil)))
	}
	return goose.NewProvider(dialect, db, nil, options...)
}

// formatTable records which migrations have run.
const formatTable = "payhook_format"
