package web

import (
	"slices"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
)

// endedBatches is how many batches that are over an endpoint's page still shows.
const endedBatches = 2

// endpointDetail is the page of one endpoint.
type endpointDetail struct {
	endpointRow
	// NextBatch is how many messages a bulk resend would take.
	NextBatch int
	Batches   []batchRow
	Log       messageLog
}

// batchRow is the progress of a batch. EndsAt is zero unless it is under way.
type batchRow struct {
	api.Batch
	Sent   int
	EndsAt time.Time
}

func (h *Handler) endpointPage(v *visit) error {
	e := h.store.Catalog.Endpoint(store.EndpointKind.Parse(v.PathValue("id")))
	if e == nil {
		return store.NotFound("endpoint", v.PathValue("id"))
	}
	// What decides whether the page is fetched again is read first, so that the last fetch is stale in nothing.
	batches, err := h.batchRows(v, e)
	if err != nil {
		return err
	}
	log, err := h.messageLog(v, api.MessageQuery{EndpointID: v.PathValue("id")}, e.Settings.EventTypes)
	if err != nil {
		return err
	}
	rows, err := h.endpointRows(v, []*store.Endpoint{e}, countOnPage)
	if err != nil {
		return err
	}
	page := endpointDetail{rows[0], min(rows[0].Health.Resendable, api.MaxBatch), batches, log}
	moving := log.Moving || slices.ContainsFunc(batches, func(b batchRow) bool { return !b.EndsAt.IsZero() })
	return h.render(v, "endpoint", frame{Title: page.Path, Section: "endpoints", Notice: v.notice(), Moving: moving, Page: page})
}

// batchRows lists the batches that have messages waiting, and the latest others, newest first.
func (h *Handler) batchRows(v *visit, e *store.Endpoint) (rows []batchRow, err error) {
	view := h.store.View(v.Context())
	batches, err := view.Batches(e.ID)
	ahead := 0
	for i, b := range slices.Backward(batches) {
		row := batchRow{Batch: b, Sent: b.Total - b.Waiting}
		if ahead += b.Waiting; b.Waiting > 0 && e.Active() {
			row.EndsAt = view.Now.Add(time.Duration(ahead) * h.events.Pace)
		}
		if b.Waiting > 0 || i < endedBatches {
			rows = append(rows, row)
		}
	}
	slices.Reverse(rows)
	return rows, err
}
