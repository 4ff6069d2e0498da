package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/client"
)

// survey is the part of the gateway that the configurations answer for, with its health.
type survey struct {
	// sources are the managed ones, those of managed endpoints, and every deleted
	// one that still holds unrouted events, for which no configuration is left to answer.
	sources   []api.Source
	endpoints []api.Endpoint
	// strangers are the endpoints under a managed source that no state holds.
	strangers []api.Endpoint
}

func (p *pass) survey(ctx context.Context) (*survey, error) {
	lists, err := mapConcurrently(ctx, slices.Sorted(maps.Keys(p.sources)), readers, func(ctx context.Context, id string) ([]api.Endpoint, error) {
		return client.Collect(p.client.Endpoints(ctx, api.EndpointQuery{SourceID: id, Health: true}))
	})
	if err != nil {
		return nil, err
	}
	found, rest := &survey{}, maps.Clone(p.endpoints)
	for _, e := range slices.Concat(lists...) {
		if p.endpoints[e.ID] == nil {
			found.strangers = append(found.strangers, e)
			continue
		}
		found.endpoints = append(found.endpoints, e)
		delete(rest, e.ID)
	}

	// The rest are under sources that are managed elsewhere.
	guests, err := p.endpointsByID(ctx, slices.Collect(maps.Keys(rest)), true)
	if err != nil {
		return nil, err
	}
	hosts := map[string]bool{}
	for _, e := range guests {
		found.endpoints, hosts[e.SourceID] = append(found.endpoints, *e), true
	}
	sources, err := client.Collect(p.client.Sources(ctx, api.SourceQuery{Health: true, Deleted: true}))
	found.sources = slices.DeleteFunc(sources, func(s api.Source) bool { return p.sources[s.ID] == nil && !hosts[s.ID] && !s.Deleted })
	return found, err
}

// idsPerQuery is the most that [api.EndpointQuery] takes.
const idsPerQuery = 100

// endpointsByID leaves out those that do not exist.
func (p *pass) endpointsByID(ctx context.Context, ids []string, health bool) (map[string]*api.Endpoint, error) {
	lists, err := mapConcurrently(ctx, slices.Collect(slices.Chunk(ids, idsPerQuery)), readers, func(ctx context.Context, ids []string) ([]api.Endpoint, error) {
		return client.Collect(p.client.Endpoints(ctx, api.EndpointQuery{IDs: ids, Health: health}))
	})
	endpoints := map[string]*api.Endpoint{}
	for _, e := range slices.Concat(lists...) {
		endpoints[e.ID] = &e
	}
	return endpoints, err
}

// onGateway reports whether the client's gateway has the source or endpoint that the plan's refresh has just read.
func (p *pass) onGateway(ctx context.Context, id string, r *resource) (bool, error) {
	if r.kind == endpointKind {
		endpoints, err := p.endpointsByID(ctx, []string{id}, false)
		return endpoints[id] != nil && endpoints[id].SourceID == r.before.text("source_id"), err
	}
	source, err := p.client.Source(ctx, id)
	if errors.Is(err, api.ErrNotFound) {
		return false, nil
	}
	return err == nil && source.IngestURL == r.before.text("ingest_url"), err
}
