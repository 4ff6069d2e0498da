package store

import (
	"context"
	"crypto/rand"
	"errors"
	"time"
)

// ErrLeaseLost means that another replica has taken over a job.
var ErrLeaseLost = errors.New("another replica has taken over")

// Lease is the right to do a job that one replica does for all. It is not for concurrent use.
type Lease struct {
	store        *Store
	name, holder string
	length       time.Duration
	until        time.Time
}

// TakeLease takes the lease of a name, or returns nil, without a write, if another holds it.
// A process must not ask for one that it holds.
func (s *Store) TakeLease(ctx context.Context, name string, length time.Duration) (*Lease, error) {
	if held, err := s.View(ctx).leaseHeld(name); held || err != nil {
		return nil, err
	}
	var lease *Lease
	err := s.Update(ctx, func(tx *Tx) error {
		if held, err := tx.leaseHeld(name); held || err != nil {
			return err
		}
		lease = &Lease{store: s, name: name, holder: rand.Text(), length: length, until: tx.Now.Add(length)}
		_, err := tx.exec(`INSERT INTO leases (name, holder, held_until) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until`, name, lease.holder, millis(lease.until))
		return err
	})
	if err != nil {
		return nil, err
	}
	return lease, nil
}

func (v *View) leaseHeld(name string) (bool, error) {
	if !v.store.Shared() {
		return false, nil // any holder is a process that has ended
	}
	return v.one(`SELECT 1 FROM leases WHERE name = $1 AND held_until > $2`, []any{name, millis(v.Now)}, new(int))
}

// Update is [Store.Update] for the holder alone: it renews the lease, or fails with [ErrLeaseLost].
func (l *Lease) Update(ctx context.Context, change func(*Tx) error) error {
	return l.store.Update(ctx, func(tx *Tx) error {
		until := tx.Now.Add(l.length)
		renewed, err := tx.exec(`UPDATE leases SET held_until = $1 WHERE name = $2 AND holder = $3`, millis(until), l.name, l.holder)
		if err != nil {
			return err
		}
		if renewed == 0 {
			return ErrLeaseLost
		}
		tx.committed = append(tx.committed, func() { l.until = until })
		return change(tx)
	})
}

// Keep makes sure that at least half of the lease's length is left.
func (l *Lease) Keep(ctx context.Context) error {
	if l.until.Sub(l.store.Now()) >= l.length/2 {
		return nil
	}
	return l.Update(ctx, func(*Tx) error { return nil })
}

// Release gives the lease up, also after ctx has ended. Should that fail, it runs out by itself.
func (l *Lease) Release(ctx context.Context) {
	_ = l.store.Update(context.WithoutCancel(ctx), func(tx *Tx) error {
		_, err := tx.exec(`DELETE FROM leases WHERE name = $1 AND holder = $2`, l.name, l.holder)
		return err
	})
}
