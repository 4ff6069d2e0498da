package backfill

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/backfill/bitsbytest"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/gateway/store/storetest"
)

func TestMissedPaymentIsDeliveredOnceAfterTheGrace(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	missed, onTime, late := r.pay(0), r.pay(0), r.pay(0)
	r.payUnbound(0)
	r.bitsby.Pay(bitsbytest.Payment{At: r.store.Now(), ProjectID: bitsbytest.OtherProject})
	r.webhook(onTime)
	r.run()
	if h := r.health(); h.Waiting != 2 || h.LastSweepAt.IsZero() || h.Error != "" {
		t.Fatalf("after the first sweep health is %+v, want 2 waiting", h)
	}
	if r.webhook(late) || r.health().Waiting != 1 {
		t.Fatalf("a webhook within the grace must be the original, and end the wait: %+v", r.health())
	}
	r.after(DefaultGrace - 2*time.Minute)
	r.wantRecovered()
	r.after(2 * time.Minute)
	r.wantRecovered(missed)
	if !r.webhook(missed) {
		t.Error("the real webhook was not taken for a duplicate")
	}
	r.settleAfter(day)
	r.wantRecovered(missed)
}

func TestGraceRunsFromFirstSightingAcrossRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	p := r.pay(0)
	r.after(time.Hour)
	r.after(10 * time.Minute)
	r.wantRecovered()
	r.restart()
	// Delivery needs nothing more from the API.
	r.bitsby.Intercept(func(w http.ResponseWriter, _ *bitsbytest.Request) bool {
		w.WriteHeader(http.StatusBadGateway)
		return true
	})
	r.after(5 * time.Minute)
	r.wantRecovered(p)
}

func TestStopBetweenDeliveryAndItsRecordCountsOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	p := r.pay(0)
	r.run()
	_, err := r.events.Accept(t.Context(), r.store.Catalog.Source(r.id), api.FromBackfill, nil, rebuilt(p.Row()))
	r.check(err)
	r.restart()
	r.settleAfter(DefaultGrace)
	r.wantRecovered(p)
}

func TestRestartResumesASweep(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	payments := r.payMany(30, 0)
	r.stopAt(14)
	before := len(r.bitsby.Requests())
	r.restart()
	r.run()
	if next := r.bitsby.Requests()[before:]; next[0].Offset != 14 || next[1].Offset != 14 {
		t.Errorf("the sweeps went on at offsets %d and %d, want 14", next[0].Offset, next[1].Offset)
	}
	r.after(DefaultGrace)
	r.wantRecovered(payments...)
}

func TestDowntimeLosesNothing(t *testing.T) {
	t.Parallel()
	for _, downtime := range []time.Duration{23 * time.Hour, 3 * day, 45 * day} {
		t.Run(downtime.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			old := r.payUnbound(29 * day)
			r.run()
			r.bitsby.Match(old)
			p := r.pay(0)
			r.settleAfter(downtime)
			if r.body(r.id, p) == "" {
				t.Error("the payment made as the gateway stopped was not delivered")
			}
			r.settleAfter(day)
			r.wantRecovered(p, old)
		})
	}
}

func TestPaymentWhoseEventWasPrunedIsNotDeliveredAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.webhook(r.pay(0))
	r.run()
	r.advance(store.MessageRetention + day)
	_, err := r.events.DismissUnrouted(t.Context(), store.SourceKind.Format(r.id), api.Dismissal{Before: r.store.Now()})
	r.check(err)
	r.check(r.store.Prune(t.Context()))
	r.settleAfter(0)
	r.wantRecovered()
}

func TestLongSweepDoesNotHoldUpTheShortOne(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.payMany(140, 10*day)
	var once sync.Once
	r.bitsby.Intercept(func(_ http.ResponseWriter, req *bitsbytest.Request) bool {
		if req.Offset >= 35 {
			once.Do(func() {
				r.pay(0)
				r.advance(DefaultInterval)
			})
		}
		if req.Offset >= 70 && r.health().Waiting != 1 {
			t.Errorf("at offset %d of the long sweep, the short one has not found the new payment", req.Offset)
		}
		return false
	})
	r.run()
}

func TestReplicasAndSourcesShareAKeysRate(t *testing.T) {
	t.Parallel()
	r := newRigOn(t, storetest.Postgres(t), bitsbytest.Options{})
	second := r.addSource("second", bitsbytest.Key, bitsbytest.OtherProject)
	own := r.payMany(10, 0)
	other := r.bitsby.Pay(bitsbytest.Payment{At: r.store.Now(), ProjectID: bitsbytest.OtherProject})
	replicas := []*rig{r, r.replica(), r.replica()}
	together := func() {
		var all sync.WaitGroup
		for _, replica := range replicas {
			all.Go(replica.run)
		}
		all.Wait()
	}
	together()
	// For each source: the tariff, and for each sweep two pages and an empty one.
	if got := len(r.bitsby.Requests()); got != 2*(1+3+3)+2*3 {
		t.Errorf("%d requests, want those of one replica, with the first sweeps' second rounds", got)
	}
	r.advance(DefaultGrace)
	together()
	r.wantRecovered(own...)
	if r.body(second, other) == "" || r.body(second, own[0]) != "" {
		t.Error("the second source must get its own project's payment, and no other")
	}
}

func TestDefaultPaceIsOneRequestASecond(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	strict := bitsbytest.New(t, bitsbytest.Options{})
	var err error
	r.Service, err = New(Config{APIURL: strict.URL}, r.events, r.log)
	r.check(err)
	defer r.transport.CloseIdleConnections()
	r.run()
	if requests, refused := len(strict.Requests()), strict.TooFrequent(); requests != 3 || refused != 0 {
		t.Errorf("%d of %d requests were too frequent, want 0 of 3", refused, requests)
	}
}

func TestDeadReplicasKeyIsTakenOver(t *testing.T) {
	t.Parallel()
	r := newRigOn(t, storetest.Postgres(t), bitsbytest.Options{})
	p := r.pay(0)
	frozen, thaw := make(chan struct{}), make(chan struct{})
	r.bitsby.Intercept(func(w http.ResponseWriter, _ *bitsbytest.Request) bool {
		r.bitsby.Intercept(nil)
		close(frozen)
		<-thaw
		bitsbytest.Fail(w, "a stale answer")
		return true
	})
	r.check(r.runOnce(t.Context()))
	<-frozen
	other := r.replica()
	if other.run(); len(r.bitsby.Requests()) != 1 {
		t.Error("a second replica used a key that was held")
	}
	other.after(leaseLength)
	close(thaw)
	r.workers.Wait()
	r.wantError("")
	other.after(DefaultGrace)
	r.wantRecovered(p)
}

func TestNothingIsWrittenOrAskedWhileNothingIsDue(t *testing.T) {
	t.Parallel()
	r := newRigOn(t, "", bitsbytest.Options{})
	wantIdleAfter := func(d time.Duration) {
		t.Helper()
		<-r.store.Changed()
		before := len(r.bitsby.Requests())
		r.after(d)
		if len(r.store.Changed()) > 0 || len(r.bitsby.Requests()) > before {
			t.Error("an idle pass wrote to the store or called the API")
		}
	}
	r.pay(0)
	r.run()
	wantIdleAfter(time.Minute)
	r.edit(func(s *store.Source) { s.APIKey = "" })
	wantIdleAfter(day)
}

func TestWithoutAnAPIURLNothingIsPolled(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	s, err := New(Config{}, r.events, r.log)
	r.check(err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if s.Run(ctx); ctx.Err() != nil {
		t.Error("Run went on without an API URL")
	}
}
