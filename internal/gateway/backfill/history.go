package backfill

import (
	"fmt"
	"time"

	"terraform-provider-payhook/internal/gateway/store"
)

// unreadableError says why a row that may be a missed payment cannot be delivered.
type unreadableError struct {
	paymentID string
	reason    error
}

func (e unreadableError) Error() string {
	return fmt.Sprintf("payment %q cannot be read, so it is not delivered: %v; look it up in Bitsby's dashboard", e.paymentID, e.reason)
}

// judge decides what to record of a listed payment: nil if nothing. Payments
// from before from are passed over, because their history may not be on record.
//
// The API does not say when an invoice became paid. So whatever is found paid
// from before backfill_since is history until a whole long sweep has recorded
// all of that; one that turns up afterwards was matched by hand, and is owed.
func judge(v *store.View, sourceID int64, b *store.Backfill, from time.Time, p payment) (*store.Sighting, error) {
	onChain, paid, undated := p.times()
	if p.foreign(b.Terms.ProjectID) || undated == nil && onChain.Before(from) {
		return nil, nil
	}
	mayBeHistory := undated == nil && paid.Before(b.Terms.Since()) && !paid.Before(b.HistoryUntil)
	if p.unmatched() {
		if !mayBeHistory {
			return nil, nil
		}
		return &store.Sighting{Identity: p.unmatchedIdentity(), State: store.Unmatched, PaidAt: paid}, nil
	}

	// In this order, since a sighting is removed only after its event is stored.
	id := p.identity()
	if sighted, err := v.Sighted(sourceID, id); sighted || err != nil {
		return nil, err
	}
	if event, err := v.Original(sourceID, id); event != 0 || err != nil {
		return nil, err
	}
	if mayBeHistory {
		if matchedSince, err := v.Sighted(sourceID, p.unmatchedIdentity()); !matchedSince || err != nil {
			return &store.Sighting{Identity: id, State: store.History, PaidAt: paid}, err
		}
	}
	for _, reason := range []error{undated, p.check()} {
		if reason != nil {
			return nil, unreadableError{p.id(), reason}
		}
	}
	return &store.Sighting{Identity: id, State: store.Waiting, PaidAt: paid, Listing: []byte(p.row.Raw)}, nil
}

// adopt brings a source's progress and sightings in line with its settings, and makes every sweep due.
func adopt(tx *store.Tx, source *store.Source, b *store.Backfill) error {
	old, terms := b.Terms, source.BackfillTerms()
	b.Terms, b.LastSweepAt = terms, time.Time{}
	b.Tariff = store.Tariff{Listing: b.Tariff.Listing}
	b.Short, b.Long = store.Sweep{}, store.Sweep{CoveredAt: b.Long.CoveredAt}

	if terms.ProjectID != old.ProjectID {
		*b = store.Backfill{Terms: terms}
		for _, state := range []store.SightingState{store.Waiting, store.History, store.Unmatched} {
			if err := tx.ForgetSightings(source.ID, state, time.Time{}); err != nil {
				return err
			}
		}
		return nil
	}
	// While a source was deleted, webhooks may have gone elsewhere. And a key under which
	// the project was never listed may be another account's, whose sweeps saw no history.
	recreated := terms.CreatedAt != old.CreatedAt
	if recreated || terms.KeyVersion != old.KeyVersion && b.Tariff.Listing == "" {
		b.Surveyed, b.HistoryUntil, b.Long = false, time.Time{}, store.Sweep{}
	}
	if recreated {
		if err := tx.ForgetSightings(source.ID, store.Unmatched, time.Time{}); err != nil {
			return err
		}
	}
	if terms.SinceAt == old.SinceAt {
		return nil
	}
	b.Surveyed, b.HistoryUntil = false, earlier(b.HistoryUntil, terms.Since())
	// A payment known to be missed stays owed, unless someone names a later time.
	if !source.Settings.BackfillSince.IsZero() {
		if err := tx.MakeHistory(source.ID, old.Since(), terms.Since()); err != nil {
			return err
		}
	}
	return tx.ForgetSightings(source.ID, store.History, terms.Since())
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
