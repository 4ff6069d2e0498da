package provider

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
)

// How long an answer serves, in a run that outlasts it.
const (
	settingsLife = time.Minute
	healthLife   = 10 * time.Second
)

// connection is one provider configuration's way to its gateway.
type connection struct {
	// Either client is set, or unusable says why not. That is an error only
	// once the gateway is needed, so new resources plan without one.
	client   *client.Client
	unusable error

	sources, sourceHealth     readCache[api.Source]
	endpoints, endpointHealth readCache[api.Endpoint]

	// created holds the ids of the endpoints that this apply has created.
	created sync.Map

	clock struct {
		sync.Mutex
		gateway, local time.Time // one moment on both clocks
	}
}

func newConnection() *connection {
	gw := &connection{unusable: errors.New("the provider has not been configured")}
	gw.cacheSources(&gw.sources, false, settingsLife)
	gw.cacheSources(&gw.sourceHealth, true, healthLife)
	gw.cacheEndpoints(&gw.endpoints, false, settingsLife)
	gw.cacheEndpoints(&gw.endpointHealth, true, healthLife)
	return gw
}

// open returns the client, unless that is impossible or diags already holds an error.
func (gw *connection) open(diags *diag.Diagnostics) (*client.Client, bool) {
	return gw.client, !failed(diags, "Cannot reach the gateway", gw.unusable) && !diags.HasError()
}

// use makes a call if there is a client.
func use[T any](gw *connection, call func(*client.Client) (T, error)) (value T, err error) {
	if gw.unusable != nil {
		return value, gw.unusable
	}
	return call(gw.client)
}

func (gw *connection) cacheEndpoints(cache *readCache[api.Endpoint], health bool, life time.Duration) {
	list := func(ctx context.Context, query api.EndpointQuery) ([]api.Endpoint, error) {
		query.Health, query.Limit = health, api.MaxPageSize
		page, err := use(gw, func(c *client.Client) (api.Page[api.Endpoint], error) { return c.ListEndpoints(ctx, query) })
		return page.Items, err
	}
	cache.life = life
	cache.id = func(e api.Endpoint) string { return e.ID }
	cache.one = func(ctx context.Context, id string) (api.Endpoint, error) {
		return use(gw, func(c *client.Client) (api.Endpoint, error) {
			if health {
				return c.EndpointWithHealth(ctx, id)
			}
			return c.Endpoint(ctx, id)
		})
	}
	cache.batch = func(ctx context.Context, ids []string) ([]api.Endpoint, error) {
		return list(ctx, api.EndpointQuery{IDs: ids})
	}
	cache.page = func(ctx context.Context, near string) ([]api.Endpoint, error) {
		return list(ctx, api.EndpointQuery{Near: near})
	}
}

func (gw *connection) cacheSources(cache *readCache[api.Source], health bool, life time.Duration) {
	query := api.SourceQuery{Health: health, Paging: api.Paging{Limit: api.MaxPageSize}}
	cache.life = life
	cache.id = func(s api.Source) string { return s.ID }
	cache.one = func(ctx context.Context, id string) (api.Source, error) {
		return use(gw, func(c *client.Client) (api.Source, error) {
			if health {
				return c.SourceWithHealth(ctx, id)
			}
			return c.Source(ctx, id)
		})
	}
	// Sources cannot be asked for near an id, so each page goes on from the last.
	cache.page = func(ctx context.Context, _ string) ([]api.Source, error) {
		page, err := use(gw, func(c *client.Client) (api.Page[api.Source], error) { return c.ListSources(ctx, query) })
		query.Cursor = page.NextCursor
		return page.Items, err
	}
}

func (gw *connection) forgetSource(id string) {
	gw.sources.forget(id)
	gw.sourceHealth.forget(id)
}

func (gw *connection) forgetEndpoint(id string) {
	gw.endpoints.forget(id)
	gw.endpointHealth.forget(id)
}

// now is the time on the gateway's clock, which dates its keys and messages. It asks once.
func (gw *connection) now(ctx context.Context) (time.Time, error) {
	gw.clock.Lock()
	defer gw.clock.Unlock()
	if gw.clock.local.IsZero() {
		info, err := use(gw, func(c *client.Client) (api.Info, error) { return c.Info(ctx) })
		if err != nil {
			return time.Time{}, err
		}
		gw.clock.gateway, gw.clock.local = info.Now, time.Now()
	}
	return gw.clock.gateway.Add(time.Since(gw.clock.local)), nil
}
