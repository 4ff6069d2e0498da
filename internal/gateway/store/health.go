package store

import (
	"database/sql"
	"time"

	"terraform-provider-payhook/internal/api"
)

// resendableFrom is the lowest event id that a bulk resend takes.
func (v *View) resendableFrom() int64 { return firstID(v.Now.Add(-api.ResendWindow)) }

// EndpointHealth reads the numbers of up to a page of endpoints, in their order.
// The counts come from indexes, so delivered messages cost nothing.
func (v *View) EndpointHealth(endpoints []*Endpoint) ([]api.EndpointHealth, error) {
	health, ids, index := make([]api.EndpointHealth, len(endpoints)), make([]int64, len(endpoints)), map[int64]int{}
	for i, e := range endpoints {
		ids[i], index[e.ID] = e.ID, i
	}
	count := func(status string) string {
		return `(` + v.aggregate("count(*)", ` FROM messages`+v.by("messages_by_endpoint")+` WHERE endpoint_id = r.id AND status = `+status, "event_id") + `)`
	}
	hours := ` FROM endpoint_hours WHERE endpoint_id = r.id AND hour >= $2)`
	err := v.query(`SELECT r.id, `+count(`'pending'`)+`, `+count(`'failed'`)+`, `+count(`'failed' AND event_id >= $1`)+`,
		(SELECT coalesce(sum(attempts), 0)`+hours+`, (SELECT coalesce(sum(errors), 0)`+hours+`,
		(SELECT count(*) FROM messages`+v.by("messages_due")+` WHERE endpoint_id = r.id AND queue = $3 AND due_at IS NOT NULL),
		coalesce(f.since, 0), coalesce(f.last_error, '')
		FROM resources r LEFT JOIN failure_runs f ON f.endpoint_id = r.id WHERE r.id IN `+inList(ids),
		[]any{v.resendableFrom(), firstHour(v.Now), int64(Paced)}, func(scan scanner) error {
			var h api.EndpointHealth
			var id, since int64
			if err := scan(&id, &h.Pending, &h.Failed, &h.Resendable, &h.Attempts, &h.Errors, &h.Resending, &since, &h.LastError); err != nil {
				return err
			}
			if h.FailingSince = fromMillis(since); h.Attempts > 0 {
				h.ErrorRate = float64(h.Errors) / float64(h.Attempts)
			}
			if !endpoints[index[id]].Active() {
				h.Resendable = 0
			}
			health[index[id]] = h
			return nil
		})
	if err != nil {
		return nil, err
	}
	quotas, err := v.quotas(ids)
	for i, quota := range quotas {
		health[i].Quota = quota
	}
	return health, err
}

// Hour is an endpoint's attempts in one hour.
type Hour struct {
	Start            time.Time
	Attempts, Errors int
}

// Hours returns the last 24 hours, oldest first, of up to a page of endpoints.
func (v *View) Hours(endpointIDs []int64) (map[int64]*[24]Hour, error) {
	first := fromMillis(firstHour(v.Now))
	days := make(map[int64]*[24]Hour, len(endpointIDs))
	for _, id := range endpointIDs {
		days[id] = new([24]Hour)
		for i := range days[id] {
			days[id][i].Start = first.Add(time.Duration(i) * time.Hour)
		}
	}
	err := v.query(`SELECT endpoint_id, hour, attempts, errors FROM endpoint_hours WHERE endpoint_id IN `+inList(endpointIDs)+` AND hour BETWEEN $1 AND $2`,
		[]any{millis(first), millis(v.Now)}, func(scan scanner) error {
			var id, start int64
			var h Hour
			if err := scan(&id, &start, &h.Attempts, &h.Errors); err != nil {
				return err
			}
			h.Start = fromMillis(start)
			days[id][h.Start.Sub(first)/time.Hour] = h
			return nil
		})
	return days, err
}

// SourceHealth reads the numbers of a source.
func (v *View) SourceHealth(s *Source) (h api.SourceHealth, err error) {
	if err := v.readCounts(s.ID, &h); err != nil {
		return h, err
	}
	h.Silent = s.Silent(h.LastEventAt, v.Now)
	if h.Backfill, err = v.BackfillHealth(s); err != nil {
		return h, err
	}
	h.Unrouted, h.OldestUnrouted, err = v.UnroutedCount(s.ID)
	return h, err
}

// Silent reports whether a source has had no event for longer than its expect_event_within.
func (s *Source) Silent(lastEventAt, now time.Time) bool {
	quietSince := s.CreatedAt
	if lastEventAt.After(quietSince) {
		quietSince = lastEventAt
	}
	within := s.Settings.ExpectEventWithin.Std()
	return within > 0 && !s.Deleted() && now.Sub(quietSince) > within
}

// UnroutedCount returns how many unrouted events a source has, and when the oldest came.
func (v *View) UnroutedCount(sourceID int64) (int, time.Time, error) {
	return v.countSince(v.aggregate("count(*), min(id)", ` FROM events`+v.by("events_unrouted")+` WHERE source_id = $1 AND state = 'unrouted'`, "id"), sourceID)
}

// Undelivered counts the pending and failed messages of a source's live endpoints.
func (v *View) Undelivered(sourceID int64) (n int, err error) {
	_, err = v.one(`SELECT count(*) FROM messages`+v.by("messages_by_endpoint")+`
		WHERE endpoint_id IN (SELECT id FROM resources WHERE source_id = $1 AND deleted = 0) AND status IN ('pending', 'failed')`, []any{sourceID}, &n)
	return n, err
}

// MissedBy counts the events that a deleted endpoint did not receive, or that
// have come since, and returns when the oldest came.
func (v *View) MissedBy(e *Endpoint) (int, time.Time, error) {
	since := takenBy(e, conditions{}.and("e.source_id = ? AND e.id >= ?", e.SourceID, firstID(e.DeletedAt)))
	all := since.and("endpoint_id = ?", e.ID)
	return v.countSince(`SELECT count(*), min(id) FROM (SELECT e.id FROM events e`+since.String()+`
		UNION SELECT event_id FROM messages`+v.by("messages_by_endpoint")+` WHERE `+all.terms[len(all.terms)-1]+`
		AND status IN ('pending', 'failed', 'cancelled')) missed`, all.args...)
}

// countSince reads a query for a count and a lowest id.
func (v *View) countSince(query string, args ...any) (n int, since time.Time, err error) {
	var oldest sql.NullInt64
	_, err = v.one(query, args, &n, &oldest)
	return n, timeOf(oldest.Int64), err
}
