package client

import (
	"context"
	"iter"
	"net/http"

	"terraform-provider-payhook/internal/api"
)

// CreateEndpoint creates an endpoint.
func (c *Client) CreateEndpoint(ctx context.Context, endpoint api.NewEndpoint) (api.Endpoint, error) {
	return call[api.Endpoint](ctx, c, request{method: http.MethodPost, route: "/endpoints", body: endpoint})
}

// Endpoint reads an endpoint by id, without its health.
func (c *Client) Endpoint(ctx context.Context, id string) (api.Endpoint, error) {
	return call[api.Endpoint](ctx, c, request{method: http.MethodGet, route: "/endpoints/{id}", id: id})
}

// EndpointWithHealth reads an endpoint by id, with its Health.
func (c *Client) EndpointWithHealth(ctx context.Context, id string) (api.Endpoint, error) {
	return call[api.Endpoint](ctx, c, request{method: http.MethodGet, route: "/endpoints/{id}", id: id, query: healthQuery{true}})
}

// UpdateEndpoint changes an endpoint.
func (c *Client) UpdateEndpoint(ctx context.Context, id string, change api.EndpointChange) (api.Endpoint, error) {
	return call[api.Endpoint](ctx, c, request{method: http.MethodPatch, route: "/endpoints/{id}", id: id, body: change})
}

// DeleteEndpoint deletes an endpoint. One that was gone beforehand is [api.ErrNotFound].
func (c *Client) DeleteEndpoint(ctx context.Context, id string, force bool) error {
	_, err := c.do(ctx, request{method: http.MethodDelete, route: "/endpoints/{id}", id: id, query: deleteQuery{force}})
	return err
}

// ListEndpoints reads one page of endpoints.
func (c *Client) ListEndpoints(ctx context.Context, query api.EndpointQuery) (api.Page[api.Endpoint], error) {
	return call[api.Page[api.Endpoint]](ctx, c, request{method: http.MethodGet, route: "/endpoints", query: query})
}

// Endpoints yields every matching endpoint, oldest first.
func (c *Client) Endpoints(ctx context.Context, query api.EndpointQuery) iter.Seq2[api.Endpoint, error] {
	return each(query.Paging, func(paging api.Paging) (api.Page[api.Endpoint], error) {
		query.Paging = paging
		return c.ListEndpoints(ctx, query)
	})
}

// EndpointSecret reads an endpoint's current secret.
func (c *Client) EndpointSecret(ctx context.Context, id string) (api.SecretValue, error) {
	return call[api.SecretValue](ctx, c, request{method: http.MethodGet, route: "/endpoints/{id}/secret", id: id})
}

// RotateSecret gives an endpoint a new secret.
func (c *Client) RotateSecret(ctx context.Context, id string, rotation api.Rotation) (api.SecretInfo, error) {
	return call[api.SecretInfo](ctx, c, request{method: http.MethodPost, route: "/endpoints/{id}/secret/rotate", id: id, body: rotation})
}

// RevokeEndpointSecrets ends every key of an endpoint but the current one.
func (c *Client) RevokeEndpointSecrets(ctx context.Context, id string) (api.SecretInfo, error) {
	return call[api.SecretInfo](ctx, c, request{method: http.MethodPost, route: "/endpoints/{id}/secret/revoke", id: id})
}

// ProbeEndpoint has the gateway look at an endpoint's URL.
func (c *Client) ProbeEndpoint(ctx context.Context, id string) (api.Probe, error) {
	return call[api.Probe](ctx, c, request{method: http.MethodGet, route: "/endpoints/{id}/probe", id: id})
}

// ProbeURL has the gateway look at a URL that is not an endpoint's yet.
func (c *Client) ProbeURL(ctx context.Context, probe api.ProbeRequest) (api.Probe, error) {
	return call[api.Probe](ctx, c, request{method: http.MethodPost, route: "/probes", body: probe})
}

// SendTest queues a test message. [Client.AwaitAttempt] gives its result.
func (c *Client) SendTest(ctx context.Context, endpointID string, test api.TestRequest) (api.Message, error) {
	return call[api.Message](ctx, c, request{method: http.MethodPost, route: "/endpoints/{id}/test", id: endpointID, body: test})
}

// RetryNow makes an endpoint's messages that wait for a retry due, and returns how many.
func (c *Client) RetryNow(ctx context.Context, endpointID string) (int, error) {
	reply, err := call[api.Count](ctx, c, request{method: http.MethodPost, route: "/endpoints/{id}/retry-now", id: endpointID})
	return reply.Count, err
}

// ResendBatch queues one bulk resend. Most callers want [Client.Resend].
func (c *Client) ResendBatch(ctx context.Context, endpointID string, batch api.BulkResend) (api.BatchResult, error) {
	return call[api.BatchResult](ctx, c, request{method: http.MethodPost, route: "/endpoints/{id}/resends", id: endpointID, body: batch})
}

// ReplayBatch queues one batch of a replay. Most callers want [Client.Replay].
func (c *Client) ReplayBatch(ctx context.Context, endpointID string, batch api.Replay) (api.BatchResult, error) {
	return call[api.BatchResult](ctx, c, request{method: http.MethodPost, route: "/endpoints/{id}/replays", id: endpointID, body: batch})
}

// Batches reads the progress of an endpoint's latest bulk resends and replays, newest first.
func (c *Client) Batches(ctx context.Context, endpointID string) ([]api.Batch, error) {
	page, err := call[api.Page[api.Batch]](ctx, c, request{method: http.MethodGet, route: "/endpoints/{id}/resends", id: endpointID})
	return page.Items, err
}
