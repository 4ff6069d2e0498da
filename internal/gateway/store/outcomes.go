package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"terraform-provider-payhook/internal/api"
)

// testFailed is how a failed test message is stored. It reads as failed, but
// under its own name no count, report or resend of failed messages sees it.
const testFailed api.Status = "test_failed"

// Outcome is the result of an attempt, and what becomes of the message.
type Outcome struct {
	// Job is the job as it was leased, but with the Step that the message has now reached.
	Job
	At         time.Time
	Duration   time.Duration
	StatusCode int
	Result     string
	// Status is pending only with a RetryAt.
	Status  api.Status
	RetryAt time.Time
}

// Record writes outcomes, in the order in which they ended. One whose lease has
// passed to another is dropped. It returns the start of the run of failures of
// each endpoint whose last outcome here is a failure.
func (s *Store) Record(ctx context.Context, outcomes []Outcome) (failingSince map[int64]time.Time, err error) {
	err = s.share(ctx, recording, func(tx *Tx) error {
		rows := make([][]any, 0, len(outcomes))
		var repeated [][]any
		for i := range outcomes {
			o := &outcomes[i]
			if rows = append(rows, o.messageRow()); o.Attempts > 0 {
				repeated = append(repeated, []any{o.EventID, o.EndpointID})
			}
		}
		_, err := tx.each(`INSERT INTO earlier_attempts (event_id, endpoint_id, number, at, duration, code, result)
			SELECT event_id, endpoint_id, attempts, last_attempt_at, last_duration, last_code, last_result FROM messages
			WHERE event_id = $1 AND endpoint_id = $2 ON CONFLICT DO NOTHING`, repeated)
		if err != nil {
			return err
		}
		held, err := tx.each(`UPDATE messages SET status = $1, queue = $2, due_at = $3, finished_at = $4, step = $5, attempts = $6,
			last_code = $7, last_result = $8, last_attempt_at = $9, last_duration = $10, lease_until = NULL, resume_at = 0
			WHERE event_id = $11 AND endpoint_id = $12 AND lease_until = $13`, rows)
		if err != nil {
			return err
		}
		tallies := map[int64]*tally{}
		for i := range outcomes {
			o := &outcomes[i]
			if held[i] == 0 {
				arrived, err := tx.uncancel(o)
				if err != nil {
					return err
				}
				if !arrived {
					continue
				}
			}
			if o.Origin == api.FromTest {
				continue
			}
			if tallies[o.EndpointID] == nil {
				tallies[o.EndpointID] = &tally{}
			}
			tallies[o.EndpointID].add(o)
		}
		failingSince, err = tx.addTallies(tallies)
		return err
	})
	return failingSince, err
}

func (o *Outcome) messageRow() []any {
	status, queue, finished := o.Status, o.Queue, millis(o.At.Add(o.Duration))
	var due any
	switch {
	case status == api.Pending:
		queue, due, finished = Retry, millis(o.RetryAt), 0
	case status == api.Failed && o.Origin == api.FromTest:
		status = testFailed
	}
	return []any{
		string(status), int64(queue), due, finished, int64(o.Step), int64(o.Attempts + 1),
		int64(o.StatusCode), o.Result, millis(o.At), o.Duration.Milliseconds(), o.EventID, o.EndpointID, millis(o.Lease),
	}
}

// tally sums one endpoint's outcomes of one commit.
type tally struct {
	attempts, errors int64
	// failingSince starts the failures that follow the last success; zero if there are none.
	failingSince time.Time
	lastError    string
}

func (t *tally) add(o *Outcome) {
	t.attempts++
	if o.Status == api.Delivered {
		t.failingSince = time.Time{}
		return
	}
	t.errors++
	if t.lastError = o.Result; t.failingSince.IsZero() {
		t.failingSince = o.At
	}
}

const endFailureRun = `DELETE FROM failure_runs WHERE endpoint_id = $1`

func (tx *Tx) addTallies(tallies map[int64]*tally) (failingSince map[int64]time.Time, err error) {
	ids := slices.Sorted(maps.Keys(tallies))
	var hours, recovered [][]any
	for _, id := range ids {
		t := tallies[id]
		hours = append(hours, []any{id, period(tx.Now, time.Hour), t.attempts, t.errors})
		if t.errors < t.attempts {
			recovered = append(recovered, []any{id})
		}
	}
	_, err = tx.each(`INSERT INTO endpoint_hours (endpoint_id, hour, attempts, errors) VALUES ($1, $2, $3, $4) ON CONFLICT (endpoint_id, hour)
		DO UPDATE SET attempts = endpoint_hours.attempts + excluded.attempts, errors = endpoint_hours.errors + excluded.errors`, hours)
	if err != nil {
		return nil, err
	}
	if _, err := tx.each(endFailureRun, recovered); err != nil {
		return nil, err
	}
	failingSince = map[int64]time.Time{}
	for _, id := range ids {
		t := tallies[id]
		if t.failingSince.IsZero() {
			continue
		}
		var since int64
		_, err := tx.one(`INSERT INTO failure_runs (endpoint_id, since, last_error) VALUES ($1, $2, $3)
			ON CONFLICT (endpoint_id) DO UPDATE SET last_error = excluded.last_error RETURNING since`,
			[]any{id, millis(t.failingSince), t.lastError}, &since)
		if err != nil {
			return nil, err
		}
		failingSince[id] = fromMillis(since)
	}
	return failingSince, nil
}

// EndFailureRun gives an endpoint a clean slate.
func (tx *Tx) EndFailureRun(endpointID int64) error {
	_, err := tx.exec(endFailureRun, endpointID)
	return err
}

// FailureRun returns the start and latest result of an endpoint's run of failures, if it has one.
func (v *View) FailureRun(endpointID int64) (since time.Time, lastError string, err error) {
	var ms int64
	_, err = v.one(`SELECT since, last_error FROM failure_runs WHERE endpoint_id = $1`, []any{endpointID}, &ms, &lastError)
	return fromMillis(ms), lastError, err
}
