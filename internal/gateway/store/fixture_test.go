package store

import (
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"terraform-provider-payhook/internal/api"
	"terraform-provider-payhook/internal/gateway/keyring"
	"terraform-provider-payhook/internal/gateway/store/storetest"
	"terraform-provider-payhook/internal/platform"
)

// fixture is an open store with one source, on a clock that tests move.
type fixture struct {
	*Store
	t       *testing.T
	options Options
	shifted *atomic.Int64
	source  *Source
	serial  *atomic.Int64
}

// onBoth runs a test on SQLite and on PostgreSQL.
func onBoth(t *testing.T, test func(t *testing.T, f *fixture)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, newFixture(t, ""))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, newFixture(t, storetest.Postgres(t)))
	})
}

func withKey(key api.Secret) func(bool) (api.Secret, error) {
	return func(bool) (api.Secret, error) { return key, nil }
}

func newFixture(t *testing.T, databaseURL string) *fixture {
	t.Helper()
	f := &fixture{t: t, shifted: new(atomic.Int64), serial: new(atomic.Int64)}
	f.options = Options{
		Dir: t.TempDir(), DatabaseURL: databaseURL, Key: withKey(NewKey()),
		Shift: func() time.Duration { return time.Duration(f.shifted.Load()) },
	}
	f.Store = f.open()
	f.source = f.newSource("shop")
	return f
}

// open opens the fixture's database once more: after a Close, or as a second replica.
func (f *fixture) open() *Store {
	f.t.Helper()
	s, err := Open(f.t.Context(), f.options)
	f.ok(err)
	f.t.Cleanup(func() { _ = s.Close() })
	return s
}

func (f *fixture) ok(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) advance(d time.Duration) { f.shifted.Add(int64(d)) }

func (f *fixture) view() *View { return f.View(f.t.Context()) }

func (f *fixture) update(change func(*Tx) error) {
	f.t.Helper()
	f.ok(f.Update(f.t.Context(), change))
}

func (f *fixture) newRing(now time.Time) keyring.Ring {
	ring, err := keyring.Ring{}.Rotate(platform.Bank.NewKey(), now, 0, 0)
	f.ok(err)
	return ring
}

func (f *fixture) newSource(name string) (s *Source) {
	f.update(func(tx *Tx) error {
		s = &Source{Record: tx.NewRecord(), Platform: platform.Bank, Name: name, Keys: f.newRing(tx.Now)}
		return tx.PutSource(s)
	})
	return s
}

func (f *fixture) newEndpoint(source *Source) (e *Endpoint) {
	f.update(func(tx *Tx) error {
		e = &Endpoint{Record: tx.NewRecord(), SourceID: source.ID, Keys: f.newRing(tx.Now)}
		e.Settings = api.EndpointSettings{Name: "e" + strconv.FormatInt(f.serial.Add(1), 10), Enabled: true, MaxInFlight: 1}
		return tx.PutEndpoint(e)
	})
	return e
}

func (f *fixture) deleteEndpoint(e *Endpoint) {
	f.update(func(tx *Tx) error {
		deleted := *e
		deleted.DeletedAt = tx.Now
		return tx.PutEndpoint(&deleted)
	})
	f.ok(f.ClearDeleted(f.t.Context()))
}

// admission is a new event for endpoints, unrouted if there are none.
func (f *fixture) admission(endpoints ...*Endpoint) *Admission {
	n := strconv.FormatInt(f.serial.Add(1), 10)
	routing, sourceID := Routing{State: Unrouted}, f.source.ID
	if len(endpoints) > 0 {
		routing, sourceID = Routing{Routed, endpoints}, endpoints[0].SourceID
	}
	return &Admission{
		SourceID: sourceID, Origin: api.FromWebhook, Body: []byte("body " + n),
		Identity: platform.Identity{WebhookID: "w" + n, Type: "paid", Reference: "r" + n, Fingerprint: "f" + n},
		Route:    func() (Routing, error) { return routing, nil },
	}
}

func (f *fixture) admit(endpoints ...*Endpoint) *Admission {
	f.t.Helper()
	a := f.admission(endpoints...)
	f.ok(f.Admit(f.t.Context(), a))
	return a
}

// admitMany stores n events for an endpoint in one commit.
func (f *fixture) admitMany(n int, e *Endpoint) {
	f.update(func(tx *Tx) error {
		all := make([]*Admission, n)
		for i := range all {
			all[i] = f.admission(e)
		}
		return tx.admit(all)
	})
}

func (f *fixture) claim(s *Store, e *Endpoint, q Queue, n int) []Job {
	f.t.Helper()
	claims := []Claim{{EndpointID: e.ID, Queue: q, Limit: n}}
	f.ok(s.Claim(f.t.Context(), claims, time.Hour))
	return claims[0].Jobs
}

// finish records one attempt at each job. A pending one is retried in a day.
func (f *fixture) finish(jobs []Job, status api.Status) {
	f.t.Helper()
	outcomes := make([]Outcome, len(jobs))
	for i, job := range jobs {
		outcomes[i] = Outcome{Job: job, At: f.Now(), Result: string(status), Status: status, RetryAt: f.Now().Add(24 * time.Hour)}
	}
	_, err := f.Record(f.t.Context(), outcomes)
	f.ok(err)
}

// settle gives all of an endpoint's new messages one attempt.
func (f *fixture) settle(e *Endpoint, status api.Status) {
	f.t.Helper()
	f.finish(f.claim(f.Store, e, Fresh, 10_000), status)
}

func (f *fixture) message(a *Admission, e *Endpoint) (api.MessageDetail, error) {
	return f.view().MessageDetail(MessageKey{a.EventID, e.ID}.String())
}

func (f *fixture) count(table string) (n int) {
	f.t.Helper()
	_, err := f.view().one(`SELECT count(*) FROM `+table, nil, &n)
	f.ok(err)
	return n
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
