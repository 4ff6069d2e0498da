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

func (b *bench) race(ctx context.Context, c rig.Config, r race) error {
	baseline, err := b.baseline(ctx, r.reuse)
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
	start := time.Now()
	sent, err := b.burst(ctx, g.Process, r.ids)
	if err != nil {
		return err
	}
	committed, err := g.Drain(ctx)
	if err != nil {
		return err
	}
	rate := float64(sent) / time.Since(start).Seconds()
	if committed.Attempts != sent || committed.Errors > 0 {
		return fmt.Errorf("%d events were sent, but the store has %d attempts, %d of them failed", sent, committed.Attempts, committed.Errors)
	}
	b.compare(comparison{
		work: "Deliveries: " + r.work, payhook: perSecond(rate), beside: "relay " + perSecond(baseline),
		ratio: fmt.Sprintf("%.1f%%", 100*rate/baseline), target: fmt.Sprintf("at least %.0f%%", 100*r.target), met: rate >= r.target*baseline,
	})
	if err := b.compareMemory(g, "Peak memory in that burst"); err != nil {
		return err
	}
	return stopAndLogCPU(g.Process, "gateway", sent)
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

// baseline is the relay's deliveries a second, measured once in a run.
func (b *bench) baseline(ctx context.Context, reuse bool) (float64, error) {
	if rate, ok := b.baselines[reuse]; ok {
		return rate, nil
	}
	relay, err := b.startRelay(ctx, reuse)
	if err != nil {
		return 0, err
	}
	start := time.Now()
	sent, err := b.burst(ctx, relay, b.ids)
	if err != nil {
		return 0, err
	}
	b.baselines[reuse] = float64(sent) / time.Since(start).Seconds()
	return b.baselines[reuse], stopAndLogCPU(relay, "relay", sent)
}

// stopAndLogCPU logs a figure that, unlike a rate, changes little when the machine is busy.
func stopAndLogCPU(p *rig.Process, name string, deliveries int) error {
	err := p.Stop()
	log.Printf("  the %s used %d µs of CPU for each of %s deliveries", name, p.CPU().Microseconds()/int64(deliveries), count(deliveries))
	return err
}

// burst sends events as fast as they are taken, for the duration, and returns once the sink has them all.
func (b *bench) burst(ctx context.Context, to *rig.Process, ids rig.IDs) (sent int, err error) {
	ahead := make(chan struct{}, maxAhead)
	b.sink.handle(func(http.ResponseWriter, *http.Request) {
		select {
		case <-ahead:
		default:
		}
	})
	timer, cancel := context.WithTimeout(ctx, b.duration)
	defer cancel()
	urls, first := ingestURLs(to), b.sized(storedMessages)
	sent, err = rig.Load{Workers: publishers, Count: maxEvents, Stop: timer.Done()}.Run(ctx, func(ctx context.Context, n int) error {
		select {
		case ahead <- struct{}{}:
			return send(ctx, urls[n%len(urls)], ids.Event(first+n, time.Now()))
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if err != nil {
		return 0, err
	}
	return sent, rig.Await(ctx, "the sink to receive every event", func() (bool, error) { return len(ahead) == 0, nil })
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
