package store

import (
	"context"
	"errors"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// EventState says what an event is still owed, and so how long it is kept.
type EventState string

// The states of an event.
const (
	// Routed has a message that was delivered or may still be.
	Routed EventState = "routed"
	// Unrouted has none. It is reported, and kept until it is replayed or dismissed.
	Unrouted EventState = "unrouted"
	// Filtered was left out by every endpoint's event types.
	Filtered EventState = "filtered"
	// Settled is owed nothing: dismissed, a test, or known to have been received.
	Settled EventState = "settled"
)

// Routing is where an event goes.
type Routing struct {
	State     EventState
	Endpoints []*Endpoint
}

// Admission is an event on its way into the store.
type Admission struct {
	SourceID int64
	platform.Identity
	Origin api.Origin
	Body   []byte
	// Route is called within the transaction, where the catalog is current. Its
	// error refuses this event alone.
	Route func() (Routing, error)

	// The rest is the result. For a duplicate, EventID is the original's.
	EventID   int64
	Duplicate bool
	Routing   Routing

	refusal error
}

// Handoff takes new messages straight from their commit, which spares reading
// them back from the queue. Its methods must not block.
type Handoff interface {
	// Reserve asks for room for one message. A yes is followed by Start or Unreserve.
	Reserve(*Endpoint) bool
	Start([]Job)
	Unreserve([]Job)
	// Queued says that new messages for an endpoint wait in the store.
	Queued(endpointID int64)
}

type noHandoff struct{}

func (noHandoff) Reserve(*Endpoint) bool { return false }
func (noHandoff) Start([]Job)            {}
func (noHandoff) Unreserve([]Job)        {}
func (noHandoff) Queued(int64)           {}

// HandTo sets the taker of new messages. Call it before the first admission.
func (s *Store) HandTo(h Handoff) { s.handoff = h }

// Admit stores an event and its messages, unless it is a duplicate, and returns
// once they, or the original, are on disk.
func (s *Store) Admit(ctx context.Context, a *Admission) error {
	if err := s.submit(ctx, &write{phase: admitting, admission: a}); err != nil {
		return err
	}
	return a.refusal
}

// Admit stores an event as part of a larger change.
func (tx *Tx) Admit(a *Admission) error {
	if err := tx.admit([]*Admission{a}); err != nil {
		return err
	}
	return a.refusal
}

func (tx *Tx) admit(all []*Admission) error {
	admissions, rows := make([]*Admission, 0, len(all)), make([][]any, 0, len(all))
	for _, a := range all {
		if a.Routing, a.refusal = a.Route(); a.refusal != nil {
			continue
		}
		if a.EventID = tx.newID(); a.Body == nil {
			a.Body = []byte{}
		}
		admissions = append(admissions, a)
		rows = append(rows, []any{a.EventID, a.SourceID, a.WebhookID, a.Reference, a.Fingerprint, a.Type, foldName(a.Type), string(a.Origin), string(a.Routing.State), a.Body})
	}
	inserted, err := tx.each(`INSERT INTO events (id, source_id, webhook_id, reference, fingerprint, type, type_key, origin, state, body)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT DO NOTHING`, rows)
	if err != nil {
		return err
	}
	fresh := admissions[:0]
	for i, a := range admissions {
		if a.Duplicate = inserted[i] == 0; !a.Duplicate {
			fresh = append(fresh, a)
		} else if err := tx.findOriginal(a); err != nil {
			return err
		}
	}
	if err := tx.enqueue(fresh); err != nil {
		return err
	}
	return tx.countEvents(fresh)
}

var errIDTaken = errors.New("another replica gave an event the same id")

func (tx *Tx) findOriginal(a *Admission) (err error) {
	a.Routing = Routing{}
	if a.EventID, err = tx.Original(a.SourceID, a.Identity); err == nil && a.EventID == 0 {
		return errIDTaken
	}
	return err
}

// Original returns the id of the stored event that one with this identity would duplicate, or 0.
func (v *View) Original(sourceID int64, id platform.Identity) (eventID int64, err error) {
	_, err = v.one(`SELECT id FROM events WHERE webhook_id = $1 AND source_id = $2 AND webhook_id <> ''
		UNION ALL SELECT id FROM events WHERE reference = $3 AND fingerprint = $4 AND source_id = $2 AND fingerprint <> '' LIMIT 1`,
		[]any{id.WebhookID, sourceID, id.Reference, id.Fingerprint}, &eventID)
	return eventID, err
}

// enqueue makes the messages of new events. One that can be handed over is born leased.
func (tx *Tx) enqueue(admissions []*Admission) error {
	if len(admissions) == 0 {
		return nil
	}
	handoff, lease := tx.store.handoff, tx.Now.Add(LeaseLength)
	rows, jobs := make([][]any, 0, len(admissions)), make([]Job, 0, len(admissions))
	var queued []int64
	for _, a := range admissions {
		for _, e := range a.Routing.Endpoints {
			job := Job{MessageKey: MessageKey{a.EventID, e.ID}, WebhookID: a.WebhookID, Origin: a.Origin, Body: a.Body, Lease: lease}
			switch {
			case a.Origin == api.FromTest:
				job.Queue = Single
			case !e.Active():
				job.Queue = Retry // held: once released, it must not hold up new events
			case handoff.Reserve(e):
				jobs = append(jobs, job)
				rows = append(rows, []any{a.EventID, e.ID, int64(Fresh), nil, millis(lease)})
				continue
			default:
				queued = append(queued, e.ID)
			}
			rows = append(rows, []any{a.EventID, e.ID, int64(job.Queue), millis(tx.Now), nil})
		}
	}
	tx.aborted = append(tx.aborted, func() { handoff.Unreserve(jobs) })
	tx.committed = append(tx.committed, func() {
		handoff.Start(jobs)
		for _, id := range queued {
			handoff.Queued(id)
		}
	})
	_, err := tx.each(`INSERT INTO messages (event_id, endpoint_id, status, queue, due_at, lease_until) VALUES ($1, $2, 'pending', $3, $4, $5)`, rows)
	return err
}

// countEvents counts filtered events, and notes each source's last event to the second.
func (tx *Tx) countEvents(admissions []*Admission) error {
	counts, noted, second := sourceCounts{}, tx.store.writer.lastEvents, tx.Now.Unix()
	for _, a := range admissions {
		if a.Origin != api.FromTest && noted[a.SourceID] != second {
			counts.add(countKey{a.SourceID, eventCount, "", 0}, 0, "")
		}
		if a.Routing.State == Filtered {
			counts.add(countKey{a.SourceID, filteredCount, a.Type, period(tx.Now, 24*time.Hour)}, 1, "")
		}
	}
	tx.committed = append(tx.committed, func() {
		for key := range counts {
			if key.kind == eventCount {
				noted[key.sourceID] = second
			}
		}
	})
	return tx.addCounts(counts)
}
