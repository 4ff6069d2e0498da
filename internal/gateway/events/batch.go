package events

import (
	"context"
	"slices"
	"strconv"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
)

// selection is the events of one batch, and the part of the reply that choosing them decides.
type selection struct {
	eventIDs []int64
	result   api.BatchResult
}

// BulkResend queues a batch of an endpoint's failed messages, behind its earlier batches.
func (s *Service) BulkResend(ctx context.Context, endpointID string, req api.BulkResend) (api.BatchResult, error) {
	return s.batch(ctx, store.BulkResend, endpointID, req.DryRun, func(v *store.View, e *store.Endpoint) (sel selection, err error) {
		listed, err := eventsOf(v.Catalog, e, req.MessageIDs)
		if err != nil {
			return sel, err
		}
		var total int
		sel.eventIDs, total, err = v.Resendable(e.ID, listed)
		sel.result.Remaining, sel.result.Skipped = total-len(sel.eventIDs), max(0, len(listed)-total)
		return sel, err
	})
}

// eventsOf returns the distinct events of messages, all of which must be the endpoint's. Nil gives nil.
func eventsOf(catalog *store.Catalog, e *store.Endpoint, messageIDs []string) ([]int64, error) {
	if messageIDs == nil {
		return nil, nil
	}
	if len(messageIDs) > api.MaxBatch {
		return nil, api.Invalid("message_ids", "it lists %d messages: a batch takes at most %d", len(messageIDs), api.MaxBatch)
	}
	eventIDs := make([]int64, len(messageIDs))
	for i, id := range messageIDs {
		key := store.ParseMessageID(id)
		if key.EndpointID != e.ID {
			return nil, api.Invalid("message_ids", "%.80q is not a message of %s; nothing was queued: list only that endpoint's messages", id, catalog.Path(e))
		}
		eventIDs[i] = key.EventID
	}
	slices.Sort(eventIDs)
	return slices.Compact(eventIDs), nil
}

// Replay queues a batch of the source's events that an endpoint has not received.
func (s *Service) Replay(ctx context.Context, endpointID string, req api.Replay) (api.BatchResult, error) {
	e, err := activeEndpoint(s.Store.Catalog, endpointID)
	if err != nil {
		return api.BatchResult{}, err
	}
	if req.Since.IsZero() {
		return api.BatchResult{}, api.Invalid("since", "it is missing: give the time from which to replay")
	}
	after, err := store.EventKind.Cursor(req.Cursor)
	if err != nil {
		return api.BatchResult{}, err
	}
	// The search can be long, so it runs before the transaction, which passes over what was queued meanwhile.
	eventIDs, total, err := s.Store.View(ctx).Unreceived(e, max(store.FirstEventAt(req.Since), after+1), req.DryRun)
	if err != nil {
		return api.BatchResult{}, err
	}
	sel := selection{eventIDs: eventIDs}
	if req.DryRun {
		sel.result.Remaining = total - len(eventIDs)
	}
	if total > len(eventIDs) {
		sel.result.NextCursor = store.EventKind.Format(eventIDs[len(eventIDs)-1])
	}
	return s.batch(ctx, store.Replay, endpointID, req.DryRun, func(*store.View, *store.Endpoint) (selection, error) { return sel, nil })
}

// batch applies the rules that a bulk resend and a replay share.
func (s *Service) batch(ctx context.Context, kind store.ResendKind, endpointID string, dryRun bool, choose func(*store.View, *store.Endpoint) (selection, error)) (api.BatchResult, error) {
	plan := func(v *store.View) (e *store.Endpoint, sel selection, err error) {
		if e, err = activeEndpoint(v.Catalog, endpointID); err != nil {
			return nil, sel, err
		}
		if sel, err = choose(v, e); err != nil {
			return nil, sel, err
		}
		waiting, err := v.PacedCount(e.ID)
		if err != nil {
			return nil, sel, err
		}
		sel.result.Queued = len(sel.eventIDs)
		if waiting += sel.result.Queued; waiting > 0 {
			sel.result.FinishesAt = v.Now.Add(time.Duration(waiting) * s.Pace)
		}
		sel.result.Quota, err = v.Quota(e.ID)
		return e, sel, err
	}
	if dryRun {
		_, sel, err := plan(s.Store.View(ctx))
		return sel.result, err
	}
	return store.Change(ctx, s.Store, func(tx *store.Tx) (api.BatchResult, error) {
		e, sel, err := plan(&tx.View)
		result := sel.result
		if err != nil || len(sel.eventIDs) == 0 {
			return result, err
		}
		if result.Quota.BulkRemaining == 0 {
			return result, quotaSpent(tx.Catalog.Path(e), api.BulkResendsPerHour, "bulk resends", result.Quota.BulkRetryAt)
		}
		if result.BatchID, result.Queued, err = tx.QueueResend(kind, e.ID, sel.eventIDs); err != nil || result.Queued == 0 {
			return result, err
		}
		if result.Quota, err = tx.Quota(e.ID); err != nil {
			return result, err
		}
		return result, tx.AuditEndpoint("endpoint."+string(kind), e, api.Change{Field: "messages", To: strconv.Itoa(result.Queued)})
	})
}

// Batches lists the progress of an endpoint's latest bulk resends and replays.
func (s *Service) Batches(ctx context.Context, endpointID string) (api.Page[api.Batch], error) {
	e, err := s.Store.Catalog.LiveEndpoint(endpointID)
	if err != nil {
		return api.Page[api.Batch]{}, err
	}
	batches, err := s.Store.View(ctx).Batches(e.ID)
	return api.Page[api.Batch]{Items: batches}, err
}
