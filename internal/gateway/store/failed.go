package store

import "terraform-provider-payhook/internal/api"

// Failed lists the failed messages of endpoints, oldest first.
func (v *View) Failed(endpoints []*Endpoint, q api.FailedQuery) (page api.FailedPage, err error) {
	cursor, err := messageCursor(q.Cursor)
	if err != nil {
		return page, err
	}
	var ids []int64
	for _, e := range endpoints {
		if e.Active() || !q.Resendable {
			ids = append(ids, e.ID)
		}
	}
	low := cursor.EventID
	if q.Resendable {
		low = max(low, v.resendableFrom())
	}
	where := conditions{}.and("m.endpoint_id IN "+inList(ids)+" AND m.status = 'failed' AND m.event_id >= ?", low)
	if !q.Since.IsZero() {
		where = where.and("m.finished_at >= ?", millis(q.Since))
	}
	if cursor.EventID != 0 {
		where = where.and("(m.event_id <> ? OR m.endpoint_id > ?)", cursor.EventID, cursor.EndpointID)
	}
	found, err := v.messages(v.joinEvents("messages_by_endpoint"), where, ` ORDER BY m.event_id, m.endpoint_id`+limit(q.Size()+1))
	if page.Page = messagePage(found, q.Size()); err != nil || cursor.EventID != 0 {
		return page, err
	}
	if page.Total = len(found); page.NextCursor != "" {
		_, err = v.one(`SELECT count(*) FROM messages m`+v.by("messages_by_endpoint")+where.String(), where.args, &page.Total)
	}
	return page, err
}

// Resendable returns the event ids of the oldest batch of an endpoint's failed
// messages that are young enough for a bulk resend, and how many there are in
// all. With among, only those events count.
func (v *View) Resendable(endpointID int64, among []int64) (eventIDs []int64, total int, err error) {
	from := ` FROM messages` + v.by("messages_by_endpoint") + ` WHERE endpoint_id = $1 AND status = 'failed' AND event_id >= $2`
	if among != nil {
		from += ` AND event_id IN ` + inList(among)
	}
	return v.firstBatch("event_id", from, []any{endpointID, v.resendableFrom()}, true)
}

// Unreceived is like [View.Resendable] for a replay: the source's events from
// an id on that the endpoint takes, has not received and is not about to.
// Counting reads every event from there on, so without count, total stops at one more than a batch.
func (v *View) Unreceived(e *Endpoint, fromID int64, count bool) (eventIDs []int64, total int, err error) {
	where := takenBy(e, conditions{}.and("e.id >= ? AND e.source_id = ?", fromID, e.SourceID)).
		and(`NOT EXISTS (SELECT 1 FROM messages m WHERE m.event_id = e.id AND m.endpoint_id = ? AND m.status || '' IN ('pending', 'delivered'))`, e.ID)
	if earlier := v.Catalog.earlierSelves(e); earlier != nil {
		where = where.and(`NOT EXISTS (SELECT 1 FROM messages m WHERE m.event_id = e.id AND m.endpoint_id + 0 IN ` + inList(earlier) + ` AND m.status || '' = 'delivered')`)
	}
	return v.firstBatch("e.id", ` FROM events e`+where.String(), where.args, count)
}

// earlierSelves lists the deleted endpoints that e re-creates: those with its
// name and URL. What they received, its receiver has.
func (c *Catalog) earlierSelves(e *Endpoint) (ids []int64) {
	for _, old := range c.Endpoints() {
		if old.Deleted() && old.Settings.URL == e.Settings.URL && nameOf(old) == nameOf(e) {
			ids = append(ids, old.ID)
		}
	}
	return ids
}

func (v *View) firstBatch(column, from string, args []any, count bool) (ids []int64, total int, err error) {
	ids, err = v.int64s(`SELECT `+column+from+` ORDER BY `+column+limit(api.MaxBatch+1), args...)
	if total = len(ids); err == nil && count && total > api.MaxBatch {
		_, err = v.one(`SELECT count(*)`+from, args, &total)
	}
	return ids[:min(len(ids), api.MaxBatch)], total, err
}

// takenBy narrows events e to those that [Endpoint.Takes], tests aside.
func takenBy(endpoint *Endpoint, where conditions) conditions {
	where = where.and("e.origin <> ?", string(api.FromTest))
	if endpoint.Settings.EventTypes == nil {
		return where
	}
	term, args := "e.type_key IN (''", []any{}
	for _, t := range endpoint.Settings.EventTypes {
		term, args = term+", ?", append(args, foldName(t))
	}
	return where.and(term+")", args...)
}

// Unrouted lists a source's unrouted events, oldest first.
func (v *View) Unrouted(sourceID int64, q api.Paging) (api.Page[api.Event], error) {
	after, err := EventKind.Cursor(q.Cursor)
	if err != nil {
		return api.Page[api.Event]{}, err
	}
	var events []api.Event
	err = v.query(`SELECT id, webhook_id, reference, type FROM events`+v.by("events_unrouted")+`
		WHERE source_id = $1 AND state = 'unrouted' AND id > $2 ORDER BY id`+limit(q.Size()+1), []any{sourceID, after}, func(scan scanner) error {
		var e api.Event
		var id int64
		err := scan(&id, &e.WebhookID, &e.Reference, &e.EventType)
		e.ID, e.ReceivedAt = EventKind.Format(id), timeOf(id)
		events = append(events, e)
		return err
	})
	return Paged(events, q.Size(), func(e api.Event) string { return e.ID }), err
}
