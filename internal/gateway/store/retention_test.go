package store

import (
	"errors"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
)

const day = 24 * time.Hour

func TestRetentionKeepsWhatIsStillOwed(t *testing.T) {
	onBoth(t, func(t *testing.T, f *fixture) {
		good, bad, slow := f.newEndpoint(f.source), f.newEndpoint(f.source), f.newEndpoint(f.source)
		f.admitMany(stepSize+5, good)
		delivered, neverReceived, dismissed := f.admit(good), f.admit(bad), f.admit(bad)
		receivedElsewhere, stillWaiting := f.admit(good, bad), f.admit(good, slow)
		f.admit() // unrouted
		f.settle(good, api.Delivered)
		f.settle(bad, api.Pending)
		_, err := f.MakeDue(t.Context(), bad.ID)
		f.ok(err)
		f.advance(time.Second)
		f.finish(f.claim(f.Store, bad, Retry, 10), api.Failed)
		f.update(func(tx *Tx) error { return tx.Dismiss(MessageKey{dismissed.EventID, bad.ID}) })
		pruneAfter := func(d time.Duration) {
			f.advance(d)
			f.ok(f.Prune(t.Context()))
		}
		kept := func(a *Admission, e *Endpoint) bool {
			_, err := f.message(a, e)
			if !errors.Is(err, api.ErrNotFound) {
				f.ok(err)
			}
			return err == nil
		}
		attempts := func() int {
			m, err := f.message(neverReceived, bad)
			f.ok(err)
			return len(m.AttemptLog)
		}
		events := f.count("events")

		pruneAfter(30*day - time.Hour)
		equal(t, "attempts before 30 days", attempts(), 2)
		pruneAfter(2 * time.Hour)
		equal(t, "attempts after 30 days", attempts(), 0)
		pruneAfter(60*day - 2*time.Hour)
		equal(t, "events before 90 days", f.count("events"), events)

		pruneAfter(2 * time.Hour)
		equal(t, "delivered", kept(delivered, good), false)
		equal(t, "dismissed", kept(dismissed, bad), false)
		equal(t, "failed, but received elsewhere", kept(receivedElsewhere, bad), false)
		equal(t, "never received", kept(neverReceived, bad), true)
		equal(t, "pending", kept(stillWaiting, slow), true)
		equal(t, "events: never received, pending and unrouted", f.count("events"), 3)

		// The 90 days count from the end of a message, however old its event.
		f.settle(slow, api.Failed)
		pruneAfter(89 * day)
		equal(t, "finished late", kept(stillWaiting, slow), true)
		pruneAfter(2 * day)
		equal(t, "events: never received and unrouted", f.count("events"), 2)
	})
}
