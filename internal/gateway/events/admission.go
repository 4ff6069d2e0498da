// Package events holds the rules for taking an event in and for sending it
// again, once, for every way in: platform webhooks, /v1, the page and backfill.
package events

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

// Service applies the rules to a store. Its errors are [api.Problem]s, or the store's own.
type Service struct {
	Store *store.Store
	// Pace is the time between two messages of an endpoint's bulk resends.
	Pace time.Duration
}

// ErrSourceChanged means that the source is no longer as the caller saw it, so
// that what it checked against the source must be checked again.
var ErrSourceChanged = errors.New("the source changed while its event was being stored")

// Accept stores a body that the caller has verified against source, with a
// message for each endpoint that takes it. It returns once the event, or the
// one that it duplicates, is on disk.
func (s *Service) Accept(ctx context.Context, source *store.Source, origin api.Origin, header http.Header, body []byte) (duplicate bool, err error) {
	a := &store.Admission{SourceID: source.ID, Identity: source.Platform.Identify(header, body), Origin: origin, Body: body}
	a.Route = func() (store.Routing, error) {
		if s.Store.Catalog.Source(source.ID) != source {
			return store.Routing{}, ErrSourceChanged
		}
		return route(s.Store.Catalog.EndpointsOf(source.ID), a.Type), nil
	}
	if err := s.Store.Admit(ctx, a); err != nil {
		return false, err
	}
	return a.Duplicate, nil
}

// route picks the endpoints that take an event. Disabled ones count: their messages wait.
func route(endpoints []*store.Endpoint, eventType string) store.Routing {
	if len(endpoints) == 0 {
		return store.Routing{State: store.Unrouted}
	}
	var takers []*store.Endpoint
	for _, e := range endpoints {
		if e.Takes(eventType) {
			takers = append(takers, e)
		}
	}
	if len(takers) == 0 {
		return store.Routing{State: store.Filtered}
	}
	return store.Routing{State: store.Routed, Endpoints: takers}
}

// Publish builds an event as the source's platform would, and stores it.
func (s *Service) Publish(ctx context.Context, sourceID string, pub api.Publication) (api.Receipt, error) {
	source, err := s.Store.Catalog.LiveSource(sourceID)
	if err != nil {
		return api.Receipt{}, err
	}
	// An id drawn from the idempotency key makes a repeat a duplicate, with no record of its own.
	var seed []byte
	if caller := store.CallerOf(ctx); caller.IdempotencyKey != "" {
		seed = s.Store.Digest("publish", store.SourceKind.Format(source.ID), caller.Actor, caller.IdempotencyKey)
	}
	a, err := compose(source, api.FromPublish, pub, seed, s.Store.Now())
	if err != nil {
		return api.Receipt{}, err
	}
	a.Route = func() (store.Routing, error) {
		_, err := s.Store.Catalog.LiveSource(sourceID)
		endpoints := s.Store.Catalog.EndpointsOf(source.ID)
		if !pub.Timestamp.IsZero() {
			// By the second, since that may be all that the timestamp has.
			endpoints = slices.DeleteFunc(slices.Clone(endpoints), func(e *store.Endpoint) bool {
				return e.CreatedAt.Truncate(time.Second).After(pub.Timestamp)
			})
		}
		return route(endpoints, a.Type), err
	}
	if err := s.Store.Admit(ctx, a); err != nil {
		return api.Receipt{}, err
	}
	receipt := api.Receipt{EventID: store.EventKind.Format(a.EventID), WebhookID: a.WebhookID, Duplicate: a.Duplicate, Messages: len(a.Routing.Endpoints)}
	if !a.Duplicate || a.WebhookID == "" {
		return receipt, nil
	}
	var original []byte
	if receipt.WebhookID, original, err = s.Store.View(ctx).EventBody(a.EventID); err != nil {
		return api.Receipt{}, err
	}
	for _, field := range []string{"type", "data"} {
		if gjson.GetBytes(original, field).Raw != gjson.GetBytes(a.Body, field).Raw {
			return api.Receipt{}, store.ErrKeyReused
		}
	}
	return receipt, nil
}

// compose makes the admission, without its route, of an event of the gateway's own making.
func compose(source *store.Source, origin api.Origin, pub api.Publication, idSeed []byte, now time.Time) (*store.Admission, error) {
	p, header := source.Platform, http.Header{}
	pub.Type = strings.TrimSpace(pub.Type)
	switch {
	case p.HasEventTypes:
		if err := api.CheckEventType(pub.Type); err != nil {
			return nil, api.Invalid("type", "%v", err)
		}
		header.Set(platform.HeaderWebhookID, platform.NewWebhookID(idSeed))
	case pub.Type != "" || !pub.Timestamp.IsZero():
		return nil, api.Invalid("type", "%s's events have no type or timestamp: give the whole body as data, and nothing else", p.Title)
	}
	body, err := p.Compose(pub.Type, header.Get(platform.HeaderWebhookID), cmp.Or(pub.Timestamp, now), pub.Data)
	switch {
	case errors.Is(err, platform.ErrTooLarge):
		return nil, api.Errorf(api.ErrTooLarge, "%v", err)
	case err != nil:
		return nil, api.Invalid("data", "%v", err)
	}
	return &store.Admission{SourceID: source.ID, Identity: p.Identify(header, body), Origin: origin, Body: body}, nil
}

// TestEventType is the type of a test message unless the caller names one.
const TestEventType = "payhook.test"

// SendTest queues a test message, for one attempt, whatever types the endpoint takes.
func (s *Service) SendTest(ctx context.Context, endpointID string, req api.TestRequest) (api.Message, error) {
	eventType := cmp.Or(strings.TrimSpace(req.EventType), TestEventType)
	if err := api.CheckEventType(eventType); err != nil {
		return api.Message{}, api.Invalid("event_type", "%v", err)
	}
	return store.Change(ctx, s.Store, func(tx *store.Tx) (api.Message, error) {
		e, err := activeEndpoint(tx.Catalog, endpointID)
		if err != nil {
			return api.Message{}, err
		}
		source := tx.Catalog.Source(e.SourceID)
		if !source.Platform.HasTests {
			return api.Message{}, api.Errorf(api.ErrInvalid, "%s has no test message, and a handler could not tell one from a paid invoice: probe the endpoint instead", source.Platform.Title)
		}
		a, err := compose(source, api.FromTest, api.Publication{Type: eventType, Data: []byte(`{"test":true}`)}, nil, tx.Now)
		if err != nil {
			return api.Message{}, err
		}
		a.Route = func() (store.Routing, error) {
			return store.Routing{State: store.Settled, Endpoints: []*store.Endpoint{e}}, nil
		}
		if err := tx.Admit(a); err != nil {
			return api.Message{}, err
		}
		return audited(tx, "endpoint.test", store.MessageKey{EventID: a.EventID, EndpointID: e.ID})
	})
}
