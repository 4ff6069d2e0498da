package backfill

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/events"
	"terraform-provider-payhook/internal/gateway/store"
)

// leaseLength is how long a key stays with a replica that has died.
const leaseLength = time.Minute

type jobKind int

// The kinds of job, in the order in which a new source starts them.
const (
	newTerms jobKind = iota
	tariffCheck
	longSweep
	shortSweep
)

type jobID struct {
	sourceID int64
	kind     jobKind
}

// job is something that a source needs done. Each turn takes it one request further.
type job struct {
	jobID
	source   *store.Source
	progress *store.Backfill
}

func (j job) sweep() *store.Sweep {
	if j.kind == longSweep {
		return &j.progress.Long
	}
	return &j.progress.Short
}

// dueJobs lists what a source needs done now.
func dueJobs(source *store.Source, b *store.Backfill, now time.Time) (jobs []job) {
	if b.Terms != source.BackfillTerms() {
		return []job{{jobID{source.ID, newTerms}, source, b}}
	}
	for i, at := range []time.Time{b.Tariff.NextAt, b.Long.NextAt, b.Short.NextAt} {
		if !at.After(now) {
			jobs = append(jobs, job{jobID{source.ID, tariffCheck + jobKind(i)}, source, b})
		}
	}
	return jobs
}

// worker makes all the requests of one API key, for as long as it holds the key's lease.
type worker struct {
	*Service
	key     api.Secret
	lease   *store.Lease
	client  *client
	readers map[jobID]*reader
	// served is the number of the turn that each job last had.
	served map[jobID]int
}

// work does the due jobs of the sources with a key, unless another replica is doing them.
func (s *Service) work(ctx context.Context, key api.Secret) error {
	lease, err := s.store.TakeLease(ctx, "backfill "+hex.EncodeToString(s.store.Digest("api key", string(key))), leaseLength)
	if lease == nil {
		return err
	}
	defer lease.Release(ctx)
	w := &worker{Service: s, key: key, lease: lease, readers: map[jobID]*reader{}, served: map[jobID]int{}}
	w.client = newClient(s.apiURL, key, pacedTransport{s.transport, w.awaitTurn}, s.cfg.Pace)
	for turn := 1; ; turn++ {
		jobs, err := w.due(ctx)
		if err != nil || len(jobs) == 0 {
			return err
		}
		// The job that has waited longest goes, so no sweep or source holds up another.
		j := slices.MinFunc(jobs, func(a, b job) int { return w.served[a.jobID] - w.served[b.jobID] })
		w.served[j.jobID] = turn
		if err := w.step(ctx, j); errors.Is(err, events.ErrSourceChanged) {
			delete(w.readers, j.jobID)
		} else if err != nil {
			return err
		}
	}
}

// awaitTurn waits out a whole pace before every request, the first too. The
// previous one, whichever replica made it, had ended by the time the wait began.
func (w *worker) awaitTurn(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(w.cfg.Pace):
		return w.lease.Keep(ctx)
	}
}

func (w *worker) due(ctx context.Context) (jobs []job, _ error) {
	sources := slices.DeleteFunc(w.sources(), func(s *store.Source) bool { return s.APIKey != w.key })
	v := w.store.View(ctx)
	progress, err := v.Backfills(sources)
	for i, source := range sources {
		jobs = append(jobs, dueJobs(source, &progress[i], v.Now)...)
	}
	return jobs, err
}

// step makes a job's next request, and commits what it found together with the place it reached.
func (w *worker) step(ctx context.Context, j job) (err error) {
	before := j.progress.Problem()
	var sightings []store.Sighting
	switch j.kind {
	case newTerms:
		delete(w.readers, jobID{j.source.ID, longSweep})
		delete(w.readers, jobID{j.source.ID, shortSweep})
	case tariffCheck:
		err = w.readTariff(ctx, j)
	default:
		sightings, err = w.readPage(ctx, j)
	}
	if err != nil {
		return err
	}
	err = w.lease.Update(ctx, func(tx *store.Tx) error {
		if tx.Catalog.Source(j.source.ID) != j.source {
			return events.ErrSourceChanged
		}
		if j.kind == newTerms {
			if err := adopt(tx, j.source, j.progress); err != nil {
				return err
			}
		}
		if err := tx.AddSightings(j.source.ID, sightings); err != nil {
			return err
		}
		return tx.PutBackfill(j.source.ID, j.progress)
	})
	if problem := j.progress.Problem(); err == nil && problem != before && problem != "" {
		w.log.Warn("backfill has a problem", "source", j.source.Name, "error", problem)
	}
	return err
}
