package events

import (
	"context"
	"slices"
	"strings"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
)

// source finds a source even if it is deleted, since its log stays.
func (s *Service) source(id string) (*store.Source, error) {
	if source := s.Store.Catalog.Source(store.SourceKind.Parse(id)); source != nil {
		return source, nil
	}
	return nil, store.NotFound("source", id)
}

// Messages lists the log, newest first, deleted endpoints' messages too.
func (s *Service) Messages(ctx context.Context, q api.MessageQuery) (page api.Page[api.Message], err error) {
	q.EventType, q.Search = strings.TrimSpace(q.EventType), strings.TrimSpace(q.Search)
	if q.Status, err = parseStatus(q.Status); err != nil {
		return page, err
	}
	filter := store.MessageFilter{MessageQuery: q}
	if q.EndpointID != "" {
		if filter.Endpoint = store.EndpointKind.Parse(q.EndpointID); s.Store.Catalog.Endpoint(filter.Endpoint) == nil {
			return page, store.NotFound("endpoint", q.EndpointID)
		}
	}
	if q.SourceID != "" {
		source, err := s.source(q.SourceID)
		if err != nil {
			return page, err
		}
		filter.Source = source.ID
	}
	return s.Store.View(ctx).Messages(filter)
}

func parseStatus(text api.Status) (api.Status, error) {
	status := api.Status(strings.ToLower(strings.TrimSpace(string(text))))
	switch {
	case status == "canceled":
		return api.Cancelled, nil
	case status == "" || slices.Contains(api.Statuses, status):
		return status, nil
	default:
		return "", api.Invalid("status", "%.40q is not one of %s", text, api.Joined(api.Statuses))
	}
}

// Failed reports the failed messages of an endpoint, or of a source's endpoints.
func (s *Service) Failed(ctx context.Context, q api.FailedQuery) (page api.FailedPage, err error) {
	v := s.Store.View(ctx)
	if (q.EndpointID == "") == (q.SourceID == "") {
		return page, api.Invalid("endpoint_id", "give either endpoint_id or source_id")
	}
	if q.SourceID != "" {
		source, err := v.Catalog.LiveSource(q.SourceID)
		if err != nil {
			return page, err
		}
		return v.Failed(v.Catalog.EndpointsOf(source.ID), q)
	}
	e, err := v.Catalog.LiveEndpoint(q.EndpointID)
	if err != nil {
		return page, err
	}
	if page, err = v.Failed([]*store.Endpoint{e}, q); err != nil {
		return page, err
	}
	quota, err := v.Quota(e.ID)
	page.Quota = &quota
	return page, err
}

// Unrouted lists the events of a source that no endpoint has received or is going to.
func (s *Service) Unrouted(ctx context.Context, sourceID string, q api.Paging) (api.Page[api.Event], error) {
	source, err := s.source(sourceID)
	if err != nil {
		return api.Page[api.Event]{}, err
	}
	return s.Store.View(ctx).Unrouted(source.ID, q)
}
