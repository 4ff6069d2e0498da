package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/gateway/store/storetest"
	"terraform-provider-payhook/internal/system/rig"
)

// crashEvents is how many events a gateway takes before it is killed, enough to fill its write-ahead log.
const crashEvents = 5_000

func (b *bench) upkeep(ctx context.Context) error {
	for _, n := range []int{b.sized(storedMessages / 10), b.sized(storedMessages)} {
		if err := b.tend(ctx, n); err != nil {
			return err
		}
	}
	postgres, err := b.startPostgres(ctx)
	if err != nil {
		return err
	}
	// These two touch every row, so they get smaller stores.
	for _, n := range []int{b.sized(storedMessages / 100), b.sized(storedMessages / 10)} {
		if err := b.moveAndExpire(ctx, n, postgres); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) tend(ctx context.Context, messages int) error {
	size := count(messages) + " messages"
	c, err := b.seeded(ctx, history(messages, b.ids))
	if err != nil {
		return err
	}
	g, err := c.Serve(ctx)
	if err != nil {
		return err
	}
	defer g.Kill()
	source, err := g.API.FindSource(ctx, shop(0), "")
	if err != nil {
		return err
	}
	err = b.measure(size,
		step{"`payhook backup` of a live store", 1, command(ctx, g, 0, "backup", "--data", c.Dir, filepath.Join(b.scratch, fmt.Sprint("backup-", messages)))},
		step{"Creating an endpoint in a source with a history", 1, func() error {
			_, err := g.AddEndpoint(ctx, source.ID, "newcomer", api.EndpointChange{})
			return err
		}},
		step{"`payhook replay` of that history, queueing what quota allows", 1, command(ctx, g, exitQuotaSpent, "replay", shop(0)+"/newcomer", "--since", "30d", "--no-wait")},
	)
	if err != nil {
		return err
	}

	urls := ingestURLs(g.Process)
	_, err = rig.Load{Workers: publishers, Count: b.sized(crashEvents)}.Run(ctx, func(ctx context.Context, n int) error {
		return send(ctx, urls[n%len(urls)], b.ids.Event(messages+n, time.Now()))
	})
	if err != nil {
		return err
	}
	g.Kill()
	var restarted *rig.Gateway
	err = b.measure(size, step{"Start after a crash, until an event is stored", 1, func() (err error) {
		if restarted, err = b.serve(ctx, c, fmt.Sprint("restart-", messages)); err != nil {
			return err
		}
		return send(ctx, restarted.BankURL(shop(0)), b.ids.Event(maxEvents+messages, time.Now()))
	}})
	if err != nil {
		return err
	}
	return restarted.Stop()
}

func (b *bench) moveAndExpire(ctx context.Context, messages int, postgres string) error {
	s := history(messages, b.ids)
	s.age, s.once = store.MessageRetention+day, true
	c, err := b.seeded(ctx, s)
	if err != nil {
		return err
	}
	moved := c
	if moved.DatabaseURL, _, err = storetest.NewDatabase(ctx, postgres); err != nil {
		return err
	}
	return b.measure(count(messages)+" messages",
		step{"`payhook migrate` to PostgreSQL", 1, func() error { return migrate(ctx, moved) }},
		step{"Retention: from start until every expired message is gone", 1, func() error {
			g, err := b.serve(ctx, c, fmt.Sprint("retention-", messages))
			if err != nil {
				return err
			}
			return rig.Await(ctx, "retention to empty the log", func() (bool, error) {
				page, err := g.API.ListMessages(ctx, api.MessageQuery{Paging: api.Paging{Limit: 1}})
				return len(page.Items) == 0, err
			})
		}},
	)
}
