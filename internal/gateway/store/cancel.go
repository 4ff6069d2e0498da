package store

import (
	"context"
	"time"

	"terraform-provider-payhook/internal/api"
)

const (
	cancelMessage = `UPDATE messages SET status = 'cancelled', due_at = NULL, lease_until = NULL, resume_at = 0, finished_at = $1
		WHERE event_id = $2 AND endpoint_id = $3`

	// strandEvent gives an event a new state if no endpoint has received it and no live one still may.
	strandEvent = `UPDATE events SET state = $1 WHERE id = $2 AND state IN ('routed', 'unrouted') AND NOT EXISTS (
		SELECT 1 FROM messages m CROSS JOIN resources r WHERE m.event_id = $2 AND r.id = m.endpoint_id
		AND (m.status = 'delivered' OR m.status IN ('pending', 'failed') AND r.deleted = 0))`
)

// Dismiss cancels a message for good. If that was its event's last chance, the event is settled.
func (tx *Tx) Dismiss(key MessageKey) error {
	if _, err := tx.exec(cancelMessage, millis(tx.Now), key.EventID, key.EndpointID); err != nil {
		return err
	}
	_, err := tx.exec(strandEvent, string(Settled), key.EventID)
	return err
}

// uncancel records a delivery whose message was cancelled during the attempt,
// and reports whether o is one. The receiver has it, so no replay may send it again.
func (tx *Tx) uncancel(o *Outcome) (bool, error) {
	if o.Status != api.Delivered {
		return false, nil
	}
	n, err := tx.exec(`UPDATE messages SET status = 'delivered', attempts = attempts + 1, finished_at = $1, last_code = $2, last_result = $3,
		last_attempt_at = $4, last_duration = $5 WHERE event_id = $6 AND endpoint_id = $7 AND status = 'cancelled' AND attempts = $8`,
		millis(o.At.Add(o.Duration)), int64(o.StatusCode), o.Result, millis(o.At), o.Duration.Milliseconds(), o.EventID, o.EndpointID, int64(o.Attempts))
	if err != nil || n == 0 {
		return false, err
	}
	_, err = tx.exec(`UPDATE events SET state = 'routed' WHERE id = $1 AND state = 'unrouted'`, o.EventID)
	return true, err
}

// DismissUnrouted settles up to a page of a source's unrouted events: those
// among ids or, when that is nil, the oldest received before a time.
func (tx *Tx) DismissUnrouted(sourceID int64, ids []int64, before time.Time) (int, error) {
	where := conditions{}.and("source_id = ? AND state = 'unrouted'", sourceID)
	if ids != nil {
		where = where.and("id IN " + inList(ids))
	} else {
		where = where.and("id < ?", firstID(before))
	}
	n, err := tx.exec(`UPDATE events SET state = 'settled' WHERE id IN (SELECT id FROM events`+tx.by("events_unrouted")+
		where.String()+` ORDER BY id`+limit(api.MaxPageSize)+`)`, where.args...)
	return int(n), err
}

// ClearDeleted finishes the deletion of endpoints, in steps: their pending
// messages are cancelled, and events that only they could still have received
// become unrouted. If it is cut short, the next call goes on.
func (s *Store) ClearDeleted(ctx context.Context) error {
	var work []clearing
	for _, e := range s.Catalog.Endpoints() {
		if e.Deleted() && !e.Cleared {
			work = append(work, clearing{e, api.Pending, 0}, clearing{e, api.Failed, 0})
		}
	}
	for len(work) > 0 {
		err := s.Update(ctx, func(tx *Tx) error {
			for budget := stepSize; budget > 0 && len(work) > 0; budget -= clearingCost {
				n, err := tx.clear(&work[0])
				if err != nil {
					return err
				}
				if budget -= n; n < stepSize {
					work = work[1:]
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// clearingCost is about how many rows cost as much as looking at one endpoint.
const clearingCost = 5

// clearing is the progress through a deleted endpoint's messages of one status.
type clearing struct {
	endpoint *Endpoint
	status   api.Status
	after    int64
}

// clear does one step, and returns how many messages it saw.
func (tx *Tx) clear(c *clearing) (int, error) {
	ids, err := tx.int64s(`SELECT event_id FROM messages`+tx.by("messages_by_endpoint")+`
		WHERE endpoint_id = $1 AND status = $2 AND event_id > $3 ORDER BY event_id`+limit(stepSize), c.endpoint.ID, string(c.status), c.after)
	if err != nil {
		return 0, err
	}
	var messages, events [][]any
	for _, id := range ids {
		if c.status == api.Pending {
			messages = append(messages, []any{millis(tx.Now), id, c.endpoint.ID})
		}
		events, c.after = append(events, []any{string(Unrouted), id}), id
	}
	if _, err := tx.each(cancelMessage, messages); err != nil {
		return 0, err
	}
	if _, err := tx.each(strandEvent, events); err != nil {
		return 0, err
	}
	if len(ids) < stepSize && c.status == api.Failed {
		cleared := *c.endpoint
		cleared.Cleared = true
		err = tx.PutEndpoint(&cleared)
	}
	return len(ids), err
}
