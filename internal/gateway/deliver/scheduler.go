package deliver

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"terraform-provider-payhook/internal/gateway/store"
)

const (
	// pollInterval finds what other replicas queued, and pollGap spaces the polls that changes ask for.
	pollInterval = time.Second
	pollGap      = 20 * time.Millisecond
	reapInterval = 5 * time.Second
)

// schedule claims messages as they fall due and as lanes have room.
func (d *Dispatcher) schedule(ctx context.Context) {
	var polled, reaped, nextPoll time.Time
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-d.Store.Changed():
			nextPoll = polled.Add(pollGap)
		case <-d.wakeScheduler:
		case <-timer.C:
		}
		var err error
		if time.Since(reaped) >= reapInterval {
			reaped, err = time.Now(), d.reap(ctx)
		}
		d.scheduling.Lock()
		if !time.Now().Before(nextPoll) {
			polled, err = time.Now(), errors.Join(err, d.poll(ctx))
			nextPoll = polled.Add(pollInterval)
		}
		now := d.Store.Now()
		ranDry, claimErr := d.claim(ctx, now)
		d.scheduling.Unlock()
		d.report(ctx, "cannot take messages from the queue", errors.Join(err, claimErr))

		if ranDry {
			nextPoll = polled.Add(pollGap)
		}
		wait := time.Until(nextPoll)
		d.mu.Lock()
		if next := d.lanes.nextDue(now); !next.IsZero() {
			wait = min(wait, next.Sub(d.Store.Now()))
		}
		d.mu.Unlock()
		timer.Reset(wait)
	}
}

// report logs an error, unless it is an outage, which the store logs once, or the shutdown.
func (d *Dispatcher) report(ctx context.Context, message string, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(d.Store.Classify(err), store.ErrUnavailable) {
		d.Logger.Error(message, "error", err)
	}
}

// poll learns from the store when each queue has work.
func (d *Dispatcher) poll(ctx context.Context) error {
	if err := d.Store.Sync(ctx); err != nil {
		return err
	}
	backlogs, err := d.Store.View(ctx).Backlogs()
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, b := range backlogs {
		for q := range store.Queues {
			d.markDue(b.EndpointID, q, b.Due[q])
		}
	}
	return err
}

// reap queues again the messages of gateways that died holding them.
func (d *Dispatcher) reap(ctx context.Context) error {
	d.scheduling.Lock()
	defer d.scheduling.Unlock()
	before := d.Store.Now()
	d.mu.Lock()
	for lease := range d.leases {
		// This gateway is alive, even if an outage has made it late.
		if lease.Before(before) {
			before = lease
		}
	}
	d.mu.Unlock()
	reaped, err := d.Store.Reap(ctx, before)
	if err == nil && reaped > 0 {
		d.Logger.Warn("queued messages again whose gateway never recorded an outcome", "messages", reaped)
	}
	return err
}

// claim fills the lanes that have room and due work, in one write. It reports
// whether a queue of retries ran dry: only a poll can tell when its next is due.
func (d *Dispatcher) claim(ctx context.Context, now time.Time) (ranDry bool, err error) {
	claims := d.plan(now)
	if len(claims) == 0 {
		return false, nil
	}
	err = d.Store.Claim(ctx, claims, d.Pace)

	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range claims {
		if err != nil {
			c.Jobs = nil // the next poll marks the queue due again
		}
		l := d.lanes.byID[c.EndpointID]
		d.lanes.reserve(l, len(c.Jobs)-c.Limit)
		d.accept(c.Jobs)
		switch {
		case len(c.Jobs) < c.Limit:
			ranDry = ranDry || err == nil && (c.Queue == store.Retry || c.Queue == store.Paced)
			if d.lanes.wantsMore(l, now) {
				d.wakeScheduler.send() // a later queue can have the room
			}
		case c.Queue == store.Paced:
			d.lanes.markDue(l, c.Queue, c.Jobs[0].Lease.Add(d.Pace-store.LeaseLength))
		default:
			d.lanes.markDue(l, c.Queue, longAgo)
			d.wakeScheduler.send()
		}
	}
	return ranDry, err
}

// plan reserves room for each due queue. It clears their marks now, not after
// the claim, so that one made meanwhile is not lost.
func (d *Dispatcher) plan(now time.Time) (claims []store.Claim) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for id, l := range d.lanes.backlogged {
		e := d.Store.Catalog.Endpoint(id)
		if !e.Active() {
			clear(l.due[:])
		}
		d.startWorkers(d.lanes.of(e)) // max_in_flight may have risen
		for q := range store.Queues {
			room := d.lanes.room(l, q)
			if room == 0 || !l.isDue(q, now) {
				continue
			}
			if q == store.Paced {
				room = 1
			}
			l.due[q] = time.Time{}
			d.lanes.reserve(l, room)
			claims = append(claims, store.Claim{EndpointID: id, Queue: q, Limit: room})
		}
		if l.due == [store.Queues]time.Time{} {
			delete(d.lanes.backlogged, id)
		}
	}
	slices.SortStableFunc(claims, func(a, b store.Claim) int { return cmp.Compare(a.EndpointID, b.EndpointID) })
	return claims
}
