package main

import (
	"context"
	"net/http"
	"sync"
	"time"

	"terraform-provider-payhook/internal/platform"
	"terraform-provider-payhook/internal/system/rig"
)

const (
	trickleInterval = 10 * time.Millisecond
	latencyTarget   = 10 * time.Millisecond
)

// latency gives half of the duration to each kind of connection.
func (b *bench) latency(ctx context.Context) error {
	first, events := b.sized(storedMessages), int(b.duration/2/trickleInterval)
	g, err := b.serveSeed(ctx, history(first, b.ids), "latency")
	if err != nil {
		return err
	}
	for _, kind := range []struct {
		reuse bool
		name  string
	}{{true, "reusing connections"}, {false, "a fresh TLS connection each"}} {
		relay, err := b.startRelay(ctx, kind.reuse)
		if err != nil {
			return err
		}
		theirs, err := b.trickle(ctx, relay, first, events)
		if err != nil {
			return err
		}
		if err := setReuse(ctx, g, kind.reuse); err != nil {
			return err
		}
		ours, err := b.trickle(ctx, g.Process, first, events)
		if err != nil {
			return err
		}
		first += events
		p99 := percentile(ours, 99)
		b.compare(comparison{
			work: "Ingest to receipt at 100/s, p50 / p99: " + kind.name, payhook: spread(ours), beside: "relay " + spread(theirs),
			ratio: multiple(p99.Seconds() / percentile(theirs, 99).Seconds()), target: "p99 under " + duration(latencyTarget), met: p99 < latencyTarget,
		})
	}
	return nil
}

func spread(times []time.Duration) string {
	return duration(percentile(times, 50)) + " / " + duration(percentile(times, 99))
}

// trickle sends events on a fixed timetable, whether or not earlier ones have
// been answered, and returns how long each took to reach the sink.
func (b *bench) trickle(ctx context.Context, to *rig.Process, first, events int) ([]time.Duration, error) {
	var mu sync.Mutex
	var times []time.Duration
	sentAt := map[string]time.Time{}
	b.sink.handle(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		times = append(times, time.Since(sentAt[r.Header.Get(platform.HeaderWebhookID)]))
	})
	urls, start := ingestURLs(to), time.Now()
	_, err := rig.Load{Workers: publishers, Count: events}.Run(ctx, func(ctx context.Context, n int) error {
		time.Sleep(time.Until(start.Add(time.Duration(n) * trickleInterval)))
		e := b.ids.Event(first+n, time.Now())
		mu.Lock()
		sentAt[e.ID] = time.Now()
		mu.Unlock()
		return send(ctx, urls[n%len(urls)], e)
	})
	if err != nil {
		return nil, err
	}
	err = rig.Await(ctx, "the sink to receive every event", func() (bool, error) {
		mu.Lock()
		defer mu.Unlock()
		return len(times) >= events, nil
	})
	return times, err
}
