package backfill

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"terraform-provider-payhook/internal/gateway/store"
)

const (
	day = 24 * time.Hour
	// longWindow is how old a payment can be and its match by hand still be found.
	longWindow = 30 * day
	// horizon keeps sweeps clear of payments whose events retention may have removed.
	horizon = store.MessageRetention - 5*day

	// pageSize is the limit in Bitsby's own example.
	pageSize = 50
	// maxPages ends a list that does not, and maxStalePages one that goes in circles.
	maxPages      = 20_000
	maxStalePages = 5
	// maxRounds bounds how often a first sweep starts over to find history that shifted past it.
	maxRounds = 4
)

var (
	errCircles = errors.New("/payments/list keeps giving the same rows whatever the offset, so later ones are out of reach: ask Bitsby's support")
	errEndless = fmt.Errorf("/payments/list had not ended after %d pages, so later rows are out of reach: ask Bitsby's support", maxPages)
)

// reader is what a walk keeps in memory only. A walk that is resumed gets a new one.
type reader struct {
	limit int
	// seen holds hashes of the rows so far, and stale counts the latest pages that added none.
	seen  map[uint64]struct{}
	stale int
}

var rowSeed = maphash.MakeSeed()

func newReader() *reader { return &reader{limit: pageSize, seen: map[uint64]struct{}{}} }

// start opens a walk. It has no endDate, whose inclusiveness is not known.
func (j job) start(now time.Time) store.Walk {
	if j.kind == shortSweep {
		// After a longer stop than this covers, the long sweep is due as well.
		return store.Walk{StartedAt: now, From: now.Add(-day).Truncate(day)}
	}
	from := now
	if covered := j.progress.Long.CoveredAt; !covered.IsZero() {
		from = earlier(from, covered)
	}
	if from = from.Add(-longWindow); !j.progress.Surveyed {
		from = earlier(from, j.progress.Terms.Since())
	}
	return store.Walk{StartedAt: now, From: later(from, now.Add(-horizon))}
}

// readPage takes a sweep one request further, and returns what is to be recorded
// with its progress. What goes wrong at the API is noted there; an error is our own.
func (w *worker) readPage(ctx context.Context, j job) ([]store.Sighting, error) {
	sweep := j.sweep()
	walk := &sweep.Walk
	if walk.StartedAt.IsZero() {
		*walk = j.start(w.store.Now())
	}
	if w.readers[j.jobID] == nil {
		w.readers[j.jobID] = newReader()
	}
	r := w.readers[j.jobID]

	data, err := w.client.list(ctx, "/payments/list", map[string]string{
		"startDate": walk.From.UTC().Format(time.DateOnly), "offset": strconv.Itoa(walk.Offset), "limit": strconv.Itoa(r.limit),
	})
	var rows []gjson.Result
	switch {
	case ours(ctx, err):
		return nil, err
	case errors.Is(err, errTooLarge) && r.limit > 1:
		r.limit /= 2
		return nil, nil
	case errors.Is(err, errTooLarge):
		walk.Unreadable = fmt.Sprintf("a payment is not delivered because %v with that row alone; look it up in Bitsby's dashboard", errTooLarge)
		w.advance(j, r, 1, false)
		return nil, nil
	case err != nil:
		w.fail(j, err)
		return nil, nil
	case data.Type != gjson.Null:
		data.ForEach(func(_, row gjson.Result) bool {
			rows = append(rows, row)
			return true
		})
	}
	// A short page is not the last one: only an empty page is.
	if len(rows) == 0 {
		w.finish(j)
		return nil, nil
	}
	sightings, err := w.judgePage(ctx, j, rows)
	before := len(r.seen)
	for _, row := range rows {
		r.seen[maphash.String(rowSeed, payment{row}.id())] = struct{}{}
	}
	r.limit = min(2*r.limit, pageSize)
	w.advance(j, r, len(rows), len(r.seen) > before)
	return sightings, err
}

func (w *worker) judgePage(ctx context.Context, j job, rows []gjson.Result) (sightings []store.Sighting, _ error) {
	v, walk := w.store.View(ctx), &j.sweep().Walk
	for _, row := range rows {
		s, err := judge(v, j.source.ID, j.progress, later(walk.From, v.Now.Add(-horizon)), payment{row})
		if _, unreadable := errors.AsType[unreadableError](err); unreadable {
			walk.Unreadable = w.client.describe(err)
			if j.kind == longSweep { // each of them, once a day
				w.log.Warn("backfill cannot read a payment", "source", j.source.Name, "error", walk.Unreadable)
			}
		} else if err != nil {
			return nil, err
		} else if s != nil {
			sightings = append(sightings, *s)
		}
	}
	if slices.ContainsFunc(sightings, func(s store.Sighting) bool { return s.State == store.History }) {
		walk.FoundHistory = true
	}
	return sightings, nil
}

// advance moves a walk past a page of rows.
func (w *worker) advance(j job, r *reader, rows int, novel bool) {
	sweep := j.sweep()
	walk := &sweep.Walk
	// Every other walk cuts its pages elsewhere, so a row that falls between two does not do so each time.
	if walk.Pages == 0 && (sweep.Walks+walk.Round)%2 == 1 {
		rows -= rows / 2
	}
	walk.Offset, walk.Pages = walk.Offset+rows, walk.Pages+1
	if r.stale++; novel {
		r.stale = 0
	}
	switch {
	case r.stale >= maxStalePages:
		w.fail(j, errCircles)
	case walk.Pages >= w.maxPages:
		w.fail(j, errEndless)
	}
}

// finish ends a walk that has reached the end of the list.
func (w *worker) finish(j job) {
	b, sweep, now := j.progress, j.sweep(), w.store.Now()
	walk := sweep.Walk
	delete(w.readers, j.jobID)
	next := now.Add(w.cfg.Interval)
	if j.kind == longSweep {
		// History that slipped between two pages would later pass for a match by hand.
		mayHaveSlipped := walk.Pages > 1 && (walk.Round == 0 || walk.FoundHistory)
		if b.HistoryUntil.Before(b.Terms.Since()) && mayHaveSlipped && walk.Round+1 < maxRounds {
			sweep.Walk = store.Walk{StartedAt: walk.StartedAt, From: walk.From, Round: walk.Round + 1}
			return
		}
		b.Surveyed, b.HistoryUntil = true, earlier(b.Terms.Since(), walk.StartedAt)
		next = walk.StartedAt.Add(day)
	}
	if b.Surveyed {
		b.LastSweepAt = now
	}
	*sweep = store.Sweep{NextAt: next, CoveredAt: walk.StartedAt, Walks: sweep.Walks + 1, Unreadable: walk.Unreadable}
}

// fail stops a walk until the next interval. A long one then goes on from where
// it was, unless that would keep it from its first pages for more than a day.
func (w *worker) fail(j job, err error) {
	sweep, now := j.sweep(), w.store.Now()
	delete(w.readers, j.jobID)
	sweep.Error, sweep.NextAt = w.client.describe(err), now.Add(w.cfg.Interval)
	if j.kind == shortSweep || errors.Is(err, errCircles) || errors.Is(err, errEndless) || now.Sub(sweep.Walk.StartedAt) > day {
		sweep.Walk = store.Walk{}
	}
}

// readTariff reads the project's name and commission, which no payment carries.
// It is also the one way to tell a mistyped project from one without payments.
func (w *worker) readTariff(ctx context.Context, j job) error {
	data, err := w.client.list(ctx, "/billing/tarrifs", nil)
	if ours(ctx, err) {
		return err
	}
	tariff, now := &j.progress.Tariff, w.store.Now()
	if err == nil {
		if listing := findTariff(data, j.progress.Terms.ProjectID); listing != "" {
			*tariff = store.Tariff{Listing: listing, NextAt: now.Add(day)}
			return nil
		}
		err = fmt.Errorf("/billing/tarrifs lists no project %q for this API key: check the source's project_id and api_key_wo", j.source.Settings.ProjectID)
	}
	tariff.Error, tariff.NextAt = w.client.describe(err), now.Add(w.cfg.Interval)
	return nil
}

// ours reports whether a request failed for a reason that is not the API's.
func ours(ctx context.Context, err error) bool {
	_, noTurn := errors.AsType[noTurnError](err)
	return noTurn || err != nil && ctx.Err() != nil
}
