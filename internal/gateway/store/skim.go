package store

import (
	"context"
	"database/sql"
	"strconv"

	"terraform-provider-payhook/internal/api"
)

type skimKey struct{}

// Skim bounds the reads made with the returned context, for a page that must
// be quick whatever the backlog. Counts of messages and of unrouted events stop
// at rows. A list of messages by type looks at about that many, so its page may
// be short, or empty, and still have a cursor.
func Skim(ctx context.Context, rows int) context.Context {
	return context.WithValue(ctx, skimKey{}, rows)
}

// skimRows is the bound that [Skim] set, or 0.
func (v *View) skimRows() int {
	rows, _ := v.ctx.Value(skimKey{}).(int)
	return rows
}

// aggregate selects expressions over the rows of from, or in a skim over the first of them by column.
func (v *View) aggregate(expressions, from, column string) string {
	if rows := v.skimRows(); rows > 0 {
		from = ` FROM (SELECT ` + column + from + ` ORDER BY ` + column + limit(rows) + `) skimmed`
	}
	return `SELECT ` + expressions + from
}

// skimByType says how a list of messages by type stays within a skim: whether
// it starts from the events of that type, and the lowest event id that it gets
// to from high. That is 0 when it can go all the way.
func (v *View) skimByType(f MessageFilter, byType bool, high int64) (_ bool, floor int64, err error) {
	last := ` DESC LIMIT 1 OFFSET ` + strconv.Itoa(v.skimRows())
	var id sql.NullInt64
	_, err = v.one(`SELECT id FROM events`+v.by("events_by_type")+` WHERE type_key = $1 AND type_key <> '' AND id <= $2 ORDER BY id`+last, []any{foldName(f.EventType), high}, &id)
	if err != nil || byType || !id.Valid {
		return true, id.Int64, err
	}
	where := f.endpoints(conditions{args: []any{string(f.Status), high}})
	_, err = v.one(`SELECT max((SELECT event_id FROM messages`+v.by("messages_by_endpoint")+`
		WHERE endpoint_id = r.id AND status = $1 AND event_id <= $2 ORDER BY event_id`+last+`)) FROM resources r`+where.String(), where.args, &id)
	return false, id.Int64, err
}

// FailingEndpoints is the set of endpoints whose latest attempt failed or that have a failed message.
func (v *View) FailingEndpoints() (map[int64]bool, error) {
	return v.idSet(`SELECT endpoint_id FROM failure_runs UNION ALL SELECT id FROM resources r WHERE kind = $1 AND deleted = 0
		AND (SELECT 1 FROM messages`+v.by("messages_by_endpoint")+` WHERE endpoint_id = r.id AND status = $2 LIMIT 1) = 1`,
		string(EndpointKind), string(api.Failed))
}

// LosingSources is the set of sources that have an unrouted event or refused a request in the last 24 hours.
func (v *View) LosingSources() (map[int64]bool, error) {
	return v.idSet(`SELECT id FROM resources r WHERE source_id = 0 AND (
		(SELECT 1 FROM events`+v.by("events_unrouted")+` WHERE source_id = r.id AND state = 'unrouted' LIMIT 1) = 1
		OR (SELECT 1 FROM source_counts WHERE source_id = r.id AND kind = $1 AND period >= $2 LIMIT 1) = 1)`,
		refusedCount, firstHour(v.Now))
}

func (v *View) idSet(query string, args ...any) (map[int64]bool, error) {
	ids, err := v.int64s(query, args...)
	set := make(map[int64]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set, err
}
