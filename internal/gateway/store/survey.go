package store

import (
	"time"
)

// This file reads the whole gateway at a glance, for metrics and notices.

// FailureRuns maps each endpoint whose latest attempt failed to that attempt's result.
func (v *View) FailureRuns() (map[int64]string, error) {
	runs := map[int64]string{}
	return runs, v.query(`SELECT endpoint_id, last_error FROM failure_runs`, nil, func(scan scanner) error {
		var id int64
		var lastError string
		err := scan(&id, &lastError)
		runs[id] = lastError
		return err
	})
}

// Successes counts an endpoint's deliveries in the hour that holds a time, and in the hours after it.
func (v *View) Successes(endpointID int64, at time.Time) (thatHour, after int64, err error) {
	_, err = v.one(`SELECT coalesce(sum(CASE WHEN hour = $2 THEN attempts - errors END), 0), coalesce(sum(CASE WHEN hour > $2 THEN attempts - errors END), 0)
		FROM endpoint_hours WHERE endpoint_id = $1 AND hour >= $2`, []any{endpointID, period(at, time.Hour)}, &thatHour, &after)
	return thatHour, after, err
}

// RecentRefusal is the latest request that a source turned away for one reason.
type RecentRefusal struct {
	SourceID       int64
	Reason, Detail string
}

// liveSources is a subquery of their ids. It includes tokens', which no row refers to.
const liveSources = `(SELECT id FROM resources WHERE source_id = 0 AND deleted = 0)`

// RefusalsSince lists what live sources have turned away since a time, latest first. A reason may repeat.
func (v *View) RefusalsSince(since time.Time) (refusals []RecentRefusal, err error) {
	err = v.query(`SELECT source_id, label, detail FROM source_counts WHERE source_id IN `+liveSources+` AND kind = $1 AND last_at >= $2 ORDER BY last_at DESC`,
		[]any{refusedCount, millis(since)}, func(scan scanner) error {
			var r RecentRefusal
			err := scan(&r.SourceID, &r.Reason, &r.Detail)
			refusals = append(refusals, r)
			return err
		})
	return refusals, err
}

// Recovery is how many payments backfill has delivered for a source.
type Recovery struct {
	SourceID, Total int64
	LastInvoice     string
}

// Recoveries lists the sources for which backfill has delivered any.
func (v *View) Recoveries() (recoveries []Recovery, err error) {
	err = v.query(`SELECT source_id, recovered, last_invoice FROM backfills WHERE recovered > 0`, nil, func(scan scanner) error {
		var r Recovery
		err := scan(&r.SourceID, &r.Total, &r.LastInvoice)
		recoveries = append(recoveries, r)
		return err
	})
	return recoveries, err
}

// LastEvents maps each live source that has had an event to the time of its latest.
func (v *View) LastEvents() (map[int64]time.Time, error) {
	last := map[int64]time.Time{}
	return last, v.query(`SELECT source_id, last_at FROM source_counts WHERE source_id IN `+liveSources+` AND kind = $1`,
		[]any{eventCount}, func(scan scanner) error {
			var id, at int64
			err := scan(&id, &at)
			last[id] = fromMillis(at)
			return err
		})
}

// Totals counts what awaits the gateway or a person.
type Totals struct {
	// Waiting is the pending messages that no gateway holds, and Failed the failed ones of live endpoints.
	Waiting, Failed   int
	Unrouted, Notices int
}

// Totals counts from indexes, and each number only up to most, which bounds the cost.
func (v *View) Totals(most int) (t Totals, err error) {
	count := func(from string) string {
		return `(SELECT count(*) FROM (SELECT 1 FROM ` + from + limit(most) + `) counted)`
	}
	_, err = v.one(`SELECT `+count(`messages`+v.by("messages_due")+` WHERE due_at IS NOT NULL`)+
		`, `+count(`resources r CROSS JOIN messages m`+v.by("messages_by_endpoint")+` WHERE r.source_id > 0 AND r.deleted = 0 AND m.endpoint_id = r.id AND m.status = 'failed'`)+
		`, `+count(`events`+v.by("events_unrouted")+` WHERE state = 'unrouted'`)+
		`, `+count(`notices`), nil, &t.Waiting, &t.Failed, &t.Unrouted, &t.Notices)
	return t, err
}
