package rest

import (
	"context"
	"net/http"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/manage"
)

// The shapes of a request.
type (
	byID struct {
		ID string `path:"id"`
	}
	reading struct {
		ID     string `path:"id"`
		Health bool   `query:"health"`
	}
	deleting struct {
		ID    string `path:"id"`
		Force bool   `query:"force_destroy"`
	}
	paging struct {
		ID string `path:"id"`
		api.Paging
	}
	creating[T any] struct{ Body T }
	changing[T any] struct {
		ID   string `path:"id"`
		Body T
	}
	// asking is changing with a body that may be left out.
	asking[T any] struct {
		ID   string `path:"id"`
		Body *T
	}
)

// These adapt a service's method to the shape of its request.

func create[T, O any](f func(context.Context, T) (O, error)) func(context.Context, *creating[T]) (O, error) {
	return func(ctx context.Context, in *creating[T]) (O, error) { return f(ctx, in.Body) }
}

func list[Q, O any](f func(context.Context, Q) (O, error)) func(context.Context, *Q) (O, error) {
	return func(ctx context.Context, q *Q) (O, error) { return f(ctx, *q) }
}

func read[O any](f func(context.Context, string, bool) (O, error)) func(context.Context, *reading) (O, error) {
	return func(ctx context.Context, in *reading) (O, error) { return f(ctx, in.ID, in.Health) }
}

func on[O any](f func(context.Context, string) (O, error)) func(context.Context, *byID) (O, error) {
	return func(ctx context.Context, in *byID) (O, error) { return f(ctx, in.ID) }
}

func change[T, O any](f func(context.Context, string, T) (O, error)) func(context.Context, *changing[T]) (O, error) {
	return func(ctx context.Context, in *changing[T]) (O, error) { return f(ctx, in.ID, in.Body) }
}

func ask[T, O any](f func(context.Context, string, T) (O, error)) func(context.Context, *asking[T]) (O, error) {
	return func(ctx context.Context, in *asking[T]) (O, error) {
		if in.Body == nil {
			in.Body = new(T)
		}
		return f(ctx, in.ID, *in.Body)
	}
}

func forced(f func(context.Context, string, bool) error) func(context.Context, *deleting) error {
	return func(ctx context.Context, in *deleting) error { return f(ctx, in.ID, in.Force) }
}

const (
	ok       = http.StatusOK
	created  = http.StatusCreated
	accepted = http.StatusAccepted
	gone     = http.StatusNoContent
)

func (h *Handler) addSources() {
	m, e := h.manage, h.events
	route(h, operation{"POST /v1/sources", api.ScopeAdmin, "create-source", "Create a source", created}, create(m.CreateSource))
	route(h, operation{"GET /v1/sources", api.ScopeRead, "list-sources", "List sources", ok}, list(m.Sources))
	route(h, operation{"GET /v1/sources/{id}", api.ScopeRead, "get-source", "Read a source", ok}, read(m.Source))
	route(h, operation{"PATCH /v1/sources/{id}", api.ScopeAdmin, "update-source", "Change a source", ok}, change(m.UpdateSource))
	remove(h, operation{"DELETE /v1/sources/{id}", api.ScopeAdmin, "delete-source", "Delete a source and its endpoints", gone}, forced(m.DeleteSource))
	route(h, operation{"POST /v1/sources/{id}/secret/revoke", api.ScopeAdmin, "revoke-source-secrets", "Revoke a source's earlier secrets", ok}, on(m.RevokeSourceSecrets))
	route(h, operation{"POST /v1/sources/{id}/events", api.ScopePublish, "publish", "Publish an event", accepted}, change(e.Publish))
	route(h, operation{"POST /v1/sources/{id}/dismiss", api.ScopeOperate, "dismiss-unrouted", "Give up on unrouted events", ok}, change(e.DismissUnrouted))
	route(h, operation{"GET /v1/sources/{id}/unrouted", api.ScopeRead, "list-unrouted", "List unrouted events", ok},
		func(ctx context.Context, in *paging) (api.Page[api.Event], error) {
			return e.Unrouted(ctx, in.ID, in.Paging)
		})
}

func (h *Handler) addEndpoints() {
	m := h.manage
	route(h, operation{"POST /v1/endpoints", api.ScopeAdmin, "create-endpoint", "Create an endpoint", created}, create(m.CreateEndpoint))
	route(h, operation{"GET /v1/endpoints", api.ScopeRead, "list-endpoints", "List endpoints", ok}, list(m.Endpoints))
	route(h, operation{"GET /v1/endpoints/{id}", api.ScopeRead, "get-endpoint", "Read an endpoint", ok}, read(m.Endpoint))
	route(h, operation{"PATCH /v1/endpoints/{id}", api.ScopeAdmin, "update-endpoint", "Change an endpoint", ok}, change(m.UpdateEndpoint))
	remove(h, operation{"DELETE /v1/endpoints/{id}", api.ScopeAdmin, "delete-endpoint", "Delete an endpoint", gone}, forced(m.DeleteEndpoint))
	route(h, operation{"GET /v1/endpoints/{id}/secret", api.ScopeAdmin, "get-secret", "Read an endpoint's secret", ok},
		func(_ context.Context, in *byID) (api.SecretValue, error) { return m.Secret(in.ID) })
	route(h, operation{"POST /v1/endpoints/{id}/secret/rotate", api.ScopeAdmin, "rotate-secret", "Rotate an endpoint's secret", ok}, ask(m.RotateSecret))
	route(h, operation{"POST /v1/endpoints/{id}/secret/revoke", api.ScopeAdmin, "revoke-secrets", "Revoke an endpoint's earlier secrets", ok}, on(m.RevokeSecrets))
	route(h, operation{"GET /v1/endpoints/{id}/probe", api.ScopeRead, "probe-endpoint", "Probe an endpoint", ok}, on(m.ProbeEndpoint))
	route(h, operation{"POST /v1/probes", api.ScopeOperate, "probe-url", "Probe a URL", ok}, create(m.ProbeURL))
}

// rawBody is an event's body, sent as it is stored.
type rawBody struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func (h *Handler) addMessages() {
	e := h.events
	route(h, operation{"GET /v1/messages", api.ScopeRead, "list-messages", "List messages", ok}, list(e.Messages))
	route(h, operation{"GET /v1/failed-messages", api.ScopeRead, "list-failed", "Report failed messages", ok}, list(e.Failed))
	route(h, operation{"GET /v1/messages/{id}", api.ScopeRead, "get-message", "Read a message and its attempts", ok},
		func(ctx context.Context, in *byID) (api.MessageDetail, error) {
			return h.store.View(ctx).MessageDetail(in.ID)
		})
	register(h, operation{"GET /v1/messages/{id}/body", api.ScopeOperate, "get-body", "Read a message's body", ok},
		func(ctx context.Context, in *byID) (*rawBody, error) {
			body, err := h.store.View(ctx).MessageBody(in.ID)
			return &rawBody{"application/json", body}, err
		})
	route(h, operation{"POST /v1/messages/{id}/resend", api.ScopeOperate, "resend-message", "Resend one message", accepted}, ask(e.Resend))
	route(h, operation{"POST /v1/messages/{id}/dismiss", api.ScopeOperate, "dismiss-message", "Cancel a message", ok}, on(e.DismissMessage))
	route(h, operation{"POST /v1/endpoints/{id}/resends", api.ScopeOperate, "bulk-resend", "Resend failed messages", accepted}, ask(e.BulkResend))
	route(h, operation{"GET /v1/endpoints/{id}/resends", api.ScopeRead, "list-batches", "List batches and their progress", ok}, on(e.Batches))
	route(h, operation{"POST /v1/endpoints/{id}/replays", api.ScopeOperate, "replay", "Send events that an endpoint has not received", accepted}, change(e.Replay))
	route(h, operation{"POST /v1/endpoints/{id}/retry-now", api.ScopeOperate, "retry-now", "Make waiting messages due", ok}, on(e.RetryNow))
	route(h, operation{"POST /v1/endpoints/{id}/test", api.ScopeOperate, "send-test", "Send a test message", accepted}, ask(e.SendTest))
}

func (h *Handler) addAccess() {
	m := h.manage
	route(h, operation{"GET /v1/info", anyScope, "get-info", "Describe the gateway and the calling token", ok},
		func(ctx context.Context, _ *struct{}) (api.Info, error) {
			who, _ := ctx.Value(principalKey{}).(manage.Principal)
			return api.Info{Release: api.Release, PublicURL: m.PublicURL, Actor: who.Name, Scopes: who.Scopes, Now: h.store.Now()}, nil
		})
	route(h, operation{"GET /v1/audit", api.ScopeRead, "list-audit", "List who changed what", ok},
		func(ctx context.Context, q *api.AuditQuery) (api.Page[api.AuditEntry], error) {
			return h.store.View(ctx).AuditLog(*q)
		})
	route(h, operation{"POST /v1/tokens", api.ScopeAdmin, "create-token", "Create a token", created}, create(m.CreateToken))
	route(h, operation{"GET /v1/tokens", api.ScopeAdmin, "list-tokens", "List tokens", ok},
		func(context.Context, *struct{}) (api.Page[api.Token], error) { return m.Tokens(), nil })
	remove(h, operation{"DELETE /v1/tokens/{id}", api.ScopeAdmin, "revoke-token", "Revoke a token", gone},
		func(ctx context.Context, in *byID) error { return m.RevokeToken(ctx, in.ID) })
}
