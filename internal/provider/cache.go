package provider

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"terraform-provider-payhook/internal/api"
)

const (
	// exactReads is how many objects are asked for by id before a page is worth its size.
	exactReads = 3
	// maxBatch is the most ids that one request takes.
	maxBatch = 100
	// failureLife is how long a failed request answers for all, so that a
	// thousand reads do not each wait out the retries for a gateway that is down.
	failureLife = 5 * time.Second
)

// readCache turns Terraform's one read for each resource into a few requests.
// One bulk request runs at a time, and the reads that arrive meanwhile share
// the next. A small configuration asks for exactly its own ids; once more have
// been asked for, a miss fetches a whole page. Each page has to be earned anew,
// so pages that bring nothing useful never take the place of exact reads.
//
// Callers must not change the values, which are shared.
type readCache[T any] struct {
	life time.Duration
	id   func(T) string
	// one is the only authority on whether an object is gone.
	one func(ctx context.Context, id string) (T, error)
	// batch fetches up to maxBatch ids. It is nil if the gateway cannot.
	batch func(ctx context.Context, ids []string) ([]T, error)
	// page fetches many objects, with luck the one named. Calls never overlap.
	page func(ctx context.Context, near string) ([]T, error)

	mu       sync.Mutex
	entries  map[string]*cacheEntry[T]
	waiting  map[string]bool // ids for the next bulk request
	running  chan struct{}   // closed when the current one ends
	asked    int             // distinct ids since the last page
	writes   int             // counts writes, to order them against requests
	cleared  int             // writes, as of the last clear
	failure  error
	failedAt time.Time
}

type cacheEntry[T any] struct {
	value   T
	err     error     // the gateway's not-found
	at      time.Time // zero without an answer
	written int       // writes, as of the last write to this object
	asked   bool
	alone   bool // a batch left it out, or there are no batches
}

func (c *readCache[T]) entry(id string) *cacheEntry[T] {
	if c.entries == nil {
		c.entries, c.waiting = map[string]*cacheEntry[T]{}, map[string]bool{}
	}
	if c.entries[id] == nil {
		c.entries[id] = &cacheEntry[T]{}
	}
	return c.entries[id]
}

// get returns the object as it was no earlier than the last write to it.
func (c *readCache[T]) get(ctx context.Context, id string) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entry(id)
	if !e.asked {
		e.asked = true
		c.asked++
	}
	for {
		var none T
		switch {
		case time.Since(e.at) < c.life:
			return e.value, e.err
		case ctx.Err() != nil:
			return none, ctx.Err()
		case time.Since(c.failedAt) < failureLife:
			return none, c.failure
		case e.alone:
			return c.fetchOne(ctx, id)
		}
		c.waiting[id] = true
		if c.running == nil {
			c.fetchMany(ctx, id)
			continue
		}
		running := c.running
		c.unlocked(func() {
			select {
			case <-running:
			case <-ctx.Done():
			}
		})
	}
}

func (c *readCache[T]) unlocked(do func()) {
	c.mu.Unlock()
	defer c.mu.Lock()
	do()
}

func (c *readCache[T]) fetchOne(ctx context.Context, id string) (value T, err error) {
	began := c.writes
	c.unlocked(func() { value, err = c.one(ctx, id) })
	if err == nil || errors.Is(err, api.ErrNotFound) {
		c.store(id, value, err, began)
	}
	return value, err
}

// fetchMany runs one bulk request, on behalf of id and of those that wait.
func (c *readCache[T]) fetchMany(ctx context.Context, id string) {
	var ids []string
	fetch := func() ([]T, error) { return c.batch(ctx, ids) }
	switch {
	case c.asked > exactReads:
		c.asked = 0
		fetch = func() ([]T, error) { return c.page(ctx, id) }
	case c.batch == nil:
		c.entry(id).alone = true
		return
	default:
		ids = slices.Collect(maps.Keys(c.waiting))
		ids = ids[:min(len(ids), maxBatch)]
	}

	var values []T
	var err error
	began := c.writes
	c.running = make(chan struct{})
	c.unlocked(func() { values, err = fetch() })
	close(c.running)
	c.running = nil
	if err != nil {
		if ctx.Err() == nil {
			c.failure, c.failedAt = err, time.Now()
		}
		return
	}
	for _, wanted := range ids {
		c.entry(wanted).alone = true
		delete(c.waiting, wanted)
	}
	for _, value := range values {
		c.store(c.id(value), value, nil, began)
	}
}

// store keeps an answer unless a write has ended since its request began.
func (c *readCache[T]) store(id string, value T, err error, began int) {
	if e := c.entry(id); max(e.written, c.cleared) <= began {
		e.value, e.err, e.at, e.alone = value, err, time.Now(), false
		delete(c.waiting, id)
	}
}

// forget is called after a write to the object, whether or not it succeeded.
func (c *readCache[T]) forget(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes++
	e := c.entry(id)
	e.at, e.written = time.Time{}, c.writes
}

// add records an object that was just created or looked up.
func (c *readCache[T]) add(value T) {
	c.forget(c.id(value))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store(c.id(value), value, nil, c.writes)
}

// clear is forget for a write that may have touched any object.
func (c *readCache[T]) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writes++
	c.cleared = c.writes
	for _, e := range c.entries {
		e.at = time.Time{}
	}
}
