package web

import (
	"errors"
	"slices"
	"strings"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/platform"
)

// messageRow is a message as a list shows it.
type messageRow struct {
	api.Message
	Title string
	// Orphaned and Enabled are the state of its endpoint.
	Orphaned, Enabled bool
}

func (h *Handler) messageRow(m api.Message) messageRow {
	row := messageRow{Message: m}
	var p *platform.Platform
	if e := h.store.Catalog.Endpoint(store.EndpointKind.Parse(m.EndpointID)); e != nil {
		row.Orphaned, row.Enabled, p = e.Deleted(), e.Active(), h.store.Catalog.Source(e.SourceID).Platform
	}
	row.Title = eventTitle(m.EventType, p)
	return row
}

// soon is how near an attempt must be for a page to wait for its result.
const soon = 10 * time.Second

func (m messageRow) moving(now time.Time) bool {
	return m.Status == api.Pending && m.Enabled && m.NextAttemptAt.Before(now.Add(soon))
}

// messageLog is a page of messages under the form that filters them.
type messageLog struct {
	// Path is the page that the form asks for, and Hidden the filters that it has no field for.
	Path   string
	Hidden map[string]string

	Status                             api.Status
	Type, Since, Until, Search, Source string
	Statuses                           []api.Status
	// Types are suggestions for Type.
	Types []string

	Filtered, ShowsEndpoint, Moving bool
	Rows                            []messageRow
	Pager                           pager
}

// messageLog narrows q by the visit's filters. One that cannot be read becomes the visit's refusal.
func (h *Handler) messageLog(v *visit, q api.MessageQuery, types []string) (messageLog, error) {
	log := messageLog{
		Path: v.pagePath(), Hidden: v.fields("q", "source"), ShowsEndpoint: q.EndpointID == "", Statuses: api.Statuses, Types: slices.Clone(types),
		Status: api.Status(strings.ToLower(v.field("status"))), Type: v.field("type"), Search: v.field("q"),
	}
	q.Status, q.EventType, q.Search, q.Paging = log.Status, log.Type, log.Search, api.Paging{Limit: pageSize, Cursor: v.field("cursor")}
	var page api.Page[api.Message]
	var badSince, badUntil error
	q.Since, log.Since, badSince = timeField(v, "since")
	q.Until, log.Until, badUntil = timeField(v, "until")
	err := errors.Join(badSince, badUntil)
	if err == nil {
		page, err = h.events.Messages(store.Skim(v.Context(), countOnPage), q)
	}
	if err != nil && !v.noteRefusal(err) {
		return log, err
	}
	log.Filtered = err != nil || len(log.Hidden) > 0 || string(log.Status)+log.Type+log.Since+log.Until != ""
	log.Pager = v.pager(page.NextCursor)
	now := h.store.Now()
	for _, m := range page.Items {
		row := h.messageRow(m)
		log.Rows, log.Moving = append(log.Rows, row), log.Moving || row.moving(now)
		if m.EventType != "" && !slices.Contains(log.Types, m.EventType) {
			log.Types = append(log.Types, m.EventType)
		}
	}
	return log, nil
}

// inputLayout is how a datetime-local input holds a time.
const inputLayout = "2006-01-02T15:04:05"

// timeField reads a time, which is UTC unless it names a zone, and writes it back for its input.
func timeField(v *visit, name string) (t time.Time, input string, err error) {
	text := v.field(name)
	if text == "" {
		return t, "", nil
	}
	// In a link written by hand, the + of a zone arrives as a space.
	normal := []byte(strings.ReplaceAll(strings.ToUpper(text), " ", "+"))
	if len(normal) > len(time.DateOnly) && normal[len(time.DateOnly)] == '+' {
		normal[len(time.DateOnly)] = 'T'
	}
	for _, layout := range []string{inputLayout, "2006-01-02T15:04", time.DateOnly, time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, string(normal)); err == nil {
			return t, t.UTC().Format(inputLayout), nil
		}
	}
	return t, "", api.Invalid(name, "%.40q is not a time: write it like 2027-01-31 14:30, in UTC", text)
}

func (h *Handler) messagesPage(v *visit) error {
	source, err := h.chosenSource(v)
	if err != nil {
		return err
	}
	log, err := h.messageLog(v, api.MessageQuery{SourceID: v.field("source")}, nil)
	if err != nil {
		return err
	}
	if source != nil {
		log.Source = source.Name
	}
	return h.render(v, "messages", frame{Title: "Messages", Section: "messages", Page: log})
}
