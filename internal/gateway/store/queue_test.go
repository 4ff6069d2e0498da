package store

import (
	"slices"
	"sync"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/store/storetest"
)

func TestAnExpiredLeaseIsFenced(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		e := f.newEndpoint(f.source)
		a := f.admit(e)
		late := f.claim(f.Store, e, Fresh, 5)
		equal(t, "body", string(late[0].Body), string(a.Body))
		equal(t, "claims while it is leased", len(f.claim(f.Store, e, Fresh, 5)), 0)
		reaped, err := f.Reap(t.Context(), f.Now())
		f.ok(err)
		equal(t, "live leases reaped", reaped, 0)

		f.advance(LeaseLength + time.Second)
		reaped, err = f.Reap(t.Context(), f.Now())
		f.ok(err)
		equal(t, "expired leases reaped", reaped, 1)
		current := f.claim(f.Store, e, Fresh, 5)

		f.finish(late, api.Failed)
		f.ok(f.Release(t.Context(), late))
		f.finish(current, api.Delivered)
		f.finish(current, api.Delivered) // as after a commit whose reply was lost
		m, err := f.message(a, e)
		f.ok(err)
		equal(t, "status", m.Status, api.Delivered)
		equal(t, "attempts logged", len(m.AttemptLog), 1)
	})
}

func TestBacklogsGiveTheHeadOfEachQueue(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		idle, retrying, busy := f.newEndpoint(f.source), f.newEndpoint(f.source), f.newEndpoint(f.source)
		f.admit(idle, retrying, busy)
		f.settle(idle, api.Delivered)
		f.settle(retrying, api.Pending)
		backlogs, err := f.view().Backlogs()
		f.ok(err)
		if len(backlogs) != 2 {
			t.Fatalf("got %+v", backlogs)
		}
		equal(t, "first", backlogs[0].EndpointID, retrying.ID)
		equal(t, "hours to its retry", backlogs[0].Due[Retry].Sub(f.Now()).Round(time.Hour), 24*time.Hour)
		equal(t, "its fresh queue is empty", backlogs[0].Due[Fresh].IsZero(), true)
		equal(t, "the other is due", backlogs[1].Due[Fresh].After(f.Now().Add(time.Second)) || backlogs[1].Due[Fresh].IsZero(), false)
	})
}

func TestMakeDueTakesMoreThanOneStep(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		e, other, n := f.newEndpoint(f.source), f.newEndpoint(f.source), 2*stepSize+7
		f.admitMany(n, e)
		f.admit(other)
		f.settle(e, api.Pending)
		f.settle(other, api.Pending)
		f.advance(time.Second)
		equal(t, "due beforehand", len(f.claim(f.Store, e, Retry, n)), 0)
		made, err := f.MakeDue(t.Context(), e.ID)
		f.ok(err)
		equal(t, "made due", made, n)
		f.advance(time.Second)
		equal(t, "due afterwards", len(f.claim(f.Store, e, Retry, n+1)), n)
		equal(t, "due at the other endpoint", len(f.claim(f.Store, other, Retry, 1)), 0)
	})
}

func TestDeletingStrandsOnlyWhatNobodyElseHas(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		doomed, kept := f.newEndpoint(f.source), f.newEndpoint(f.source)
		failed := f.admit(doomed)
		f.settle(doomed, api.Failed)
		shared := f.admit(doomed, kept)
		f.admitMany(stepSize+3, doomed)
		f.deleteEndpoint(doomed)

		unrouted, _, err := f.view().UnroutedCount(f.source.ID)
		f.ok(err)
		equal(t, "unrouted", unrouted, stepSize+4)
		for a, want := range map[*Admission]api.Status{failed: api.Failed, shared: api.Cancelled} {
			m, err := f.message(a, doomed)
			f.ok(err)
			equal(t, "status", m.Status, want)
		}
		equal(t, "pending", f.count("messages WHERE status = 'pending'"), 1)
		equal(t, "cleared", f.Catalog.Endpoint(doomed.ID).Cleared, true)
	})
}

func TestReplicasNeverClaimTheSameMessage(t *testing.T) {
	t.Parallel()
	f := newFixture(t, storetest.Postgres(t))
	e := f.newEndpoint(f.source)
	f.admitMany(600, e)
	var mu sync.Mutex
	var claimed []int64
	var wg sync.WaitGroup
	for _, s := range []*Store{f.Store, f.open(), f.open()} {
		wg.Go(func() {
			for jobs := f.claim(s, e, Fresh, 7); len(jobs) > 0; jobs = f.claim(s, e, Fresh, 7) {
				mu.Lock()
				for _, job := range jobs {
					claimed = append(claimed, job.EventID)
				}
				mu.Unlock()
			}
		})
	}
	wg.Wait()
	equal(t, "claims", len(claimed), 600)
	slices.Sort(claimed)
	equal(t, "distinct messages", len(slices.Compact(claimed)), 600)
}

func TestThePaceHoldsAcrossRestartsAndReplicas(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		e := f.newEndpoint(f.source)
		f.admitMany(3, e)
		f.settle(e, api.Failed)
		f.update(func(tx *Tx) error {
			ids, _, err := tx.Resendable(e.ID, nil)
			f.ok(err)
			_, _, err = tx.QueueResend(BulkResend, e.ID, ids)
			return err
		})
		f.advance(time.Second)
		equal(t, "first claim", len(f.claim(f.Store, e, Paced, 1)), 1)
		if !f.Shared() {
			f.ok(f.Close())
		}
		other := f.open()
		equal(t, "a claim within the pace", len(f.claim(other, e, Paced, 1)), 0)
		f.advance(10 * time.Hour)
		equal(t, "a claim after it", len(f.claim(other, e, Paced, 1)), 1)
		equal(t, "a second, though ten paces have passed", len(f.claim(other, e, Paced, 1)), 0)
	})
}
