// Package deliver makes the attempts: it takes messages from the store, signs
// and sends them, and records what came of it.
package deliver

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"terraform-provider-payhook/internal/gateway/egress"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

// drainLimit is how long Close waits for attempts before it cuts them off and queues their messages again.
const drainLimit = 20 * time.Second

// Config is what a dispatcher needs.
type Config struct {
	Store  *store.Store
	Sender *egress.Sender
	Logger *slog.Logger
	// Pace is the time between two messages of an endpoint's bulk resends.
	Pace time.Duration
	// Observe, if set, is told of each attempt. It must not block.
	Observe func(p *platform.Platform, delivered bool, took time.Duration)
}

// Dispatcher runs one gateway's attempts. Three kinds of goroutine share it: a
// scheduler that claims due messages, workers that attempt them, and a recorder
// that writes the outcomes.
type Dispatcher struct {
	Config

	mu    sync.Mutex
	lanes lanes
	// leases counts the jobs held, by the end of their lease, from the commit
	// that leased them to the one that records or releases them.
	leases map[time.Time]int
	// finished and unsent wait for the recorder.
	finished []finished
	unsent   []store.Job
	resting  []chan task
	draining atomic.Bool

	wakeScheduler, wakeRecorder signal
	// scheduling is held for one round of the scheduler.
	scheduling sync.Mutex
	// attempting ends when attempts in flight are to be cut off.
	attempting context.Context //nolint:containedctx // workers start from store callbacks, which have none

	stopScheduler, stopAttempts, stopRecorder context.CancelFunc
	scheduler, workers, recorder              sync.WaitGroup
}

// signal wakes one goroutine; signals sent while it is awake merge.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Start begins delivering, and takes new messages from the store as they are committed.
func Start(ctx context.Context, config Config) (*Dispatcher, error) {
	if !config.Store.Shared() {
		// No other process has this store, so every lease is left from before a crash.
		if _, err := config.Store.Reap(ctx, config.Store.Now().AddDate(100, 0, 0)); err != nil {
			return nil, err
		}
	}
	d := &Dispatcher{
		Config: config, lanes: newLanes(), leases: map[time.Time]int{},
		wakeScheduler: make(signal, 1), wakeRecorder: make(signal, 1),
	}
	ctx = context.WithoutCancel(ctx)
	scheduling, stopScheduler := context.WithCancel(ctx)
	recording, stopRecorder := context.WithCancel(ctx)
	attempting, stopAttempts := context.WithCancel(ctx)
	d.attempting, d.stopScheduler, d.stopAttempts, d.stopRecorder = attempting, stopScheduler, stopAttempts, stopRecorder
	config.Store.HandTo(handoff{d})
	d.scheduler.Go(func() { d.schedule(scheduling) })
	d.recorder.Go(func() { d.record(recording) })
	return d, nil
}

// Close lets the attempts in flight end, records them, and gives back the rest.
// Stop admissions first.
func (d *Dispatcher) Close() {
	d.drain()
	d.stopScheduler()
	d.scheduler.Wait()

	cutOff := time.AfterFunc(drainLimit, d.stopAttempts)
	d.workers.Wait()
	cutOff.Stop()
	d.stopAttempts()

	d.stopRecorder()
	d.recorder.Wait()
}

// settleHorizon is how soon a message must fall due for Settle to wait for it.
const settleHorizon = 100 * time.Millisecond

// Settle returns once nothing is in flight, unrecorded, or about to fall due.
func (d *Dispatcher) Settle(ctx context.Context) error {
	if err := d.reap(ctx); err != nil {
		return err
	}
	for {
		if settled, err := d.settled(ctx); settled || err != nil {
			return err
		}
		d.wakeScheduler.send()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(3 * time.Millisecond):
		}
	}
}

func (d *Dispatcher) settled(ctx context.Context) (bool, error) {
	d.scheduling.Lock()
	defer d.scheduling.Unlock()
	idle := d.idle()
	if err := d.poll(ctx); err != nil {
		return false, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	next := d.lanes.nextDue(time.Time{})
	return idle && len(d.leases) == 0 && (next.IsZero() || next.After(d.Store.Now().Add(settleHorizon))), nil
}

func (d *Dispatcher) idle() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.leases) == 0
}

// handoff is the dispatcher as the store sees it.
type handoff struct{ *Dispatcher }

func (h handoff) Reserve(e *store.Endpoint) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	l := h.lanes.of(e)
	// New events that already wait in the store go first.
	if h.draining.Load() || !l.due[store.Fresh].IsZero() || h.lanes.room(l, store.Fresh) == 0 {
		return false
	}
	h.lanes.reserve(l, 1)
	return true
}

func (h handoff) Start(jobs []store.Job) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.accept(jobs)
}

func (h handoff) Unreserve(jobs []store.Job) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, job := range jobs {
		h.lanes.reserve(h.lanes.byID[job.EndpointID], -1)
	}
}

func (h handoff) Queued(endpointID int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.markDue(endpointID, store.Fresh, longAgo)
	h.wakeScheduler.send()
}

// longAgo marks a queue as due whatever the time.
var longAgo = time.Unix(1, 0)

// markDue notes that a queue in the store has a message due at a time. It needs d.mu.
func (d *Dispatcher) markDue(endpointID int64, q store.Queue, at time.Time) {
	if e := d.Store.Catalog.Endpoint(endpointID); e != nil && e.Active() {
		d.lanes.markDue(d.lanes.of(e), q, at)
	}
}

// accept puts leased jobs, for which room was reserved, in their lanes. It needs d.mu.
func (d *Dispatcher) accept(jobs []store.Job) {
	for _, job := range jobs {
		d.leases[job.Lease]++
		l := d.lanes.byID[job.EndpointID]
		l.reserved--
		l.push(job)
		d.startWorkers(l)
	}
}

// forget ends the dispatcher's hold on a job. It needs d.mu.
func (d *Dispatcher) forget(job *store.Job) {
	if d.leases[job.Lease]--; d.leases[job.Lease] == 0 {
		delete(d.leases, job.Lease)
	}
}
