package manage

import (
	"cmp"
	"context"
	"slices"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
)

func showEndpoint(catalog *store.Catalog, e *store.Endpoint) api.Endpoint {
	source := catalog.Source(e.SourceID)
	return api.Endpoint{
		ID: store.EndpointKind.Format(e.ID), SourceID: store.SourceKind.Format(source.ID), SourceName: source.Name, Platform: source.Platform.Name,
		EndpointSettings: e.Settings, DisabledReason: e.DisabledReason, AutoDisabled: e.AutoDisabled,
		Secret: e.Keys.Info(), CreatedAt: e.CreatedAt,
	}
}

func endpointHealth(v *store.View, endpoints []*store.Endpoint) ([]api.EndpointHealth, error) {
	health, err := v.EndpointHealth(endpoints)
	if err != nil {
		return nil, err
	}
	for i, e := range endpoints {
		health[i].DeleteRefusal = undelivered(v.Catalog.Path(e), health[i].Pending+health[i].Failed)
	}
	return health, nil
}

func (s *Service) readEndpoints(ctx context.Context, endpoints []*store.Endpoint, withHealth bool) ([]api.Endpoint, error) {
	shown := make([]api.Endpoint, len(endpoints))
	for i, e := range endpoints {
		shown[i] = showEndpoint(s.Store.Catalog, e)
	}
	if !withHealth {
		return shown, nil
	}
	health, err := endpointHealth(s.Store.View(ctx), endpoints)
	for i := range health {
		shown[i].Health = &health[i]
	}
	return shown, err
}

// Endpoint reads one endpoint.
func (s *Service) Endpoint(ctx context.Context, id string, health bool) (api.Endpoint, error) {
	e, err := s.Store.Catalog.LiveEndpoint(id)
	if err != nil {
		return api.Endpoint{}, err
	}
	shown, err := s.readEndpoints(ctx, []*store.Endpoint{e}, health)
	return shown[0], err
}

// Endpoints lists endpoints, oldest first.
func (s *Service) Endpoints(ctx context.Context, q api.EndpointQuery) (page api.Page[api.Endpoint], err error) {
	after, err := store.EndpointKind.Cursor(q.Cursor)
	if err != nil {
		return page, err
	}
	candidates, matches, err := s.selectEndpoints(q)
	if err != nil {
		return page, err
	}
	var found api.Page[*store.Endpoint]
	if q.Near != "" {
		found.Items = nearest(candidates, store.EndpointKind.Parse(q.Near), q.Size(), matches)
	} else {
		start, _ := store.Position(candidates, after+1)
		found = store.Paged(take(candidates[start:], q.Size()+1, matches), q.Size(),
			func(e *store.Endpoint) string { return store.EndpointKind.Format(e.ID) })
	}
	page.NextCursor = found.NextCursor
	page.Items, err = s.readEndpoints(ctx, found.Items, q.Health)
	return page, err
}

// selectEndpoints returns the shortest list at hand that holds every match, ordered by id, and the test for one.
func (s *Service) selectEndpoints(q api.EndpointQuery) (candidates []*store.Endpoint, matches func(*store.Endpoint) bool, err error) {
	catalog := s.Store.Catalog
	p, err := parsePlatform(q.Platform)
	if err != nil {
		return nil, nil, err
	}
	sourceID := store.SourceKind.Parse(q.SourceID)
	wanted := func(source *store.Source) bool {
		return (q.SourceID == "" || source.ID == sourceID) && (p == nil || source.Platform == p) &&
			(q.SourceName == "" || store.SameName(q.SourceName, source.Name))
	}
	switch {
	case len(q.IDs) > 0:
		for _, id := range q.IDs {
			candidates = append(candidates, catalog.Endpoint(store.EndpointKind.Parse(id)))
		}
		candidates = ordered(candidates)
	case q.Name != "":
		for _, source := range catalog.Sources() {
			candidates = append(candidates, catalog.EndpointNamed(source.ID, q.Name))
		}
		candidates = ordered(candidates)
	case q.SourceID != "":
		_, err = catalog.LiveSource(q.SourceID)
		candidates = catalog.EndpointsOf(sourceID)
	default:
		candidates = catalog.Endpoints()
	}
	return candidates, func(e *store.Endpoint) bool {
		return !e.Deleted() && wanted(catalog.Source(e.SourceID)) && (q.Name == "" || store.SameName(q.Name, e.Settings.Name))
	}, err
}

// ordered sorts endpoints by id, without nils and repeats.
func ordered(endpoints []*store.Endpoint) []*store.Endpoint {
	endpoints = slices.DeleteFunc(endpoints, func(e *store.Endpoint) bool { return e == nil })
	slices.SortFunc(endpoints, func(a, b *store.Endpoint) int { return cmp.Compare(a.ID, b.ID) })
	return slices.Compact(endpoints)
}

// take returns the first n endpoints that match.
func take(endpoints []*store.Endpoint, n int, matches func(*store.Endpoint) bool) (taken []*store.Endpoint) {
	for _, e := range endpoints {
		if len(taken) == n {
			break
		}
		if matches(e) {
			taken = append(taken, e)
		}
	}
	return taken
}

// nearest returns the n matches whose ids, and so whose times of creation, are closest to id.
func nearest(candidates []*store.Endpoint, id int64, n int, matches func(*store.Endpoint) bool) (found []*store.Endpoint) {
	right, _ := store.Position(candidates, id)
	for left := right - 1; len(found) < n && (left >= 0 || right < len(candidates)); {
		var e *store.Endpoint
		if left < 0 || right < len(candidates) && candidates[right].ID-id <= id-candidates[left].ID {
			e, right = candidates[right], right+1
		} else {
			e, left = candidates[left], left-1
		}
		if matches(e) {
			found = append(found, e)
		}
	}
	return ordered(found)
}
