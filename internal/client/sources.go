package client

import (
	"context"
	"iter"
	"net/http"

	"terraform-provider-payhook/internal/api"
)

type healthQuery struct {
	Health bool `query:"health"`
}

type deleteQuery struct {
	Force bool `query:"force_destroy"`
}

// CreateSource creates a source.
func (c *Client) CreateSource(ctx context.Context, source api.NewSource) (api.Source, error) {
	return call[api.Source](ctx, c, request{method: http.MethodPost, route: "/sources", body: source})
}

// Source reads a source by id, without its health.
func (c *Client) Source(ctx context.Context, id string) (api.Source, error) {
	return call[api.Source](ctx, c, request{method: http.MethodGet, route: "/sources/{id}", id: id})
}

// SourceWithHealth reads a source by id, with its Health.
func (c *Client) SourceWithHealth(ctx context.Context, id string) (api.Source, error) {
	return call[api.Source](ctx, c, request{method: http.MethodGet, route: "/sources/{id}", id: id, query: healthQuery{true}})
}

// UpdateSource changes a source.
func (c *Client) UpdateSource(ctx context.Context, id string, change api.SourceChange) (api.Source, error) {
	return call[api.Source](ctx, c, request{method: http.MethodPatch, route: "/sources/{id}", id: id, body: change})
}

// DeleteSource deletes a source. One that was gone beforehand is [api.ErrNotFound].
func (c *Client) DeleteSource(ctx context.Context, id string, force bool) error {
	_, err := c.do(ctx, request{method: http.MethodDelete, route: "/sources/{id}", id: id, query: deleteQuery{force}})
	return err
}

// ListSources reads one page of sources.
func (c *Client) ListSources(ctx context.Context, query api.SourceQuery) (api.Page[api.Source], error) {
	return call[api.Page[api.Source]](ctx, c, request{method: http.MethodGet, route: "/sources", query: query})
}

// Sources yields every matching source, oldest first. In this and the other
// iterators, the query's Limit is the size of a page, not a limit on the whole.
func (c *Client) Sources(ctx context.Context, query api.SourceQuery) iter.Seq2[api.Source, error] {
	return each(query.Paging, func(paging api.Paging) (api.Page[api.Source], error) {
		query.Paging = paging
		return c.ListSources(ctx, query)
	})
}

// RevokeSourceSecrets ends every key of a source but the current one.
func (c *Client) RevokeSourceSecrets(ctx context.Context, id string) (api.SecretInfo, error) {
	return call[api.SecretInfo](ctx, c, request{method: http.MethodPost, route: "/sources/{id}/secret/revoke", id: id})
}

// Publish stores an event under a source and delivers it.
func (c *Client) Publish(ctx context.Context, sourceID string, event api.Publication) (api.Receipt, error) {
	return call[api.Receipt](ctx, c, request{method: http.MethodPost, route: "/sources/{id}/events", id: sourceID, body: event})
}

// ListUnrouted reads one page of a source's unrouted events.
func (c *Client) ListUnrouted(ctx context.Context, sourceID string, paging api.Paging) (api.Page[api.Event], error) {
	return call[api.Page[api.Event]](ctx, c, request{method: http.MethodGet, route: "/sources/{id}/unrouted", id: sourceID, query: paging})
}

// Unrouted yields a source's unrouted events, oldest first.
func (c *Client) Unrouted(ctx context.Context, sourceID string, paging api.Paging) iter.Seq2[api.Event, error] {
	return each(paging, func(paging api.Paging) (api.Page[api.Event], error) { return c.ListUnrouted(ctx, sourceID, paging) })
}

// DismissEvents gives up on unrouted events, and returns how many.
func (c *Client) DismissEvents(ctx context.Context, sourceID string, which api.Dismissal) (int, error) {
	reply, err := call[api.Count](ctx, c, request{method: http.MethodPost, route: "/sources/{id}/dismiss", id: sourceID, body: which})
	return reply.Count, err
}
