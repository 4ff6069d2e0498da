package store

import (
	"cmp"
	"database/sql"
	"math"
	"slices"
	"strings"

	"terraform-provider-payhook/internal/api"
)

// Message is a message as /v1 shows it, with its place in the queue.
type Message struct {
	api.Message
	Key   MessageKey
	Queue Queue
	// Leased is true while a gateway holds it for an attempt.
	Leased bool

	lastDurationMS int64
}

const messageColumns = `SELECT m.event_id, m.endpoint_id, m.status, m.queue, m.due_at, m.attempts, m.last_code, m.last_result,
	m.last_attempt_at, m.last_duration, m.finished_at, e.webhook_id, e.reference, e.type, e.origin`

// joinEvents reads messages, by index if one is named, and then their events.
func (v *View) joinEvents(index string) string {
	from := ` FROM messages m`
	if index != "" {
		from += v.by(index)
	}
	return from + ` CROSS JOIN events e`
}

// messages reads the rows of messages m and events e that match.
func (v *View) messages(from string, where conditions, tail string) (found []Message, err error) {
	// The join goes first: after a range of m.event_id, it makes SQLite scan to the range's upper end instead of seeking it.
	where.terms = append([]string{"e.id = m.event_id"}, where.terms...)
	err = v.query(messageColumns+from+where.String()+tail, where.args, func(scan scanner) error {
		var m Message
		var due sql.NullInt64
		var lastAttempt, finished int64
		err := scan(&m.Key.EventID, &m.Key.EndpointID, &m.Status, &m.Queue, &due, &m.Attempts, &m.LastStatusCode, &m.LastResult,
			&lastAttempt, &m.lastDurationMS, &finished, &m.WebhookID, &m.Reference, &m.EventType, &m.Origin)
		if err != nil {
			return err
		}
		m.ID, m.EventID, m.EndpointID = m.Key.String(), EventKind.Format(m.Key.EventID), EndpointKind.Format(m.Key.EndpointID)
		m.ReceivedAt, m.LastAttemptAt, m.FinishedAt = timeOf(m.Key.EventID), fromMillis(lastAttempt), fromMillis(finished)
		if m.Leased = m.Status == api.Pending && !due.Valid; m.Queue != Paced {
			m.NextAttemptAt = fromMillis(due.Int64)
		}
		// Another replica may have made the endpoint since the catalog was synced.
		if e := v.Catalog.Endpoint(m.Key.EndpointID); e != nil {
			m.SourceID, m.Endpoint = SourceKind.Format(e.SourceID), v.Catalog.Path(e)
			m.Resendable = m.Status == api.Failed && e.Active() && m.Key.EventID >= v.resendableFrom()
		}
		if m.Status == testFailed {
			m.Status = api.Failed
		}
		found = append(found, m)
		return nil
	})
	return found, err
}

// Message reads one message. A missing one is an [api.ErrNotFound].
func (v *View) Message(id string) (Message, error) {
	key := ParseMessageID(id)
	found, err := v.messages(v.joinEvents(""), conditions{}.and("m.event_id = ? AND m.endpoint_id = ?", key.EventID, key.EndpointID), "")
	if err != nil {
		return Message{}, err
	}
	if len(found) == 0 {
		return Message{}, NotFound("message", id)
	}
	return found[0], nil
}

// MessageDetail reads one message and its attempts.
func (v *View) MessageDetail(id string) (api.MessageDetail, error) {
	m, err := v.Message(id)
	if err != nil {
		return api.MessageDetail{}, err
	}
	detail := api.MessageDetail{Message: m.Message, AttemptLog: []api.Attempt{}}
	err = v.query(`SELECT number, at, duration, code, result FROM earlier_attempts
		WHERE event_id = $1 AND endpoint_id = $2 AND number < $3 ORDER BY number`, []any{m.Key.EventID, m.Key.EndpointID, m.Attempts}, func(scan scanner) error {
		var a api.Attempt
		var at int64
		err := scan(&a.Number, &at, &a.DurationMS, &a.StatusCode, &a.Result)
		a.At = fromMillis(at)
		detail.AttemptLog = append(detail.AttemptLog, a)
		return err
	})
	if m.Attempts > 0 && v.Now.Sub(m.LastAttemptAt) < AttemptRetention {
		detail.AttemptLog = append(detail.AttemptLog, api.Attempt{
			Number: m.Attempts, At: m.LastAttemptAt, DurationMS: m.lastDurationMS, StatusCode: m.LastStatusCode, Result: m.LastResult,
		})
	}
	return detail, err
}

// MessageBody reads a message's body, byte for byte as it came.
func (v *View) MessageBody(id string) ([]byte, error) {
	m, err := v.Message(id)
	if err != nil {
		return nil, err
	}
	_, body, err := v.EventBody(m.Key.EventID)
	return body, err
}

// EventBody reads an event's webhook id and body.
func (v *View) EventBody(eventID int64) (webhookID string, body []byte, err error) {
	_, err = v.one(`SELECT webhook_id, body FROM events WHERE id = $1`, []any{eventID}, &webhookID, &body)
	return webhookID, body, err
}

func messagePage(found []Message, size int) api.Page[api.Message] {
	items := make([]api.Message, len(found))
	for i := range found {
		items[i] = found[i].Message
	}
	return Paged(items, size, func(m api.Message) string { return m.ID })
}

// MessageFilter is an [api.MessageQuery] with its ids resolved; 0 means any.
type MessageFilter struct {
	api.MessageQuery
	Endpoint, Source int64
}

const newestFirst = ` ORDER BY m.event_id DESC, m.endpoint_id DESC`

// Messages lists the log, newest first. Each kind of filter starts from the
// index that answers it, so a page does not cost more as the log grows.
func (v *View) Messages(f MessageFilter) (api.Page[api.Message], error) {
	cursor, err := messageCursor(f.Cursor)
	if err != nil {
		return api.Page[api.Message]{}, err
	}
	low, high := firstID(f.Since), int64(math.MaxInt64)
	if !f.Until.IsZero() {
		high = firstID(f.Until) - 1
	}
	var where conditions
	if cursor.EventID != 0 {
		high = min(high, cursor.EventID)
		where = where.and("(m.event_id <> ? OR m.endpoint_id < ?)", cursor.EventID, cursor.EndpointID)
	}
	if f.EventType != "" {
		where = where.and("e.type_key = ? AND e.type_key <> ''", foldName(f.EventType))
	}
	byType, floor := f.EventType != "" && (f.Status == "" || f.Status == api.Delivered), int64(0)
	if f.EventType != "" && f.Search == "" && v.skimRows() > 0 {
		if byType, floor, err = v.skimByType(f, byType, high); err != nil {
			return api.Page[api.Message]{}, err
		}
		low = max(low, floor)
	}
	want := f.Size() + 1
	var found []Message
	switch {
	case f.Search != "":
		found, err = v.search(f, where.and("m.event_id BETWEEN ? AND ?", low, high), want)
	case byType:
		found, err = v.messages(` FROM events e`+v.by("events_by_type")+` CROSS JOIN messages m`,
			f.narrow(where.and("e.id BETWEEN ? AND ?", low, high)), ` ORDER BY e.id DESC, m.endpoint_id DESC`+limit(want))
	case f.Endpoint == 0 && f.Source == 0 && f.Status == "":
		// The page is cut before the join, or PostgreSQL may walk the events, past any number that have no message.
		where = where.and("m.event_id BETWEEN ? AND ?", low, high)
		found, err = v.messages(` FROM (SELECT * FROM messages m`+where.String()+newestFirst+limit(want)+`) m CROSS JOIN events e`,
			conditions{args: where.args}, newestFirst)
	default:
		// A message that changes status between two reads would be in neither run, or both.
		err = v.atOnce(func(v *View) (err error) {
			found, err = v.mergeRuns(f, where, low, high, want)
			return err
		})
	}
	page := messagePage(found, f.Size())
	if page.NextCursor == "" && floor != 0 && floor == low {
		// No endpoint's id is this low, so the next page starts below the floor.
		page.NextCursor = MessageKey{floor, 1}.String()
	}
	return page, err
}

// endpoints narrows resources r to the endpoints that the filter covers.
func (f MessageFilter) endpoints(where conditions) conditions {
	where = where.and("r.kind = ?", string(EndpointKind))
	if f.Endpoint != 0 {
		where = where.and("r.id = ?", f.Endpoint)
	}
	if f.Source != 0 {
		where = where.and("r.source_id = ?", f.Source)
	}
	return where
}

// narrow adds the endpoint, source and status, in forms that no index serves.
func (f MessageFilter) narrow(where conditions) conditions {
	if f.Endpoint != 0 {
		where = where.and("m.endpoint_id + 0 = ?", f.Endpoint)
	}
	if f.Source != 0 {
		where = where.and("e.source_id + 0 = ?", f.Source)
	}
	if f.Status != "" {
		where = where.and("m.status || '' = ?", string(f.Status))
	}
	return where
}

func (v *View) search(f MessageFilter, where conditions, want int) ([]Message, error) {
	text := strings.TrimSpace(f.Search)
	key := ParseMessageID(text)
	if key.EndpointID != 0 {
		where = where.and("m.endpoint_id + 0 = ?", key.EndpointID)
	}
	where = where.and(`m.event_id IN (SELECT id FROM events WHERE id = ?
		UNION ALL SELECT id FROM events WHERE webhook_id = ? AND webhook_id <> ''
		UNION ALL SELECT id FROM events WHERE reference IN (?, ?) AND fingerprint <> '')`,
		cmp.Or(key.EventID, EventKind.Parse(text)), text, text, strings.ToLower(text))
	return v.messages(v.joinEvents(""), f.narrow(where), newestFirst+limit(want))
}

// run is the messages of one endpoint in one status, which the index holds in order.
type run struct {
	endpointID, newest int64
	status             api.Status
}

// mergeRuns reads runs, newest first, until the rest are too old to be on the page.
func (v *View) mergeRuns(f MessageFilter, where conditions, low, high int64, want int) (found []Message, err error) {
	runs, err := v.runs(f, low, high)
	if err != nil {
		return nil, err
	}
	for _, r := range runs {
		if len(found) == want {
			last := found[want-1].Key
			if low = last.EventID; r.newest < low || r.newest == low && r.endpointID < last.EndpointID {
				break
			}
		}
		more, err := v.messages(v.joinEvents("messages_by_endpoint"),
			where.and("m.endpoint_id = ? AND m.status = ? AND m.event_id BETWEEN ? AND ?", r.endpointID, string(r.status), low, high),
			` ORDER BY m.event_id DESC`+limit(want))
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
		slices.SortFunc(found, func(a, b Message) int {
			return cmp.Or(cmp.Compare(b.Key.EventID, a.Key.EventID), cmp.Compare(b.Key.EndpointID, a.Key.EndpointID))
		})
		found = found[:min(len(found), want)]
	}
	return found, nil
}

// runs lists the runs that the filter covers and that have messages in the range, by their newest.
func (v *View) runs(f MessageFilter, low, high int64) (runs []run, err error) {
	statuses := []api.Status{f.Status}
	if f.Status == "" {
		statuses = append(slices.Clone(api.Statuses), testFailed)
	}
	for _, status := range statuses {
		where := f.endpoints(conditions{args: []any{string(status), low, high}})
		err := v.query(`SELECT r.id, (SELECT event_id FROM messages`+v.by("messages_by_endpoint")+`
			WHERE endpoint_id = r.id AND status = $1 AND event_id BETWEEN $2 AND $3 ORDER BY event_id DESC LIMIT 1) FROM resources r`+where.String(),
			where.args, func(scan scanner) error {
				r := run{status: status}
				var newest sql.NullInt64
				err := scan(&r.endpointID, &newest)
				if r.newest = newest.Int64; newest.Valid {
					runs = append(runs, r)
				}
				return err
			})
		if err != nil {
			return nil, err
		}
	}
	slices.SortFunc(runs, func(a, b run) int {
		return cmp.Or(cmp.Compare(b.newest, a.newest), cmp.Compare(b.endpointID, a.endpointID))
	})
	return runs, nil
}
