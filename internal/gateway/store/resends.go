package store

import (
	"time"

	"terraform-provider-payhook/internal/api"
)

// ResendKind is a kind of entry in the ledger of resends.
type ResendKind string

// A bulk resend and a replay draw on the same hourly limit.
const (
	SingleResend ResendKind = "single"
	BulkResend   ResendKind = "resend"
	Replay       ResendKind = "replay"
)

// FirstEventAt is the lowest id that an event received at or after t can have.
func FirstEventAt(t time.Time) int64 { return firstID(t) }

// Quota is what is left of an endpoint's resends in the sliding hour.
func (v *View) Quota(endpointID int64) (api.Quota, error) {
	quotas, err := v.quotas([]int64{endpointID})
	return quotas[0], err
}

func (v *View) quotas(endpointIDs []int64) ([]api.Quota, error) {
	quotas, index := make([]api.Quota, len(endpointIDs)), map[int64]*api.Quota{}
	for i, id := range endpointIDs {
		quotas[i] = api.Quota{BulkRemaining: api.BulkResendsPerHour, SingleRemaining: api.SingleResendsPerHour}
		index[id] = &quotas[i]
	}
	// Newest first: the entry that spends the last of a limit is the next to leave the hour.
	err := v.query(`SELECT endpoint_id, id, kind FROM resends WHERE endpoint_id IN `+inList(endpointIDs)+` AND id >= $1 ORDER BY id DESC`,
		[]any{firstID(v.Now.Add(time.Millisecond - time.Hour))}, func(scan scanner) error {
			var endpointID, id int64
			var kind ResendKind
			if err := scan(&endpointID, &id, &kind); err != nil {
				return err
			}
			q := index[endpointID]
			remaining, retryAt := &q.BulkRemaining, &q.BulkRetryAt
			if kind == SingleResend {
				remaining, retryAt = &q.SingleRemaining, &q.SingleRetryAt
			}
			if *remaining == 1 {
				*retryAt = timeOf(id).Add(time.Hour)
			}
			*remaining = max(*remaining-1, 0)
			return nil
		})
	return quotas, err
}

// QueueResend queues one attempt for each event at an endpoint, making the
// messages that do not exist yet, and enters it in the ledger unless it queued
// none. A batch passes over messages that are pending or delivered by now; a
// single resend does not, and keeps the schedule of a pending one.
func (tx *Tx) QueueResend(kind ResendKind, endpointID int64, eventIDs []int64) (batchID string, queued int, err error) {
	id := tx.newID()
	queue, batch := Paced, any(id)
	statement := `INSERT INTO messages (event_id, endpoint_id, status, queue, due_at, batch_id)
		SELECT id, $2, 'pending', $3, $4, $5 FROM events WHERE id = $1
		ON CONFLICT (event_id, endpoint_id) DO UPDATE SET status = 'pending', queue = excluded.queue, due_at = excluded.due_at,
			batch_id = excluded.batch_id, finished_at = 0, resume_at = coalesce(messages.due_at, 0)`
	if kind == SingleResend {
		queue, batch = Single, nil
	} else {
		statement += ` WHERE messages.status IN ('failed', 'cancelled')`
	}
	rows := make([][]any, 0, len(eventIDs))
	for _, eventID := range eventIDs {
		rows = append(rows, []any{eventID, endpointID, int64(queue), millis(tx.Now), batch})
	}
	changed, err := tx.each(statement, rows)
	if err != nil {
		return "", 0, err
	}
	rows = rows[:0]
	for i, n := range changed {
		if n > 0 {
			rows = append(rows, []any{eventIDs[i]})
		}
	}
	if len(rows) == 0 {
		return "", 0, nil
	}
	if _, err := tx.each(`UPDATE events SET state = 'routed' WHERE id = $1 AND state <> 'routed' AND origin <> 'test'`, rows); err != nil {
		return "", 0, err
	}
	_, err = tx.exec(`INSERT INTO resends (id, endpoint_id, kind, total) VALUES ($1, $2, $3, $4)`, id, endpointID, string(kind), len(rows))
	return batchKind.Format(id), len(rows), err
}

// PacedCount is how many messages wait in an endpoint's batches.
func (v *View) PacedCount(endpointID int64) (n int, err error) {
	_, err = v.one(`SELECT count(*) FROM messages`+v.by("messages_due")+` WHERE endpoint_id = $1 AND queue = $2 AND due_at IS NOT NULL`,
		[]any{endpointID, int64(Paced)}, &n)
	return n, err
}

// Batches lists an endpoint's latest bulk resends and replays, newest first.
func (v *View) Batches(endpointID int64) ([]api.Batch, error) {
	batches := []api.Batch{}
	count := `(SELECT count(*) FROM messages` + v.by("messages_by_batch") + ` WHERE batch_id = r.id AND status = `
	err := v.query(`SELECT id, kind, total, `+count+`'pending'), `+count+`'delivered') FROM resends r
		WHERE endpoint_id = $1 AND kind <> $2 ORDER BY id DESC`+limit(api.DefaultPageSize), []any{endpointID, string(SingleResend)}, func(scan scanner) error {
		var b api.Batch
		var id int64
		err := scan(&id, &b.Kind, &b.Total, &b.Waiting, &b.Delivered)
		b.ID, b.CreatedAt, b.Failed = batchKind.Format(id), timeOf(id), b.Total-b.Waiting-b.Delivered
		batches = append(batches, b)
		return err
	})
	return batches, err
}
