package client

import (
	"context"
	"iter"
	"net/http"

	"terraform-provider-payhook/internal/api"
)

// Info reads the gateway's release and clock, and what the token may do.
func (c *Client) Info(ctx context.Context) (api.Info, error) {
	return call[api.Info](ctx, c, request{method: http.MethodGet, route: "/info"})
}

// CreateToken creates a token. Its Value is in this reply and no other.
func (c *Client) CreateToken(ctx context.Context, token api.NewToken) (api.Token, error) {
	return call[api.Token](ctx, c, request{method: http.MethodPost, route: "/tokens", body: token})
}

// Tokens reads every token.
func (c *Client) Tokens(ctx context.Context) ([]api.Token, error) {
	page, err := call[api.Page[api.Token]](ctx, c, request{method: http.MethodGet, route: "/tokens"})
	return page.Items, err
}

// RevokeToken ends a token. One that was gone beforehand is [api.ErrNotFound].
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	_, err := c.do(ctx, request{method: http.MethodDelete, route: "/tokens/{id}", id: id})
	return err
}

// ListAudit reads one page of the audit log.
func (c *Client) ListAudit(ctx context.Context, query api.AuditQuery) (api.Page[api.AuditEntry], error) {
	return call[api.Page[api.AuditEntry]](ctx, c, request{method: http.MethodGet, route: "/audit", query: query})
}

// Audit yields every matching audit entry, newest first.
func (c *Client) Audit(ctx context.Context, query api.AuditQuery) iter.Seq2[api.AuditEntry, error] {
	return each(query.Paging, func(paging api.Paging) (api.Page[api.AuditEntry], error) {
		query.Paging = paging
		return c.ListAudit(ctx, query)
	})
}
