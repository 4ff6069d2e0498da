package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"
)

// maxQueued bounds the writes that wait for a commit.
const maxQueued = 1024

// phase orders the writes of a group, so that replicas lock rows in one order.
type phase int

const (
	admitting phase = iota
	recording
	claiming
	tidying
)

// write is one caller's part of a grouped commit. It may run twice, so it must
// set its results afresh each time.
type write struct {
	phase phase
	// Either admission or run is set. Admissions are written together.
	admission *Admission
	run       func(*Tx) error
	done      chan error
}

// share runs fn as part of the next grouped commit.
func (s *Store) share(ctx context.Context, p phase, fn func(*Tx) error) error {
	return s.submit(ctx, &write{phase: p, run: fn})
}

// submit returns once w is on disk or has failed. ctx ends only the wait for a place in the queue.
func (s *Store) submit(ctx context.Context, w *write) error {
	if !s.Writable() {
		return ErrUnavailable
	}
	w.done = make(chan error, 1)
	select {
	case s.writer.queue <- w:
	case <-ctx.Done():
		return ctx.Err()
	case <-s.writer.closed:
		return ErrUnavailable
	}
	select {
	case err := <-w.done:
		return err
	case <-s.writer.closed:
		return ErrUnavailable
	}
}

// commitGroups commits whatever has queued up during the previous commit.
func (s *Store) commitGroups(ctx context.Context) {
	defer close(s.writer.closed)
	g := gatherer{queue: s.writer.queue, patience: time.NewTimer(0)}
	for {
		select {
		case <-ctx.Done():
			return
		case w := <-s.writer.queue:
			s.commitGroup(ctx, g.gather(w))
		}
	}
}

// Left to itself, a burst falls into step: one huge group, during whose commit
// no caller has anything to do, and then many tiny ones. Groups of an even size
// keep the processors and the disk busy at the same time.
const (
	goodGroup  = 40
	gatherTime = 2 * time.Millisecond
)

// gatherer forms groups.
type gatherer struct {
	queue    <-chan *write
	patience *time.Timer
	// usual is the running mean of their sizes. Under light load it is 1, and nothing waits.
	usual float64
}

// gather waits briefly for most of a usual group, and leaves half of a long queue to the next.
func (g *gatherer) gather(first *write) []*write {
	least, most := min(int(g.usual*0.8), goodGroup*3/4), max(goodGroup, len(g.queue)/2)
	group := append(make([]*write, 0, most), first)
	g.patience.Reset(gatherTime)
	for len(group) < most && (len(group) < least || len(g.queue) > 0) {
		select {
		case w := <-g.queue:
			group = append(group, w)
		case <-g.patience.C:
			least = 0
		}
	}
	g.patience.Stop()
	g.usual += (float64(len(group)) - g.usual) / 8
	return group
}

// commitGroup commits the writes together or, if that fails, each alone, so
// that a bad one fails no other.
func (s *Store) commitGroup(ctx context.Context, group []*write) {
	slices.SortStableFunc(group, func(a, b *write) int { return cmp.Compare(a.phase, b.phase) })
	err := ErrUnavailable
	if s.Writable() {
		err = s.transact(ctx, false, func(tx *Tx) error { return tx.apply(group) })
	}
	if err != nil && len(group) > 1 && !errors.Is(err, ErrUnavailable) {
		for i := range group {
			s.commitGroup(ctx, group[i:i+1])
		}
		return
	}
	for _, w := range group {
		w.done <- err
	}
}

func (tx *Tx) apply(group []*write) error {
	admissions := make([]*Admission, 0, len(group))
	for len(group) > 0 && group[0].admission != nil {
		admissions, group = append(admissions, group[0].admission), group[1:]
	}
	if err := tx.admit(admissions); err != nil {
		return err
	}
	for _, w := range group {
		if err := w.run(tx); err != nil {
			return err
		}
	}
	return nil
}
