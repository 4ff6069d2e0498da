package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"terraform-provider-payhook/internal/api"
)

// Queue is the line in which a pending message waits. The numbers are stored.
type Queue int

// The queues of an endpoint.
const (
	// Fresh holds first attempts at new events, and goes before all else.
	Fresh Queue = iota
	// Single holds single resends and tests: one attempt, at once.
	Single
	// Paced holds bulk resends and replays: one attempt, one message at a time.
	Paced
	// Retry holds messages on their schedule, and those held while the endpoint was disabled.
	Retry

	// Queues is how many there are.
	Queues
)

// LeaseLength is how long a gateway may hold a message. After it, any replica
// may take the message, and the first holder's outcome is not recorded.
const LeaseLength = 45 * time.Second

// Job is a leased message with what an attempt needs.
type Job struct {
	MessageKey
	WebhookID string
	Origin    api.Origin
	Body      []byte
	Queue     Queue
	// Attempts counts all attempts so far, and Step those that were on the schedule.
	Attempts, Step int
	// ResumeAt is set for an extra attempt: the time of the scheduled one that follows a failure.
	ResumeAt time.Time
	// Lease is when the lease ends. It is also its fence: writes name it.
	Lease time.Time
}

// Backlog says when the head of each of an endpoint's queues is due; zero for an empty one.
type Backlog struct {
	EndpointID int64
	Due        [Queues]time.Time
}

// Backlogs lists the endpoints that have messages waiting. Its cost grows with
// those endpoints, not with their messages.
func (v *View) Backlogs() (backlogs []Backlog, err error) {
	from := ` FROM messages` + v.by("messages_due") + ` WHERE due_at IS NOT NULL`
	next := `(SELECT endpoint_id` + from + ` AND endpoint_id > %s ORDER BY endpoint_id, queue, due_at LIMIT 1)`
	var heads [Queues]string
	for q := range Queues {
		heads[q] = fmt.Sprintf(`(SELECT due_at`+from+` AND endpoint_id = waiting.id AND queue = %d ORDER BY due_at LIMIT 1)`, q)
	}
	query := `WITH RECURSIVE waiting (id) AS (SELECT ` + fmt.Sprintf(next, "0") +
		` UNION ALL SELECT ` + fmt.Sprintf(next, "waiting.id") + ` FROM waiting WHERE waiting.id IS NOT NULL) SELECT id, ` +
		strings.Join(heads[:], ", ") + `, (SELECT next_at FROM resend_paces WHERE endpoint_id = waiting.id) FROM waiting WHERE id IS NOT NULL`
	err = v.query(query, nil, func(scan scanner) error {
		var b Backlog
		var due [Queues]sql.NullInt64
		var pace sql.NullInt64
		if err := scan(&b.EndpointID, &due[Fresh], &due[Single], &due[Paced], &due[Retry], &pace); err != nil {
			return err
		}
		if due[Paced].Valid {
			due[Paced].Int64 = max(due[Paced].Int64, pace.Int64)
		}
		for q, at := range due {
			b.Due[q] = fromMillis(at.Int64)
		}
		backlogs = append(backlogs, b)
		return nil
	})
	return backlogs, err
}

// Claim asks for up to Limit due messages of one queue; for [Paced], Limit must
// be 1. Jobs is the result.
type Claim struct {
	EndpointID int64
	Queue      Queue
	Limit      int
	Jobs       []Job
}

// Claim leases due messages of active endpoints, oldest first. A paced queue
// gives one message each pace, whichever replica asks. Order claims by endpoint.
func (s *Store) Claim(ctx context.Context, claims []Claim, pace time.Duration) error {
	return s.share(ctx, claiming, func(tx *Tx) error {
		var rows [][]any
		for i := range claims {
			c := &claims[i]
			if err := tx.findDue(c, pace); err != nil {
				return err
			}
			for _, job := range c.Jobs {
				rows = append(rows, []any{millis(job.Lease), job.EventID, job.EndpointID})
			}
		}
		_, err := tx.each(`UPDATE messages SET due_at = NULL, lease_until = $1 WHERE event_id = $2 AND endpoint_id = $3`, rows)
		return err
	})
}

func (tx *Tx) findDue(c *Claim, pace time.Duration) error {
	c.Jobs = nil
	if !tx.Catalog.Endpoint(c.EndpointID).Active() {
		return nil
	}
	err := tx.query(`SELECT m.event_id, m.attempts, m.step, m.resume_at, e.webhook_id, e.origin, e.body
		FROM messages m`+tx.by("messages_due")+` JOIN events e ON e.id = m.event_id
		WHERE m.endpoint_id = $1 AND m.queue = $2 AND m.due_at <= $3 ORDER BY m.due_at, m.event_id LIMIT $4`+tx.store.engine.skipLocked(),
		[]any{c.EndpointID, int64(c.Queue), millis(tx.Now), c.Limit}, func(scan scanner) error {
			job := Job{MessageKey: MessageKey{EndpointID: c.EndpointID}, Queue: c.Queue, Lease: tx.Now.Add(LeaseLength)}
			var resumeAt int64
			err := scan(&job.EventID, &job.Attempts, &job.Step, &resumeAt, &job.WebhookID, &job.Origin, &job.Body)
			job.ResumeAt = fromMillis(resumeAt)
			c.Jobs = append(c.Jobs, job)
			return err
		})
	if err != nil || c.Queue != Paced || len(c.Jobs) == 0 {
		return err
	}
	granted, err := tx.exec(`INSERT INTO resend_paces (endpoint_id, next_at) VALUES ($1, $2)
		ON CONFLICT (endpoint_id) DO UPDATE SET next_at = excluded.next_at WHERE resend_paces.next_at <= $3`,
		c.EndpointID, millis(tx.Now.Add(pace)), millis(tx.Now))
	if granted == 0 {
		c.Jobs = nil
	}
	return err
}

// requeue puts a leased message back near the head of its queue: due since its event came.
var requeue = fmt.Sprintf(`UPDATE messages SET lease_until = NULL, due_at = event_id >> %d
	WHERE event_id = $1 AND endpoint_id = $2 AND lease_until = $3`, sequenceBits)

// Release gives back jobs that were not attempted.
func (s *Store) Release(ctx context.Context, jobs []Job) error {
	rows := make([][]any, len(jobs))
	for i, job := range jobs {
		rows[i] = []any{job.EventID, job.EndpointID, millis(job.Lease)}
	}
	return s.share(ctx, recording, func(tx *Tx) error {
		_, err := tx.each(requeue, rows)
		return err
	})
}

// Reap puts back the messages whose leases end before a time, and returns how many.
func (s *Store) Reap(ctx context.Context, before time.Time) (reaped int, err error) {
	err = s.share(ctx, tidying, func(tx *Tx) error {
		var rows [][]any
		err := tx.query(`SELECT event_id, endpoint_id, lease_until FROM messages m`+tx.by("messages_leased")+`
			WHERE lease_until < $1`+s.engine.skipLocked(), []any{millis(before)}, func(scan scanner) error {
			var event, endpoint, lease int64
			err := scan(&event, &endpoint, &lease)
			rows = append(rows, []any{event, endpoint, lease})
			return err
		})
		if err == nil {
			_, err = tx.each(requeue, rows)
		}
		reaped = len(rows)
		return err
	})
	return reaped, err
}

// stepSize is how many rows one step of a long job changes before it lets traffic through.
const stepSize = 500

// MakeDue makes an endpoint's messages that wait for a retry due now, behind
// new events, and returns how many. It works in steps, and passes over those
// that are tried meanwhile.
func (s *Store) MakeDue(ctx context.Context, endpointID int64) (total int, err error) {
	start := millis(s.Now())
	after := start
	for more := true; more && err == nil; {
		err = s.Update(ctx, func(tx *Tx) error {
			var rows [][]any
			err := tx.query(`SELECT event_id, due_at FROM messages`+tx.by("messages_due")+`
				WHERE endpoint_id = $1 AND queue = $2 AND due_at > $3 AND last_attempt_at <= $4 ORDER BY due_at`+limit(stepSize),
				[]any{endpointID, int64(Retry), after, start}, func(scan scanner) error {
					var eventID, due int64
					err := scan(&eventID, &due)
					rows, after = append(rows, []any{start, eventID, endpointID}), max(due-1, start)
					return err
				})
			if err == nil {
				_, err = tx.each(`UPDATE messages SET due_at = $1 WHERE event_id = $2 AND endpoint_id = $3`, rows)
			}
			total, more = total+len(rows), len(rows) == stepSize
			return err
		})
	}
	return total, err
}

// Demote moves an endpoint's first attempts that have waited since before now
// behind new events. It works in steps.
func (s *Store) Demote(ctx context.Context, endpointID int64) (err error) {
	start := millis(s.Now())
	for moved := int64(stepSize); moved == stepSize && err == nil; {
		err = s.Update(ctx, func(tx *Tx) (err error) {
			moved, err = tx.exec(`UPDATE messages SET queue = $1 WHERE (event_id, endpoint_id) IN (
				SELECT event_id, endpoint_id FROM messages`+tx.by("messages_due")+` WHERE endpoint_id = $2 AND queue = $3 AND due_at < $4`+limit(stepSize)+`)`,
				int64(Retry), endpointID, int64(Fresh), start)
			return err
		})
	}
	return err
}
