// Package store keeps the gateway's configuration, events and queue in SQLite
// or PostgreSQL, with one body of SQL for both.
//
// There are two ways to write. Traffic (admissions, claims, outcomes) goes
// through one goroutine that commits many callers' writes together. Everything
// else goes through [Store.Update], which runs alone, across all replicas.
// Each transaction starts with the [Catalog] up to date, and it stays so until
// the commit. Every commit is synced to disk.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"terraform-provider-payhook/internal/api"
)

// ErrUnavailable means that the store cannot be written or read just now.
var ErrUnavailable error = api.Errorf(api.ErrUnavailable, "the gateway's store is unavailable; its log says why: try again shortly")

// Options says where the store is.
type Options struct {
	// Dir holds the SQLite file. It is unused when DatabaseURL is set.
	Dir         string
	DatabaseURL string
	// Key gives the encryption key. It is called once the store is locked and
	// migrated, and is told whether the store has never had a key.
	Key    func(fresh bool) (api.Secret, error)
	Logger *slog.Logger
	// Shift is added to the clock. Tests set it.
	Shift func() time.Duration
}

// Store is an open database. It is safe for concurrent use.
type Store struct {
	Catalog *Catalog

	engine engine
	db     *sql.DB
	sealer *sealer
	ids    idSource
	log    *slog.Logger
	shift  func() time.Duration
	// skew is the database's clock less this machine's, in nanoseconds.
	skew atomic.Int64

	writer   writer
	handoff  Handoff
	changed  chan struct{}
	refusals refusals

	stop    context.CancelFunc
	running sync.WaitGroup
}

// Open opens the store, creating and migrating it as needed.
func Open(ctx context.Context, opts Options) (*Store, error) {
	eng, db, err := openEngine(ctx, opts.Dir, opts.DatabaseURL)
	if err != nil {
		return nil, err
	}
	s := &Store{
		Catalog: newCatalog(), engine: eng, db: db, log: opts.Logger, shift: opts.Shift,
		writer: newWriter(), handoff: noHandoff{}, changed: make(chan struct{}, 1),
	}
	if s.log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop = stop
	if err := s.prepare(ctx, opts.Key); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.running.Go(func() { s.commitGroups(background) })
	s.running.Go(func() { s.watchHealth(background) })
	s.running.Go(func() {
		eng.tend(background, db, func() {
			if s.Sync(background) == nil {
				s.signalChange()
			}
		})
	})
	return s, nil
}

func (s *Store) prepare(ctx context.Context, key func(bool) (api.Secret, error)) error {
	if err := migrate(ctx, s.engine, s.db); err != nil {
		return err
	}
	if err := s.unseal(ctx, key); err != nil {
		return err
	}
	if err := s.catchUp(s.View(ctx)); err != nil {
		return fmt.Errorf("load the configuration: %w", err)
	}
	return nil
}

// Close waits for the write in progress and releases the database.
func (s *Store) Close() error {
	s.stop()
	s.running.Wait()
	s.writer.close()
	return errors.Join(s.db.Close(), s.engine.close())
}

// Shared reports whether other gateways may be using the same database.
func (s *Store) Shared() bool { return s.engine.shared() }

// Now is the time on the database's clock, to the millisecond.
func (s *Store) Now() time.Time {
	offset := time.Duration(s.skew.Load())
	if s.shift != nil {
		offset += s.shift()
	}
	return time.UnixMilli(time.Now().Add(offset).UnixMilli()).UTC()
}

// Sync brings the catalog up to date with what other replicas have committed.
func (s *Store) Sync(ctx context.Context) error {
	if !s.Shared() {
		return nil
	}
	return s.Classify(s.catchUp(s.View(ctx)))
}

// Changed signals, to one receiver, that an Update on any replica may have made work due.
func (s *Store) Changed() <-chan struct{} { return s.changed }

func (s *Store) signalChange() {
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// Classify marks err as [ErrUnavailable] if it is the database's fault.
func (s *Store) Classify(err error) error {
	if err != nil && !errors.Is(err, ErrUnavailable) && s.engine.outage(err) {
		return errors.Join(ErrUnavailable, err)
	}
	return err
}

// millis is a time as the store keeps it. The zero time is 0.
func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// fromMillis is the inverse of millis.
func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
