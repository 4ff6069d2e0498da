package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"terraform-provider-payhook/internal/api"
)

// The kinds of row in source_counts.
const (
	eventCount    = "event"    // one row, for the time of the last event
	filteredCount = "filtered" // by event type and day
	refusedCount  = "refused"  // by reason and hour
)

// period is the start of the hour or day that holds t.
func period(t time.Time, length time.Duration) int64 { return millis(t.Truncate(length)) }

// firstHour is the earliest of the 24 hours that health covers; the current one is the last.
func firstHour(now time.Time) int64 { return period(now.Add(-23*time.Hour), time.Hour) }

type countKey struct {
	sourceID    int64
	kind, label string
	period      int64
}

type count struct {
	total  int64
	detail string
}

type sourceCounts map[countKey]count

func (c sourceCounts) add(key countKey, n int64, detail string) {
	c[key] = count{c[key].total + n, detail}
}

func (tx *Tx) addCounts(counts sourceCounts) error {
	var rows [][]any
	for _, k := range slices.SortedFunc(maps.Keys(counts), func(a, b countKey) int {
		return cmp.Or(cmp.Compare(a.sourceID, b.sourceID), cmp.Compare(a.kind, b.kind), cmp.Compare(a.label, b.label), cmp.Compare(a.period, b.period))
	}) {
		rows = append(rows, []any{k.sourceID, k.kind, k.label, k.period, counts[k].total, millis(tx.Now), counts[k].detail})
	}
	_, err := tx.each(`INSERT INTO source_counts (source_id, kind, label, period, total, last_at, detail) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (source_id, kind, label, period) DO UPDATE SET total = source_counts.total + excluded.total, last_at = excluded.last_at, detail = excluded.detail`, rows)
	return err
}

// refusals holds counts until they are flushed, so that a flood of bad requests costs no writes.
type refusals struct {
	// flushing is held for a whole flush: once a caller has had it, what was noted before is written.
	flushing sync.Mutex
	mu       sync.Mutex
	counts   sourceCounts
}

// NoteRefusal counts, in memory, a request that a source turned away.
func (s *Store) NoteRefusal(sourceID int64, reason, detail string) {
	key := countKey{sourceID, refusedCount, reason, period(s.Now(), time.Hour)}
	s.refusals.mu.Lock()
	defer s.refusals.mu.Unlock()
	if s.refusals.counts == nil {
		s.refusals.counts = sourceCounts{}
	}
	s.refusals.counts.add(key, 1, detail)
}

// FlushRefusals writes the refusals noted so far. If it fails, they are not counted.
func (s *Store) FlushRefusals(ctx context.Context) error {
	s.refusals.flushing.Lock()
	defer s.refusals.flushing.Unlock()
	s.refusals.mu.Lock()
	counts := s.refusals.counts
	s.refusals.counts = nil
	s.refusals.mu.Unlock()
	if counts == nil {
		return nil
	}
	return s.share(ctx, tidying, func(tx *Tx) error { return tx.addCounts(counts) })
}

// readCounts fills in the last event, the filtered events and the refusals of a source.
func (v *View) readCounts(sourceID int64, h *api.SourceHealth) error {
	h.Filtered, h.Refusals = map[string]int{}, []api.Refusal{}
	return v.query(`SELECT kind, label, total, last_at, detail FROM source_counts
		WHERE source_id = $1 AND (kind <> $2 OR period >= $3) ORDER BY last_at DESC`,
		[]any{sourceID, refusedCount, firstHour(v.Now)}, func(scan scanner) error {
			var kind, label, detail string
			var total int
			var lastAt int64
			if err := scan(&kind, &label, &total, &lastAt, &detail); err != nil {
				return err
			}
			switch kind {
			case eventCount:
				h.LastEventAt = fromMillis(lastAt)
			case filteredCount:
				h.Filtered[label] += total
			case refusedCount:
				h.Refused += total
				if i := slices.IndexFunc(h.Refusals, func(r api.Refusal) bool { return r.Reason == label }); i >= 0 {
					h.Refusals[i].Count += total
				} else {
					h.Refusals = append(h.Refusals, api.Refusal{Reason: label, Detail: detail, Count: total, LastAt: fromMillis(lastAt)})
				}
			}
			return nil
		})
}
