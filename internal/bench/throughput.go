package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store/storetest"
	"terraform-provider-payhook/internal/system/rig"
)

// The workload.
const (
	publishers     = 64
	endpoints      = 10
	storedMessages = 1_000_000
	// maxAhead is how many events may be sent and not yet received. Publishers
	// wait beyond it, so a rate is one that ingest and delivery can both keep up.
	maxAhead = 2_000
	// maxEvents bounds one load.
	maxEvents = 20_000_000

	memoryTarget = 100 << 20
)

// race is one row that sets the gateway's deliveries a second against the relay's.
type race struct {
	name, work string
	reuse      bool
	ids        rig.IDs
	// target is the least share of the relay's rate.
	target float64
}

func (b *bench) reuse(ctx context.Context) error {
	return b.raceOnSQLite(ctx, race{"reuse", "SQLite, reusing connections", true, b.ids, 0.55})
}

func (b *bench) random(ctx context.Context) error {
	return b.raceOnSQLite(ctx, race{"random", "SQLite, reusing connections, random ids", true, rig.Random, 0.55})
}

func (b *bench) fresh(ctx context.Context) error {
	return b.raceOnSQLite(ctx, race{"fresh", "SQLite, a fresh TLS connection each", false, b.ids, 0.85})
}

func (b *bench) raceOnSQLite(ctx context.Context, r race) error {
	c, err := b.seeded(ctx, history(b.sized(storedMessages), r.ids))
	if err != nil {
		return err
	}
	return b.race(ctx, c, r)
}

func (b *bench) postgres(ctx context.Context) error {
	c, err := b.seeded(ctx, history(b.sized(storedMessages), b.ids))
	if err != nil {
		return err
	}
	if c.DatabaseURL, err = b.startPostgres(ctx); err != nil {
		return err
	}
	if err := migrate(ctx, c); err != nil {
		return err
	}
	// A database that had grown to this size would have none of this left to do.
	conn, err := pgx.Connect(ctx, c.DatabaseURL)
	if err != nil {
		return err
	}
	_, vacuumErr := conn.Exec(ctx, "VACUUM")
	_, checkpointErr := conn.Exec(ctx, "CHECKPOINT")
	b.noteTool("PostgreSQL " + conn.PgConn().ParameterStatus("server_version"))
	if err := errors.Join(vacuumErr, checkpointErr, conn.Close(ctx)); err != nil {
		return err
	}
	return b.race(ctx, c, race{"postgres", "PostgreSQL, reusing connections", true, b.ids, 0.22})
}

// startPostgres starts a server with default settings, which runs until the job ends.
func (b *bench) startPostgres(ctx context.Context) (url string, _ error) {
	server, err := storetest.StartServer(ctx)
	if err != nil {
		return "", err
	}
	b.atEnd(server.Close)
	return server.URL, nil
}

func migrate(ctx context.Context, c rig.Config) error {
	_, err := rig.Output(c.Command(ctx, "migrate", "--data", c.Dir, "--database-url", c.DatabaseURL))
	return err
}

// turns is how many parts each side's load comes in. The two sides alternate,
// so that a machine whose speed drifts, as a shared one's does, slows both alike.
const turns = 6

// runner is one side of a race.
type runner struct {
	*rig.Process
	// finish waits for what is still to do once the sink has every event.
	finish func() error
	sent   int
	took   time.Duration
}

func (r *runner) rate() float64 { return float64(r.sent) / r.took.Seconds() }

func (b *bench) race(ctx context.Context, c rig.Config, r race) error {
	baseline, err := b.startRelay(ctx, r.reuse)
	if err != nil {
		return fmt.Errorf("the relay: %w", err)
	}
	g, err := b.serve(ctx, c, r.name)
	if err != nil {
		return err
	}
	if err := setReuse(ctx, g, r.reuse); err != nil {
		return err
	}
	relay, gateway := &runner{Process: baseline, finish: func() error { return nil }}, &runner{Process: g.Process}
	gateway.finish = func() error {
		committed, err := g.Drain(ctx)
		if err == nil && (committed.Attempts != gateway.sent || committed.Errors > 0) {
			err = fmt.Errorf("%d events were sent, but the store has %d attempts, %d of them failed", gateway.sent, committed.Attempts, committed.Errors)
		}
		return err
	}
	for range turns {
		if err := errors.Join(b.turn(ctx, relay, r.ids), b.turn(ctx, gateway, r.ids)); err != nil {
			return err
		}
	}
	share := gateway.rate() / relay.rate()
	b.compare(comparison{
		work: "Deliveries: " + r.work, payhook: perSecond(gateway.rate()), beside: "relay " + perSecond(relay.rate()),
		ratio: fmt.Sprintf("%.1f%%", 100*share), target: fmt.Sprintf("at least %.0f%%", 100*r.target), met: share >= r.target,
	})
	return errors.Join(b.compareMemory(g, "Peak memory in that burst"), relay.stop("relay"), gateway.stop("gateway"))
}

func setReuse(ctx context.Context, g *rig.Gateway, reuse bool) error {
	for e, err := range g.API.Endpoints(ctx, api.EndpointQuery{}) {
		if err == nil {
			_, err = g.API.UpdateEndpoint(ctx, e.ID, api.EndpointChange{ReuseConnections: &reuse})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stop logs a figure that, unlike a rate, changes little when the machine is busy.
func (r *runner) stop(name string) error {
	err := r.Stop()
	log.Printf("  the %s used %d µs of CPU for each of %s deliveries", name, r.CPU().Microseconds()/int64(r.sent), count(r.sent))
	return err
}

// turn sends events as fast as they are taken, and counts the time until the last is finished with.
func (b *bench) turn(ctx context.Context, r *runner, ids rig.IDs) error {
	ahead := make(chan struct{}, maxAhead)
	b.sink.handle(func(http.ResponseWriter, *http.Request) {
		select {
		case <-ahead:
		default:
		}
	})
	timer, cancel := context.WithTimeout(ctx, b.duration/turns)
	defer cancel()
	urls, first, start := ingestURLs(r.Process), b.sized(storedMessages)+r.sent, time.Now()
	sent, err := rig.Load{Workers: publishers, Count: maxEvents, Stop: timer.Done()}.Run(ctx, func(ctx context.Context, n int) error {
		select {
		case ahead <- struct{}{}:
			return send(ctx, urls[n%len(urls)], ids.Event(first+n, time.Now()))
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if r.sent += sent; err == nil {
		err = rig.Await(ctx, "the sink to receive every event", func() (bool, error) { return len(ahead) == 0, nil })
	}
	if err == nil {
		err = r.finish()
	}
	r.took += time.Since(start)
	return err
}

func ingestURLs(p *rig.Process) (urls [endpoints]string) {
	for n := range urls {
		urls[n] = p.BankURL(shop(n))
	}
	return urls
}

// compareMemory adds no row on a system where memory is not measured.
func (b *bench) compareMemory(g *rig.Gateway, work string) error {
	peak, err := g.PeakMemory()
	if errors.Is(err, errors.ErrUnsupported) {
		log.Print("  ", err)
		return nil
	}
	if err == nil {
		b.compare(comparison{work: work, payhook: fmt.Sprintf("%d MiB", peak>>20), target: fmt.Sprintf("under %d MiB", memoryTarget>>20), met: peak < memoryTarget})
	}
	return err
}

// backlog starts a gateway on a store whose messages are all due, and lets it work them off for the duration.
func (b *bench) backlog(ctx context.Context) error {
	s := history(b.sized(storedMessages), b.ids)
	s.waiting, s.once = true, true
	var received atomic.Int64
	b.sink.handle(func(http.ResponseWriter, *http.Request) { received.Add(1) })
	g, err := b.serveSeed(ctx, s, "backlog")
	if err != nil {
		return err
	}
	start := time.Now()
	for time.Since(start) < b.duration && int(received.Load()) < s.messages && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	left, err := g.Totals(ctx)
	if err != nil {
		return err
	}
	rate := float64(left.Attempts-left.Errors) / time.Since(start).Seconds()
	b.compare(comparison{work: "Deliveries: working off " + count(s.messages) + " waiting messages", payhook: perSecond(rate)})
	return b.compareMemory(g, "Peak memory with those waiting")
}
