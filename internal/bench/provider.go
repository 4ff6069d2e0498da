package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
	"terraform-provider-payhook/internal/tftest/tfrun"
)

const (
	managedEndpoints = 1_000
	crowdEndpoints   = 50_000
	maxPlanRequests  = 10
)

// The generic provider is told to ignore what the gateway adds to an object, or it would never plan clean.
const restapiConfig = `
provider "restapi" {
  uri                  = %q
  write_returns_object = true
  headers              = { Authorization = "Bearer %s", Content-Type = "application/json" }
}
resource "restapi_object" "all" {
  for_each                = local.items
  path                    = "/v1/endpoints"
  data                    = jsonencode({ source_id = %q, name = each.key, url = each.value })
  ignore_server_additions = true
}`

const builtInConfig = `
resource "terraform_data" "all" {
  for_each = local.items
  input    = { source_id = %q, name = each.key, url = each.value }
}`

// cost is what it takes to create a configuration's resources, and then to plan no change.
type cost struct {
	apply, plan  time.Duration
	planRequests int
}

func (b *bench) provider(ctx context.Context) error {
	path := os.Getenv("PAYHOOK_BENCH_RESTAPI")
	if path == "" {
		return errors.New("PAYHOOK_BENCH_RESTAPI is not set: name the restapi provider's program in it, or run `make bench`, which installs one")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	restapi := tfrun.Provider{Address: "terraform.local/mastercard/restapi", Version: "3.0.0", Path: path}

	g, err := b.serveEmpty(ctx, "provider")
	if err != nil {
		return err
	}
	far, err := b.distant(g)
	if err != nil {
		return err
	}
	n := b.sized(managedEndpoints)
	var ours, theirs, floor cost
	for i, c := range []struct {
		cost    *cost
		config  func(sourceID string) string
		creates int
	}{
		{&ours, func(id string) string { return endpointsConfig(id, n, "") }, n},
		{&theirs, func(id string) string {
			return receiverURLs(n) + fmt.Sprintf(restapiConfig, far.url, string(adminToken), id)
		}, n},
		{&floor, func(id string) string { return receiverURLs(n) + fmt.Sprintf(builtInConfig, id) }, 0},
	} {
		source, err := g.AddSource(ctx, shop(i), platformKey)
		if err != nil {
			return err
		}
		if *c.cost, err = b.costOf(ctx, far, c.config(source.ID), restapi); err != nil {
			return err
		}
		if made, err := client.Collect(g.API.Endpoints(ctx, api.EndpointQuery{SourceID: source.ID})); err != nil || len(made) != c.creates {
			return errors.Join(err, fmt.Errorf("an apply made %d endpoints, not %d", len(made), c.creates))
		}
	}

	versus := func(work string, ours, theirs, floor time.Duration, target float64) {
		ratio := theirs.Seconds() / ours.Seconds()
		b.compare(comparison{
			work: work, payhook: duration(ours), beside: "restapi " + duration(theirs) + "; `terraform_data` " + duration(floor),
			ratio: multiple(ratio) + " as fast", target: fmt.Sprintf("at least %g×", target), met: ratio >= target,
		})
	}
	versus("No-change plan, "+count(n)+" endpoints", ours.plan, theirs.plan, floor.plan, 3)
	b.compare(comparison{
		work: "Requests in that plan", payhook: count(ours.planRequests), beside: "restapi " + count(theirs.planRequests),
		target: "at most " + count(maxPlanRequests), met: ours.planRequests <= maxPlanRequests,
	})
	versus("Apply creating those endpoints", ours.apply, theirs.apply, floor.apply, 2)
	return nil
}

func (b *bench) costOf(ctx context.Context, far *distant, config string, extra tfrun.Provider) (c cost, _ error) {
	w, err := b.workspace(ctx, far.url, config, extra)
	if err != nil {
		return c, err
	}
	if c.apply, err = timed(1, w.apply); err != nil {
		return c, err
	}
	c.plan, err = timed(3, func() error {
		far.requests.Store(0)
		err := w.planNothing()
		c.planRequests = max(c.planRequests, int(far.requests.Load()))
		return err
	})
	return c, err
}

func (b *bench) crowd(ctx context.Context) error {
	n := b.sized(crowdEndpoints)
	var plans [2]func() error
	for i, bystanders := range []int{0, n} {
		g, err := b.serveSeed(ctx, seed{sources: 1, bystanders: bystanders, once: true}, fmt.Sprint("crowd-", bystanders))
		if err != nil {
			return err
		}
		far, err := b.distant(g)
		if err != nil {
			return err
		}
		source, err := g.API.FindSource(ctx, shop(0), "")
		if err != nil {
			return err
		}
		w, err := b.workspace(ctx, far.url, endpointsConfig(source.ID, 3, ""))
		if err != nil {
			return err
		}
		if err := w.apply(); err != nil {
			return err
		}
		plans[i] = w.planNothing
	}
	return b.compareSizes("Plan of 3 endpoints among "+count(n)+" others", "without them", 1.2, 9, plans)
}

// compareSizes times the same work on a small and a large store, in turns, so that a change in the machine's speed falls on both.
func (b *bench) compareSizes(work, smallName string, limit float64, runs int, smallAndLarge [2]func() error) error {
	var times [2][]time.Duration
	for range runs {
		for i, run := range smallAndLarge {
			took, err := timed(1, run)
			if err != nil {
				return fmt.Errorf("%s: %w", work, err)
			}
			times[i] = append(times[i], took)
		}
	}
	small, large := percentile(times[0], 50), percentile(times[1], 50)
	ratio := large.Seconds() / small.Seconds()
	b.compare(comparison{
		work: work, payhook: duration(large), beside: duration(small) + " " + smallName,
		ratio: multiple(ratio), target: fmt.Sprintf("at most %g×", limit), met: ratio <= limit,
	})
	return nil
}
