package events

import (
	"context"
	"strconv"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store"
)

// DismissMessage cancels a message that will never succeed. Doing so again changes nothing.
func (s *Service) DismissMessage(ctx context.Context, messageID string) (api.Message, error) {
	return store.Change(ctx, s.Store, func(tx *store.Tx) (api.Message, error) {
		m, err := tx.Message(messageID)
		if err != nil {
			return api.Message{}, err
		}
		if m.Status == api.Delivered {
			return api.Message{}, api.Errorf(api.ErrInvalid, "%s was delivered, so there is nothing to dismiss", m.ID)
		}
		if err := tx.Dismiss(m.Key); err != nil {
			return api.Message{}, err
		}
		return audited(tx, "message.dismiss", m.Key)
	})
}

// DismissUnrouted gives up on unrouted events of a source, which may be deleted.
func (s *Service) DismissUnrouted(ctx context.Context, sourceID string, req api.Dismissal) (total api.Count, err error) {
	source, err := s.source(sourceID)
	if err != nil {
		return total, err
	}
	if (len(req.EventIDs) == 0) == req.Before.IsZero() {
		return total, api.Invalid("event_ids", "give either event_ids or before")
	}
	var ids []int64
	for _, text := range req.EventIDs {
		id := store.EventKind.Parse(text)
		if id == 0 {
			return total, api.Invalid("event_ids", "%.80q is not an event's id: those start with evt_", text)
		}
		ids = append(ids, id)
	}
	// Each step is a change of its own, and a repeat finds nothing left to do.
	caller := store.CallerOf(ctx)
	caller.IdempotencyKey = ""
	ctx = store.WithCaller(ctx, caller)
	for n := api.MaxPageSize; n == api.MaxPageSize && err == nil; total.Count += n {
		n, err = store.Change(ctx, s.Store, func(tx *store.Tx) (int, error) {
			n, err := tx.DismissUnrouted(source.ID, ids, req.Before)
			if err != nil || n == 0 {
				return 0, err
			}
			return n, tx.AuditSource("source.dismiss", source, api.Change{Field: "events", To: strconv.Itoa(n)})
		})
	}
	return total, err
}
