package store

import (
	"context"
	"errors"
	"time"
)

// How long things are kept. What is pending, and an event that no endpoint has
// received, is kept until that changes. The audit log is kept for good.
const (
	AttemptRetention     = 30 * 24 * time.Hour
	MessageRetention     = 90 * 24 * time.Hour
	idempotencyRetention = 24 * time.Hour
)

// sweep removes old rows of one table. Its statements get a range of ids as $1
// and $2 and, if timed, the cut-off time as $3.
type sweep struct {
	table, idColumn string
	keep            time.Duration
	statements      []sweepStatement
}

type sweepStatement struct {
	query string
	timed bool
}

// Nothing ends before it began, so each sweep need only look at ids older than
// its cut-off, and those that it must leave there are few.
var sweeps = []sweep{
	{"earlier_attempts", "event_id", AttemptRetention, []sweepStatement{
		{`DELETE FROM earlier_attempts WHERE event_id BETWEEN $1 AND $2 AND at < $3`, true},
	}},
	{"events", "id", MessageRetention, []sweepStatement{
		{`UPDATE events SET state = 'settled' WHERE id BETWEEN $1 AND $2 AND state = 'routed'
			AND EXISTS (SELECT 1 FROM messages WHERE event_id = events.id AND status || '' = 'delivered')`, false},
		// An event's messages go together: while it can be replayed, they say who has it.
		{`DELETE FROM messages WHERE event_id IN (SELECT id FROM events WHERE id BETWEEN $1 AND $2 AND state = 'settled'
			AND NOT EXISTS (SELECT 1 FROM messages m WHERE m.event_id = events.id AND (m.status = 'pending' OR m.finished_at >= $3)))`, true},
		{`DELETE FROM events WHERE id BETWEEN $1 AND $2 AND state IN ('settled', 'filtered')
			AND NOT EXISTS (SELECT 1 FROM messages WHERE event_id = events.id)`, false},
	}},
	{"resends", "id", AttemptRetention, []sweepStatement{{`DELETE FROM resends WHERE id BETWEEN $1 AND $2`, false}}},
	{"idempotency", "id", idempotencyRetention, []sweepStatement{{`DELETE FROM idempotency WHERE id BETWEEN $1 AND $2`, false}}},
}

// Prune applies the retention rules, in steps between which traffic goes on.
func (s *Store) Prune(ctx context.Context) error {
	for _, sw := range sweeps {
		if err := s.sweep(ctx, sw); err != nil {
			return err
		}
	}
	return s.Update(ctx, func(tx *Tx) error {
		if _, err := tx.exec(`DELETE FROM endpoint_hours WHERE hour < $1`, firstHour(tx.Now)); err != nil {
			return err
		}
		if err := errors.Join(tx.pruneSightings(), tx.pruneNotices()); err != nil {
			return err
		}
		_, err := tx.exec(`DELETE FROM source_counts WHERE kind = $1 AND period < $2 OR kind = $3 AND last_at < $4`,
			refusedCount, firstHour(tx.Now), filteredCount, millis(tx.Now.Add(-MessageRetention)))
		return err
	})
}

func (s *Store) sweep(ctx context.Context, sw sweep) error {
	cutoff := s.Now().Add(-sw.keep)
	for after := int64(0); ; {
		ids, err := s.View(ctx).int64s(`SELECT `+sw.idColumn+` FROM `+sw.table+` WHERE `+sw.idColumn+` > $1 AND `+sw.idColumn+` < $2
			ORDER BY `+sw.idColumn+limit(stepSize), after, firstID(cutoff))
		if err != nil || len(ids) == 0 {
			return err
		}
		after = ids[len(ids)-1]
		err = s.Update(ctx, func(tx *Tx) error {
			for _, statement := range sw.statements {
				args := []any{ids[0], after}
				if statement.timed {
					args = append(args, millis(cutoff))
				}
				if _, err := tx.exec(statement.query, args...); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}
