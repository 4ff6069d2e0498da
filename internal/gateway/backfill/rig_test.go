package backfill

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/backfill/bitsbytest"
	"terraform-provider-payhook/internal/gateway/events"
	"terraform-provider-payhook/internal/gateway/store"
	"terraform-provider-payhook/internal/gateway/store/storetest"
	"terraform-provider-payhook/internal/platform"
)

func TestMain(m *testing.M) {
	// The test program's PostgreSQL server outlives every test.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/exec.(*Cmd).Wait"))
}

const testPace = 2 * time.Millisecond

// rig is a service on a real store and a stand-in, which a test drives pass by pass.
type rig struct {
	*Service
	t       *testing.T
	bitsby  *bitsbytest.Server
	options store.Options
	shift   *atomic.Int64
	// id is that of the source "shop", which has the stand-in's key and project.
	id int64
}

func newRig(t *testing.T) *rig {
	t.Helper()
	return newRigOn(t, storetest.DatabaseURL(t), bitsbytest.Options{})
}

func newRigOn(t *testing.T, databaseURL string, opts bitsbytest.Options) *rig {
	t.Helper()
	opts.Pace = testPace
	key, shift := store.NewKey(), &atomic.Int64{}
	r := &rig{t: t, bitsby: bitsbytest.New(t, opts), shift: shift, options: store.Options{
		Dir: t.TempDir(), DatabaseURL: databaseURL,
		Key:   func(bool) (api.Secret, error) { return key, nil },
		Shift: func() time.Duration { return time.Duration(shift.Load()) },
	}}
	r.open()
	r.id = r.addSource("shop", bitsbytest.Key, bitsbytest.Project)
	t.Cleanup(func() {
		r.check(r.store.Close())
		if n := r.bitsby.TooFrequent(); n > 0 {
			t.Errorf("%d requests broke the rate", n)
		}
	})
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) open() {
	r.t.Helper()
	st, err := store.Open(r.t.Context(), r.options)
	r.check(err)
	r.Service, err = New(Config{APIURL: r.bitsby.URL, Pace: testPace}, &events.Service{Store: st}, slog.New(slog.DiscardHandler))
	r.check(err)
	r.t.Cleanup(r.transport.CloseIdleConnections)
}

func (r *rig) restart() {
	r.t.Helper()
	r.check(r.store.Close())
	r.open()
}

// replica is another service on the same PostgreSQL database.
func (r *rig) replica() *rig {
	r.t.Helper()
	other := *r
	other.open()
	r.t.Cleanup(func() { r.check(other.store.Close()) })
	return &other
}

func (r *rig) addSource(name string, key api.Secret, project string) (id int64) {
	r.t.Helper()
	r.check(r.store.Update(r.t.Context(), func(tx *store.Tx) error {
		s := &store.Source{Record: tx.NewRecord(), Name: name, Platform: platform.Bitsby, APIKey: key, APIKeyVersion: 1}
		s.Settings.ProjectID, id = project, s.ID
		return tx.PutSource(s)
	}))
	return id
}

func (r *rig) edit(change func(*store.Source)) {
	r.t.Helper()
	r.check(r.store.Update(r.t.Context(), func(tx *store.Tx) error {
		s := *tx.Catalog.Source(r.id)
		change(&s)
		return tx.PutSource(&s)
	}))
}

func (r *rig) advance(d time.Duration) { r.shift.Add(int64(d)) }

// run does all that is due.
func (r *rig) run() {
	r.t.Helper()
	r.runUntil(r.t.Context())
}

func (r *rig) runUntil(ctx context.Context) {
	r.t.Helper()
	r.check(r.runOnce(ctx))
	r.workers.Wait()
}

// after moves the clock, and does all that is due.
func (r *rig) after(d time.Duration) {
	r.t.Helper()
	r.advance(d)
	r.run()
}

// settleAfter is after, and then the grace of whatever that found.
func (r *rig) settleAfter(d time.Duration) {
	r.t.Helper()
	r.after(d)
	r.after(DefaultGrace)
}

// stopAt runs, and stops as a shutdown would once a request for payments has reached an offset.
func (r *rig) stopAt(offset int) {
	r.t.Helper()
	ctx, stop := context.WithCancel(r.t.Context())
	defer stop()
	r.bitsby.Intercept(func(_ http.ResponseWriter, req *bitsbytest.Request) bool {
		if req.Offset >= offset {
			stop()
		}
		return false
	})
	r.runUntil(ctx)
	r.bitsby.Intercept(nil)
	if ctx.Err() == nil {
		r.t.Fatalf("no sweep reached offset %d", offset)
	}
}

// pay adds a payment that reached the chain some time ago.
func (r *rig) pay(ago time.Duration) bitsbytest.Payment {
	return r.bitsby.Pay(bitsbytest.Payment{At: r.store.Now().Add(-ago)})
}

func (r *rig) payMany(n int, ago time.Duration) (payments []bitsbytest.Payment) {
	for range n {
		payments = append(payments, r.pay(ago))
	}
	return payments
}

func (r *rig) payUnbound(ago time.Duration) bitsbytest.Payment {
	return r.bitsby.Pay(bitsbytest.Payment{At: r.store.Now().Add(-ago), Unbound: true})
}

// webhook admits a payment's real webhook.
func (r *rig) webhook(p bitsbytest.Payment) (duplicate bool) {
	r.t.Helper()
	duplicate, err := r.events.Accept(r.t.Context(), r.store.Catalog.Source(r.id), api.FromWebhook, nil, p.Webhook())
	r.check(err)
	return duplicate
}

// body is the payment's stored event, or empty.
func (r *rig) body(sourceID int64, p bitsbytest.Payment) string {
	r.t.Helper()
	v := r.store.View(r.t.Context())
	id, err := v.Original(sourceID, platform.Bitsby.Identify(nil, p.Webhook()))
	if r.check(err); id == 0 {
		return ""
	}
	_, body, err := v.EventBody(id)
	r.check(err)
	return string(body)
}

func (r *rig) health() api.BackfillHealth {
	r.t.Helper()
	h, err := r.store.View(r.t.Context()).SourceHealth(r.store.Catalog.Source(r.id))
	r.check(err)
	return *h.Backfill
}

// wantRecovered checks that backfill has delivered these payments and no others.
func (r *rig) wantRecovered(payments ...bitsbytest.Payment) {
	r.t.Helper()
	for i, p := range payments {
		if !strings.Contains(r.body(r.id, p), `"calcAmountFiat":null`) {
			r.t.Errorf("payment %d was not delivered by backfill", i)
		}
	}
	if h := r.health(); h.Recovered != len(payments) {
		r.t.Fatalf("health is %+v, want %d recovered", h, len(payments))
	}
}

// wantError checks the source's backfill error for a part, or with "" that there is none.
func (r *rig) wantError(part string) {
	r.t.Helper()
	if got := r.health().Error; !strings.Contains(got, part) || part == "" && got != "" {
		r.t.Fatalf("the error is %q, want %q", got, part)
	}
}
