package backfill

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"terraform-provider-payhook/internal/gateway/backfill/bitsbytest"
	"terraform-provider-payhook/internal/gateway/store"
)

func TestHistoryIsNeverDelivered(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for _, ago := range []time.Duration{time.Minute, day, 29 * day, 30*day + time.Minute, 31 * day, 200 * day} {
		r.pay(ago)
	}
	r.run()
	for range 3 {
		r.restart()
		r.settleAfter(day)
	}
	r.wantRecovered()
	r.wantError("")
}

func TestOldPaymentMatchedByHandIsDelivered(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.pay(20 * day)
	listed := r.payUnbound(20 * day)
	// Its invoice is younger than the source, so it cannot have been paid before.
	invoicedLater := r.bitsby.Pay(bitsbytest.Payment{At: r.store.Now().Add(-5 * day), InvoicedAt: r.store.Now()})
	r.run()
	r.bitsby.Match(listed)
	unlisted := r.pay(10 * day)
	r.settleAfter(day)
	r.wantRecovered(listed, unlisted, invoicedLater)
}

func TestInterruptedFirstSweepStillTellsHistoryFromAMatch(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.payMany(30, 10*day)
	p := r.payUnbound(10 * day)
	r.stopAt(14)
	if h := r.health(); !h.LastSweepAt.IsZero() {
		t.Errorf("an unfinished first sweep counts as one: %+v", h)
	}
	r.bitsby.Match(p)
	r.restart()
	r.settleAfter(2 * day)
	r.settleAfter(day)
	r.wantRecovered(p)
}

func TestHistoryThatShiftsPastTheFirstSweepIsNotDelivered(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.payMany(20, 10*day)
	shifted := false
	r.bitsby.Intercept(func(_ http.ResponseWriter, req *bitsbytest.Request) bool {
		if req.Offset == 7 && !shifted {
			req.Offset, shifted = 10, true
		}
		return false
	})
	r.run()
	r.settleAfter(day)
	r.wantRecovered()
}

func TestEarlierSinceDeliversWhatWasHistory(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	since := r.store.Now().Add(-40 * day)
	r.pay(40*day + time.Minute)
	beyondTheWindow, wasHistory := r.pay(40*day-time.Minute), r.pay(3*day)
	r.webhook(r.pay(2 * day))
	r.settleAfter(0)
	r.wantRecovered()
	r.edit(func(s *store.Source) { s.Settings.BackfillSince = since })
	r.settleAfter(0)
	r.settleAfter(day)
	r.wantRecovered(beyondTheWindow, wasHistory)
}

func TestLaterSinceMakesHistory(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	matched := r.payUnbound(3 * day)
	r.pay(0)
	r.run()
	r.bitsby.Match(matched)
	r.edit(func(s *store.Source) { s.Settings.BackfillSince = r.store.Now().Add(2 * day) })
	r.settleAfter(day)
	r.pay(0)
	r.settleAfter(2 * day)
	after := r.pay(0)
	r.settleAfter(day)
	r.wantRecovered(matched, after)
}

func TestAnotherProjectStartsAfresh(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.pay(0)
	r.bitsby.Pay(bitsbytest.Payment{At: r.store.Now().Add(-day), ProjectID: bitsbytest.OtherProject})
	owed := r.bitsby.Pay(bitsbytest.Payment{At: r.store.Now(), ProjectID: bitsbytest.OtherProject})
	r.run()
	r.edit(func(s *store.Source) { s.Settings.ProjectID = strings.ToUpper(bitsbytest.OtherProject) })
	r.settleAfter(DefaultGrace)
	r.wantRecovered(owed)
	if body := r.body(r.id, owed); !strings.Contains(body, `"name":"Other shop","commissionPayer":"buyer","commissionRate":0.5}`) {
		t.Errorf("the body has another project's details: %s", body)
	}
}

func TestRecreatedSourceOwesWhatItKnewAndNothingFromBetween(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	known, matchedBetween := r.pay(0), r.payUnbound(day)
	r.run()
	r.edit(func(s *store.Source) { s.DeletedAt = r.store.Now() })
	r.bitsby.Match(matchedBetween)
	r.pay(0)
	r.settleAfter(3 * day)
	if r.body(r.id, known) != "" {
		t.Error("a deleted source got an event")
	}
	r.edit(func(s *store.Source) { s.CreatedAt, s.DeletedAt = r.store.Now(), time.Time{} })
	fresh := r.pay(0)
	r.settleAfter(0)
	r.settleAfter(day)
	r.wantRecovered(known, fresh)
}

func TestNewKeyKeepsTheRecordOfHistory(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.pay(5 * day)
	r.run()
	matched := r.pay(5 * day)
	r.edit(func(s *store.Source) { s.APIKey, s.APIKeyVersion = bitsbytest.SecondKey, 2 })
	r.settleAfter(0)
	r.wantRecovered(matched)
}

func TestSweepWithAnotherAccountsKeyIsNoRecordOfHistory(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.pay(5 * day)
	owed := r.pay(0)
	r.bitsby.Intercept(func(w http.ResponseWriter, req *bitsbytest.Request) bool {
		if req.Key == bitsbytest.Key {
			bitsbytest.List(w)
		}
		return req.Key == bitsbytest.Key
	})
	r.run()
	r.wantError("lists no project")
	r.edit(func(s *store.Source) { s.APIKey, s.APIKeyVersion = bitsbytest.SecondKey, 2 })
	r.settleAfter(0)
	r.wantRecovered(owed)
}
