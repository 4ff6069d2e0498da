package web

import (
	"slices"
	"strconv"
	"strings"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

// pageSize is how many rows a list shows at a time.
const pageSize = 25

// Counting stops at these, so that a backlog of millions does not slow a page.
const (
	countInList = 1_000
	countOnPage = 10_000
)

// view starts a read that counts just far enough to know that there are more than limit.
func (h *Handler) view(v *visit, limit int) *store.View {
	return h.store.View(store.Skim(v.Context(), limit+1))
}

// endpointRow is an endpoint with its numbers.
type endpointRow struct {
	*store.Endpoint
	ID, SourceID, Path, URL string
	Health                  api.EndpointHealth
	State                   badge
	// Why explains a state that is not good.
	Why             string
	Pending, Failed count
	ErrorRate       string
	Chart           chart
}

func (h *Handler) endpointRows(v *visit, endpoints []*store.Endpoint, limit int) ([]endpointRow, error) {
	view := h.view(v, limit)
	health, err := view.EndpointHealth(endpoints)
	if err != nil {
		return nil, err
	}
	ids := make([]int64, len(endpoints))
	for i, e := range endpoints {
		ids[i] = e.ID
	}
	hours, err := view.Hours(ids)
	if err != nil {
		return nil, err
	}
	rows := make([]endpointRow, len(endpoints))
	for i, e := range endpoints {
		rows[i] = endpointRow{
			Endpoint: e, ID: store.EndpointKind.Format(e.ID), SourceID: store.SourceKind.Format(e.SourceID),
			Path: view.Catalog.Path(e), URL: platform.RedactURL(e.Settings.URL), Health: health[i],
			Pending: count{health[i].Pending, limit}, Failed: count{health[i].Failed, limit},
			ErrorRate: percent(health[i].Errors, health[i].Attempts), Chart: newChart(hours[e.ID]),
		}
		rows[i].State, rows[i].Why = endpointState(e, health[i])
	}
	return rows, nil
}

func endpointState(e *store.Endpoint, health api.EndpointHealth) (state badge, why string) {
	switch {
	case e.Deleted():
		return badge{"Deleted", "quiet"}, ""
	case e.AutoDisabled:
		return badge{"Disabled", "bad"}, e.DisabledReason
	case !e.Active():
		return badge{"Disabled", "warn"}, e.DisabledReason
	case !health.FailingSince.IsZero():
		return badge{"Failing", "bad"}, health.LastError
	case health.Failed > 0:
		return badge{"Needs resend", "warn"}, ""
	case health.Attempts == 0:
		return badge{"Idle", "quiet"}, ""
	default:
		return badge{"Healthy", "good"}, ""
	}
}

// endpointList is the first page: endpoints, those in trouble first, under the problems of sources.
type endpointList struct {
	nameFilter
	Deleted bool
	// Total and Troubled count the endpoints that match, on all pages.
	Total, Troubled, DeletedTotal int
	Rows                          []endpointRow
	Pager                         pager
	Sources                       []sourceRow
	MoreSources                   bool
}

// sourcesOnFirstPage is how many sources' problems fit above the endpoints.
const sourcesOnFirstPage = 3

func (h *Handler) endpointsPage(v *visit) error {
	list := endpointList{nameFilter: nameFilter{v.field("name"), v.fields("deleted", "source")}, Deleted: v.field("deleted") == "true"}
	source, err := h.chosenSource(v)
	if err != nil {
		return err
	}
	failing, err := h.store.View(v.Context()).FailingEndpoints()
	if err != nil {
		return err
	}
	var troubled, others []*store.Endpoint
	for _, e := range h.store.Catalog.Endpoints() {
		switch {
		case source != nil && e.SourceID != source.ID, list.Name != "" && !list.matches(h.store.Catalog.Path(e)):
		case e.Deleted() && !list.Deleted:
			list.DeletedTotal++
		case e.Deleted() != list.Deleted:
		case !e.Deleted() && (failing[e.ID] || !e.Active()):
			troubled = append(troubled, e)
		default:
			others = append(others, e)
		}
	}
	list.Total, list.Troubled = len(troubled)+len(others), len(troubled)
	shown, links := pageOf(v, slices.Concat(troubled, others))
	list.Pager = links
	if list.Rows, err = h.endpointRows(v, shown, countInList); err != nil {
		return err
	}
	title := "Deleted endpoints"
	if !list.Deleted {
		title = "Endpoints"
		if list.Sources, err = h.troubledSources(v, sourcesOnFirstPage+1); err != nil {
			return err
		}
		list.Sources, list.MoreSources = firstOf(list.Sources, sourcesOnFirstPage)
	}
	if source != nil {
		title += " of " + source.Name
	}
	return h.render(v, "endpoints", frame{Title: title, Section: "endpoints", Page: list})
}

// nameFilter is the form that narrows a list by part of a name. Hidden holds the list's other filters.
type nameFilter struct {
	Name   string
	Hidden map[string]string
}

func (f nameFilter) matches(name string) bool {
	return strings.Contains(strings.ToLower(name), strings.ToLower(f.Name))
}

func firstOf[T any](all []T, n int) (first []T, more bool) {
	return all[:min(n, len(all))], len(all) > n
}

// pageOf cuts a list that is in memory to the page at the visit's cursor, which is an offset.
func pageOf[T any](v *visit, all []T) ([]T, pager) {
	offset, _ := strconv.Atoi(v.field("cursor")) // none means the first page
	offset = min(max(offset, 0), len(all))
	shown, more := firstOf(all[offset:], pageSize)
	if !more {
		return shown, v.pager("")
	}
	return shown, v.pager(strconv.Itoa(offset + pageSize))
}
