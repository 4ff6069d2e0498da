package client

import (
	"context"
	"iter"
	"net/http"

	"terraform-provider-payhook/internal/api"
)

// Message reads a message and its attempts.
func (c *Client) Message(ctx context.Context, id string) (api.MessageDetail, error) {
	return call[api.MessageDetail](ctx, c, request{method: http.MethodGet, route: "/messages/{id}", id: id})
}

// MessageBody reads a message's payload, byte for byte.
func (c *Client) MessageBody(ctx context.Context, id string) ([]byte, error) {
	body, err := c.do(ctx, request{method: http.MethodGet, route: "/messages/{id}/body", id: id})
	if err != nil {
		return nil, err
	}
	return body, nil
}

// ListMessages reads one page of messages.
func (c *Client) ListMessages(ctx context.Context, query api.MessageQuery) (api.Page[api.Message], error) {
	return call[api.Page[api.Message]](ctx, c, request{method: http.MethodGet, route: "/messages", query: query})
}

// Messages yields every matching message, newest first.
func (c *Client) Messages(ctx context.Context, query api.MessageQuery) iter.Seq2[api.Message, error] {
	return each(query.Paging, func(paging api.Paging) (api.Page[api.Message], error) {
		query.Paging = paging
		return c.ListMessages(ctx, query)
	})
}

// ListFailedMessages reads one page of failed messages, with their total and the quota.
func (c *Client) ListFailedMessages(ctx context.Context, query api.FailedQuery) (api.FailedPage, error) {
	return call[api.FailedPage](ctx, c, request{method: http.MethodGet, route: "/failed-messages", query: query})
}

// FailedMessages yields every matching failed message, oldest first.
func (c *Client) FailedMessages(ctx context.Context, query api.FailedQuery) iter.Seq2[api.Message, error] {
	return each(query.Paging, func(paging api.Paging) (api.Page[api.Message], error) {
		query.Paging = paging
		page, err := c.ListFailedMessages(ctx, query)
		return page.Page, err
	})
}

// ResendMessage queues one attempt at once. [Client.AwaitAttempt] gives its result.
func (c *Client) ResendMessage(ctx context.Context, id string, resend api.SingleResend) (api.Message, error) {
	return call[api.Message](ctx, c, request{method: http.MethodPost, route: "/messages/{id}/resend", id: id, body: resend})
}

// DismissMessage cancels a pending or failed message.
func (c *Client) DismissMessage(ctx context.Context, id string) (api.Message, error) {
	return call[api.Message](ctx, c, request{method: http.MethodPost, route: "/messages/{id}/dismiss", id: id})
}
