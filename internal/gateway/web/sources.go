package web

import (
	"slices"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
)

// sourceRow is a source with its numbers.
type sourceRow struct {
	*store.Source
	ID        string
	Endpoints int
	Health    api.SourceHealth
	State     badge
	// Problems are what a person should look at, in words.
	Problems []string
}

func (h *Handler) sourceRow(v *visit, s *store.Source) (row sourceRow, err error) {
	row = sourceRow{Source: s, ID: store.SourceKind.Format(s.ID), Endpoints: len(h.store.Catalog.EndpointsOf(s.ID))}
	if row.Health, err = h.view(v, countInList).SourceHealth(s); err != nil {
		return row, err
	}
	row.Problems = sourceProblems(s, row.Health)
	switch {
	case s.Deleted():
		row.State = badge{"Deleted", "quiet"}
	case len(row.Problems) > 0:
		row.State = badge{"Needs attention", "warn"}
	case row.Health.LastEventAt.IsZero():
		row.State = badge{"Idle", "quiet"}
	default:
		row.State = badge{"Healthy", "good"}
	}
	return row, nil
}

func sourceProblems(s *store.Source, health api.SourceHealth) (problems []string) {
	if health.Refused > 0 && !s.Deleted() {
		problems = append(problems, plural(health.Refused, "request")+" refused in the last 24 hours")
	}
	if health.Unrouted > 0 {
		problems = append(problems, count{health.Unrouted, countInList}.of("unrouted event")+" that no endpoint has received")
	}
	if health.Silent {
		problems = append(problems, "no event for more than "+s.Settings.ExpectEventWithin.String())
	}
	if health.Backfill != nil && health.Backfill.Error != "" {
		problems = append(problems, "backfill is failing: "+health.Backfill.Error)
	}
	return problems
}

// troubledSources returns up to limit sources that have problems, oldest first.
func (h *Handler) troubledSources(v *visit, limit int) (rows []sourceRow, err error) {
	losing, err := h.store.View(v.Context()).LosingSources()
	if err != nil {
		return nil, err
	}
	for _, s := range h.store.Catalog.Sources() {
		if watched := s.Settings.ExpectEventWithin > 0 || s.Backfilled(); !watched && !losing[s.ID] {
			continue
		}
		row, err := h.sourceRow(v, s)
		if err != nil {
			return nil, err
		}
		if len(row.Problems) == 0 {
			continue
		}
		if rows = append(rows, row); len(rows) == limit {
			break
		}
	}
	return rows, nil
}

// sourceList is the page of sources, those with problems first.
type sourceList struct {
	nameFilter
	Rows  []sourceRow
	Pager pager
}

func (h *Handler) sourcesPage(v *visit) error {
	all := h.store.Catalog.Sources()
	troubled, err := h.troubledSources(v, len(all))
	if err != nil {
		return err
	}
	var sources []*store.Source
	listed := map[int64]bool{}
	for _, row := range troubled {
		sources, listed[row.Source.ID] = append(sources, row.Source), true
	}
	for _, s := range all {
		if !listed[s.ID] && !s.Deleted() {
			sources = append(sources, s)
		}
	}
	list := sourceList{nameFilter: nameFilter{Name: v.field("name")}}
	sources, list.Pager = pageOf(v, slices.DeleteFunc(sources, func(s *store.Source) bool { return !list.matches(s.Name) }))
	for _, s := range sources {
		row, err := h.sourceRow(v, s)
		if err != nil {
			return err
		}
		list.Rows = append(list.Rows, row)
	}
	return h.render(v, "sources", frame{Title: "Sources", Section: "sources", Page: list})
}

// sourceDetail is the page of one source.
type sourceDetail struct {
	sourceRow
	Unrouted []api.Event
	Pager    pager
}

func (h *Handler) sourcePage(v *visit) error {
	s, err := h.source(v.PathValue("id"))
	if err != nil {
		return err
	}
	row, err := h.sourceRow(v, s)
	if err != nil {
		return err
	}
	unrouted, err := h.events.Unrouted(v.Context(), row.ID, api.Paging{Limit: pageSize, Cursor: v.field("cursor")})
	if err != nil {
		return err
	}
	return h.render(v, "source", frame{Title: s.Name, Section: "sources", Page: sourceDetail{row, unrouted.Items, v.pager(unrouted.NextCursor)}})
}

// source finds a source even if it is deleted, since its log stays.
func (h *Handler) source(id string) (*store.Source, error) {
	if s := h.store.Catalog.Source(store.SourceKind.Parse(id)); s != nil {
		return s, nil
	}
	return nil, store.NotFound("source", id)
}

// chosenSource is the source to which the query narrows a list, or nil.
func (h *Handler) chosenSource(v *visit) (*store.Source, error) {
	if v.field("source") == "" {
		return nil, nil
	}
	return h.source(v.field("source"))
}
