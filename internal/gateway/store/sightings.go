package store

import (
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/platform"
)

// SightingState says what backfill owes a payment that it has seen.
type SightingState string

// The states of a sighting.
const (
	// Waiting is delivered unless its real webhook comes within the grace.
	Waiting SightingState = "waiting"
	// History was paid before backfill_since, and is never delivered.
	History SightingState = "history"
	// Unmatched had no paid invoice yet, so it is no history once it has one.
	Unmatched SightingState = "unmatched"
)

// Sighting is a payment that a sweep found and that is not among the source's events.
type Sighting struct {
	platform.Identity
	State  SightingState
	PaidAt time.Time
	// Listing is the platform's row, kept only while it is Waiting.
	Listing []byte
}

// Sighted reports whether a source has a sighting with an identity.
func (v *View) Sighted(sourceID int64, id platform.Identity) (bool, error) {
	return v.one(`SELECT 1 FROM sightings WHERE source_id = $1 AND reference = $2 AND fingerprint = $3`,
		[]any{sourceID, id.Reference, id.Fingerprint}, new(int))
}

// AddSightings records sightings as seen now. One that is on record stays as it is.
func (tx *Tx) AddSightings(sourceID int64, sightings []Sighting) error {
	rows := make([][]any, len(sightings))
	for i, s := range sightings {
		rows[i] = []any{sourceID, s.Reference, s.Fingerprint, string(s.State), millis(s.PaidAt), millis(tx.Now), append([]byte{}, s.Listing...)}
	}
	_, err := tx.each(`INSERT INTO sightings (source_id, reference, fingerprint, state, paid_at, seen_at, listing)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`, rows)
	return err
}

// ForgetSightings removes a source's sightings in a state that were paid at or after a time.
func (tx *Tx) ForgetSightings(sourceID int64, state SightingState, paidFrom time.Time) error {
	_, err := tx.exec(`DELETE FROM sightings WHERE source_id = $1 AND state = $2 AND paid_at >= $3`, sourceID, string(state), millis(paidFrom))
	return err
}

// MakeHistory gives up on a source's waiting payments that were paid in a span of time.
func (tx *Tx) MakeHistory(sourceID int64, from, before time.Time) error {
	_, err := tx.exec(`UPDATE sightings SET state = 'history', listing = $1 WHERE source_id = $2 AND state = 'waiting' AND paid_at >= $3 AND paid_at < $4`,
		[]byte{}, sourceID, millis(from), millis(before))
	return err
}

// Overdue lists some of a source's waiting payments that were first seen by a time, oldest first.
func (v *View) Overdue(sourceID int64, seenBy time.Time) (overdue []Sighting, err error) {
	err = v.query(`SELECT reference, fingerprint, listing FROM sightings`+v.by("sightings_waiting")+`
		WHERE source_id = $1 AND state = 'waiting' AND seen_at <= $2 ORDER BY seen_at`+limit(api.DefaultPageSize),
		[]any{sourceID, millis(seenBy)}, func(scan scanner) error {
			s := Sighting{State: Waiting}
			err := scan(&s.Reference, &s.Fingerprint, &s.Listing)
			overdue = append(overdue, s)
			return err
		})
	return overdue, err
}

// SettleSighting ends the wait of a payment that is now among the events, and
// reports whether backfill put it there. Of any number of calls, one counts it.
func (tx *Tx) SettleSighting(sourceID int64, id platform.Identity) (recovered bool, err error) {
	removed, err := tx.exec(`DELETE FROM sightings WHERE source_id = $1 AND reference = $2 AND fingerprint = $3`, sourceID, id.Reference, id.Fingerprint)
	if err != nil || removed == 0 {
		return false, err
	}
	counted, err := tx.exec(`UPDATE backfills SET recovered = recovered + 1, last_invoice = $2 WHERE source_id = $1 AND EXISTS (
		SELECT 1 FROM events WHERE reference = $2 AND fingerprint = $3 AND source_id = $1 AND fingerprint <> '' AND origin = $4)`,
		sourceID, id.Reference, id.Fingerprint, string(api.FromBackfill))
	return counted > 0, err
}

// pruneSightings removes those that are older than anything a sweep looks at.
func (tx *Tx) pruneSightings() error {
	_, err := tx.exec(`DELETE FROM sightings WHERE seen_at < $1`, millis(tx.Now.Add(-MessageRetention)))
	return err
}
