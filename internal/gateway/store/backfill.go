package store

import (
	"cmp"
	"encoding/json"
	"time"

	"terraform-provider-payhook/internal/api"
)

// The JSON tags in this file are part of the database's format.

// Backfill is how far the poll for a source's missed payments has come.
type Backfill struct {
	Terms BackfillTerms `json:"terms"`
	// Surveyed is set once a long sweep has ended under these terms.
	Surveyed bool `json:"surveyed,omitempty"`
	// HistoryUntil is the time before which all history is on record, so that any
	// other payment from before it must have been matched since.
	HistoryUntil time.Time `json:"history_until,omitzero"`
	LastSweepAt  time.Time `json:"last_sweep_at,omitzero"`

	Tariff Tariff `json:"tariff"`
	Short  Sweep  `json:"short"`
	Long   Sweep  `json:"long"`
}

// BackfillTerms is the part of a source that its backfill depends on.
type BackfillTerms struct {
	ProjectID  string `json:"project_id"`
	CreatedAt  int64  `json:"created_at"`
	SinceAt    int64  `json:"since"`
	KeyVersion int64  `json:"key_version"`
}

// BackfillTerms returns the terms that the source has now.
func (s *Source) BackfillTerms() BackfillTerms {
	since := s.Settings.BackfillSince
	if since.IsZero() {
		since = s.CreatedAt
	}
	// By the second, which is all that the platform's times have.
	return BackfillTerms{foldName(s.Settings.ProjectID), millis(s.CreatedAt), millis(since.Truncate(time.Second)), s.APIKeyVersion}
}

// Since is the time before which a paid invoice is history.
func (t BackfillTerms) Since() time.Time { return time.UnixMilli(t.SinceAt).UTC() }

// Backfilled reports whether the source is to be polled.
func (s *Source) Backfilled() bool { return s.APIKey != "" && !s.Deleted() }

// Tariff is what the platform last said of the project.
type Tariff struct {
	// Listing is the project's JSON, empty until it has been read.
	Listing string    `json:"listing,omitempty"`
	NextAt  time.Time `json:"next_at,omitzero"`
	Error   string    `json:"error,omitempty"`
}

// Sweep is one of a source's two recurring walks through the list of payments.
type Sweep struct {
	// NextAt is when its next request is due.
	NextAt time.Time `json:"next_at,omitzero"`
	// CoveredAt is the start of the last walk that ended, and Walks counts them.
	CoveredAt time.Time `json:"covered_at,omitzero"`
	Walks     int       `json:"walks,omitempty"`
	// Error is why the latest walk stopped, and Unreadable what the last whole one had to pass over.
	Error      string `json:"error,omitempty"`
	Unreadable string `json:"unreadable,omitempty"`
	// Walk is zero between walks.
	Walk Walk `json:"walk,omitzero"`
}

// Walk is the place of a sweep in progress.
type Walk struct {
	StartedAt time.Time `json:"started_at"`
	From      time.Time `json:"from"`
	// Round counts the times that it has gone back to the first page.
	Round        int    `json:"round,omitempty"`
	Offset       int    `json:"offset,omitempty"`
	Pages        int    `json:"pages,omitempty"`
	FoundHistory bool   `json:"found_history,omitempty"`
	Unreadable   string `json:"unreadable,omitempty"`
}

// Problem is what is wrong with the backfill, in words, or empty.
func (b *Backfill) Problem() string {
	return cmp.Or(b.Short.Error, b.Long.Error, b.Tariff.Error, b.Short.Unreadable, b.Long.Unreadable)
}

// Backfills reads the progress of sources, in their order. That of one never polled is zero.
func (v *View) Backfills(sources []*Source) ([]Backfill, error) {
	all, ids, index := make([]Backfill, len(sources)), make([]int64, len(sources)), map[int64]int{}
	for i, s := range sources {
		ids[i], index[s.ID] = s.ID, i
	}
	return all, v.query(`SELECT source_id, progress FROM backfills WHERE source_id IN `+inList(ids), nil, func(scan scanner) error {
		var id int64
		var progress []byte
		if err := scan(&id, &progress); err != nil {
			return err
		}
		return json.Unmarshal(progress, &all[index[id]])
	})
}

// PutBackfill saves a source's progress.
func (tx *Tx) PutBackfill(sourceID int64, b *Backfill) error {
	progress, err := json.Marshal(b)
	if err != nil {
		return err
	}
	_, err = tx.exec(`INSERT INTO backfills (source_id, progress) VALUES ($1, $2)
		ON CONFLICT (source_id) DO UPDATE SET progress = excluded.progress`, sourceID, string(progress))
	return err
}

// BackfillHealth reads the state of a source's backfill, or nil if it has none.
func (v *View) BackfillHealth(s *Source) (*api.BackfillHealth, error) {
	if !s.Backfilled() {
		return nil, nil
	}
	var h api.BackfillHealth
	var progress []byte
	found, err := v.one(`SELECT progress, recovered, (SELECT count(*) FROM sightings s`+v.by("sightings_waiting")+`
		WHERE s.source_id = $1 AND s.state = 'waiting' AND NOT EXISTS (SELECT 1 FROM events e
			WHERE e.reference = s.reference AND e.fingerprint = s.fingerprint AND e.source_id = s.source_id AND e.fingerprint <> ''))
		FROM backfills WHERE source_id = $1`, []any{s.ID}, &progress, &h.Recovered, &h.Waiting)
	if err != nil || !found {
		return &h, err
	}
	var b Backfill
	if err := json.Unmarshal(progress, &b); err != nil {
		return nil, err
	}
	// What was found under other terms says nothing about these.
	if b.Terms == s.BackfillTerms() {
		h.LastSweepAt, h.Error = b.LastSweepAt, b.Problem()
	}
	return &h, nil
}
