package gateway

import (
	"context"
	"errors"
	"time"

	"terraform-provider-payhook/internal/gateway/store"
)

const (
	flushInterval = time.Second
	tidyInterval  = 10 * time.Minute
)

// keepHouse writes the counts of refused requests, and applies retention.
func (g *Gateway) keepHouse(ctx context.Context) {
	flush, tidy := time.NewTicker(flushInterval), time.NewTimer(0)
	defer flush.Stop()
	defer tidy.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			_ = g.store.FlushRefusals(context.WithoutCancel(ctx))
			return
		case <-flush.C:
			err = g.store.FlushRefusals(ctx)
		case <-tidy.C:
			err = g.tidy(ctx)
			tidy.Reset(tidyInterval)
		}
		if err != nil && ctx.Err() == nil && !errors.Is(g.store.Classify(err), store.ErrUnavailable) {
			g.config.Logger.Error("housekeeping failed", "error", err)
		}
	}
}

func (g *Gateway) tidy(ctx context.Context) error {
	return errors.Join(g.store.ClearDeleted(ctx), g.store.Prune(ctx))
}
