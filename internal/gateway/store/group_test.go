package store

import (
	"errors"
	"sync"
	"testing"

	"terraform-provider-payhook/internal/gateway/store/storetest"
)

func writerSetting(f *fixture, query string) (value string) {
	f.t.Helper()
	f.ok(f.share(f.t.Context(), tidying, func(tx *Tx) error {
		_, err := tx.one(query, nil, &value)
		return err
	}))
	return value
}

func TestSQLiteCommitsAreFullySynced(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	equal(t, "journal_mode", writerSetting(f, "PRAGMA journal_mode"), "wal")
	equal(t, "synchronous (2 is FULL)", writerSetting(f, "PRAGMA synchronous"), "2")
	equal(t, "fullfsync, which macOS needs", writerSetting(f, "PRAGMA fullfsync"), "1")
}

func TestPostgresCommitsAreSyncedWhateverTheDefault(t *testing.T) {
	t.Parallel()
	f := newFixture(t, storetest.Postgres(t)+"&synchronous_commit=off")
	equal(t, "synchronous_commit", writerSetting(f, "SHOW synchronous_commit"), "on")
}

// countingHandoff takes every message, and counts what it was promised and given.
type countingHandoff struct {
	noHandoff
	reserved int
	started  []Job
}

func (h *countingHandoff) Reserve(*Endpoint) bool { h.reserved++; return true }
func (h *countingHandoff) Start(jobs []Job)       { h.started = append(h.started, jobs...) }
func (h *countingHandoff) Unreserve(jobs []Job)   { h.reserved -= len(jobs) }

func TestOneBadWriteInAGroupFailsNoOther(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		e, handoff := f.newEndpoint(f.source), &countingHandoff{}
		f.HandTo(handoff)
		good := []*write{{admission: f.admission(e)}, {admission: f.admission(e)}}
		// Two messages for one endpoint break the primary key; the other fails after the admissions are written.
		bad := []*write{{admission: f.admission(e, e)}, {phase: tidying, run: func(tx *Tx) error {
			_, err := tx.exec(`INSERT INTO meta (name, value) VALUES ('broken', NULL)`)
			return err
		}}}
		group := []*write{good[0], bad[0], bad[1], good[1]}
		for _, w := range group {
			w.done = make(chan error, 1)
		}
		f.commitGroup(t.Context(), group)

		for _, w := range good {
			f.ok(<-w.done)
			_, err := f.message(w.admission, e)
			f.ok(err)
		}
		for _, w := range bad {
			if err := <-w.done; err == nil || errors.Is(err, ErrUnavailable) {
				t.Errorf("a bad write gave %v", err)
			}
		}
		equal(t, "events", f.count("events"), 2)
		equal(t, "writable", f.Writable(), true)
		equal(t, "jobs handed on", len(handoff.started), 2)
		equal(t, "room still reserved", handoff.reserved, 2)
	})
}

func TestARefusedRouteStoresNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		refusal, a := errors.New("refused"), f.admission()
		a.Route = func() (Routing, error) { return Routing{}, refusal }
		equal(t, "error", f.Admit(t.Context(), a), refusal)
		equal(t, "events", f.count("events"), 0)
	})
}

func TestConcurrentDuplicatesAreStoredOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		e, replicas := f.newEndpoint(f.source), []*Store{f.Store}
		if f.Shared() {
			replicas = append(replicas, f.open())
		}
		original, copies := f.admission(e), make([]Admission, 40)
		var wg sync.WaitGroup
		for i := range copies {
			copies[i] = *original
			if i%4 == 3 {
				copies[i].WebhookID += "-again" // the same content under another id
			}
			wg.Go(func() {
				if err := replicas[i%len(replicas)].Admit(t.Context(), &copies[i]); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		fresh := 0
		for _, a := range copies {
			equal(t, "event id", a.EventID, copies[0].EventID)
			if !a.Duplicate {
				fresh++
			}
		}
		equal(t, "admissions that were new", fresh, 1)
		equal(t, "messages", f.count("messages"), 1)
	})
}

func TestAnIDThatAnotherReplicaTookIsNoDuplicate(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		first, second := f.admission(), f.admission()
		err := f.Update(t.Context(), func(tx *Tx) error {
			f.ok(tx.Admit(first))
			f.ids.last--
			return tx.Admit(second)
		})
		equal(t, "error", err, errIDTaken)
	})
}

func TestAClosedStoreRefusesWrites(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		f.ok(f.Close())
		equal(t, "Admit", f.Admit(t.Context(), f.admission()), ErrUnavailable)
		equal(t, "Update", f.Update(t.Context(), func(*Tx) error { return nil }), ErrUnavailable)
	})
}
