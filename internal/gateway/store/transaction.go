package store

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// Tx is a write transaction. Its reads see its own writes, except that the
// catalog changes only at the commit.
type Tx struct {
	View

	conn *connection
	// saved goes into the catalog at the commit.
	saved  []resource
	caller Caller
	// committed and aborted run, in order, when the transaction ends that way.
	committed, aborted []func()
}

func (tx *Tx) exec(query string, args ...any) (changed int64, err error) {
	return rowsAffected(tx.db.ExecContext(tx.ctx, query, args...))
}

// each runs one constant statement for every row of arguments.
func (tx *Tx) each(query string, rows [][]any) (changed []int64, err error) {
	if len(rows) == 0 {
		return nil, nil
	}
	return tx.store.engine.each(tx.ctx, tx.conn, query, rows)
}

func (tx *Tx) newID() int64 { return tx.store.ids.next(tx.Now) }

// writer is the one connection that writes.
type writer struct {
	// turn is held for the length of a transaction. A channel serves waiters in order.
	turn chan struct{}
	conn *connection
	// lastEvents is the Unix second that was last written for each source's last event.
	lastEvents map[int64]int64

	queue chan *write
	// closed is closed once nothing more is taken from queue.
	closed chan struct{}
	down   atomic.Bool
}

func newWriter() writer {
	return writer{turn: make(chan struct{}, 1), queue: make(chan *write, maxQueued), closed: make(chan struct{}), lastEvents: map[int64]int64{}}
}

func (w *writer) close() {
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	w.down.Store(true)
	w.disconnect()
}

func (w *writer) disconnect() {
	if w.conn != nil {
		w.conn.close()
		w.conn = nil
	}
}

// Writable is false from a write that failed for the database's own fault
// until a trial write succeeds. Meanwhile writes return [ErrUnavailable] at once.
func (s *Store) Writable() bool { return !s.writer.down.Load() }

// Update runs change in a transaction that no other overlaps, on any replica.
// It holds up traffic, so change must be short and must not use the network.
func (s *Store) Update(ctx context.Context, change func(*Tx) error) error {
	if !s.Writable() {
		return ErrUnavailable
	}
	err := s.transact(ctx, true, change)
	if err == nil {
		s.signalChange()
	}
	return err
}

// transact runs one transaction. Once begun, it is not cut short by caller.
func (s *Store) transact(caller context.Context, exclusive bool, change func(*Tx) error) error {
	select {
	case s.writer.turn <- struct{}{}:
		defer func() { <-s.writer.turn }()
	case <-caller.Done():
		return caller.Err()
	}
	ctx, cancel := s.engine.writeContext()
	defer cancel()

	tx, err := s.begin(ctx, exclusive)
	if err != nil && s.writer.conn == nil {
		// The connection may have died while idle.
		tx, err = s.begin(ctx, exclusive)
	}
	if err == nil {
		err = s.run(tx, exclusive, change)
	}
	if err = s.Classify(err); errors.Is(err, ErrUnavailable) && !s.writer.down.Swap(true) {
		s.log.Error("the store cannot write: ingest answers 503 and no attempt starts until it can", "error", err)
	}
	return err
}

func (s *Store) begin(ctx context.Context, exclusive bool) (*Tx, error) {
	w := &s.writer
	if w.conn == nil {
		conn, err := s.db.Conn(ctx)
		if err != nil {
			return nil, err
		}
		w.conn = newConnection(conn)
	}
	now, revision, err := s.engine.begin(ctx, w.conn, exclusive)
	if err != nil {
		s.rollback(ctx)
		return nil, err
	}
	if !now.IsZero() {
		s.skew.Store(int64(time.Until(now)))
	}
	tx := &Tx{View: *s.View(ctx), conn: w.conn}
	if tx.db = w.conn; exclusive {
		tx.db = w.conn.conn
	}
	if revision > s.Catalog.Revision() {
		if err := s.catchUp(&tx.View); err != nil {
			s.rollback(ctx)
			return nil, err
		}
	}
	return tx, nil
}

// run commits change, or rolls it back if it fails or panics.
func (s *Store) run(tx *Tx, exclusive bool, change func(*Tx) error) error {
	committed := false
	defer func() {
		hooks := tx.committed
		if !committed {
			s.rollback(tx.ctx)
			hooks = tx.aborted
		}
		for _, hook := range hooks {
			hook()
		}
	}()
	if err := change(tx); err != nil {
		return err
	}
	err := s.engine.commit(tx.ctx, tx.conn, exclusive)
	committed = err == nil
	return err
}

func (s *Store) rollback(ctx context.Context) {
	if !s.engine.rollback(ctx, s.writer.conn) {
		s.writer.disconnect()
	}
}

const (
	trialInterval = 250 * time.Millisecond
	// trialBytes exceeds the largest event, so that a few free bytes do not pass for recovery.
	trialBytes = 512 << 10
)

// watchHealth makes trial writes while the store is down.
func (s *Store) watchHealth(ctx context.Context) {
	tick := time.NewTicker(trialInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if !s.Writable() && s.trialWrite(ctx) == nil {
			s.writer.down.Store(false)
			s.log.Info("the store can write again")
			s.signalChange()
		}
	}
}

func (s *Store) trialWrite(ctx context.Context) error {
	for _, value := range [][]byte{make([]byte, trialBytes), {0}} {
		if err := s.transact(ctx, false, func(tx *Tx) error { return tx.putMeta("trial", value) }); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) putMeta(name string, value []byte) error {
	_, err := tx.exec(`INSERT INTO meta (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, value)
	return err
}
